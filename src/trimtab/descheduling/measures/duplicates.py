"""How many pods of one owner share a node."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from trimtab.cluster.arrays import Ints
from trimtab.cluster.state import Cluster
from trimtab.descheduling.goals import Rank, row_of
from trimtab.descheduling.measures.measure import Cost
from trimtab.objects.pod import Pod


class Family(NamedTuple):
    """Pods are duplicates if they have the same owner and the same images."""

    namespace: str
    kind: str
    name: str
    images: tuple[str, ...]

    @classmethod
    def of(cls, pod: Pod) -> "Family":
        owner = pod.controller or pod.owners[0]
        return cls(pod.namespace, owner.kind, owner.name, tuple(sorted(pod.containers.images)))


class Duplicates(Cost):
    """The others of its family that a pod has beside it."""

    rank = Rank.DUPLICATES
    name = "the spread of its owner's pods over nodes"
    harm = "crowd its owner's pods onto fewer nodes"
    aim = "leave its owner's pods more evenly spread"

    def __init__(self, in_scope: Callable[[Pod], bool]) -> None:
        self._in_scope = in_scope

    def costs(self, pod: Pod, cluster: Cluster) -> Ints | None:
        if not self._in_scope(pod):
            return None
        others = siblings(pod, cluster)
        others[row_of(pod, cluster)] -= 1
        return others


def siblings(pod: Pod, cluster: Cluster) -> Ints:
    """How many of the pod's family each row holds, the pod included."""
    rows, images = cluster.columns.row_of, pod.containers.images
    held = [
        rows[each.node_name]
        for each in cluster.pods_of((pod.controller or pod.owners[0]).uid)
        if each.node_name and each.deleted is None and not each.finished
        if each.containers.images == images or sorted(each.containers.images) == sorted(images)
    ]
    return np.bincount(np.array(held, np.intp), minlength=cluster.columns.size)
