"""The kinds of object that the engine reads, and where the API server keeps them."""

from typing import Any, NamedTuple

from trimtab.objects.meta import Stored
from trimtab.objects.pod import Pod

KubeObject = Pod | Stored


class Kind(NamedTuple):
    name: str
    api_version: str
    plural: str
    namespaced: bool = True

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def id(self) -> str:
        """The `kind` of its objects in a cluster. A custom kind carries its group, since its name may be taken."""
        return self.name if KINDS.get(self.name) == self else f"{self.name}.{self.group}"


KINDS = {
    kind.name: kind
    for kind in (
        Kind("Node", "v1", "nodes", namespaced=False),
        Kind("Pod", "v1", "pods"),
        Kind("Namespace", "v1", "namespaces", namespaced=False),
        Kind("Service", "v1", "services"),
        Kind("ReplicationController", "v1", "replicationcontrollers"),
        Kind("ReplicaSet", "apps/v1", "replicasets"),
        Kind("StatefulSet", "apps/v1", "statefulsets"),
        Kind("Job", "batch/v1", "jobs"),
        Kind("PodDisruptionBudget", "policy/v1", "poddisruptionbudgets"),
        Kind("PriorityClass", "scheduling.k8s.io/v1", "priorityclasses", namespaced=False),
        Kind("PersistentVolume", "v1", "persistentvolumes", namespaced=False),
        Kind("PersistentVolumeClaim", "v1", "persistentvolumeclaims"),
        Kind("StorageClass", "storage.k8s.io/v1", "storageclasses", namespaced=False),
        Kind("CSINode", "storage.k8s.io/v1", "csinodes", namespaced=False),
        Kind("CSIDriver", "storage.k8s.io/v1", "csidrivers", namespaced=False),
        Kind("CSIStorageCapacity", "storage.k8s.io/v1", "csistoragecapacities"),
        Kind("VolumeAttachment", "storage.k8s.io/v1", "volumeattachments", namespaced=False),
    )
}


class DeviceKind(Kind):
    """A kind of dynamic resource allocation. A cluster may not serve it, and a role need not grant it."""

    @property
    def id(self) -> str:
        return self.name


DEVICE_KINDS: dict[str, Kind] = {
    kind.name: kind
    for kind in (
        DeviceKind("DeviceClass", "resource.k8s.io/v1", "deviceclasses", namespaced=False),
        DeviceKind("ResourceSlice", "resource.k8s.io/v1", "resourceslices", namespaced=False),
        DeviceKind("ResourceClaim", "resource.k8s.io/v1", "resourceclaims"),
        DeviceKind("ResourceClaimTemplate", "resource.k8s.io/v1", "resourceclaimtemplates"),
    )
}
BUILT_IN_KINDS = KINDS | DEVICE_KINDS


class PlanningKind(Kind):
    """A kind that only a plan needs. It is read from any dump, and from a live cluster only if it is asked for."""

    @property
    def id(self) -> str:
        return self.name


class OptionalKind(PlanningKind):
    """It counts as empty without the right to list it."""


SURGE_KINDS: tuple[Kind, ...] = (
    PlanningKind("Deployment", "apps/v1", "deployments"),
    PlanningKind("NetworkPolicy", "networking.k8s.io/v1", "networkpolicies"),
)
_REGISTRATION = "admissionregistration.k8s.io/v1"
ADMISSION_KINDS: tuple[Kind, ...] = (
    OptionalKind("ResourceQuota", "v1", "resourcequotas"),
    OptionalKind("ValidatingWebhookConfiguration", _REGISTRATION, "validatingwebhookconfigurations", namespaced=False),
    OptionalKind("MutatingWebhookConfiguration", _REGISTRATION, "mutatingwebhookconfigurations", namespaced=False),
)
AUTOSCALERS = OptionalKind("HorizontalPodAutoscaler", "autoscaling/v2", "horizontalpodautoscalers")
NODE_POOLS = OptionalKind("NodePool", "karpenter.sh/v1", "nodepools", namespaced=False)
OPTIONAL_KINDS = (*ADMISSION_KINDS, AUTOSCALERS, NODE_POOLS)
LIMIT_RANGES = OptionalKind("LimitRange", "v1", "limitranges")  # only manifests need them
TYPED_KINDS = BUILT_IN_KINDS | {kind.name: kind for kind in (*SURGE_KINDS, *OPTIONAL_KINDS, LIMIT_RANGES)}

# kubectl fails on a kind that is not served.
_DUMPED = (*KINDS.values(), *SURGE_KINDS, *ADMISSION_KINDS, AUTOSCALERS, LIMIT_RANGES)
KUBECTL_DUMP = f"kubectl get {','.join(kind.plural for kind in _DUMPED)} -A -o json > dump.json"


def planning_kinds(*, must_surge: bool = False) -> tuple[Kind, ...]:
    """What every command that plans reads besides. Only `must_surge` makes a missing right an error."""
    return (*OPTIONAL_KINDS, *(SURGE_KINDS if must_surge else (OptionalKind(*kind) for kind in SURGE_KINDS)))


class Custom(Stored, frozen=True):
    """An object of a kind that a plugin asked for, as plain data."""

    kind_id: str
    body: dict[str, Any]

    @property
    def kind(self) -> str:
        return self.kind_id
