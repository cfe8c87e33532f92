"""The total excess over the target thresholds."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import product

import numpy as np

from trimtab.cluster.arrays import Floats, Ints, Mask, Rows
from trimtab.cluster.columns import Amounts
from trimtab.cluster.state import Cluster
from trimtab.descheduling.goals import Destinations, Rank, row_of
from trimtab.descheduling.measures.measure import Lower, Measure
from trimtab.descheduling.measures.nodes import suitable
from trimtab.descheduling.measures.thresholds import Targets
from trimtab.descheduling.measures.utilization import Load, Thresholds, share
from trimtab.descheduling.workloads import next_requests
from trimtab.objects.pod import Pod

_NOISE = 1e-6  # in percentage points; equal excess must not pass for a gain
AIM = "lessen the overload"


def relief(amounts: Mapping[str, int], row: int, load: Load, targets: Thresholds) -> float:
    """The percentage points of excess that a node sheds with these amounts."""
    points = 0.0
    for resource, target in targets.items():
        if (capacity := int(load.capacity[resource][row])) > 0:
            over = load.percent_on(row, resource) - target
            points += max(0.0, min(over, amounts.get(resource, 0) / capacity * 100))
    return points


def _burden(amounts: Mapping[str, int], used: Ints, scale: Floats, resources: Iterable[str]) -> Floats:
    """For each row, the percentage points of excess that it takes on with these amounts. Arrays are by resource."""
    added = np.array([[amounts.get(resource, 0)] for resource in resources], np.float64)
    over = used + added
    over -= scale[0]
    np.minimum(np.maximum(over, 0.0, out=over), added, out=over)
    over *= scale[1]
    points: Floats = np.add.reduce(over)
    return points


def _scale(capacity: Amounts | Mapping[str, Ints], targets: Mapping[str, Floats]) -> Floats:
    """By resource and row: the target as an amount, and the percentage points that one unit comes to."""
    ceilings = [capacity[resource] * (target / 100) for resource, target in targets.items()]
    return np.array([ceilings, [100 / np.maximum(capacity[resource], 1) for resource in targets]])


def lowering(amounts: Mapping[str, int], source: int, load: Load, targets: Targets, cluster: Cluster) -> Mask:
    shed = relief(amounts, source, load, targets.on(cluster.columns.names[source]))
    used, scale = np.array([load.used[r] for r in targets.usual]), _scale(load.capacity, targets.by_row(cluster))
    return shed - _burden(amounts, used, scale, targets.usual) > _NOISE


class Excess(Measure):
    """Percentage points of requests above fixed targets, summed over nodes and resources."""

    rank = Rank.LOAD
    name = "the excess over LowNodeUtilization's targets"
    harm = "overload that node"
    aim = AIM
    noise = _NOISE

    def __init__(self, targets: Targets) -> None:
        self._targets = targets

    def value(self, pod: Pod, cluster: Cluster) -> float:
        return Load.requested(cluster, self._targets.usual).excess(self._targets.by_row(cluster), cluster.columns.alive)

    def change(self, pod: Pod, cluster: Cluster) -> Floats:
        arriving, targets, columns, memo = (
            next_requests(pod, cluster).held,
            self._targets,
            cluster.columns,
            cluster.memo,
        )

        def burden_on(rows: Rows) -> Floats:
            scale = memo.of_nodes(("scale", targets.key), lambda: _scale(columns.allocatable, targets.by_row(cluster)))
            used = np.array([columns.requested[resource].take(rows) for resource in targets.usual])
            return _burden(arriving, used, scale.take(rows, 2), targets.usual)

        def compute() -> Floats:
            used, capacity = columns.requested, columns.allocatable
            load = Load({r: used[r] for r in targets.usual}, {r: capacity[r] for r in targets.usual})
            shed = relief(pod.requests.held, row_of(pod, cluster), load, targets.on(pod.node_name))
            return memo.of_rows(("burden", arriving, targets.key), burden_on) - shed

        key = ("excess change", pod.requests.held, arriving, pod.node_name, targets.key)
        return memo.of_pods(key, compute)  # the goal and the guard ask


class LessExcess(Lower):
    def __init__(self, reason: str, targets: Targets, underused: Destinations) -> None:
        super().__init__(reason, Excess(targets))
        self.destinations, self.steady = underused, (targets.key, underused)
        self._targets = targets

    def obstacle(self, pod: Pod, cluster: Cluster) -> str | None:
        leaving = [each for each in cluster.pods_on(pod.node_name) if each.deleted]
        if not leaving:
            return None
        load, row = Load.requested(cluster, self._targets.usual), row_of(pod, cluster)
        for each in leaving:
            load.add(row, each.requests.held, -1)
        if relief(pod.requests.held, row, load, self._targets.on(pod.node_name)) > _NOISE:
            return None
        return "once the terminating pods on its node have gone, moving it lowers no excess"


class Deviation(Measure):
    """As `Excess`, for targets that follow the mean, which a move between nodes of unequal size shifts."""

    rank = Rank.LOAD
    name = "the deviation from the mean utilization"
    harm = "make the load less even"
    aim = AIM
    noise = _NOISE

    def __init__(self, deviations: Thresholds, groups: Iterable[Iterable[str]]) -> None:
        """Each group of nodes has its own mean. In a group of one, nothing deviates."""
        self._deviations, self._groups = deviations, [group for group in map(frozenset, groups) if len(group) > 1]

    def value(self, pod: Pod, cluster: Cluster) -> float:
        load, deviations = Load.requested(cluster, self._deviations), self._deviations.items()
        return sum(
            load.excess({r: min(100.0, load.average(r, nodes) + by) for r, by in deviations}, nodes)
            for nodes in self._masks(cluster)
        )

    def change(self, pod: Pod, cluster: Cluster) -> Floats:
        load, source = Load.requested(cluster, self._deviations), row_of(pod, cluster)
        leaving, arriving, open_ = pod.requests.held, next_requests(pod, cluster).held, suitable(pod, cluster)
        rise = np.zeros(cluster.columns.size)
        concerned = (nodes for nodes in self._masks(cluster) if nodes[source] or (nodes & open_).any())
        for nodes, (resource, deviation) in product(concerned, self._deviations.items()):
            capacity = load.capacity[resource]
            counted = nodes & (capacity > 0)
            if not (leaving.get(resource) or arriving.get(resource)) or not counted.any():
                continue
            shares, added = load.percent(resource) * counted, share(arriving.get(resource, 0), capacity) * counted
            rise -= np.maximum(shares - min(100.0, shares[counted].mean() + deviation), 0).sum()
            if counted[source]:
                shares[source] -= leaving.get(resource, 0) / int(capacity[source]) * 100
            # From here on, arrays have an entry for each row that the pod might go to.
            targets = np.minimum((shares.sum() + added) / np.count_nonzero(counted) + deviation, 100.0)
            rise += _excess_over(targets, shares) + np.maximum(shares + added - targets, 0)
            rise -= np.maximum(shares - targets, 0)
        return rise

    def _masks(self, cluster: Cluster) -> Iterator[Mask]:
        for group in self._groups:
            yield cluster.memo.of_nodes(("named", group), partial(cluster.node_labels.named, group))


def _excess_over(targets: Floats, shares: Floats) -> Floats:
    """For each target, the sum of what the shares have above it."""
    ordered = np.sort(shares)
    above = len(ordered) - ordered.searchsorted(targets)
    excess: Floats = np.concatenate(([0.0], ordered[::-1].cumsum()))[above] - above * targets
    return excess
