"""The pods that wait for a node: whose turn it is, and when one that failed gets another.

A pod is in one place at a time. From `active` it is taken for an attempt. After an error it backs off. If nothing
fits it is parked, under each kind of change that could help it, so that a change costs only as much as the pods that
it wakes. Times are seconds on any steady clock.
"""

import heapq
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from trimtab.objects.pod import Pod
from trimtab.scheduling.queue_hints import Change

Order = tuple[Any, ...]


class Place(StrEnum):
    """The values are those of the `queue` label in kube-scheduler's metrics."""

    ACTIVE = "active"
    BACKOFF = "backoff"
    PARKED = "unschedulable"
    GATED = "gated"
    TAKEN = "taken"
    GONE = "gone"


@dataclass(slots=True, eq=False)
class Entry:
    pod: Pod
    order: Order = ()
    place: Place = Place.GONE
    ticket: int = 0  # new at every move, which voids the entry's older items in the heaps
    attempts: int = 0
    first_tried: float = 0
    failed_at: float = 0
    awaits: frozenset[Change] = frozenset()
    woken: bool = False  # while it was taken


class Queue:
    def __init__(self, initial_backoff: float = 1, longest_backoff: float = 10, longest_parked: float = 300) -> None:
        self.sizes: Counter[Place] = Counter()
        self._initial_backoff, self._longest_backoff = initial_backoff, longest_backoff
        self._longest_parked = longest_parked
        self._tickets = itertools.count(1)
        self._entries: dict[str, Entry] = {}
        self._active: list[tuple[Order, int, Entry]] = []
        self._backoff: list[tuple[float, int, Entry]] = []
        self._parked: dict[Entry, None] = {}  # the oldest first
        self._awaiting: defaultdict[Change, dict[Entry, None]] = defaultdict(dict)
        self._last_seen: dict[Change, int] = {}

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def add(self, pod: Pod, order: Order) -> None:
        """Takes a new or newly ungated pod, or notes the latest state of a known one without moving it."""
        entry = self._entry(pod)
        reordered, entry.order = entry.order != order, order
        if entry.place in (Place.GONE, Place.GATED) or (reordered and entry.place is Place.ACTIVE):
            self._activate(entry)

    def gate(self, pod: Pod) -> None:
        """Keeps the pod out until `add` is called for it. An attempt that has begun goes on."""
        if (entry := self._entry(pod)).place is not Place.TAKEN:
            self._move(entry, Place.GATED)

    def remove(self, key: str) -> None:
        if entry := self._entries.pop(key, None):
            self._move(entry, Place.GONE)

    def take(self, now: float) -> Entry | None:
        """The pod to try next. Hand it back with `park` or `back_off`, unless it gets bound."""
        self._release_due(now)
        while self._active:
            _, ticket, entry = heapq.heappop(self._active)
            if ticket == entry.ticket:
                self._move(entry, Place.TAKEN)
                if not entry.attempts:
                    entry.first_tried = now
                entry.attempts += 1
                entry.woken = False
                return entry
        return None

    def park(self, entry: Entry, awaits: frozenset[Change], now: float) -> None:
        """If one of the changes came during the attempt, which may have missed it, the pod only backs off."""
        if entry.place is not Place.TAKEN:
            return
        if entry.woken or any(self._last_seen.get(change, 0) > entry.ticket for change in awaits):
            self.back_off(entry, now)
            return
        self._move(entry, Place.PARKED)
        entry.failed_at, entry.awaits = now, awaits
        self._parked[entry] = None
        for change in awaits:
            self._awaiting[change][entry] = None

    def back_off(self, entry: Entry, now: float) -> None:
        if entry.place is Place.TAKEN:
            entry.failed_at = now
            self._back_off(entry)

    def notify(self, change: Change) -> bool:
        """Wakes the pods that await this change, and says whether there were any."""
        self._last_seen[change] = next(self._tickets)
        if not (awaiting := self._awaiting.get(change)):
            return False
        for entry in list(awaiting):
            self._back_off(entry)
        return True

    def wake(self, key: str) -> None:
        """Gives one pod another attempt, once its back-off is over."""
        if entry := self._entries.get(key):
            entry.woken = True
            if entry.place is Place.PARKED:
                self._back_off(entry)

    def activate(self, key: str) -> None:
        """Gives one pod another attempt with no back-off, as when room has been made for it."""
        if entry := self._entries.get(key):
            entry.woken = True
            if entry.place in (Place.PARKED, Place.BACKOFF):
                self._activate(entry)

    def next_due(self) -> float:
        """`take` gives nothing before this time, unless the queue is changed."""
        if self.sizes[Place.ACTIVE]:
            return -math.inf
        parked = next(iter(self._parked)).failed_at + self._longest_parked if self._parked else math.inf
        return min(parked, self._backoff[0][0]) if self._backoff else parked

    def _entry(self, pod: Pod) -> Entry:
        if (entry := self._entries.get(pod.key)) is None:
            entry = self._entries[pod.key] = Entry(pod)
            self.sizes[Place.GONE] += 1
        entry.pod = pod
        return entry

    def _release_due(self, now: float) -> None:
        for entry in self._overdue(now) if self._parked else ():
            self._back_off(entry)
        while self._backoff and self._backoff[0][0] <= now:
            _, ticket, entry = heapq.heappop(self._backoff)
            if ticket == entry.ticket:
                self._activate(entry)

    def _overdue(self, now: float) -> Iterable[Entry]:
        return list(itertools.takewhile(lambda entry: entry.failed_at + self._longest_parked <= now, self._parked))

    def _activate(self, entry: Entry) -> None:
        self._move(entry, Place.ACTIVE)
        heapq.heappush(self._active, (entry.order, entry.ticket, entry))

    def _back_off(self, entry: Entry) -> None:
        self._move(entry, Place.BACKOFF)
        seconds = min(self._initial_backoff * 2 ** min(entry.attempts - 1, 32), self._longest_backoff)
        heapq.heappush(self._backoff, (entry.failed_at + seconds, entry.ticket, entry))

    def _move(self, entry: Entry, place: Place) -> None:
        if entry.place is Place.PARKED:
            del self._parked[entry]
            for change in entry.awaits:
                del self._awaiting[change][entry]
        self.sizes[entry.place] -= 1
        self.sizes[place] += 1
        entry.place, entry.ticket = place, next(self._tickets)
