"""What evicting a pod does to the service that its workload gives."""

from collections.abc import Iterator

from trimtab.cluster.state import Cluster
from trimtab.descheduling.workloads import migrates
from trimtab.objects.pod import Pod
from trimtab.objects.workloads import Workload


def serves(pod: Pod) -> bool:
    return pod.ready and not (pod.terminating or pod.finished)


def is_last_ready(pod: Pod, cluster: Cluster) -> bool:
    """Whether evicting it leaves its workload with no Ready pod. A pod that migrates serves all the while."""
    if not serves(pod) or migrates(pod, cluster):
        return False
    return not any(serves(each) and each.key != pod.key for each in _workload_pods(pod, cluster))


def dearness(pod: Pod, cluster: Cluster) -> int:
    """Sorts the pods that are not Ready first, and a workload's only Ready pod last."""
    return serves(pod) + is_last_ready(pod, cluster)


def degraded(pod: Pod, cluster: Cluster) -> str | None:
    """Why the workload cannot spare this Ready pod. Where there is a budget, its author has said what it can spare."""
    if not serves(pod) or pod.controller is None:
        return None
    pods = [each for each in _workload_pods(pod, cluster) if not (each.terminating or each.finished)]
    wanted = sum(each.replicas for each in _revisions(pod, cluster) if each.kind != "Job")
    size, ready = max(len(pods), wanted), sum(each.ready for each in pods)
    if 4 * (size - ready) <= size or cluster.budgets_for(pod):
        return None
    return (
        f"only {ready:,} of its workload's {size:,} pods {'is' if ready == 1 else 'are'} Ready, and no budget covers it"
    )


def _workload_pods(pod: Pod, cluster: Cluster) -> Iterator[Pod]:
    if pod.controller is not None:
        yield from cluster.pods_of(pod.controller.uid)
        for other in _revisions(pod, cluster)[1:]:
            yield from cluster.pods_of(other.uid)


def _revisions(pod: Pod, cluster: Cluster) -> list[Workload]:
    """The pod's own first. A Deployment's ReplicaSets give one service."""
    own = cluster.workload_of(pod)
    if own is None or own.controller is None or own.kind not in ("ReplicaSet", "ReplicationController"):
        return [own] if own else []
    family = cluster.relations.workloads_of(own.controller.uid)
    return [own, *(each for each in family if each.key != own.key and each.kind == own.kind)]
