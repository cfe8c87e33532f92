"""What the pods on each node hold, as one version of kube-scheduler adds them up.

The cluster's columns add up each container's largest amount. Where a version takes whole-pod sums, the few pods for
which that differs are corrected for here.
"""

import numpy as np

from trimtab.cluster.arrays import Ints, Rows
from trimtab.cluster.columns import Amounts
from trimtab.cluster.state import Cluster
from trimtab.objects.pod import Pod
from trimtab.objects.podspec.requests import Requests
from trimtab.scheduling.versions import Version


def requests_of(pod: Pod, version: Version) -> Requests:
    summed = pod.containers.summed_requests
    return summed if summed is not None and version.sums_resizes else pod.containers.requests


def requested(cluster: Cluster, version: Version, *, scoring: bool = False) -> "Amounts | Summed":
    """A column for each resource."""
    columns = cluster.columns.requested_for_scoring if scoring else cluster.columns.requested
    return Summed(cluster, columns, scoring) if version.sums_resizes else columns


class Summed:
    def __init__(self, cluster: Cluster, columns: Amounts, scoring: bool) -> None:
        self._cluster, self._columns, self._scoring = cluster, columns, scoring

    def __getitem__(self, resource: str) -> Ints:
        def corrections(rows: Rows) -> Ints:
            residents = (self._cluster.columns.residents[row].values() for row in rows.tolist())
            return np.array([sum(self._correction(pod, resource) for pod in pods) for pods in residents], np.int64)

        return self._columns[resource] + self._cluster.memo.of_rows(("summed", resource, self._scoring), corrections)

    def _correction(self, pod: Pod, resource: str) -> int:
        if (summed := pod.containers.summed_requests) is None:
            return 0
        right, counted = (each.held_for_scoring if self._scoring else each.held for each in (summed, pod.requests))
        return right.get(resource, 0) - counted.get(resource, 0)
