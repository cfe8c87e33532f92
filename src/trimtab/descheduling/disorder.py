"""Three measures of how far a cluster has drifted, the same whichever descheduler is judged by them."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from trimtab.cluster.state import Cluster
from trimtab.descheduling.load import Load


class Disorder(NamedTuple):
    violations: int
    """Pods on a node whose NoSchedule taint or required node affinity they break."""
    duplicates: int
    """Pods beyond the first of an owner on a node."""
    excess: float
    """Points by which each node's larger share of CPU or memory requests exceeds 50%, summed."""


def measure(cluster: Cluster) -> Disorder:
    labels, violations, duplicates = cluster.node_labels, 0, 0
    for name in cluster.nodes:
        row = cluster.columns.row_of[name]
        pods = [pod for pod in cluster.pods_on(name) if not pod.terminating]
        violations += sum(
            bool(
                labels.untolerated(pod.tolerations, ("NoSchedule",))[row] or not labels.accepted_by(pod.node_rules)[row]
            )
            for pod in pods
        )
        owners = Counter(pod.controller.uid for pod in pods if pod.controller)
        duplicates += owners.total() - len(owners)
    load = Load.requested(cluster, ())
    fullest = np.maximum(load.percent("cpu"), load.percent("memory"))
    return Disorder(violations, duplicates, round(float(np.maximum(fullest - 50, 0).sum()), 1))
