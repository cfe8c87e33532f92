"""The total excess over the target thresholds."""

from collections.abc import Mapping

import numpy as np

from trimtab.cluster.arrays import Floats, Mask, Rows
from trimtab.cluster.state import Cluster
from trimtab.descheduling.goals import Destinations, Rank, row_of
from trimtab.descheduling.measures.measure import Lower, Measure
from trimtab.descheduling.measures.nodes import ready_nodes
from trimtab.descheduling.measures.utilization import Load, Thresholds, share
from trimtab.objects.pod import Pod
from trimtab.objects.selectors import Selector

_NOISE = 1e-6  # in percentage points; equal excess must not pass for a gain
AIM = "lower the excess over the target thresholds"


def relief(amounts: Mapping[str, int], row: int, load: Load, targets: Thresholds) -> float:
    """The percentage points of excess that a node sheds with these amounts."""
    points = 0.0
    for resource, target in targets.items():
        if (capacity := int(load.capacity[resource][row])) > 0:
            over = load.percent_on(row, resource) - target
            points += max(0.0, min(over, amounts.get(resource, 0) / capacity * 100))
    return points


def _burden(amounts: Mapping[str, int], load: Load, targets: Thresholds) -> Floats:
    """For each row, the percentage points of excess that it takes on with these amounts."""
    points = np.zeros(len(next(iter(load.used.values()))))
    for resource, target in targets.items():
        if amount := amounts.get(resource, 0):
            capacity = load.capacity[resource]
            over = capacity * (-target / 100)
            over += load.used[resource] + amount
            added = np.minimum(np.maximum(over, 0.0, out=over), float(amount), out=over)
            added *= 100.0
            added /= np.maximum(capacity, 1)
            points += added
    return points


def lowering(amounts: Mapping[str, int], source: int, load: Load, targets: Thresholds) -> Mask:
    return relief(amounts, source, load, targets) - _burden(amounts, load, targets) > _NOISE


class Excess(Measure):
    """Percentage points of requests above fixed targets, summed over nodes and resources."""

    rank = Rank.LOAD
    name = "the excess over LowNodeUtilization's targets"
    aim = AIM
    noise = _NOISE

    def __init__(self, targets: Thresholds) -> None:
        self._targets = targets

    def value(self, pod: Pod, cluster: Cluster) -> float:
        return Load.requested(cluster, self._targets).excess(self._targets, cluster.columns.alive)

    def change(self, pod: Pod, cluster: Cluster) -> Floats:
        held, source, columns = pod.requests.held, row_of(pod, cluster), cluster.columns
        targets, limits = self._targets, tuple(self._targets.items())

        def load_on(rows: Rows | slice) -> Load:
            used, capacity = columns.requested, columns.allocatable
            return Load({r: used[r][rows] for r in targets}, {r: capacity[r][rows] for r in targets})

        def compute() -> Floats:
            burden = cluster.memo.of_rows(("burden", held, limits), lambda rows: _burden(held, load_on(rows), targets))
            return burden - relief(held, source, load_on(slice(None)), targets)

        return cluster.memo.of_pods(("excess change", held, source, limits), compute)  # the goal and the guard ask


class LessExcess(Lower):
    def __init__(self, reason: str, targets: Thresholds, underused: Destinations) -> None:
        super().__init__(reason, Excess(targets))
        self.destinations = underused
        self._targets = targets

    def obstacle(self, pod: Pod, cluster: Cluster) -> str | None:
        leaving = [each for each in cluster.pods_on(pod.node_name) if each.terminating]
        if not leaving:
            return None
        load, row = Load.requested(cluster, self._targets), row_of(pod, cluster)
        for each in leaving:
            load.add(row, each.requests.held, -1)
        if relief(pod.requests.held, row, load, self._targets) > _NOISE:
            return None
        return "once the terminating pods on its node have gone, moving it lowers no excess"


class Deviation(Measure):
    """As `Excess`, for targets that follow the mean, which a move between nodes of unequal size shifts."""

    rank = Rank.LOAD
    name = "the deviation from the mean utilization"
    aim = AIM
    noise = _NOISE

    def __init__(self, deviations: Thresholds, nodes: Selector | None) -> None:
        self._deviations, self._nodes = deviations, nodes

    def value(self, pod: Pod, cluster: Cluster) -> float:
        load, nodes = Load.requested(cluster, self._deviations), ready_nodes(cluster, self._nodes)
        return load.excess({r: min(100.0, load.average(r, nodes) + by) for r, by in self._deviations.items()}, nodes)

    def change(self, pod: Pod, cluster: Cluster) -> Floats:
        load, source = Load.requested(cluster, self._deviations), row_of(pod, cluster)
        rise = np.zeros(cluster.columns.size)
        for resource, deviation in self._deviations.items():
            counted = ready_nodes(cluster, self._nodes) & (load.capacity[resource] > 0)
            if not (amount := pod.requests.held.get(resource, 0)) or not counted.any():
                continue
            shares, added = load.percent(resource) * counted, share(amount, load.capacity[resource]) * counted
            rise -= np.maximum(shares - min(100.0, shares[counted].mean() + deviation), 0).sum()
            shares[source] -= added[source]
            # From here on, arrays have an entry for each row that the pod might go to.
            targets = np.minimum((shares.sum() + added) / np.count_nonzero(counted) + deviation, 100.0)
            rise += _excess_over(targets, shares) + np.maximum(shares + added - targets, 0)
            rise -= np.maximum(shares - targets, 0)
        return rise


def _excess_over(targets: Floats, shares: Floats) -> Floats:
    """For each target, the sum of what the shares have above it."""
    ordered = np.sort(shares)
    above = len(ordered) - ordered.searchsorted(targets)
    excess: Floats = np.concatenate(([0.0], ordered[::-1].cumsum()))[above] - above * targets
    return excess
