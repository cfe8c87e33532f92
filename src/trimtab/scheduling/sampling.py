"""On a large cluster kube-scheduler scores only the first feasible nodes that it finds, from a rotating offset."""

from itertools import zip_longest
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from trimtab.cluster.arrays import Mask, Rows
from trimtab.cluster.state import Cluster
from trimtab.objects.node import BETA_REGION, BETA_ZONE, REGION, ZONE

S = TypeVar("S", bound=np.generic)

_FEWEST = 100
_SAMPLES = 16
_OFFSETS = np.arange(_SAMPLES).repeat(2)


def sample_size(nodes: int, percentage: int) -> int:
    """How many feasible nodes it stops at. A percentage of 0 adapts to the cluster's size."""
    if nodes < _FEWEST:
        return nodes
    return max(_FEWEST, nodes * (percentage or max(5, 50 - nodes // 125)) // 100)


class Samples:
    """The feasible rows that it would score from each of several evenly spaced offsets."""

    def __init__(self, cluster: Cluster, feasible: Mask, size: int) -> None:
        order = cluster.memo.of_nodes("visiting order", lambda: _visiting_order(cluster))
        rows = order[feasible.take(order)]
        self.size, self.fitting = size, len(rows)
        self.ring: Rows = np.concatenate((rows, rows[:size]))  # each sample is a stretch of this
        self._edges = _OFFSETS * len(rows) // _SAMPLES  # each sample's start, then its end
        self._edges[1::2] += size

    def rows(self, sample: int) -> Rows:
        return self.ring[self._edges[2 * sample] : self._edges[2 * sample + 1]]

    def highest(self, values: NDArray[S]) -> NDArray[S]:
        """For each sample, the highest of some values that follow `ring`."""
        highest: NDArray[S] = np.maximum.reduceat(values, self._edges)[::2]
        return highest


def _visiting_order(cluster: Cluster) -> Rows:
    """A node from each zone in turn. Within a zone the order is that of arrival, which after a restart is by name."""
    zones: dict[tuple[str | None, ...], list[int]] = {}
    for name in sorted(cluster.nodes):
        labels = cluster.nodes[name].labels
        zone = labels.get(BETA_REGION, labels.get(REGION)), labels.get(BETA_ZONE, labels.get(ZONE))
        zones.setdefault(zone, []).append(cluster.columns.row_of[name])
    return np.array([row for turn in zip_longest(*zones.values()) for row in turn if row is not None], np.intp)
