"""The cluster's workloads, as the checks need them. No clock, no I/O."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta

from trimtab.cluster.state import Cluster
from trimtab.descheduling.workloads import is_released
from trimtab.objects.meta import Owner
from trimtab.objects.pod import Pod
from trimtab.objects.workloads import Workload as Controller
from trimtab.sentinel.observations import Member, Workload, owner_key, workload_key

_REPLICATED = ("ReplicaSet", "ReplicationController", "StatefulSet")
# The kubelet sets Ready to False as it starts a pod. A later change to False was one from True.
_STARTING = timedelta(minutes=1)


def workloads_of(cluster: Cluster) -> dict[str, Workload]:
    """Controllers are listed as well as pods, since one whose only pod was never replaced has none."""
    found = {}
    for kind in _REPLICATED:
        for controller in cluster.all(kind).values():
            if controller.replicas and not controller.deleted:
                pods = cluster.pods_of(controller.uid)
                found[owner_key(controller.key)] = _workload(_title(controller), controller.replicas, pods)
    return _other_workloads(cluster) | found


def _other_workloads(cluster: Cluster) -> dict[str, Workload]:
    """Owners whose wanted size is not known: DaemonSets, Jobs, operators, and any that a dump leaves out."""
    groups: dict[tuple[str, Owner], list[Pod]] = defaultdict(list)
    for pod in cluster.pods.values():
        owner = pod.controller
        if owner and not (is_released(pod) or (owner.kind in _REPLICATED and cluster.workload_of(pod))):
            groups[workload_key(pod.key), owner].append(pod)
    return {
        key: _workload(f"{pods[0].namespace}/{owner.kind}/{owner.name}", None, pods)
        for (key, owner), pods in groups.items()
    }


def _title(controller: Controller) -> str:
    top = controller.controller or controller
    return f"{controller.namespace}/{top.kind}/{top.name}"


def _workload(name: str, desired: int | None, members: Iterable[Pod]) -> Workload:
    pods = [pod for pod in members if not (pod.terminating or pod.finished)]
    dated = sorted(((pod.created, pod) for pod in pods if pod.created), key=lambda pair: pair[0])
    summaries = [_member(created, pod) for created, pod in dated]
    return Workload(
        name,
        desired=len(pods) if desired is None else desired,
        ready=sum(pod.ready for pod in pods),
        pods=len(pods),
        pending=sum(pod.phase == "Pending" for pod in pods),
        unready_since=next((each.created for each in summaries if not each.came_up), None),
        newest_on={pod.node_name: created for created, pod in dated if pod.node_name},
        members=summaries,
        service=desired is not None,
        a_pod=pods[0].key if pods else "",
    )


def _member(created: datetime, pod: Pod) -> Member:
    condition = pod.condition("Ready")
    changed = condition.last_transition_time if condition else None
    if pod.ready:
        return Member(created, True, changed or created)
    was_ready = pod.phase == "Running" and changed is not None and changed > (pod.started or created) + _STARTING
    return Member(created, was_ready and not _crash_looping(pod))


def _crash_looping(pod: Pod) -> bool:
    """Without a probe, such a pod is Ready for a moment at each restart."""
    states = (each.state for each in pod.status.containers)
    return any(state and state.waiting and state.waiting.reason == "CrashLoopBackOff" for state in states)
