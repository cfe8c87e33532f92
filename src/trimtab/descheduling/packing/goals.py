"""What the moves of a consolidation are for."""

from collections.abc import Collection
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.goals import Goal, Rank, Worth
from trimtab.descheduling.measures.price import Pricing
from trimtab.descheduling.measures.utilization import Thresholds
from trimtab.descheduling.workloads import newcomer_on, next_requests
from trimtab.objects.pod import Pod


class Aims(NamedTuple):
    """What the policy asks of every move."""

    targets: Thresholds
    close_for: timedelta
    pricing: Pricing


class Packed(Goal):
    """A move towards fewer or cheaper nodes."""

    rank = Rank.PACKING
    worth = Worth.NOTHING
    empties = ""
    """The node that is empty once the moves with this goal are done."""
    aims: Aims
    _leaving: Collection[str] = ()  # the UIDs of its pods

    def obstacle(self, pod: Pod, cluster: Cluster) -> str | None:
        return newcomer_on(self.empties, self._leaving, cluster) if self.empties else None


class Steered(Packed):
    """Onto these nodes, within the targets."""

    def __init__(self, nodes: Collection[str], aims: Aims, empties: str, leaving: Collection[str]) -> None:
        super().__init__(f"empties {empties}" if empties else "makes room for a pod of a node that is emptied")
        self.empties, self._leaving, self._nodes = empties, leaving, nodes
        self.aims = aims
        self.aim = "take it as the search for the cheapest nodes has planned"

    def landings(self, pod: Pod, cluster: Cluster) -> Mask:
        return cluster.node_labels.named(self._nodes) & within(self.aims.targets, pod, cluster)


def within(targets: Thresholds, pod: Pod, cluster: Cluster) -> Mask:
    """The rows that stay at or below the targets with the pod's replacement."""
    columns, fitting = cluster.columns, np.ones(cluster.columns.size, np.bool_)
    for resource, percent in targets.items():
        after = columns.requested[resource] + next_requests(pod, cluster).wanted.get(resource, 0)
        fitting &= after * 100.0 <= percent * columns.allocatable[resource]
    return fitting
