"""What no packing may cost, whichever strategy packs: a workload's zones, or a node that its pods overload."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.goals import Guard, Rank
from trimtab.descheduling.measures.utilization import Load, Thresholds
from trimtab.descheduling.packing.domains import NODE, ZONE, Crowding, uncrowded
from trimtab.descheduling.packing.usage import MEASURED, Use, requests_nothing
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.workloads import tenants
from trimtab.objects.pod import Pod


class Safeguards:
    def __init__(self, planner: Planner, targets: Thresholds) -> None:
        self.use = Use(planner, targets)
        self.before: Crowding = {}
        """Of the workloads that may move, before any has."""

    def guards(self) -> Iterator[Guard]:
        harms: dict[str, Callable[[Pod, Cluster], Mask | None]] = {
            "take an unknown amount, since it requests nothing and its usage is not measured": self._of_known_size,
            "have less memory than its limit": _large_enough,
            "overload the node, going by measured usage": self._not_overloaded,
            "gather its workload, or its StatefulSet's majority, in one zone": partial(self._uncrowded, ZONE),
            "gather its workload, or its StatefulSet's majority, on one node": partial(self._uncrowded, NODE),
        }
        return (Guard(Rank.PACKING, "resilience", allows, harm) for harm, allows in harms.items())

    def with_unrequested(self, load: Load, cluster: Cluster) -> Load:
        """Adds the measured usage of the pods that request nothing, lest they be taken for idle."""
        for pod in filter(requests_nothing, tenants(cluster.pods.values())) if self.use else ():
            if pod.node_name in cluster.nodes:
                amounts = self.use.of_pod(pod)
                load.add(cluster.columns.row_of[pod.node_name], {r: amounts.get(r, 0) for r in MEASURED}, 1)
        return load

    def _of_known_size(self, pod: Pod, cluster: Cluster) -> Mask | None:
        return np.zeros(cluster.columns.size, np.bool_) if requests_nothing(pod) and not self.use.knows(pod) else None

    def _not_overloaded(self, pod: Pod, cluster: Cluster) -> Mask | None:
        return self.use.not_overloaded(pod, cluster) if self.use else None

    def _uncrowded(self, level: str, pod: Pod, cluster: Cluster) -> Mask | None:
        return uncrowded(pod, level, self.before, cluster)


def _large_enough(pod: Pod, cluster: Cluster) -> Mask | None:
    limit = pod.containers.limits.get("memory")
    return cluster.columns.allocatable["memory"] >= limit if limit else None
