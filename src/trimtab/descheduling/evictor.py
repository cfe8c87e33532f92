"""DefaultEvictor: which pods a policy may touch at all."""

from datetime import timedelta
from typing import Literal

import msgspec

from trimtab.descheduling.arguments import Problems, not_negative, one_of
from trimtab.descheduling.plugin import Plugin
from trimtab.formats.spec import Spec
from trimtab.objects.selectors import LabelSelector, parse_selector

SYSTEM_CRITICAL = 2_000_000_000
_ON_BY_DEFAULT = ("PodsWithLocalStorage", "DaemonSetPods", "SystemCriticalPods", "FailedBarePods")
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


# LOGIC
class DefaultEvictor(Plugin):
    name = "DefaultEvictor"
    Args = DefaultEvictorArgs
    points = frozenset({"filter", "preEvictionFilter"})
