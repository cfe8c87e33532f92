"""An emptied node is closed to new pods for a while, softly, so that an autoscaler can remove it.

The taint is PreferNoSchedule, so it keeps no pod from running, and its value is the Unix time at which it ends. So any
descheduler can reopen the node, whichever closed it. No node is closed where Karpenter would buy another for that.
"""

from collections.abc import Iterator
from datetime import datetime

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.landing.replacement import likeness
from trimtab.descheduling.measures.karpenter import would_buy_for_a_taint
from trimtab.descheduling.workloads import is_daemon, tenants
from trimtab.objects.node import Node, Taint
from trimtab.scheduling.engine import Engine

CLOSED = "trimtab.io/closed"
_LEAVING = frozenset({CLOSED, "DeletionCandidateOfClusterAutoscaler"})


def closure(until: datetime) -> Taint:
    return Taint(CLOSED, str(int(until.timestamp())), "PreferNoSchedule")


def being_removed(cluster: Cluster) -> Mask:
    return cluster.node_labels.where("being removed", lambda node: any(each.key in _LEAVING for each in node.taints))


def to_reopen(cluster: Cluster, engine: Engine, now: datetime) -> dict[str, str]:
    """The closed nodes that should be open, each with the reason."""
    closed = cluster.node_labels.where(CLOSED, lambda node: any(each.key == CLOSED for each in node.taints))
    if not closed.any():
        return {}
    if would_buy_for_a_taint(cluster):
        nodes = cluster.node_labels.nodes_at(closed.nonzero()[0])
        return {node.key: "Karpenter would buy a node rather than count on this one" for node in nodes}
    reasons = dict(_needed(closed, cluster, engine))
    for node in cluster.node_labels.nodes_at(closed.nonzero()[0]):
        if _has_expired(node, now):
            reasons[node.key] = "its time is up"
        elif tenant := next(tenants(cluster.pods_on(node.key)), None):
            reasons[node.key] = f"{tenant.key} has come there"
    return reasons


def _has_expired(node: Node, now: datetime) -> bool:
    """A value that is no time counts as one that has passed."""
    values = (each.value or "" for each in node.taints if each.key == CLOSED)
    return any(not value.isdecimal() or int(value) <= now.timestamp() for value in values)


def _needed(closed: Mask, cluster: Cluster, engine: Engine) -> Iterator[tuple[str, str]]:
    """Every new pod waits for a moment, so one counts only if it was turned down, or no open node takes it."""
    waiting = (pod for pod in cluster.waiting.values() if not (pod.gates or is_daemon(pod)))
    for pod in {likeness(pod): pod for pod in waiting}.values():
        fits, scheduled = engine.profile_for(pod).filters.judge(pod, cluster).feasible, pod.condition("PodScheduled")
        if (scheduled and scheduled.reason == "Unschedulable") or not (fits & ~closed).any():
            for node in cluster.node_labels.nodes_at((fits & closed).nonzero()[0]):
                yield node.key, f"{pod.key} is Pending, and fits there"
