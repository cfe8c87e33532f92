"""Upstream's way of taking pods off nodes by utilization.

It adds the destinations' headroom into one pool, and evicts until a resource of the pool runs out.
"""

from collections.abc import Iterator, Mapping
from itertools import takewhile

from trimtab.cluster.arrays import Ints, Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.eligibility.order import eviction_order
from trimtab.descheduling.goals import Goal
from trimtab.descheduling.measures.nodes import names_in, uncordoned
from trimtab.descheduling.measures.thresholds import Band
from trimtab.descheduling.measures.utilization import Load, why_none_underused
from trimtab.descheduling.plan import Code, NodeClasses, Refusal
from trimtab.descheduling.planner.draft import Verdict
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.strategies.high_utilization import HighNodeUtilization
from trimtab.descheduling.strategies.low_utilization import LowNodeUtilization
from trimtab.objects.pod import Pod


class Pool:
    def __init__(self, load: Load, ceilings: Mapping[str, Ints], destinations: Mask, cluster: Cluster) -> None:
        self._room = {r: int((ceilings[r] - used)[destinations].sum()) for r, used in load.used.items()}
        self._taints = {node.taints for row in destinations.nonzero()[0] if (node := cluster.columns.nodes[row])}

    @property
    def has_room(self) -> bool:
        return all(room > 0 for room in self._room.values())

    def take(self, amounts: Mapping[str, int]) -> None:
        for resource in self._room:
            self._room[resource] -= amounts.get(resource, 0)

    def refusal(self, pod: Pod) -> Refusal | None:
        """Here upstream heeds taints of every effect, and wants as many tolerations as there are taints."""
        tolerations = pod.tolerations
        for taints in self._taints:
            if len(tolerations) >= len(taints) and all(taint.tolerated_by(tolerations) for taint in taints):
                return None
        return Refusal(Code.NODE_FIT, "it tolerates the taints of no destination")


class LowUtilization(LowNodeUtilization):
    def balance(self, planner: Planner) -> None:
        """It classes the nodes after the earlier strategies' evictions."""
        if not self._gauge.missing(node.key for node in planner.nodes):
            cluster, load = planner.cluster, self._load(planner)
            self._classes = classes = self._classify(planner)
            self._idle = self._why_idle(classes, planner)
            self._pool = Pool(
                load, load.ceilings(classes.targets), cluster.node_labels.named(classes.underused), cluster
            )
        super().balance(planner)

    def _classify(self, planner: Planner) -> NodeClasses:
        """Every Ready node counts for the mean, and a node is underused by a resource that it lacks."""
        cluster, load, nodes = planner.cluster, self._load(planner), planner.node_mask
        low, high = self._band(load, nodes)
        under = nodes & uncordoned(cluster) & ~load.above(low)
        underused, overused = names_in(under, cluster), names_in(nodes & load.above(high) & ~under, cluster)
        return NodeClasses(self.name, "", tuple(underused), tuple(overused), high, load.excess(high, nodes))

    def _band(self, load: Load, nodes: Mask) -> Band:
        band = self.args.band
        if not self.args.use_deviation_thresholds:
            return band
        low = {r: max(0.0, load.average(r, nodes) - by) for r, by in band.low.items()}
        return Band(low, band.around_mean(load, nodes).high)

    def _why_none_underused(self, load: Load, planner: Planner) -> str:
        cluster, nodes = planner.cluster, planner.node_mask
        return why_none_underused(load, self._band(load, nodes).low, nodes & uncordoned(cluster), cluster)

    def _urgency(self, node: str, row: int, load: Load) -> float:
        return load.size_on(row)

    def _in_order(self, pods: list[Pod], row: int, load: Load, planner: Planner) -> Iterator[Pod]:
        return takewhile(lambda _: self._pool.has_room, sorted(pods, key=eviction_order))

    def _offer(self, pod: Pod, goal: Goal, planner: Planner) -> Verdict:
        if refusal := self._pool.refusal(pod):
            planner.skip(pod, planner.protection(pod) or refusal)
            return Verdict(refusal=refusal)
        if verdict := planner.try_move(pod, goal):
            self._pool.take(self._gauge.of_pod(pod) or {})
        return verdict


class HighUtilization(HighNodeUtilization):
    def classify(self, planner: Planner) -> list[str]:
        load = Load.requested(planner.cluster, self.args.thresholds)
        return names_in(planner.node_mask & ~load.above(self.args.thresholds), planner.cluster)

    def balance(self, planner: Planner) -> None:
        """It evicts what it can, even if that does not empty the node."""
        underused, load = self.classify(planner), Load.requested(planner.cluster, self.args.thresholds)
        pool = Pool(load, load.capacity, self.staying(underused, planner), planner.cluster)
        for node, goal in self.to_empty(underused, planner):
            for pod in sorted(filter(self.is_load, planner.pods_on(node)), key=eviction_order):
                if not (pool.has_room and self.args.evictable_namespaces.admits(pod.namespace)):
                    continue
                if refusal := pool.refusal(pod):
                    planner.skip(pod, refusal)
                elif planner.try_move(pod, goal):
                    pool.take(pod.requests.wanted)
