"""What a pod's owner will do once the pod is evicted, and whether now is a good time."""

from collections.abc import Collection, Iterable, Iterator
from enum import Enum, auto

from trimtab.cluster.state import Cluster
from trimtab.objects.pod import Pod
from trimtab.objects.workloads import Workload

MIRROR = "kubernetes.io/config.mirror"
_REVISION = "controller-revision-hash"
_SOURCE = "kubernetes.io/config.source"


class Return(Enum):
    """When the replacement appears."""

    AT_ONCE = auto()  # racing the old pod's exit
    AFTER_EXIT = auto()
    IN_PLACE = auto()  # on the same node, with no choice made by a scheduler
    NEVER = auto()

    @property
    def is_scheduled(self) -> bool:
        """Whether a scheduler chooses the replacement's node."""
        return self in (Return.AT_ONCE, Return.AFTER_EXIT)


def is_static(pod: Pod) -> bool:
    return MIRROR in pod.annotations or pod.annotations.get(_SOURCE, "api") != "api"


def is_daemon(pod: Pod) -> bool:
    return any(owner.kind == "DaemonSet" for owner in pod.owners)


def tenants(pods: Iterable[Pod]) -> Iterator[Pod]:
    """DaemonSet and static pods go with their node, so they do not keep it in use."""
    return (pod for pod in pods if not (pod.terminating or is_daemon(pod) or is_static(pod)))


def newcomer_on(node: str, known: Collection[str], cluster: Cluster) -> str | None:
    """Why the node would not be empty once the pods with these UIDs have left."""
    newcomers = [pod.key for pod in tenants(cluster.pods_on(node)) if pod.uid not in known]
    return f"{min(newcomers)} has arrived on {node}, which would not be empty" if newcomers else None


def return_of(pod: Pod, cluster: Cluster) -> Return:
    owner = pod.controller
    if owner is None or pod.finished:
        return Return.NEVER
    workload = cluster.workload_of(pod)
    if is_daemon(pod) or is_static(pod) or (workload and workload.pinned_node):
        return Return.IN_PLACE
    return Return.AFTER_EXIT if owner.kind in ("StatefulSet", "Job") else Return.AT_ONCE


def workload_of(pod: Pod, cluster: Cluster) -> str:
    """`namespace/Kind/name` of the top owner, so that the name outlasts a rollout."""
    workload = cluster.workload_of(pod)
    owner = (workload and workload.controller) or pod.controller
    return f"{pod.namespace}/{owner.kind}/{owner.name}" if owner else f"{pod.namespace}/Pod/{pod.name}"


def unsettled(workload: Workload, cluster: Cluster) -> str | None:
    """Why the replacement might differ from the running pod, or never come."""
    if workload.deleted:
        return "is being deleted"
    if not workload.observed:
        return "has a change that its controller has not seen yet"
    if workload.failing:
        return "fails to create or delete pods (ReplicaFailure)"
    if workload.kind == "Job":
        return None
    if workload.updating or _has_rival_revision(workload, cluster):
        return "is rolling out"
    running = sum(not (pod.terminating or pod.finished) for pod in cluster.pods_of(workload.uid))
    return f"is shrinking from {running} pods to {workload.replicas}" if running > workload.replicas else None


def _has_rival_revision(workload: Workload, cluster: Cluster) -> bool:
    if wanted := workload.update_revision:  # in a StatefulSet's rollback, only the pods tell
        return any(pod.labels.get(_REVISION, wanted) != wanted for pod in cluster.pods_of(workload.uid))
    if workload.kind != "ReplicaSet" or workload.controller is None:
        return False
    revisions = cluster.relations.workloads_of(workload.controller.uid)
    return any(other.kind == workload.kind and other.key != workload.key and other.replicas for other in revisions)


def unready_predecessor(pod: Pod, workload: Workload, cluster: Cluster) -> str | None:
    """Under OrderedReady, the name of a lower ordinal that would hold the replacement back."""
    siblings = {_ordinal(each): each for each in cluster.pods_of(workload.uid)}
    own = _ordinal(pod)
    # Ordinals may start above 0, but no higher than the last one allows.
    first = min(min(siblings, default=0), max(0, max(siblings, default=0) - workload.replicas + 1))
    for ordinal in range(first, own):
        sibling = siblings.get(ordinal)
        if sibling is None or sibling.terminating or not sibling.ready:
            return f"{workload.name}-{ordinal}"
    return None


def _ordinal(pod: Pod) -> int:
    suffix = pod.key.rpartition("-")[2]
    return int(suffix) if suffix.isdecimal() else 0


def has_pending_sibling(pod: Pod, cluster: Cluster) -> bool:
    siblings = cluster.pods_of(pod.controller.uid) if pod.controller else ()
    return any(each.key != pod.key and (each.waiting or each.phase == "Pending") for each in siblings)
