"""Whether an owner still wants the pod that a move took from it, has it back, and can count on it."""

from collections.abc import Iterable
from datetime import datetime, timedelta

import msgspec

from trimtab.cluster.state import Cluster
from trimtab.descheduling.eligibility.owners import is_rolling_out
from trimtab.descheduling.goals import Wait
from trimtab.descheduling.plan import Confidence, Method, Move
from trimtab.descheduling.planner.candidate import Command
from trimtab.descheduling.workloads import Return, is_placeholder, return_of
from trimtab.objects.pod import Pod
from trimtab.objects.workloads import Workload


def is_stranded(move: Move) -> bool:
    return move.replaced and move.to is None and move.certainty is not Confidence.UNVERIFIED


def must_recover(command: Command, cluster: Cluster) -> bool:
    """Not so for a pod that was unhealthy already, or that is left Pending on purpose while others serve.
    Nor for a placeholder, or a pod that waits for the node that is being drained.

    A DaemonSet puts back a pod that is restarted, but not one that is evicted for breaking a rule.
    """
    move, pod = command.move, command.pod
    if is_placeholder(pod, cluster) or (is_stranded(move) and command.goal.waits_for is Wait.OWN_NODE):
        return False
    comes_back = move.replaced or (move.restart and return_of(pod, cluster) is Return.IN_PLACE)
    return comes_back and pod.ready and (move.outage or move.method is Method.SURGE or not is_stranded(move))


def time_to_prove(pod: Pod, cluster: Cluster, min_ready: timedelta) -> timedelta:
    """How long a pod like this must have been Ready to be counted on. One that runs once may end at any time."""
    owner = cluster.workload_of(pod)
    return timedelta() if pod.runs_once else max(min_ready, timedelta(seconds=owner.min_ready_seconds if owner else 0))


def is_proven(pod: Pod, cluster: Cluster, now: datetime, min_ready: timedelta) -> bool:
    """By its kubelet's word, for a pod that this process has not followed."""
    since = (ready := pod.condition("Ready")) and ready.last_transition_time
    needed = time_to_prove(pod, cluster, min_ready)
    return pod.ready and (not needed or not since or now >= since + needed)


def restarts(pod: Pod) -> int:
    return sum(each.restart_count for each in pod.status.containers)


def no_longer_wanted(old: Pod, replacement: Pod | None, before: Workload | None, cluster: Cluster) -> str | None:
    """`before` is the pod's controller as it was when the move began. Of an unknown controller nothing can be said."""
    if before is None:
        return None
    owner, name = cluster.workload_of(old), f"{before.kind} {before.name}"
    if owner is None or owner.uid != before.uid or owner.deleted:
        return f"{name} was deleted"
    if owner.stopped:
        return f"{name} has succeeded or was suspended"
    # Under OnDelete, a StatefulSet's counts look like a rollout whenever a pod is missing.
    if owner.update_revision != before.update_revision or (
        owner.kind == "ReplicaSet" and is_rolling_out(owner, cluster)
    ):
        return f"{name} is rolling out"
    ours = {old.uid, replacement.uid if replacement else ""}
    others = sum(not (pod.terminating or pod.finished or pod.uid in ours) for pod in cluster.pods_of(owner.uid))
    if owner.replicas < before.replicas and others >= owner.replicas:
        return f"{name} was scaled down to {owner.replicas}"
    return None


class Strength(msgspec.Struct, frozen=True, rename="camel"):
    """How many Ready pods a workload had, in a form that outlasts the process and a rollout."""

    kind: str
    key: str
    uid: str
    parent_uid: str
    """A Deployment's, if it has one."""
    ready: int
    known: bool
    """Whether trimtab reads controllers of its kind."""

    @classmethod
    def of(cls, pod: Pod, cluster: Cluster) -> "Strength":
        owner, workload = pod.controller, cluster.workload_of(pod)
        if owner is None:
            return cls("", "", "", "", 0, known=False)
        parent = workload.controller.uid if workload and workload.kind == "ReplicaSet" and workload.controller else ""
        ready = _serving(cluster.pods_of(owner.uid))
        return cls(owner.kind, f"{pod.namespace}/{owner.name}", owner.uid, parent, ready, workload is not None)

    def is_dark(self, cluster: Cluster) -> bool:
        """A released pod belongs to its Deployment alone, and serves all the same."""
        if self.parent_uid and _serving(cluster.pods_of(self.parent_uid)):
            return False
        return not msgspec.structs.replace(self, ready=min(self.ready, 1)).is_regained(cluster)

    def is_regained(self, cluster: Cluster) -> bool:
        """It has as many Ready pods again, or as many as it now wants."""
        if not self.known:
            return _serving(cluster.pods_of(self.uid)) >= self.ready
        found = (
            cluster.relations.workloads_of(self.parent_uid) if self.parent_uid else [cluster.get(self.kind, self.key)]
        )
        owners = [each for each in found if each and not (each.deleted or each.stopped)]
        wanted = sum(self.ready if each.kind == "Job" else each.replicas for each in owners)
        return sum(_serving(cluster.pods_of(each.uid)) for each in owners) >= min(self.ready, wanted)


def _serving(pods: Iterable[Pod]) -> int:
    return sum((pod.ready and not pod.terminating) or pod.phase == "Succeeded" for pod in pods)
