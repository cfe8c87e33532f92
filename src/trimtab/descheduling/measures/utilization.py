"""How full nodes are, as percentages of what they can allocate."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from math import fsum
from typing import NamedTuple

import numpy as np

from trimtab.cluster.arrays import Floats, Ints, Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.measures.nodes import names_in
from trimtab.descheduling.plan import Move, NodeUtilization
from trimtab.descheduling.wording import percent
from trimtab.descheduling.workloads import frees_room, next_requests

BASIC = ("cpu", "memory", "pods")
Thresholds = Mapping[str, float]


def share(used: Ints | int, capacity: Ints) -> Floats:
    """0 on a node that has none of the resource."""
    shares: Floats = np.divide(used, capacity, out=np.zeros(len(capacity)), where=capacity > 0) * 100
    return shares


class Load(NamedTuple):
    """By resource, a column of what is used and one of what there is."""

    used: dict[str, Ints]
    capacity: dict[str, Ints]

    @classmethod
    def requested(cls, cluster: Cluster, resources: Iterable[str]) -> "Load":
        columns, names = cluster.columns, sorted({*BASIC, *resources})
        return cls({r: columns.requested[r].copy() for r in names}, {r: columns.allocatable[r].copy() for r in names})

    def percent(self, resource: str) -> Floats:
        return share(self.used[resource], self.capacity[resource])

    def percent_on(self, row: int, resource: str) -> float:
        capacity = int(self.capacity[resource][row])
        return int(self.used[resource][row]) / capacity * 100 if capacity > 0 else 0.0

    def above(self, thresholds: Thresholds) -> Mask:
        """The rows where any resource is above its threshold."""
        above: Mask = np.logical_or.reduce([self.percent(r) > limit for r, limit in thresholds.items()])
        return above

    def having(self, resources: Iterable[str]) -> Mask:
        """The rows that have any of these resources."""
        having: Mask = np.logical_or.reduce([self.capacity[resource] > 0 for resource in resources])
        return having

    def below(self, thresholds: Thresholds) -> Mask:
        """The underused rows. A node is not underused by a resource that it lacks."""
        return self.having(thresholds) & ~self.above(thresholds)

    def excess(self, targets: Mapping[str, float | Floats], among: Mask) -> float:
        return fsum(fsum(np.maximum(self.percent(r) - target, 0)[among]) for r, target in targets.items())

    def average(self, resource: str, among: Mask) -> float:
        shares = self.percent(resource)[among & (self.capacity[resource] > 0)]
        return fsum(shares) / len(shares) if len(shares) else 0.0

    def ceilings(self, targets: Thresholds) -> dict[str, Ints]:
        """The targets as amounts. A resource without one may fill its node."""
        return {
            r: (targets[r] * 0.01 * capacity).astype(np.int64) if r in targets else capacity
            for r, capacity in self.capacity.items()
        }

    def add(self, row: int, amounts: Mapping[str, int], sign: int) -> None:
        for resource, column in self.used.items():
            column[row] += sign * amounts.get(resource, 0)

    def size_on(self, row: int) -> int:
        """Upstream orders nodes by this sum of millicores, bytes and pods, in which memory drowns out the rest."""
        return sum(int(column[row]) for column in self.used.values())

    def misses(self, row: int, thresholds: Thresholds) -> list[str]:
        """Such as "pods, 11% against 10%", for each resource above its threshold."""
        return [
            f"{resource}, {percent(used)} against {percent(limit)}"
            for resource, limit in thresholds.items()
            if (used := self.percent_on(row, resource)) > limit
        ]

    def overshoot(self, row: int, thresholds: Thresholds) -> float:
        """How far the worst resource is above its threshold; negative if all are below."""
        return max(self.percent_on(row, resource) - limit for resource, limit in thresholds.items())


def why_none_underused(load: Load, thresholds: Thresholds, among: Mask, cluster: Cluster) -> str:
    if not among.any():
        return "no node is underused: every one is cordoned"
    row_of, among = cluster.columns.row_of, among & load.having(thresholds)
    nearest = min(names_in(among, cluster), key=lambda name: load.overshoot(row_of[name], thresholds), default=None)
    if nearest is None:
        return f"no node is underused: none that can take pods has {' or '.join(thresholds)}"
    misses = load.misses(row_of[nearest], thresholds)
    if not misses:
        return "no node was underused when the cycle began"
    if len(misses) == 1:
        return f"no node is underused: {nearest} misses only on {misses[0]}"
    return f"no node is underused: the nearest, {nearest}, misses on {' and on '.join(misses)}"


def before_and_after(
    cluster: Cluster, moves: Iterable[Move], resources: Collection[str]
) -> tuple[NodeUtilization, ...]:
    """Only the moves make the difference: pending pods are in neither figure."""
    changes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for move in moves:
        pod = cluster.pods[move.pod]
        if frees_room(pod, cluster):
            changes[move.source].subtract(pod.requests.held)
        if move.to:
            changes[move.to].update(next_requests(pod, cluster).held)
    columns, nodes = cluster.columns, []
    for name in sorted(cluster.nodes):
        row, allocatable = columns.row_of[name], cluster.nodes[name].allocatable
        used = {r: int(columns.requested[r][row]) for r in (*BASIC, *sorted(resources)) if allocatable.get(r)}
        before = {r: round(amount / allocatable[r] * 100, 1) for r, amount in used.items()}
        after = {r: round((amount + changes[name][r]) / allocatable[r] * 100, 1) for r, amount in used.items()}
        nodes.append(NodeUtilization(name, before, after))
    return tuple(nodes)
