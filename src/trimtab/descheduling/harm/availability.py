"""The harm that ends by itself: a workload or a Service with no Ready pod, or a set without its majority."""

from collections.abc import Callable, Collection, Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

from trimtab.cluster.state import Cluster
from trimtab.descheduling.operators import belongs_to_node
from trimtab.descheduling.workloads import RELEASED, is_placeholder, is_released, migrates, workload_of
from trimtab.objects.meta import FrozenMap
from trimtab.objects.pod import Pod
from trimtab.objects.workloads import Service, Workload

Counts = Callable[[Pod], bool]
"""Whether a pod that stays can be counted on."""

# Labels whose value is one member's place in its set. Those that hold the pod's name need no entry.
_MEMBER_LABELS = ("apps.kubernetes.io/pod-index", "batch.kubernetes.io/job-completion-index")


class Loss(StrEnum):
    WORKLOAD = "workload"
    SERVICE = "service"
    MAJORITY = "majority"


class Outage(NamedTuple):
    loss: Loss
    subject: str
    """`namespace/Kind/name` of the workload or the Service."""
    left: int = 0
    size: int = 0
    """For a majority: so many of so many members are still Ready."""

    def __str__(self) -> str:
        """Of one pod that is to go."""
        if self.loss is Loss.WORKLOAD:
            return "it is the only Ready pod of its workload"
        if self.loss is Loss.SERVICE:
            return f"it is the only Ready endpoint of the Service {self.subject.rpartition('/')[2]}"
        return f"its StatefulSet would lose its majority, with {self.left} of {self.size} members Ready and no budget"


def serves(pod: Pod) -> bool:
    return pod.ready and pod.deleted is None and not pod.finished


def stays(pod: Pod) -> bool:
    """A released pod serves only until somebody's surge ends."""
    return serves(pod) and RELEASED not in pod.annotations


def outage_of(pod: Pod, cluster: Cluster, counts: Counts = stays) -> Outage | None:
    """What goes down if this pod is evicted. One that migrates serves all the while.

    Where a budget covers a set, its author has said what the set can spare.
    """
    if not serves(pod) or migrates(pod, cluster):
        return None
    found = _outages(pod, cluster, lambda each: each.key != pod.key and counts(each))
    return next((each for each in found if each.loss is not Loss.MAJORITY or not cluster.budgets_for(pod)), None)


def outages(pods: Collection[Pod], cluster: Cluster, counts: Counts = serves) -> list[Outage]:
    """All that goes down if these pods are lost at once, as with their node. No budget has a say in that."""
    lost = {pod.key for pod in pods}
    found = (
        outage
        for pod in filter(serves, pods)
        for outage in _outages(pod, cluster, lambda each: each.key not in lost and counts(each))
    )
    return sorted(set(found))


def _outages(pod: Pod, cluster: Cluster, remains: Counts) -> Iterator[Outage]:
    if belongs_to_node(pod) or is_placeholder(pod, cluster):
        return
    sibling = next(filter(remains, workload_pods(pod, cluster)), None)
    runs_once = pod.controller is None or pod.controller.kind == "Job"
    if sibling is None and not runs_once:
        yield Outage(Loss.WORKLOAD, workload_of(pod, cluster))
    for service in services_of(pod, cluster):
        if sibling and service.selects.items() <= sibling.labels.items():
            continue
        if not any(map(remains, cluster.pods_matching(service.selector, pod.namespace))):
            yield Outage(Loss.SERVICE, f"{service.namespace}/Service/{service.name}")
    if sibling is None and runs_once:  # after its Services, since its loss can be forced
        yield Outage(Loss.WORKLOAD, workload_of(pod, cluster))
    members = cluster.workload_of(pod) if pod.controller and pod.controller.kind == "StatefulSet" else None
    if sibling and members and members.replicas >= 3:
        left = sum(map(remains, workload_pods(pod, cluster)))
        if 2 * left <= members.replicas:
            yield Outage(Loss.MAJORITY, workload_of(pod, cluster), left, members.replicas)


def services_of(pod: Pod, cluster: Cluster) -> list[Service]:
    """Without those that name it as one member of its set. They are its address, and are down whenever it is."""
    services = cluster.services_for(pod)
    return sorted((each for each in services if not _is_address(each, pod)), key=lambda each: each.key)


def _is_address(service: Service, pod: Pod) -> bool:
    named = pod.controller is not None and pod.name in service.selects.values()
    return named or any(label in service.selects for label in _MEMBER_LABELS)


def beyond_a_surge(pod: Pod, cluster: Cluster, counts: Counts = stays) -> str | None:
    """Why a Service would lose its last endpoint even with a replacement Ready: this pod was labelled after it began,
    as a leader is.
    """
    for service in _selecting_by_added_labels(pod, cluster):
        endpoints = cluster.pods_matching(service.selector, pod.namespace)
        if not any(each.key != pod.key and counts(each) for each in endpoints):
            return f"the Service {service.name} would not select its replacement"
    return None


def without_added_labels(new: Pod, old: Pod, cluster: Cluster) -> Pod:
    """The replacement, such that no later move counts on it for a Service that may never select it."""
    services = _selecting_by_added_labels(old, cluster)
    if not services:
        return new
    sure = _sure_labels(old, cluster)
    added = {key for service in services for key, value in service.selects.items() if sure.get(key) != value}
    return new.changed(labels=FrozenMap({key: value for key, value in new.labels.items() if key not in added}))


def _selecting_by_added_labels(pod: Pod, cluster: Cluster) -> list[Service]:
    if not (services := services_of(pod, cluster)):
        return []
    sure = _sure_labels(pod, cluster).items()
    return [service for service in services if not service.selects.items() <= sure]


def _sure_labels(pod: Pod, cluster: Cluster) -> Mapping[str, str]:
    """Those that a replacement is known to get: the template's, or else those that all the owner's pods have."""
    if (workload := cluster.workload_of(pod)) and workload.template_labels:
        return workload.template_labels
    siblings = cluster.pods_of(pod.controller.uid) if pod.controller else ()
    return {key: value for key, value in pod.labels.items() if all(e.labels.get(key) == value for e in siblings)}


def is_last_ready(pod: Pod, cluster: Cluster) -> bool:
    """Of its workload."""
    if not serves(pod) or migrates(pod, cluster):
        return False
    for each in workload_pods(pod, cluster):  # noqa: SIM110 (a generator costs twice as much, on a hot path)
        if each.key != pod.key and serves(each):
            return False
    return True


def importance(pod: Pod, cluster: Cluster) -> int:
    """Sorts the pods that are not Ready first, and a workload's only Ready pod last."""
    return serves(pod) + is_last_ready(pod, cluster)


def degraded(pod: Pod, cluster: Cluster) -> str | None:
    """Why the workload cannot spare this Ready pod. Where there is a budget, its author has said what it can spare."""
    if not serves(pod) or pod.controller is None or cluster.budgets_for(pod):
        return None
    pods = [each for each in workload_pods(pod, cluster) if each.deleted is None and not each.finished]
    wanted = sum(each.replicas for each in _revisions(pod, cluster) if each.kind != "Job")
    size, ready = max(len(pods), wanted), sum(each.ready for each in pods)
    if 4 * (size - ready) <= size:
        return None
    return (
        f"only {ready:,} of its workload's {size:,} pods {'is' if ready == 1 else 'are'} Ready, and no budget covers it"
    )


def workload_pods(pod: Pod, cluster: Cluster) -> Iterator[Pod]:
    """In any phase, and of all revisions."""
    if pod.controller is not None:
        yield from cluster.pods_of(pod.controller.uid)
        is_loose = is_released(pod)  # its controller is the Deployment
        for other in cluster.relations.workloads_of(pod.controller.uid) if is_loose else _revisions(pod, cluster)[1:]:
            yield from cluster.pods_of(other.uid)


def _revisions(pod: Pod, cluster: Cluster) -> list[Workload]:
    """The pod's own first. A Deployment's ReplicaSets give one service."""
    own = cluster.workload_of(pod)
    if own is None or own.controller is None or own.kind not in ("ReplicaSet", "ReplicationController"):
        return [own] if own else []
    family = cluster.relations.workloads_of(own.controller.uid)
    return [own, *(each for each in family if each.key != own.key and each.kind == own.kind)]
