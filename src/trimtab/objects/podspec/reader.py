"""Turns a pod's JSON into a `Pod`.

Replicas repeat the same bytes for their labels, affinity and so on. Those parts stay undecoded (`Raw`) and are
looked up by their bytes, so each is parsed once and shared. The tables are bounded, which releases old parts.
"""

import sys
from functools import lru_cache
from typing import Any, TypeVar

import msgspec
from msgspec import Raw

from trimtab.errors import InputError
from trimtab.objects.device_claims import PodClaim
from trimtab.objects.meta import Int32, Labels, Owner, Time, Wire, annotations_of, labels_of
from trimtab.objects.node import Toleration
from trimtab.objects.node_rules import NodeRules, read_node_rules
from trimtab.objects.pod import Condition, ContainerState, Pod
from trimtab.objects.podspec.containers import ContainerFields, Containers, read_containers
from trimtab.objects.podspec.rules import PodAffinity, Spread, SpreadSpec, WireAffinity, read_pod_affinity
from trimtab.objects.podspec.volumes import NO_VOLUMES, Mount, WireVolume, read_volumes

T = TypeVar("T")
_NULL = Raw(b"null")
_PARTS_KEPT = 256  # of each sort; a workload's pods are listed, and mostly created, one after another


class _Meta(Wire, frozen=True):
    name: str
    namespace: str | None = None
    uid: str | None = None
    resource_version: str | None = None
    creation_timestamp: Time | None = None
    deletion_timestamp: Time | None = None
    labels: Raw = _NULL
    annotations: Raw = _NULL
    owner_references: Raw = _NULL


class _Container(Wire, frozen=True):
    name: str = ""
    image: str | None = None
    resources: Raw = _NULL
    ports: Raw = _NULL
    restart_policy: str | None = None
    restart_policy_rules: Raw = _NULL
    volume_mounts: Raw = _NULL


class _Named(Wire, frozen=True):
    name: str = ""


class _Claim(Wire, frozen=True):
    name: str = ""
    resource_claim_name: str | None = None
    resource_claim_template_name: str | None = None


class _Spec(Wire, frozen=True):
    node_name: str | None = None
    scheduler_name: str | None = None
    priority: Int32 | None = None
    priority_class_name: str | None = None
    preemption_policy: str | None = None
    active_deadline_seconds: int | None = None
    restart_policy: str | None = None
    scheduling_gates: tuple[_Named, ...] | None = None
    resource_claims: tuple[_Claim, ...] | None = None
    containers: tuple[_Container, ...] | None = None
    init_containers: tuple[_Container, ...] | None = None
    overhead: Raw = _NULL
    resources: Raw = _NULL
    host_network: bool | None = None
    host_users: bool | None = None
    tolerations: Raw = _NULL
    node_selector: Raw = _NULL
    affinity: Raw = _NULL
    topology_spread_constraints: Raw = _NULL
    volumes: tuple[WireVolume, ...] | None = None
    workload_ref: Wire | None = None
    scheduling_group: Wire | None = None
    eviction_responders: tuple[Wire, ...] | None = None

    def mounts(self) -> list[Mount]:
        return [
            mount
            for field, containers in (("containers", self.containers), ("initContainers", self.init_containers))
            for at, each in enumerate(containers or ())
            for mount in _part(_MOUNTS, bytes(each.volume_mounts), f"spec.{field}[{at}].volumeMounts") or ()
        ]


class _ContainerStatus(Wire, frozen=True):
    name: str = ""
    restart_count: int = 0
    state: ContainerState | None = None
    resources: Raw = _NULL
    allocated_resources: Raw = _NULL


class _Status(Wire, frozen=True):
    phase: str | None = None
    reason: str | None = None
    qos_class: str | None = None
    start_time: Time | None = None
    nominated_node_name: str | None = None
    conditions: tuple[Condition, ...] | None = None
    container_statuses: tuple[_ContainerStatus, ...] | None = None
    init_container_statuses: tuple[_ContainerStatus, ...] | None = None
    ephemeral_container_statuses: tuple[_ContainerStatus, ...] | None = None
    resource_claim_statuses: tuple[_Claim, ...] | None = None
    resources: Raw = _NULL
    allocated_resources: Raw = _NULL
    node_allocatable_resource_claim_statuses: tuple[Wire, ...] | None = None


class WirePod(Wire, frozen=True):
    metadata: _Meta
    api_version: str = ""
    spec: _Spec | None = None
    status: _Status | None = None


class PodReader:
    def __init__(self) -> None:
        shared = lru_cache(maxsize=_PARTS_KEPT)
        self._labels = shared(_labels)
        self._annotations = shared(_annotations)
        self._owners = shared(_owners)
        self._containers = lru_cache(maxsize=2 * _PARTS_KEPT)(_containers)  # the dearest to parse
        self._tolerations = shared(_tolerations)
        self._rules = shared(_rules)
        self._spread = shared(_spread)

    def read(self, wire: WirePod) -> Pod:
        meta, spec, status = wire.metadata, wire.spec or _Spec(), wire.status or _Status()
        namespace = sys.intern(meta.namespace or "default")
        key = f"{namespace}/{meta.name}"
        ready = infeasible = False
        for condition in status.conditions or ():
            if condition.type == "Ready":
                ready = condition.status == "True"
            elif condition.type == "PodResizePending":
                infeasible = condition.reason == "Infeasible"
        containers = self._containers(_container_fields(spec, status, infeasible))
        node_rules, affinity = self._rules(bytes(spec.node_selector), bytes(spec.affinity), namespace)
        return Pod(
            key,
            namespace,
            meta.uid or key,
            meta.resource_version or "",
            self._labels(bytes(meta.labels)),
            self._annotations(bytes(meta.annotations)),
            self._owners(bytes(meta.owner_references), namespace),
            meta.creation_timestamp,
            meta.deletion_timestamp,
            sys.intern(spec.node_name or ""),
            sys.intern(spec.scheduler_name or "default-scheduler"),
            spec.priority or 0,
            (spec.priority_class_name or "") if spec.priority is None else "",
            spec.preemption_policy != "Never",
            tuple(gate.name for gate in spec.scheduling_gates) if spec.scheduling_gates else (),
            _claims(spec.resource_claims, status) if spec.resource_claims else (),
            containers,
            self._tolerations(bytes(spec.tolerations)),
            node_rules,
            affinity,
            self._spread(bytes(spec.topology_spread_constraints)),
            read_volumes(spec.volumes, spec.mounts) if spec.volumes else NO_VOLUMES,
            sys.intern(status.phase or "Pending"),
            ready,
            sys.intern(status.qos_class or containers.qos),
            status.start_time,
            status.nominated_node_name or "",
            _packed(status),
            _unmodelled(spec, status),
            spec.restart_policy in ("Never", "OnFailure"),
            priority_class=sys.intern(spec.priority_class_name or ""),
            has_deadline=spec.active_deadline_seconds is not None,
        )


def _container_fields(spec: _Spec, status: _Status, infeasible: bool) -> bytes:
    """The JSON of a `ContainerFields`."""
    granted = [
        {"name": each.name, "resources": each.resources, "allocated": each.allocated_resources}
        for each in (status.container_statuses or ()) + (status.init_container_statuses or ())
        if each.resources is not _NULL or each.allocated_resources is not _NULL
    ]
    main = spec.containers and _shareable(spec.containers)
    init = spec.init_containers and _shareable(spec.init_containers)
    asked = (main, init, spec.overhead, spec.resources, spec.host_network)
    return msgspec.json.encode(
        (*asked, granted, infeasible, spec.host_users, status.resources, status.allocated_resources)
    )


def _shareable(containers: tuple[_Container, ...]) -> list[_Container]:
    """The names of mounts differ between replicas, so mounts are left out unless they bear on placement."""
    return [
        each
        if each.volume_mounts is _NULL or bytes(each.volume_mounts).find(b"bindMountOptions") >= 0  # faster than `in`
        else msgspec.structs.replace(each, volume_mounts=_NULL)
        for each in containers
    ]


def _claims(claims: tuple[_Claim, ...], status: _Status) -> tuple[PodClaim, ...]:
    made = {each.name: each.resource_claim_name or "" for each in status.resource_claim_statuses or ()}
    return tuple(
        PodClaim(each.name, each.resource_claim_template_name or "", each.resource_claim_name or made.get(each.name))
        for each in claims
    )


def _unmodelled(spec: _Spec, status: _Status) -> tuple[str, ...]:
    fields: tuple[str, ...] = ()
    if spec.workload_ref:
        fields += ("spec.workloadRef",)
    if spec.scheduling_group:
        fields += ("spec.schedulingGroup",)
    if spec.eviction_responders:
        fields += ("spec.evictionResponders",)
    if status.node_allocatable_resource_claim_statuses:
        fields += ("status.nodeAllocatableResourceClaimStatuses",)
    return fields


def _packed(status: _Status) -> bytes:
    """The MessagePack of a `StatusDetail`."""
    detail: list[object] = [status.reason, status.conditions or ()]
    for group in (status.container_statuses, status.init_container_statuses, status.ephemeral_container_statuses):
        detail.append([{"restartCount": each.restart_count, "state": each.state} for each in group] if group else ())
    return msgspec.msgpack.encode(detail)


def _part(decoder: "msgspec.json.Decoder[T]", data: bytes, field: str) -> T:
    try:
        return decoder.decode(data)
    except msgspec.ValidationError as error:
        raise InputError(describe_mismatch(error, field)) from None


def describe_mismatch(error: msgspec.ValidationError, field: str = "") -> str:
    """msgspec's complaint as `field: cause`."""
    cause, _, path = str(error).partition(" - at `$")
    place = (field + path.rstrip("`")).lstrip(".")
    return f"{place}: {cause}" if place else cause


def _decoder(type: Any) -> "msgspec.json.Decoder[Any]":
    return msgspec.json.Decoder(type | None)


_PAIRS = _decoder(dict[str, str | None])
_OWNERS = _decoder(tuple[Owner, ...])
_TOLERATIONS = _decoder(tuple[Toleration, ...])
_MOUNTS = _decoder(tuple[Mount, ...])
_AFFINITY = _decoder(WireAffinity)
_SPREAD = _decoder(tuple[SpreadSpec, ...])
_CONTAINERS = msgspec.json.Decoder(ContainerFields)
_CONTAINER_FIELDS = (
    *("spec.containers", "spec.initContainers", "spec.overhead", "spec.resources", "spec.hostNetwork"),
    *("status", "status.conditions", "spec.hostUsers", "status.resources", "status.allocatedResources"),
)


def _labels(data: bytes) -> Labels:
    return labels_of(_part(_PAIRS, data, "metadata.labels"))


def _annotations(data: bytes) -> Labels:
    return annotations_of(_part(_PAIRS, data, "metadata.annotations"))


def _owners(data: bytes, namespace: str) -> tuple[Owner, ...]:
    return tuple(
        owner if owner.uid else msgspec.structs.replace(owner, uid=f"{owner.kind}/{namespace}/{owner.name}")
        for owner in _part(_OWNERS, data, "metadata.ownerReferences") or ()
    )


def _containers(data: bytes) -> Containers:
    try:
        fields = _CONTAINERS.decode(data)
    except msgspec.ValidationError as error:
        problem = describe_mismatch(error)  # starts with the position in `ContainerFields`, as in "[0]"
        raise InputError(_CONTAINER_FIELDS[int(problem[1])] + problem[3:]) from None
    return read_containers(fields)


def _tolerations(data: bytes) -> tuple[Toleration, ...]:
    return _part(_TOLERATIONS, data, "spec.tolerations") or ()


def _rules(node_selector: bytes, affinity: bytes, namespace: str) -> tuple[NodeRules, PodAffinity]:
    wire = _part(_AFFINITY, affinity, "spec.affinity") or WireAffinity()
    selector = labels_of(_part(_PAIRS, node_selector, "spec.nodeSelector"))
    node_rules = read_node_rules(selector, wire.node_affinity, "spec.affinity.nodeAffinity")
    return node_rules, read_pod_affinity(wire, namespace)


def _spread(data: bytes) -> tuple[Spread, ...]:
    field = "spec.topologySpreadConstraints"
    return tuple(each.spread(f"{field}[{index}]") for index, each in enumerate(_part(_SPREAD, data, field) or ()))
