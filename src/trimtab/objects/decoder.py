"""From one object's JSON to its typed form. Dumps and watches both come through here."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import msgspec

from trimtab.errors import InputError
from trimtab.formats import limits
from trimtab.objects import (
    autoscalers,
    deployments,
    device_claims,
    devices,
    limit_ranges,
    meta,
    node,
    quotas,
    storage,
    webhooks,
    workloads,
)
from trimtab.objects.kinds import BUILT_IN_KINDS, KINDS, TYPED_KINDS, Custom, Kind, KubeObject
from trimtab.objects.podspec.reader import PodReader, WirePod, describe_mismatch

Json = bytes | bytearray | memoryview | msgspec.Raw

_READERS: dict[str, tuple[type, Callable[[Any], KubeObject]]] = {
    "Node": (node.WireNode, node.read_node),
    "Namespace": (meta.WireObject, meta.read_namespace),
    "PriorityClass": (meta.WirePriorityClass, meta.read_priority_class),
    "Service": (workloads.WirePlainSelector, workloads.read_service),
    "ReplicationController": (workloads.WirePlainSelector, partial(workloads.read_workload, "ReplicationController")),
    "ReplicaSet": (workloads.WireWorkload, partial(workloads.read_workload, "ReplicaSet")),
    "StatefulSet": (workloads.WireWorkload, partial(workloads.read_workload, "StatefulSet")),
    "Job": (workloads.WireWorkload, partial(workloads.read_workload, "Job")),
    "PodDisruptionBudget": (workloads.WireBudget, workloads.read_budget),
    "PersistentVolume": (storage.WirePersistentVolume, storage.read_volume),
    "PersistentVolumeClaim": (storage.WireClaim, storage.read_claim),
    "StorageClass": (storage.WireStorageClass, storage.read_storage_class),
    "CSINode": (storage.WireCSI, storage.read_csi_node),
    "CSIDriver": (storage.WireCSI, storage.read_csi_driver),
    "CSIStorageCapacity": (storage.WireCapacity, storage.read_capacity),
    "VolumeAttachment": (storage.WireCSI, storage.read_attachment),
    "DeviceClass": (devices.WireDeviceClass, devices.read_device_class),
    "ResourceSlice": (devices.WireResourceSlice, devices.read_slice),
    "ResourceClaim": (device_claims.WireResourceClaim, device_claims.read_resource_claim),
    "ResourceClaimTemplate": (device_claims.WireClaimTemplate, device_claims.read_claim_template),
    "Deployment": (deployments.WireDeployment, deployments.read_deployment),
    "NetworkPolicy": (deployments.WireNetworkPolicy, deployments.read_network_policy),
    "HorizontalPodAutoscaler": (autoscalers.WireAutoscaler, autoscalers.read_autoscaler),
    "NodePool": (autoscalers.WireNodePool, autoscalers.read_node_pool),
    "LimitRange": (limit_ranges.WireLimitRange, limit_ranges.read_limit_range),
    "ResourceQuota": (quotas.WireQuota, quotas.read_quota),
    **{
        kind: (webhooks.WireWebhooks, partial(webhooks.read_webhooks, kind))
        for kind in ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration")
    },
}
# The API server stores times that Python cannot hold: before the year 1, and after 9999.
_FAR_TIME = re.compile(rb'"(?:(0000|-\d{3,})|\d{5,})-\d\d-\d\dT\d\d:\d\d:\d\dZ"')
WIRE_TYPES = {"Pod": WirePod} | {kind: wire for kind, (wire, _) in _READERS.items()}


class Decoder:
    """Shares equal parts between the pods that it decodes, so use one for a whole cluster."""

    def __init__(self, extra_kinds: Iterable[Kind] = ()) -> None:
        readers: dict[str, tuple[Any, Callable[[Any], KubeObject]]] = {**_READERS, "Pod": (WirePod, PodReader().read)}
        self._readers = {kind: (msgspec.json.Decoder(wire).decode, read) for kind, (wire, read) in readers.items()}
        self._asked = {kind.id: kind for kind in extra_kinds}
        self._extra = {name: kind for name, kind in self._asked.items() if name not in TYPED_KINDS}
        self._extra_names = {name for kind in self._extra.values() for name in (kind.name, kind.id)}
        for name, kind in TYPED_KINDS.items():
            # A plugin that asks for it gets it, as plain data.
            if name not in KINDS and f"{name}.{kind.group}" in self._extra:
                del self._readers[name]
        if "NetworkPolicy" not in self._readers:  # Deployments without them would mean that there are none.
            self._readers.pop("Deployment", None)

    @property
    def kinds(self) -> dict[str, Kind]:
        """Every kind to read from a live cluster, by id."""
        wanted = BUILT_IN_KINDS | self._asked
        return {name: kind for name, kind in wanted.items() if name in self._readers} | self._extra

    def decode(self, kind: str, data: Json) -> KubeObject | None:
        """None for a kind that is not used. Raises InputError, or msgspec.DecodeError if `data` is not JSON."""
        if len(data) > limits.SMALL_BYTES:
            _check_size(kind, bytes(data))
        if kind not in self._readers:
            return self._custom(kind, msgspec.json.decode(data)) if kind in self._extra_names else None
        parse, read = self._readers[kind]
        try:
            wire = parse(data)
            if _is_built_in(kind, wire.api_version):
                return read(wire)
            problem = ""
        except msgspec.ValidationError as error:
            if (nearer := _FAR_TIME.sub(_nearest_time, bytes(data))) != bytes(data):
                return Decoder.decode(self, kind, nearer)
            problem = describe_mismatch(error)
        except InputError as error:
            problem = str(error)
        body = msgspec.json.decode(data)
        if isinstance(body, dict) and not _is_built_in(kind, str(body.get("apiVersion") or "")):
            return self._custom(kind, body)
        raise InputError(f"{kind} {_key(body) or 'with no name'}: {problem}")

    def convert(self, manifest: Mapping[str, Any]) -> KubeObject | None:
        """`decode`, for an object that is already plain data."""
        return self.decode(str(manifest.get("kind")), msgspec.json.encode(manifest))

    def _custom(self, kind: str, body: Any) -> Custom | None:
        if kind not in self._extra:
            kind = f"{kind}.{str(body.get('apiVersion')).rpartition('/')[0]}"
        if kind not in self._extra:
            return None
        if not _key(body):
            raise InputError(f"{kind} with no name: metadata.name is missing")
        body["metadata"].pop("managedFields", None)
        return Custom(_key(body), kind, body)


def _check_size(kind: str, data: bytes) -> None:
    for mark, most, what in ((b"{", limits.OBJECT_MAPPINGS, "mappings"), (b",", limits.OBJECT_VALUES, "values")):
        if data.count(mark) > most:
            raise InputError(f"one {kind} has more than the limit of {most:,} {what}")


def _nearest_time(found: re.Match[bytes]) -> bytes:
    return b'"1970-01-01T00:00:00Z"' if found[1] else b'"9000-01-01T00:00:00Z"'


def _is_built_in(kind: str, api_version: str) -> bool:
    """Other groups reuse built-in names: Longhorn has a Node, Knative a Service, Volcano a Job."""
    known = TYPED_KINDS[kind]
    return api_version == known.api_version or not api_version or api_version.rpartition("/")[0] == known.group


def _key(body: Any) -> str:
    metadata = body.get("metadata") if isinstance(body, dict) else None
    if not isinstance(metadata, dict) or not metadata.get("name"):
        return ""
    return "/".join(str(metadata[part]) for part in ("namespace", "name") if metadata.get(part))
