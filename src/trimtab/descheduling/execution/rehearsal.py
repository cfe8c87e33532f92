"""Whether a wave's moves meet their goals in whatever order the replacements arrive.

There are too many orders to try. Each replacement is tried as the first and as the last to arrive, since those are the
extremes of what the others can do to it, with the old pods all terminating and all gone. Up to three, all are tried.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import permutations

from trimtab.cluster.state import Cluster
from trimtab.descheduling.landing.prediction import Forecast
from trimtab.descheduling.landing.replacement import renew
from trimtab.descheduling.landing.shortfall import possible_rows
from trimtab.descheduling.plan import Confidence
from trimtab.descheduling.planner.candidate import Command
from trimtab.descheduling.ways import arranged
from trimtab.descheduling.workloads import Return, frees_room, return_of
from trimtab.scheduling.decision import Decision
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.framework import Unschedulable


def first_upset(
    moves: Sequence[Command], forecast: Forecast, cluster: Cluster, engine: Engine, now: datetime
) -> Command | None:
    """A move to leave for a later wave, because some order makes it, or the first move, miss."""
    checked = [move for move in moves if move.move.replaced and move.move.confidence is not Confidence.UNVERIFIED]
    if not checked:
        return None
    trial = _Rehearsal(moves, forecast, cluster, engine, now)
    for order in _orders(checked):
        for lingering in (False, True):
            if (at := trial.first_miss(order, lingering)) is not None:
                if order[at] is not moves[0]:
                    return order[at]
                return order[at - 1] if at else moves[-1]  # the plan's first move never waits for a later one
    return None


def _orders(moves: list[Command]) -> Iterator[Sequence[Command]]:
    if len(moves) <= 3:
        yield from permutations(moves)
        return
    yield moves[::-1]
    for start in range(len(moves)):
        yield moves[start:] + moves[:start]


class _Rehearsal:
    def __init__(
        self, moves: Sequence[Command], forecast: Forecast, cluster: Cluster, engine: Engine, now: datetime
    ) -> None:
        self._leaving = [move.pod for move in moves if frees_room(move.pod, cluster)]
        self._ways = [move.goal.way for move in moves]
        self._forecast, self._cluster, self._engine, self._now = forecast, cluster, engine, now

    def first_miss(self, order: Sequence[Command], lingering: bool) -> int | None:
        """The scheduler sees every old pod evicted, but a goal is about one move, so it sees the moves one by one."""
        with self._cluster.trial(), arranged(self._ways, self._cluster):
            decisions = list(self._schedule(order, lingering))
        with self._cluster.trial():
            for at, (move, decision) in enumerate(zip(order, decisions, strict=True)):
                if decision is None or not self._is_good(move, decision, lingering):
                    return at
                self._cluster.remove("Pod", move.move.pod)
                if decision.node:
                    self._cluster.put(decision.pod.changed(node_name=decision.node))
        return None

    def _schedule(self, order: Sequence[Command], lingering: bool) -> Iterator[Decision | None]:
        cluster = self._cluster
        for pod in self._leaving:
            if lingering:
                cluster.put(pod.changed(deleted=self._now))
            else:
                cluster.remove("Pod", pod.key)
                self._forecast.pending.admit(pod.node_name)
        for move in order:
            if return_of(move.pod, cluster) is Return.AFTER_EXIT:
                cluster.remove("Pod", move.move.pod)
            decision = self._engine.decide(renew(move.pod, cluster, self._now), cluster)
            try:
                if decision.node:
                    self._engine.assume(decision.pod, decision.node, cluster)
            except Unschedulable:
                yield None
            else:
                yield decision

    def _is_good(self, move: Command, decision: Decision, lingering: bool) -> bool:
        if decision.node is None:
            return decision.preemption is None and (lingering or move.move.to is None)
        rows = possible_rows(decision, predictable=self._forecast.predictable(decision.pod))
        return bool(move.candidate.target(self._cluster, self._now).good[rows].all())
