"""MakeRoom: the fewest moves that let a Pending pod fit, when the room exists only in pieces."""

from collections.abc import Hashable, Iterable, Iterator
from datetime import timedelta
from functools import partial
from itertools import islice
from typing import Annotated

import numpy as np
from msgspec import Meta

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.arguments import Names, Problems, ScopedArgs, exclusions_only
from trimtab.descheduling.goals import Guard, Rank, Worth
from trimtab.descheduling.landing.holds import Hold, could_help
from trimtab.descheduling.landing.pending import fits_without
from trimtab.descheduling.landing.replacement import likeness
from trimtab.descheduling.landing.steering import Choosy
from trimtab.descheduling.measures.measure import Amounts
from trimtab.descheduling.plan import Code
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.descheduling.strategies.make_room_search import Clearing, Search
from trimtab.descheduling.ways import PLAIN
from trimtab.descheduling.wording import count
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine

_TRIES_PER_SIZE = 48
_FRUITLESS_SEARCHES = 20
_FRUITLESS_TRIES = 400
# These refusals are of the pod itself, whichever pods go with it.
_FINAL = {Code.BACKING_OFF, Code.JOB, Code.NODE_FIT, Code.NOT_REPLACED, Code.UNSETTLED, Code.UNVERIFIED}


class MakeRoomArgs(ScopedArgs, frozen=True):
    """`namespaces` and `labelSelector` choose the Pending pods."""

    max_moves: Annotated[int, Meta(ge=1, le=16)] = 4
    min_pending_time: timedelta = timedelta(0)
    move_higher_priority: bool = False
    hold: bool = True
    evictable_namespaces: Names = Names()

    def problems(self) -> Problems:
        yield from exclusions_only("evictableNamespaces", self.evictable_namespaces)


class RoomFor(Choosy):
    rank = Rank.ROOM
    aim = "leave the room to the Pending pod"
    worth = Worth.NOTHING
    alone = True

    def __init__(self, waiting: Pod, clearing: Clearing, engine: Engine, *, held: bool) -> None:
        holding = f", holding {clearing.node} meanwhile" if held else ""
        super().__init__(f"makes room for {waiting.key}{holding}")
        self.way = Hold((clearing.node,)) if held else PLAIN
        self.awaits, self._wanted = waiting.key, waiting.requests.wanted
        self._node, self._leaving, self._engine = clearing.node, [pod.key for pod in clearing.pods], engine

    def landings(self, pod: Pod, cluster: Cluster) -> Mask:
        return cluster.columns.alive

    def drawbacks(self, pod: Pod, cluster: Cluster) -> Amounts:
        """A node with more than half of the room that the Pending pod needs is the next that would be cleared."""
        allocatable, requested = cluster.columns.allocatable, cluster.columns.requested
        roomy = [
            (allocatable[r] >= n) & (2 * (allocatable[r] - requested[r]) > n) for r, n in self._wanted.items() if n
        ]
        nearly_clear: Amounts = np.logical_and.reduce(roomy).astype(np.int8)
        return nearly_clear

    def obstacle(self, pod: Pod, cluster: Cluster) -> str | None:
        waiting = cluster.waiting.get(self.awaits)
        if waiting is None:
            return f"{self.awaits} no longer needs the room"
        leaving = [each.key for each in cluster.pods_on(self._node) if each.key in self._leaving]
        if not fits_without(waiting, self._node, leaving, cluster, self._engine):
            return f"{self.awaits} would still not fit on {self._node}"
        return None

    def unmet(self, cluster: Cluster) -> str | None:
        return f"{self.awaits} would stay Pending" if self.awaits in cluster.waiting else None


class MakeRoom(Strategy):
    """Moves the fewest pods off one node that let a Pending pod fit there."""

    Args = MakeRoomArgs
    args: MakeRoomArgs

    def prepare(self, planner: Planner) -> Iterable[Guard]:
        # Taken now, to leave out the pods that this plan's own moves strand. Among equals the smallest goes first,
        # since it would take the room that is made for a larger one.
        self._queue = sorted(planner.engine.queue(planner.cluster), key=partial(_turn, planner.engine))
        self._tries_left = _FRUITLESS_TRIES
        return ()

    def balance(self, planner: Planner) -> None:
        given_up: set[Hashable] = set()
        searches_left = _FRUITLESS_SEARCHES
        for waiting in self._stuck(planner):
            if (kind := likeness(waiting)) in given_up:
                continue
            search = Search(waiting, planner, partial(self._may_move, waiting, planner))
            why = self._why_not_search(waiting, search, planner)
            if why is None and not (searches_left and self._tries_left > 0):
                why = "not searched for, after many searches that found nothing"
            if why is None and not self._make_room(waiting, search, planner):
                searches_left -= 1
                why = f"no {count(self.args.max_moves, 'move')} or fewer were found that let it fit"
                if not self.args.move_higher_priority and search.meets_higher_priority():
                    why += "; pods of a higher priority stay, unless moveHigherPriority is set"
            if why:
                given_up.add(kind)
                planner.note(f"nothing moves for {waiting.key}: {why}")

    def _stuck(self, planner: Planner) -> Iterator[Pod]:
        for pod in filter(self.args.scope(), self._queue):
            is_young = self.args.min_pending_time and (
                not pod.created or planner.now - pod.created < self.args.min_pending_time
            )
            held_back = planner.engine.profile_for(pod).held_back(pod)
            if pod.key in planner.cluster.waiting and not (is_young or held_back):
                yield pod

    def _why_not_search(self, waiting: Pod, search: Search, planner: Planner) -> str | None:
        if doubt := planner.doubt(waiting):
            return doubt
        if not search.nodes:
            return "no node would take it, whichever pods left"
        if node := search.frees_by_itself():
            return f"it will fit on {node} once the pods that are terminating there have gone"
        if planner.engine.decide(waiting, planner.cluster, preempt=False).node:
            return "it fits once the earlier moves are done"
        return None

    def _may_move(self, waiting: Pod, planner: Planner, pod: Pod) -> bool:
        """A pod without a controller would be deleted, not moved."""
        if pod.controller is None or (pod.priority > waiting.priority and not self.args.move_higher_priority):
            return False
        return self.args.evictable_namespaces.admits(pod.namespace) and planner.protection(pod) is None

    def _make_room(self, waiting: Pod, search: Search, planner: Planner) -> bool:
        """Fewer moves come first; among as few, those that need no hold."""
        staying: set[str] = set()
        for size in range(1, self.args.max_moves + 1):
            open_ = (each for each in search.clearings(size) if staying.isdisjoint(pod.key for pod in each.pods))
            enough = (each for each in islice(open_, 4 * _TRIES_PER_SIZE) if _is_enough(each, waiting, planner))
            to_hold = []
            for clearing in islice(enough, max(0, min(_TRIES_PER_SIZE, self._tries_left))):
                verdict = planner.try_move(clearing.pods, RoomFor(waiting, clearing, planner.engine, held=False))
                if verdict.refusal is None:
                    return True
                self._tries_left -= 1
                if verdict.refusal.code in _FINAL or (size == 1 and verdict.refusal.code == Code.BUDGET):
                    staying.add(verdict.culprit)
                elif self.args.hold and not planner.options.steer and could_help(verdict.refusal):
                    to_hold.append(clearing)
            if any(planner.try_move(each.pods, RoomFor(waiting, each, planner.engine, held=True)) for each in to_hold):
                return True
        return False


def _turn(engine: Engine, pod: Pod) -> tuple[object, ...]:
    return engine.queue_key(pod), pod.requests.wanted.get("cpu", 0), pod.requests.wanted.get("memory", 0)


def _is_enough(clearing: Clearing, waiting: Pod, planner: Planner) -> bool:
    """Also, none of its pods may be spare: a smaller set that was refused is not tried again with company."""

    def fits(leaving: Iterable[str]) -> bool:
        return fits_without(waiting, clearing.node, leaving, planner.cluster, planner.engine)

    keys = {pod.key for pod in clearing.pods}
    return fits(keys) and not (len(keys) > 1 and any(fits(keys - {key}) for key in keys))
