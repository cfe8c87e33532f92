"""Whose pod this is, and what its owner will do once it is evicted."""

import re
from collections.abc import Collection, Iterable, Iterator
from enum import Enum, auto

from trimtab.cluster.state import Cluster
from trimtab.descheduling.operators import belongs_to_node
from trimtab.objects.pod import Pod
from trimtab.objects.podspec.requests import Requests
from trimtab.objects.workloads import PodDisruptionBudget

MIRROR = "kubernetes.io/config.mirror"
RELEASED = "trimtab.io/released"
REQUEST_EVICT_ONLY = "descheduler.alpha.kubernetes.io/request-evict-only"
EVICTION_IN_PROGRESS = "descheduler.alpha.kubernetes.io/eviction-in-progress"
_CONTROLLERS = ("ReplicaSet", "ReplicationController", "StatefulSet", "Job", "DaemonSet")
_SOURCE = "kubernetes.io/config.source"
_PAUSE = re.compile(r"(^|/)pause(-\w+)?([:@][^/]*)?$")
_HOLDS_ROOM = re.compile("over-?provision|placeholder|balloon|headroom|capacity-reservation")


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


def is_released(pod: Pod) -> bool:
    """By a surge. It names its Deployment as controller, for kubectl drain's sake, but nothing would replace it."""
    return RELEASED in pod.annotations and (pod.controller is None or pod.controller.kind == "Deployment")


def is_daemon(pod: Pod) -> bool:
    return "DaemonSet" in [owner.kind for owner in pod.owners]


def is_placeholder(pod: Pod, cluster: Cluster) -> bool:
    """It exists to be preempted. Batch work has a negative priority too, so it must also look idle."""
    if pod.priority >= 0 or pod.controller is None or pod.runs_once or pod.volumes.claims or is_daemon(pod):
        return False
    is_idle = all(map(_PAUSE.search, pod.containers.images)) or _HOLDS_ROOM.search(pod.name)
    return bool(is_idle) and not cluster.services_for(pod)


def migrates(pod: Pod, cluster: Cluster) -> bool:
    """An eviction request only starts its owner's own move, such as KubeVirt's live migration.

    KubeVirt annotates every launcher pod, and shuts down a machine that has no eviction strategy. So it takes more:
    a migration under way, or a budget of its own that refuses the request, as older releases give a machine that
    migrates. The label of an earlier migration shows nothing, since one can be started by hand.
    """
    if REQUEST_EVICT_ONLY not in pod.annotations:
        return False
    if not _runs_machine(pod) or EVICTION_IN_PROGRESS in pod.annotations:
        return True
    budgets = (each for each in cluster.budgets_for(pod) if each.has_status and each.observed)
    return pod.ready and any(each.disruptions_allowed == 0 and covers_one_pod(each, cluster) for each in budgets)


def covers_one_pod(budget: PodDisruptionBudget, cluster: Cluster) -> bool:
    return int(cluster.count(budget.selector, (budget.namespace,)).amounts.sum()) <= 1


def _runs_machine(pod: Pod) -> bool:
    is_owned = any(owner.kind.endswith("VirtualMachineInstance") for owner in pod.owners)
    return is_owned or pod.labels.get("kubevirt.io") == "virt-launcher"


def tenants(pods: Iterable[Pod]) -> Iterator[Pod]:
    """DaemonSet and static pods go with their node, so they do not keep it in use."""
    return (pod for pod in pods if not (pod.terminating or is_daemon(pod) or is_static(pod)))


def newcomer_on(node: str, known: Collection[str], cluster: Cluster) -> str | None:
    """Why the node would not be empty once the pods with these UIDs have left."""
    newcomers = [pod.key for pod in tenants(cluster.pods_on(node)) if pod.uid not in known]
    return f"{min(newcomers)} has arrived on {node}, which would not be empty" if newcomers else None


def return_of(pod: Pod, cluster: Cluster) -> Return:
    owner = pod.controller
    if owner is None or pod.finished or is_released(pod):
        return Return.NEVER
    workload = cluster.workload_of(pod)
    if is_daemon(pod) or is_static(pod) or (workload and workload.pinned_node):
        return Return.IN_PLACE
    if belongs_to_node(pod):
        return Return.NEVER if (node := cluster.nodes.get(pod.node_name)) and node.unschedulable else Return.IN_PLACE
    return Return.AFTER_EXIT if owner.kind in ("StatefulSet", "Job") else Return.AT_ONCE


def next_requests(pod: Pod, cluster: Cluster) -> Requests:
    """What the replacement will ask for."""
    workload = cluster.workload_of(pod)
    return workload.template.requests_after(pod) if workload and workload.template else pod.containers.fresh_requests


def has_known_controller(pod: Pod) -> bool:
    """Whether it is one of Kubernetes' own, whose next pod is known to be like this one."""
    owner = pod.controller
    return owner is not None and owner.kind in _CONTROLLERS and owner.api_version in ("", "v1", "apps/v1", "batch/v1")


def frees_room(pod: Pod, cluster: Cluster) -> bool:
    return not pod.finished and return_of(pod, cluster) is not Return.IN_PLACE


def workload_of(pod: Pod, cluster: Cluster) -> str:
    """`namespace/Kind/name` of the top owner, so that the name outlasts a rollout."""
    workload = cluster.workload_of(pod)
    owner = (workload and workload.controller) or pod.controller
    return f"{pod.namespace}/{owner.kind}/{owner.name}" if owner else f"{pod.namespace}/Pod/{pod.name}"


def has_pending_sibling(pod: Pod, cluster: Cluster) -> bool:
    siblings = cluster.pods_of(pod.controller.uid) if pod.controller else ()
    return any(each.key != pod.key and (each.waiting or each.phase == "Pending") for each in siblings)
