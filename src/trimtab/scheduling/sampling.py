"""On a large cluster kube-scheduler scores only the first feasible nodes that it finds, from a rotating offset."""

from collections.abc import Iterator
from itertools import zip_longest

import numpy as np

from trimtab.cluster.arrays import Mask, Rows
from trimtab.cluster.state import Cluster
from trimtab.objects.node import BETA_REGION, BETA_ZONE, REGION, ZONE

_FEWEST = 100


def sample_size(nodes: int, percentage: int) -> int:
    """How many feasible nodes it stops at. A percentage of 0 adapts to the cluster's size."""
    if nodes < _FEWEST:
        return nodes
    return max(_FEWEST, nodes * (percentage or max(5, 50 - nodes // 125)) // 100)


def windows(cluster: Cluster, feasible: Mask, size: int, count: int) -> Iterator[Rows]:
    """The rows that it would score from each of `count` evenly spaced offsets."""
    order = cluster.memo.of_nodes("visiting order", lambda: _visiting_order(cluster))
    positions = feasible[order].nonzero()[0]
    ring = np.tile(order[positions], 2)
    for start in np.searchsorted(positions, np.arange(count) * len(order) // count).tolist():
        yield np.sort(ring[start : start + size])


def _visiting_order(cluster: Cluster) -> Rows:
    """A node from each zone in turn. Within a zone the order is that of arrival, which after a restart is by name."""
    zones: dict[tuple[str | None, ...], list[int]] = {}
    for name in sorted(cluster.nodes):
        labels = cluster.nodes[name].labels
        zone = labels.get(BETA_REGION, labels.get(REGION)), labels.get(BETA_ZONE, labels.get(ZONE))
        zones.setdefault(zone, []).append(cluster.columns.row_of[name])
    return np.array([row for turn in zip_longest(*zones.values()) for row in turn if row is not None], np.intp)
