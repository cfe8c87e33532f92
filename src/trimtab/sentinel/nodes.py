"""Which nodes can trade pods. Balance is judged among those alone, since no eviction could even out the others."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from trimtab.cluster.state import Cluster
from trimtab.objects.node import Node

CONTROL_PLANE = {"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"}
# Each is sized to one pod, or has no size.
_VIRTUAL = {"eks.amazonaws.com/compute-type": "fargate", "type": "virtual-kubelet"}
_LEAVING = {
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    "karpenter.sh/disrupted",
    "karpenter.sh/disruption",
}


def barriers(node: Node) -> tuple[str, ...]:
    """The taints that keep pods out. Nodes trade pods with those that have the same."""
    return tuple(sorted(str(taint) for taint in node.taints if taint.effect != "PreferNoSchedule"))


def is_leaving(node: Node) -> bool:
    return any(taint.key in _LEAVING for taint in node.taints)


def stands_apart(node: Node) -> bool:
    return (
        any(node.labels.get(key) == value for key, value in _VIRTUAL.items())
        or is_leaving(node)
        or bool(CONTROL_PLANE & node.labels.keys() and barriers(node))
    )


def newcomers(cluster: Cluster, joined: Mapping[str, datetime], now: datetime, grace: timedelta) -> set[str]:
    """The nodes that have had no time to fill. One that was there before every pod has had its chance."""
    first_pod = min((pod.created for pod in cluster.pods.values() if pod.created), default=now)
    return {name for name, time in joined.items() if grace and time > max(now - grace, first_pod)}
