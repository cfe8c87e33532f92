"""What a pod's owner means for moving it: whether it would come back, lose its work, or not be replaced in kind."""

from trimtab.cluster.state import Cluster
from trimtab.descheduling.eligibility.order import is_opted_in
from trimtab.descheduling.goals import Goal, Worth
from trimtab.descheduling.harm.availability import serves
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.plan import Code, Refusal
from trimtab.descheduling.workloads import Return, has_known_controller, return_of
from trimtab.objects.pod import Pod
from trimtab.objects.workloads import Workload

_REVISION = "controller-revision-hash"


class Owners:
    """It remembers which workloads were unsettled when it first looked, since a plan's own moves do not count."""

    def __init__(self, cluster: Cluster, options: PlanOptions) -> None:
        self._cluster, self._options = cluster, options
        self._unsettled: dict[tuple[str, bool], str | None] = {}

    def objection(self, pod: Pod, goal: Goal) -> Refusal | None:
        cluster = self._cluster
        if pod.finished:
            return None
        workload = cluster.workload_of(pod)
        if workload and workload.pinned_node and goal.rank is not None:
            return Refusal(Code.WOULD_RETURN, f"its template names the node {workload.pinned_node}")
        if not goal.is_worth(Worth.DELETE) and (refusal := self._going_nowhere(pod)):
            return refusal
        if not (goal.is_worth(Worth.INTERRUPT) or self._options.move_jobs) and (loss := self._loss(pod)):
            return Refusal(Code.JOB, f"{loss} (see --move-jobs)")
        if workload is None:
            return None
        if (key := (workload.uid, goal.is_worth(Worth.INSIST))) not in self._unsettled:
            self._unsettled[key] = _unsettled(workload, cluster, even_if_paused=not key[1])
        if why := self._unsettled[key]:
            return Refusal(Code.UNSETTLED, f"{workload.kind} {workload.name} {why}")
        if workload.ordered and (name := _unready_predecessor(pod, workload, cluster)):
            return Refusal(Code.UNSETTLED, f"its replacement would wait for {name}, which is not Ready")
        return None

    def _going_nowhere(self, pod: Pod) -> Refusal | None:
        owner = pod.controller
        if owner is None:
            # A pod with no owner at all got here only because someone annotated it for eviction.
            return Refusal(Code.NOT_REPLACED, "none of its owners is a controller") if pod.owners else None
        if return_of(pod, self._cluster) is Return.IN_PLACE:
            return Refusal(Code.WOULD_RETURN, f"its {owner.kind} would recreate it on the same node")
        return None

    def _loss(self, pod: Pod) -> str | None:
        if (owner := pod.controller) is None:
            return None
        if owner.kind == "Job":
            job = self._cluster.workload_of(pod)
            return None if job and job.ignores_disruption else "it would lose its work and count against backoffLimit"
        if pod.runs_once and not (has_known_controller(pod) or is_opted_in(pod)):
            return f"it runs once, so it would lose its work, and its {owner.kind} may not replace it"
        return None


def _unsettled(workload: Workload, cluster: Cluster, *, even_if_paused: bool) -> str | None:
    """Why the replacement might differ from the running pod, or never come."""
    if workload.deleted:
        return "is being deleted"
    if not workload.observed:
        return "has a change that its controller has not seen yet"
    if workload.failing:
        return "fails to create or delete pods (ReplicaFailure)"
    if workload.kind == "Job":
        return None
    if is_rolling_out(workload, cluster) and (even_if_paused or not _is_paused(workload, cluster)):
        return "is rolling out"
    running = sum(not (pod.terminating or pod.finished) for pod in cluster.pods_of(workload.uid))
    return f"is shrinking from {running} pods to {workload.replicas}" if running > workload.replicas else None


def is_rolling_out(workload: Workload, cluster: Cluster) -> bool:
    if workload.updating:
        return True
    if wanted := workload.update_revision:  # in a StatefulSet's rollback, only the pods tell
        return any(pod.labels.get(_REVISION, wanted) != wanted for pod in cluster.pods_of(workload.uid))
    if workload.kind != "ReplicaSet" or workload.controller is None:
        return False
    revisions = cluster.relations.workloads_of(workload.controller.uid)
    return any(other.kind == workload.kind and other.key != workload.key and other.replicas for other in revisions)


def _is_paused(workload: Workload, cluster: Cluster) -> bool:
    """Every revision has all its pods Ready, as a canary that waits does. Each ReplicaSet then replaces in kind."""
    if workload.kind != "ReplicaSet" or workload.controller is None:
        return False
    revisions = cluster.relations.workloads_of(workload.controller.uid)
    return all(sum(map(serves, cluster.pods_of(each.uid))) == each.replicas for each in revisions)


def _unready_predecessor(pod: Pod, workload: Workload, cluster: Cluster) -> str | None:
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
