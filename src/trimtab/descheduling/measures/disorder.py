"""Three measures of how far a cluster has drifted, the same whichever descheduler is judged by them."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from trimtab.cluster.state import Cluster
from trimtab.descheduling.measures.utilization import Load
from trimtab.descheduling.workloads import is_released
from trimtab.objects.node import Node
from trimtab.objects.pod import Pod


class Disorder(NamedTuple):
    violations: int
    """Pods on a node whose NoSchedule taint or required node affinity they break."""
    duplicates: int
    """Pods beyond the first of an owner on a node."""
    excess: float
    """Points by which each node's larger share of CPU or memory requests exceeds 50%, summed."""


class Drift(NamedTuple):
    """One node's part in the counts of `Disorder`."""

    violations: int
    duplicates: int


def measure(cluster: Cluster, *, packing: bool = False) -> Disorder:
    """Where the aim is `packing`, neither a full node nor a shared one is disorder."""
    drifts = [drift_on(node, cluster) for node in cluster.nodes.values()]
    violations, duplicates = sum(each.violations for each in drifts), sum(each.duplicates for each in drifts)
    if packing:
        return Disorder(violations, 0, 0.0)
    load = Load.requested(cluster, ())
    fullest = np.maximum(load.percent("cpu"), load.percent("memory"))
    return Disorder(violations, duplicates, round(float(np.maximum(fullest - 50, 0).sum()), 1))


def drift_on(node: Node, cluster: Cluster) -> Drift:
    pods = [pod for pod in cluster.pods_on(node.key) if not pod.terminating]
    owners = Counter(pod.controller.uid for pod in pods if pod.controller and not is_released(pod))
    return Drift(sum(_breaks_a_rule(pod, node) for pod in pods), owners.total() - len(owners))


def _breaks_a_rule(pod: Pod, node: Node) -> bool:
    """A nodeSelector alone is not counted, since no strategy acts on it."""
    if pod.node_rules.required is not None and not pod.node_rules.accepts(node):
        return True
    return any(taint.effect == "NoSchedule" and not taint.tolerated_by(pod.tolerations) for taint in node.taints)
