"""How many of a workload's pods may end up in one zone, or on one node."""

from collections.abc import Iterable, Mapping

import numpy as np

from trimtab.cluster.arrays import Ints, Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.harm.availability import workload_pods
from trimtab.descheduling.workloads import RELEASED, workload_of
from trimtab.objects.pod import Pod

ZONE, NODE = "Zone", "Node"

Crowding = Mapping[tuple[str, str], tuple[int, int]]
"""By workload and level: the number of its pods, and the most of them in one domain."""


def domains(level: str, cluster: Cluster) -> Ints:
    """A number for each row; negative for a node in no zone."""
    if level == NODE:
        return np.arange(cluster.columns.size)

    def zones() -> Ints:
        names = [node.zone if node else None for node in cluster.columns.nodes]
        numbers = {name: at for at, name in enumerate(sorted(set(filter(None, names))))}
        return np.array([numbers[name] if name else -1 for name in names], np.int64)

    return cluster.memo.of_nodes("zones", zones)


def members(pod: Pod, level: str, cluster: Cluster) -> Ints:
    """The domain of each pod of its workload that is to stay, itself included."""
    row_of = cluster.columns.row_of
    placed = (each for each in workload_pods(pod, cluster) if each.node_name in row_of and each.key != pod.key)
    rows = [row_of[e.node_name] for e in placed if not (e.deleted or e.finished or RELEASED in e.annotations)]
    found = domains(level, cluster)[[*rows, row_of[pod.node_name]]]
    return found[found >= 0]


def crowding(pods: Iterable[Pod], cluster: Cluster) -> Crowding:
    found = {}
    for workload, pod in {workload_of(pod, cluster): pod for pod in pods}.items():
        for level in (ZONE, NODE):
            counts = np.bincount(members(pod, level, cluster))
            found[workload, level] = int(counts.sum()), int(counts.max(initial=0))
    return found


def most_in_one(pod: Pod, size: int, largest: int) -> int:
    """Never all, nor so many of a StatefulSet that their loss costs its majority. Unless it is so already."""
    has_majority = size >= 3 and pod.controller is not None and pod.controller.kind == "StatefulSet"
    return max(largest, (size - 1) // 2 if has_majority else size - 1)


def uncrowded(pod: Pod, level: str, before: Crowding, cluster: Cluster) -> Mask | None:
    """`before` lets pods that began in one domain follow each other to another."""
    codes = domains(level, cluster)
    if (own := codes[cluster.columns.row_of[pod.node_name]]) < 0:
        return None
    counts = np.bincount(members(pod, level, cluster), minlength=codes.max() + 1)
    size, largest = int(counts.sum()), int(counts.max())
    earlier_size, earlier_largest = before.get((workload_of(pod, cluster), level), (0, 0))
    most = most_in_one(pod, size, max(largest, earlier_largest) if earlier_size == size else largest)
    if most >= size:
        return None
    counts[own] -= 1
    return np.where(codes < 0, np.count_nonzero(counts) > 1, counts[codes] < most)
