"""What evicting a pod does to the service that its workload gives."""

from collections.abc import Iterator

from trimtab.cluster.state import Cluster
from trimtab.descheduling.workloads import migrates
from trimtab.objects.pod import Pod


def serves(pod: Pod) -> bool:
    return pod.ready and not (pod.terminating or pod.finished)


def is_last_ready(pod: Pod, cluster: Cluster) -> bool:
    """Whether evicting it leaves its workload with no Ready pod. A pod that migrates serves all the while."""
    if not serves(pod) or migrates(pod):
        return False
    return not any(serves(each) and each.key != pod.key for each in _workload_pods(pod, cluster))


def _workload_pods(pod: Pod, cluster: Cluster) -> Iterator[Pod]:
    """Of every revision: a Deployment's ReplicaSets give one service."""
    if pod.controller is None:
        return
    yield from cluster.pods_of(pod.controller.uid)
    workload = cluster.workload_of(pod)
    if workload and workload.controller and workload.kind in ("ReplicaSet", "ReplicationController"):
        for other in cluster.relations.workloads_of(workload.controller.uid):
            if other.key != workload.key:
                yield from cluster.pods_of(other.uid)
