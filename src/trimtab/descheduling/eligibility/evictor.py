"""DefaultEvictor: which pods a policy may touch at all."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Literal

import msgspec

from trimtab.cluster.state import Cluster
from trimtab.descheduling.arguments import Problems, not_negative, one_of
from trimtab.descheduling.eligibility import marks
from trimtab.descheduling.eligibility.node_fit import fits_elsewhere
from trimtab.descheduling.eligibility.order import PREFER_NO_EVICTION, is_opted_in, prefers_to_stay
from trimtab.descheduling.harm.availability import serves
from trimtab.descheduling.harm.data import kept_volumes
from trimtab.descheduling.measures.nodes import ready_nodes
from trimtab.descheduling.plan import Code, Refusal
from trimtab.descheduling.plugin import EvictionContext, EvictionFilter
from trimtab.descheduling.wording import count, duration
from trimtab.descheduling.workloads import is_daemon, is_static
from trimtab.errors import InputError
from trimtab.formats.spec import Spec
from trimtab.objects.pod import Pod
from trimtab.objects.selectors import EVERYTHING, LabelSelector, parse_selector

SYSTEM_CRITICAL = 2_000_000_000
_ON_BY_DEFAULT = ("PodsWithLocalStorage", "DaemonSetPods", "SystemCriticalPods", "FailedBarePods", marks.PROTECTION)
_OFF_BY_DEFAULT = ("PodsWithPVC", "PodsWithoutPDB", "PodsWithResourceClaims")


class PriorityThreshold(Spec, frozen=True):
    value: int | None = None
    name: str = ""

    def problems(self) -> Problems:
        if self.value is not None and self.name:
            yield "name", "set only one of name and value"
        if self.value is not None and self.value > SYSTEM_CRITICAL:
            yield "value", f"must not be above {SYSTEM_CRITICAL}"


class StorageClassName(Spec, frozen=True):
    name: str = ""

    def problems(self) -> Problems:
        if not self.name:
            yield "name", "must not be empty"


class ClaimProtection(Spec, frozen=True):
    protected_storage_classes: tuple[StorageClassName, ...] = ()


class ProtectionConfig(Spec, frozen=True):
    pods_with_pvc: ClaimProtection = msgspec.field(default=ClaimProtection(), name="PodsWithPVC")


class PodProtections(Spec, frozen=True):
    extra_enabled: tuple[str, ...] = ()
    default_disabled: tuple[str, ...] = ()
    config: ProtectionConfig = ProtectionConfig()

    def problems(self) -> Problems:
        for field, names, allowed in (
            ("extraEnabled", self.extra_enabled, _OFF_BY_DEFAULT),
            ("defaultDisabled", self.default_disabled, _ON_BY_DEFAULT),
        ):
            yield from one_of(field, names, allowed)
            if len(set(names)) < len(names):
                yield field, "names a protection twice"


class DefaultEvictorArgs(Spec, frozen=True):
    node_selector: str = ""
    label_selector: LabelSelector | None = None
    namespace_label_selector: LabelSelector | None = None
    priority_threshold: PriorityThreshold = PriorityThreshold()
    node_fit: bool = False
    min_replicas: int = 0
    min_pod_age: timedelta | None = None
    no_eviction_policy: Literal["", "Preferred", "Mandatory"] = ""
    pod_protections: PodProtections = PodProtections()
    no_outage: bool | None = None  # the planner reads it, since it depends on how the pod is replaced
    scratch_volumes: tuple[str, ...] | None = None
    evict_local_storage_pods: bool = False
    evict_daemon_set_pods: bool = False
    evict_system_critical_pods: bool = False
    evict_failed_bare_pods: bool = False
    ignore_pvc_pods: bool = False
    ignore_pods_without_pdb: bool = msgspec.field(default=False, name="ignorePodsWithoutPDB")

    def problems(self) -> Problems:
        yield from not_negative("minReplicas", self.min_replicas)
        if self._switched_by_flags() and (self.pod_protections.extra_enabled or self.pod_protections.default_disabled):
            yield "podProtections", "cannot be combined with the older evict... and ignore... flags"
        try:
            parse_selector(self.node_selector)
        except ValueError as error:
            yield "nodeSelector", str(error)

    def protections(self) -> frozenset[str]:
        switched = {*self.pod_protections.extra_enabled, *self.pod_protections.default_disabled}
        return frozenset(_ON_BY_DEFAULT) ^ (switched or self._switched_by_flags())

    def _switched_by_flags(self) -> set[str]:
        flags = {
            "PodsWithLocalStorage": self.evict_local_storage_pods,
            "DaemonSetPods": self.evict_daemon_set_pods,
            "SystemCriticalPods": self.evict_system_critical_pods,
            "FailedBarePods": self.evict_failed_bare_pods,
            "PodsWithPVC": self.ignore_pvc_pods,
            "PodsWithoutPDB": self.ignore_pods_without_pdb,
        }
        return {protection for protection, given in flags.items() if given}


class DefaultEvictor(EvictionFilter):
    Args = DefaultEvictorArgs
    args: DefaultEvictorArgs

    def __init__(self, args: DefaultEvictorArgs) -> None:
        super().__init__(args)
        self._protections = args.protections()
        self._scratch = args.scratch_volumes
        self._nodes = parse_selector(args.node_selector)
        self._pods = args.label_selector.selector() if args.label_selector else EVERYTHING
        self._namespaces = args.namespace_label_selector.selector() if args.namespace_label_selector else EVERYTHING
        self._needs_namespace = any(each.key != "kubernetes.io/metadata.name" for each in self._namespaces.requirements)
        claims = args.pod_protections.config.pods_with_pvc
        self._storage_classes = {each.name for each in claims.protected_storage_classes}

    def filter(self, pod: Pod, context: EvictionContext) -> str | None:
        return None if self.is_released(pod) else next(self._reasons(pod, context), None)

    def is_released(self, pod: Pod) -> bool:
        """Whether the evict annotation lifts the protections."""
        return is_opted_in(pod) and not is_static(pod)

    def replicas(self, pod: Pod, cluster: Cluster) -> tuple[int, str]:
        """How many of what minReplicas counts: only the pods that could stand in for this one."""
        pods = cluster.pods_of(pod.owners[0].uid)
        if serves(pod):
            return sum(map(serves, pods)), "Ready pod"
        return len(pods) if pod.finished else sum(not (each.finished or each.terminating) for each in pods), "pod"

    def pre_eviction_filter(self, pod: Pod, context: EvictionContext) -> str | Refusal | None:
        cluster = context.cluster
        if self._needs_namespace and pod.namespace not in cluster.namespaces:
            return "the labels of its namespace are unknown, and namespaceLabelSelector reads them"
        if not self._namespaces.matches(cluster.namespace_labels(pod.namespace)):
            return "its namespace does not match namespaceLabelSelector"
        if self.args.node_fit and not fits_elsewhere(pod, cluster, ready_nodes(cluster, self._nodes)):
            return Refusal(Code.NODE_FIT, "nodeFit finds no other node for it")
        return None

    def _reasons(self, pod: Pod, context: EvictionContext) -> Iterator[str]:
        args = self.args
        if is_static(pod):
            yield "it is a static pod"
        if pod.terminating:
            yield "it is terminating"
        if not pod.owners and ("FailedBarePods" in self._protections or pod.phase != "Failed"):
            yield "it has no owner to replace it"
        if args.no_eviction_policy == "Mandatory" and prefers_to_stay(pod):
            yield f"it is annotated {PREFER_NO_EVICTION}"
        if marks.PROTECTION in self._protections and (mark := marks.asks_to_stay(pod, context.cluster, context.now)):
            yield mark
        yield from self._protected(pod, context.cluster)
        if not self._pods.matches(pod.labels):
            yield "it does not match DefaultEvictor's labelSelector"
        if args.min_replicas > 1 and len(pod.owners) == 1:
            replicas, noun = self.replicas(pod, context.cluster)
            if replicas < args.min_replicas:
                yield f"its owner has {count(replicas, noun)}, and minReplicas is {args.min_replicas}"
        if args.min_pod_age is not None and (pod.started is None or context.now - pod.started < args.min_pod_age):
            yield f"it has not run for minPodAge, {duration(args.min_pod_age)}"

    def _protected(self, pod: Pod, cluster: Cluster) -> Iterator[str]:
        on = self._protections
        if "DaemonSetPods" in on and is_daemon(pod):
            yield "it belongs to a DaemonSet (DaemonSetPods)"
        if "SystemCriticalPods" in on and pod.priority >= (threshold := self._threshold(cluster)):
            critical = pod.priority >= SYSTEM_CRITICAL
            yield "it is system-critical (SystemCriticalPods)" if critical else f"its priority is not below {threshold}"
        name = pod.unresolved_priority_class if "SystemCriticalPods" in on else ""
        if name and (name.startswith("system-") or self._threshold(cluster) < SYSTEM_CRITICAL):
            yield f"the value of its priority class, {name}, is unknown (SystemCriticalPods)"
        if "PodsWithLocalStorage" in on and pod.volumes.local_storage and kept_volumes(pod, self._scratch):
            yield "it has an emptyDir or hostPath volume (PodsWithLocalStorage)"
        if "PodsWithPVC" in on:
            yield from self._protected_claims(pod, cluster)
        if "PodsWithoutPDB" in on and not cluster.budgets_for(pod):
            yield "no disruption budget covers it (PodsWithoutPDB)"
        if "PodsWithResourceClaims" in on and pod.has_resource_claims:
            yield "it has resource claims (PodsWithResourceClaims)"

    def _protected_claims(self, pod: Pod, cluster: Cluster) -> Iterator[str]:
        for name in pod.volumes.claims:
            claim = cluster.claims.get(f"{pod.namespace}/{name}")
            if not self._storage_classes:
                yield "it has a PersistentVolumeClaim (PodsWithPVC)"
            elif claim is None or not claim.storage_class:
                yield f"the storage class of its claim {name} is unknown (PodsWithPVC)"
            elif claim.storage_class in self._storage_classes:
                yield f"it uses the storage class {claim.storage_class} (PodsWithPVC)"

    def _threshold(self, cluster: Cluster) -> int:
        threshold = self.args.priority_threshold
        if not threshold.name:
            return SYSTEM_CRITICAL if threshold.value is None else threshold.value
        if found := cluster.priority_classes.get(threshold.name):
            return min(found.value, SYSTEM_CRITICAL)
        raise InputError(f"DefaultEvictor: priorityThreshold.name: the cluster has no PriorityClass {threshold.name!r}")
