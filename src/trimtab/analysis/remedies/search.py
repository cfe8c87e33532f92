"""Finds the smallest sets of changes that let a pod fit. Each is tried in the engine before it is offered."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any

from trimtab.analysis.remedies.blockers import Blockers, Kind, NearNode, Shortage
from trimtab.analysis.remedies.changes import AddNode, Change, change_for
from trimtab.analysis.remedies.room import room_for
from trimtab.cluster.state import Cluster
from trimtab.descheduling.landing.replacement import likeness
from trimtab.descheduling.measures.nodes import names_in, ready_nodes
from trimtab.descheduling.measures.pools import pool_of
from trimtab.objects.pod import Pod
from trimtab.scheduling.decision import Decision
from trimtab.scheduling.engine import Engine

_NEAREST = 3
_OFFERED = 4
_NEW_NODES_TRIED = 12  # for each pod; adding a node empties the engine's caches
_ROOM_SEARCHES = 20  # for all pods together; each is a plan

_Changes = tuple[Change, ...]


@dataclass(frozen=True)
class Remedy:
    changes: _Changes
    """All of them are needed."""
    nodes: tuple[str, ...]
    """Where the pod then fits."""

    def __str__(self) -> str:
        first, *rest = map(str, self.changes)
        for each in rest:
            first += f" Also {each}" if first.endswith("?") else f", and {each}"
        return first

    def to_document(self) -> dict[str, Any]:
        return {"change": str(self), "nodes": list(self.nodes), "steps": [each.to_document() for each in self.changes]}


@dataclass(frozen=True)
class Advice:
    nearest: Sequence[NearNode] = ()
    remedies: Sequence[Remedy] = ()

    def to_document(self) -> dict[str, Any]:
        if not self.nearest:
            return {}
        return {
            "nearest": [each.to_document() for each in self.nearest],
            "remedies": [each.to_document() for each in self.remedies],
        }


class Adviser:
    """For one cluster, which it leaves as it was. Pods that are alike get the same advice."""

    def __init__(self, cluster: Cluster, engine: Engine, now: datetime) -> None:
        self._cluster, self._engine, self._now = cluster, engine, now
        self._given: dict[Hashable, Advice] = {}
        self._searches_left = _ROOM_SEARCHES

    def advise(self, decision: Decision) -> Advice:
        pod = decision.pod
        if decision.node:
            return Advice()
        if (kind := likeness(pod)) not in self._given:
            with self._cluster.trial():
                self._cluster.remove("Pod", pod.key)  # a running pod is decided afresh
                self._cluster.put(pod)
                near = Blockers(pod, self._cluster, self._engine).nearest()
                waits = decision.preemption or self._engine.profile_for(pod).held_back(pod)
                self._given[kind] = Advice(_distinct(near), () if waits else self._remedies(pod, near))
        return self._given[kind]

    def _remedies(self, pod: Pod, near: Sequence[NearNode]) -> list[Remedy]:
        ready = [each for each in near if self._cluster.nodes[each.node].ready]
        direct = [changes for each in ready if (changes := self._lifting(pod, each)) is not None]
        ideas = dict.fromkeys([*direct, *self._with_new_node(pod, ready), *self._with_moves(pod, ready)])
        found: list[Remedy] = []
        for changes in sorted(ideas, key=_cost):
            topics = {each.topic for each in changes}
            if any(topics >= {each.topic for each in remedy.changes} for remedy in found):
                continue
            if nodes := self._tried(pod, changes):
                found.append(Remedy(changes, nodes))
                if len(found) == _OFFERED:
                    break
        return found

    def _lifting(self, pod: Pod, near: NearNode) -> _Changes | None:
        node = self._cluster.nodes[near.node]
        changes = [change_for(blocker, pod, node, self._cluster) for blocker in near.blockers]
        return None if None in changes else tuple(sorted(filter(None, changes), key=lambda each: each.cost))

    def _with_new_node(self, pod: Pod, near: Sequence[NearNode]) -> Iterator[_Changes]:
        cluster, models = self._cluster, dict[Hashable, str]()
        for each in sorted(near, key=self._distance_when_new):
            node = cluster.nodes[each.node]
            models.setdefault((pool_of(node), node.zone, node.allocatable), node.key)
        for model in map(cluster.nodes.__getitem__, islice(models.values(), _NEW_NODES_TRIED)):
            addition = AddNode.of(model, pod, cluster)
            with cluster.trial():
                new = addition.add(cluster)
                further = self._lifting(pod, Blockers(pod, cluster, self._engine).on(new))
            if further is not None:
                yield (*further, addition)

    def _distance_when_new(self, near: NearNode) -> int:
        allocatable = self._cluster.nodes[near.node].allocatable
        return sum(
            each.subject.wanted > allocatable.get(each.subject.resource, 0)
            if isinstance(each.subject, Shortage)
            else each.kind in (Kind.TAINT, Kind.LABEL, Kind.VOLUME)
            for each in near.blockers
        )

    def _with_moves(self, pod: Pod, near: Sequence[NearNode]) -> Iterator[_Changes]:
        """After the cheapest changes that leave only other pods in the way."""
        openings = []
        for each in near:
            fixed = tuple(b for b in each.blockers if b.kind not in (Kind.CAPACITY, Kind.SPREAD))
            if len(fixed) < len(each.blockers) and self._distance_when_new(each) <= len(fixed):
                openings.append(self._lifting(pod, NearNode(each.node, fixed)))
        first = min((each for each in openings if each is not None), key=_cost, default=None)
        if first is None or not self._searches_left:
            return
        self._searches_left -= 1
        with self._cluster.trial():
            moves = room_for(self._changed(pod, first), self._cluster, self._engine, self._now)
        if moves:
            yield (*first, moves)

    def _tried(self, pod: Pod, changes: _Changes) -> tuple[str, ...]:
        cluster = self._cluster
        with cluster.trial():
            pod = self._changed(pod, changes)
            feasible = self._engine.profile_for(pod).filters.judge(pod, cluster).feasible
            return tuple(names_in(feasible & ready_nodes(cluster), cluster))

    def _changed(self, pod: Pod, changes: _Changes) -> Pod:
        for change in changes:
            pod = change.applied(pod, self._cluster)
        self._cluster.put(pod)
        return pod


def _cost(changes: _Changes) -> float:
    return sum(each.cost for each in changes)


def _distinct(near: Sequence[NearNode]) -> list[NearNode]:
    """The nearest node of each way of being blocked."""
    first: dict[Hashable, NearNode] = {}
    for each in near:
        way = frozenset(b.subject.resource if isinstance(b.subject, Shortage) else b for b in each.blockers)
        first.setdefault(way, each)
    return list(islice(first.values(), _NEAREST))
