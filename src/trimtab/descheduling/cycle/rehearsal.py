"""Whether moves that are under way together meet their goals in whatever order the replacements arrive.

There are too many orders to try. Each replacement is tried as the first and as the last to arrive, since those are the
extremes of what the others can do to it, with the old pods all still there and all gone. Up to three, all are tried.
"""

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

from trimtab.descheduling.landing.pending import fits_on
from trimtab.descheduling.landing.replacement import renew
from trimtab.descheduling.landing.shortfall import possible_rows
from trimtab.descheduling.plan import Confidence
from trimtab.descheduling.planner.candidate import Command
from trimtab.descheduling.planner.validator import Validator
from trimtab.descheduling.ways import arranged
from trimtab.descheduling.workloads import Return, frees_room, return_of
from trimtab.objects.pod import Pod
from trimtab.scheduling.framework import Unschedulable


class _Arrival(NamedTuple):
    pod: Pod
    node: str | None
    rows: Sequence[int] = ()  # where else it could have landed, too


def hold_in_any_order(commands: Sequence[Command], exiting: Sequence[str], validator: Validator) -> bool:
    """The cluster shows none of the moves yet. `exiting` are the pods of earlier moves that still hold room."""
    checked = [each for each in commands if each.move.replaced and each.move.certainty is not Confidence.UNVERIFIED]
    rehearsal = _Rehearsal(commands, exiting, validator)
    return all(rehearsal.holds(order, lingering) for order in _orders(checked) for lingering in (False, True))


def _orders(commands: list[Command]) -> Iterator[Sequence[Command]]:
    if len(commands) <= 3:
        yield from permutations(commands)
        return
    yield commands[::-1]
    for start in range(len(commands)):
        yield commands[start:] + commands[:start]


class _Rehearsal:
    def __init__(self, commands: Sequence[Command], exiting: Sequence[str], validator: Validator) -> None:
        self._commands, self._exiting = commands, exiting
        self._cluster, self._engine, self._now = validator.cluster, validator.engine, validator.now
        self._forecast = validator.forecast

    def holds(self, order: Sequence[Command], lingering: bool) -> bool:
        """The scheduler sees every old pod evicted, but a goal is about one move, so it sees the moves one by one."""
        cluster, arrivals = self._cluster, []
        with cluster.trial(), arranged((each.goal.way for each in self._commands), cluster):
            self._depart(lingering)
            for command in order:
                if (arrival := self._arrive(command, lingering)) is None:
                    return False
                arrivals.append(arrival)
        with cluster.trial():
            for command, (new, node, rows) in zip(order, arrivals, strict=True):
                if node and not command.candidate.target(cluster, self._now).good[rows].all():
                    return False
                cluster.remove("Pod", command.move.pod)
                if node:
                    cluster.put(new.changed(node_name=node))
        return True

    def _depart(self, lingering: bool) -> None:
        cluster = self._cluster
        for key in () if lingering else self._exiting:
            cluster.remove("Pod", key)
        for command in self._commands:
            if frees_room(command.pod, cluster):
                (method := self._forecast.methods[command.move.method]).begin(command.pod, lingering)
                if method.old_goes_first and not lingering:
                    method.admit(command.move.source)

    def _arrive(self, command: Command, lingering: bool) -> _Arrival | None:
        """None if the replacement would not get a node that it may have."""
        cluster, move, method = self._cluster, command.move, self._forecast.methods[command.move.method]
        if return_of(command.pod, cluster) is Return.AFTER_EXIT:
            cluster.remove("Pod", move.pod)
        new = renew(command.pod, cluster, self._now)
        if move.steered and move.to:
            if not fits_on(new, move.to, cluster, self._engine):
                return None
            node, rows = move.to, [cluster.columns.row_of[move.to]]
        else:
            decision = self._engine.decide(new, cluster)
            if decision.node is None:
                can_wait = move.to is None or (lingering and method.old_goes_first)
                return _Arrival(new, None) if can_wait and decision.preemption is None else None
            node, rows = decision.node, possible_rows(decision, predictable=self._forecast.predictable(new)).tolist()
        try:
            self._engine.assume(new, node, cluster)
        except Unschedulable:
            return None
        if not (method.old_goes_first or lingering):
            cluster.remove("Pod", move.pod)
        return _Arrival(new, node, rows)
