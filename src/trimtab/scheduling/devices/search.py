"""Finds devices for a pod's claims among those that one node reaches.

kube-scheduler takes the first assignment that works, trying requests, their options and devices in order. This finds
the same one, without trying a set of devices in a second order, or a device that is just like one that failed.

It sees devices as lines of numbers, with no names, so nodes that are alike share one search.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from trimtab.objects.device_claims import Option
from trimtab.scheduling.devices.selecting import Match

MOST_PER_CLAIM = 32  # the API server's limit
_MOST_STEPS = 20_000  # stands in for kube-scheduler's filterTimeout, since the engine has no clock

Line = tuple[int, ...]  # a device: its `Match` for each choice, its value for each constraint, then whether it is taken


class Choice(NamedTuple):
    """An option of a request, with the places in a `Line` that are about it."""

    option: Option
    claim: int
    request: int  # counted through all the claims
    rank: int  # in its prioritized list
    column: int
    constraints: tuple[int, ...]


class Pick(NamedTuple):
    choice: Choice
    device: int


class Cause(Enum):
    NONE_MATCH = auto()
    TOO_FEW = auto()
    TAKEN = auto()
    CLASH = auto()  # enough are free, but not under the constraints, or not beside the other requests
    TIMED_OUT = auto()
    INVALID_POOL = auto()
    # kube-scheduler takes these as errors, which fail the pod on every node.
    SELECTOR = auto()
    OVERSIZED = auto()
    ALL_CONSTRAINED = auto()
    ALL_OF_UNFIT_POOL = auto()


class Misfit(NamedTuple):
    cause: Cause
    choice: Choice
    number: int = 0  # the device at fault; for OVERSIZED, how many are asked for


class _Stop(Exception):
    def __init__(self, misfit: Misfit) -> None:
        self.misfit = misfit


class Search:
    def __init__(self, requests: Sequence[Sequence[Choice]], devices: Sequence[Line], *, whole: bool) -> None:
        """`whole` says that no pool is unfit, so that it is known what "all devices" are."""
        self._requests, self._devices, self._whole = requests, devices, whole
        self._picks: list[Pick] = []
        self._users: list[tuple[int, ...]] = [()] * len(devices)  # the claims that have picked each device
        self._steps = self._furthest = 0
        # Whether "all devices" first meets one that is in use or one that breaks a constraint depends on their places.
        self._places_matter = any(c.option.count is None and c.constraints for choices in requests for c in choices)

    def run(self) -> tuple[Pick, ...] | Misfit:
        try:
            self._check_sizes()
            return tuple(self._picks) if self._meet(0) else self._diagnose(self._requests[self._furthest])
        except _Stop as stop:
            return stop.misfit

    def _check_sizes(self) -> None:
        for claim in dict.fromkeys(choices[0].claim for choices in self._requests):
            own = [choices for choices in self._requests if choices[0].claim == claim]
            if (fewest := sum(min(map(self._size, choices)) for choices in own)) > MOST_PER_CLAIM:
                raise _Stop(Misfit(Cause.OVERSIZED, own[0][0], fewest))

    def _size(self, choice: Choice) -> int:
        if choice.option.count is not None:
            return choice.option.count
        if not self._whole:
            raise _Stop(Misfit(Cause.ALL_OF_UNFIT_POOL, choice))
        if broken := self._having(choice, Match.FAILS):
            raise _Stop(Misfit(Cause.SELECTOR, choice, broken[0]))
        return len(self._having(choice, Match.YES, Match.BARRED))

    def _meet(self, request: int) -> bool:
        """Whether this request and all after it can be met. If not, the picks are as they were."""
        if request == len(self._requests):
            return True
        self._furthest = max(self._furthest, request)
        for choice in self._requests[request]:
            size = self._size(choice)
            if not 0 < size <= MOST_PER_CLAIM - sum(pick.choice.claim == choice.claim for pick in self._picks):
                continue
            if choice.option.count is None:
                if self._take_all(choice):
                    return True
            elif self._take(choice, size, self._open_to(choice, Match.YES, Match.FAILS)):
                return True
        return False

    def _take(self, choice: Choice, count: int, among: Sequence[int]) -> bool:
        if not count:
            return self._meet(choice.request + 1)
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise _Stop(Misfit(Cause.TIMED_OUT, choice))
        tried = set()
        for at, device in enumerate(among):
            line = self._devices[device]
            if line[choice.column] == Match.FAILS:
                raise _Stop(Misfit(Cause.SELECTOR, choice, device))
            sort = device if self._places_matter else (line, self._users[device])
            if len(among) - at < count or sort in tried or not self._agrees(choice, line):
                continue
            tried.add(sort)
            self._push(choice, device)
            if self._take(choice, count - 1, among[at + 1 :]):
                return True
            self._back_to(len(self._picks) - 1)
        return False

    def _take_all(self, choice: Choice) -> bool:
        before, free = len(self._picks), self._open_to(choice, Match.YES)
        for device in self._having(choice, Match.YES, Match.BARRED):
            if device not in free:
                break
            if not self._agrees(choice, self._devices[device]):
                raise _Stop(Misfit(Cause.ALL_CONSTRAINED, choice, device))
            self._push(choice, device)
        else:
            if self._meet(choice.request + 1):
                return True
        self._back_to(before)
        return False

    def _agrees(self, choice: Choice, line: Line) -> bool:
        for column in choice.constraints:
            first = next((self._devices[p.device] for p in self._picks if column in p.choice.constraints), line)
            if not line[column] or line[column] != first[column]:
                return False
        return True

    def _having(self, choice: Choice, *matches: Match) -> list[int]:
        return [at for at, line in enumerate(self._devices) if line[choice.column] in matches]

    def _open_to(self, choice: Choice, *matches: Match) -> list[int]:
        if choice.option.admin:
            return [at for at in self._having(choice, *matches) if choice.claim not in self._users[at]]
        return [at for at in self._having(choice, *matches) if not (self._users[at] or self._devices[at][-1])]

    def _push(self, choice: Choice, device: int) -> None:
        self._picks.append(Pick(choice, device))
        self._users[device] += (choice.claim,)

    def _back_to(self, picks: int) -> None:
        while len(self._picks) > picks:
            device = self._picks.pop().device
            self._users[device] = self._users[device][:-1]

    def _diagnose(self, choices: Sequence[Choice]) -> Misfit:
        """Why the request that could never be met was not, by its option that came nearest."""
        return max((Misfit(self._cause(each), each) for each in choices), key=lambda misfit: misfit.cause.value)

    def _cause(self, choice: Choice) -> Cause:
        usable, size = len(self._having(choice, Match.YES)), self._size(choice)
        if usable < max(size, 1):
            return Cause.TOO_FEW if usable else Cause.NONE_MATCH
        return Cause.TAKEN if len(self._open_to(choice, Match.YES)) < size else Cause.CLASH
