"""What a pod and its node show of why it went. Kubernetes marks a disrupted pod, and none that its owner deletes."""

import re
from datetime import datetime

from msgspec.structs import replace

from trimtab.cluster.state import Cluster
from trimtab.descheduling.eligibility.marks import is_leaving
from trimtab.descheduling.harm.availability import workload_pods
from trimtab.descheduling.workloads import is_daemon, is_released, is_static, workload_of
from trimtab.objects.node import Node
from trimtab.objects.pod import Condition, Pod
from trimtab.sentinel.disruptions.actors import CLUSTER_AUTOSCALER, KARPENTER, KUBELET, TAINT_CONTROLLER
from trimtab.sentinel.disruptions.record import Disruption, Evidence, Kind

# Not DeletionCandidateOfClusterAutoscaler, which says only that the node could go.
_DRAINED_BY = {
    "ToBeDeletedByClusterAutoscaler": CLUSTER_AUTOSCALER,
    "karpenter.sh/disrupted": KARPENTER,
    "karpenter.sh/disruption": KARPENTER,
}
_BY_KUBELET = {"Evicted": Kind.PRESSURE, "Preempting": Kind.PREEMPTION}  # else the node is shutting down
_SCHEDULER = re.compile(r"(\S+): preempting")


def target_of(pod: Pod) -> Condition | None:
    """It is set just before the pod is deleted, and stays for a while if that then fails."""
    condition = pod.condition("DisruptionTarget")
    return condition if condition and condition.status == "True" else None


def ready_changed(pod: Pod) -> datetime | None:
    condition = pod.condition("Ready")
    return condition.last_transition_time if condition else None


def is_on_lost_node(pod: Pod, cluster: Cluster) -> bool:
    node = cluster.nodes.get(pod.node_name)
    return bool(pod.node_name and cluster.nodes) and not (node and node.ready)


def goes_with_its_node(pod: Pod, cluster: Cluster) -> bool:
    """Nobody misses a DaemonSet's pod on a node that is no more."""
    if not (is_daemon(pod) or is_static(pod)):
        return False
    node = cluster.nodes.get(pod.node_name)
    return node is None or not node.ready or is_leaving(node)


def stranding_id(pod: Pod) -> str:
    """The same from when its node is lost until it is deleted for that, and another if it has been Ready between."""
    changed = ready_changed(pod)
    return f"{pod.uid}@{changed.timestamp():.0f}" if changed else f"{pod.uid}@"


def stranded(pod: Pod, cluster: Cluster, time: datetime) -> Disruption:
    found = unexplained(pod, cluster, time)
    return replace(found, id=stranding_id(pod), kind=Kind.LOST_NODE, reason="its node is not Ready")


def unexplained(pod: Pod, cluster: Cluster, time: datetime) -> Disruption:
    workload, surged_at = workload_of(pod, cluster), _surged_at(pod, cluster)
    return Disruption(id=pod.uid, time=time, pod=pod.key, workload=workload, node=pod.node_name, surged_at=surged_at)


def targeted(pod: Pod, target: Condition, cluster: Cluster, time: datetime) -> Disruption:
    found, message = unexplained(pod, cluster, time), target.message or ""
    node = cluster.nodes.get(pod.node_name)
    match target.reason:
        case "EvictionByEvictionAPI":
            return _by_node_marks(found, node)
        case "PreemptionByScheduler" | "PreemptionByKubeScheduler":
            found = replace(found, kind=Kind.PREEMPTION, reason=message)
            return _by(found, scheduler[1]) if (scheduler := _SCHEDULER.match(message)) else found
        case "TerminationByKubelet":
            kind = _BY_KUBELET.get(pod.status.reason or "", Kind.LOST_NODE)
            return _by(replace(found, kind=kind, reason=message), KUBELET)
        case "DeletionByPodGC":
            return replace(found, kind=Kind.LOST_NODE, reason="its node is gone")
        case "DeletionByTaintManager" if is_on_lost_node(pod, cluster):
            return replace(found, kind=Kind.LOST_NODE, reason="its node is not Ready")
        case "DeletionByTaintManager" | "DeletionByDeviceTaintManager":
            return _by(replace(found, kind=Kind.TAINT, reason=_taints(pod, node) or message), TAINT_CONTROLLER)
    return replace(found, reason=message or target.reason or "")


def _by(found: Disruption, actor: str) -> Disruption:
    return replace(found, actor=actor, evidence=Evidence.POD)


def _by_node_marks(found: Disruption, node: Node | None) -> Disruption:
    """Anybody can cordon a node, so that names nobody."""
    for taint in node.taints if node else ():
        if actor := _DRAINED_BY.get(taint.key):
            return replace(found, actor=actor, evidence=Evidence.NODE, reason=f"its node has the taint {taint.key}")
    return replace(found, reason="its node is cordoned") if node and node.unschedulable else found


def _taints(pod: Pod, node: Node | None) -> str:
    for_good = [each for each in pod.tolerations if each.toleration_seconds is None]
    taints = [each for each in node.taints if each.effect == "NoExecute"] if node else []
    names = ", ".join(str(each) for each in taints if not each.tolerated_by(for_good))
    return names and f"its node has the taint {names}"


def _surged_at(pod: Pod, cluster: Cluster) -> datetime | None:
    if not is_released(pod):
        return None
    others = (each for each in workload_pods(pod, cluster) if not (is_released(each) or each.terminating))
    return max((each.created for each in others if each.created), default=None)
