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


class SurgeKind(Kind):
    """A kind that only a surge needs. It is read from any dump, and from a live cluster only if it is asked for."""

    @property
    def id(self) -> str:
        return self.name


SURGE_KINDS: tuple[Kind, ...] = (
    SurgeKind("Deployment", "apps/v1", "deployments"),
    SurgeKind("NetworkPolicy", "networking.k8s.io/v1", "networkpolicies"),
)
TYPED_KINDS = BUILT_IN_KINDS | {kind.name: kind for kind in SURGE_KINDS}

KUBECTL_DUMP = f"kubectl get {','.join(kind.plural for kind in KINDS.values())} -A -o json > dump.json"


class Custom(Stored, frozen=True):
    """An object of a kind that a plugin asked for, as plain data."""

    kind_id: str
    body: dict[str, Any]

    @property
    def kind(self) -> str:
        return self.kind_id
