"""Dynamic resource allocation, the demand side: what claims ask for, what they were given, and who uses them."""

from typing import Any, NamedTuple

import msgspec

from trimtab.errors import InputError
from trimtab.objects.devices import DeviceId, WireSelector, outdated, read_config, read_selectors
from trimtab.objects.meta import Stored, Wire, WireMeta, WireObject, controller_of
from trimtab.objects.node import Toleration
from trimtab.objects.node_rules import ANY_NODE, NodeRules, NodeSelector

EXTENDED_RESOURCE_CLAIM = "resource.kubernetes.io/extended-resource-claim"


class PodClaim(NamedTuple):
    """An entry of a pod's `spec.resourceClaims`."""

    name: str
    template: str
    claim: str | None  # None until it has been made from the template; "" if the pod turned out to need none


class Option(msgspec.Struct, frozen=True):
    """One way to meet a request."""

    name: str  # `request`, or `request/subrequest` in a prioritized list
    device_class: str
    selectors: tuple[str, ...] = ()
    count: int | None = 1  # None asks for all that match
    admin: bool = False  # it may have devices that are in use, and keeps nobody else from them
    tolerations: tuple[Toleration, ...] = ()

    def is_among(self, names: "tuple[str, ...] | list[str]") -> bool:
        """Whether a constraint or a configuration that lists these requests is about it. None means all."""
        return not names or self.name in names or self.name.partition("/")[0] in names


class Constraint(NamedTuple):
    attribute: str  # all the devices must have it, with one value
    requests: tuple[str, ...]


class ClaimSpec(msgspec.Struct, frozen=True, cache_hash=True):
    requests: tuple[tuple[Option, ...], ...]  # each with its options, the most wanted first
    constraints: tuple[Constraint, ...] = ()
    config: bytes = b"[]"  # the JSON of `devices.config`
    unmodelled: str = ""  # a field that the engine does not follow


class Grant(NamedTuple):
    option: str
    device: DeviceId
    admin: bool = False


class Allocation(msgspec.Struct, frozen=True):
    grants: tuple[Grant, ...]
    node_selector: NodeSelector | None = None
    node_rules: NodeRules = ANY_NODE  # the selector's meaning

    @property
    def taken(self) -> list[DeviceId]:
        return [grant.device for grant in self.grants if not grant.admin]


class Consumer(Wire, frozen=True, omit_defaults=True):
    resource: str = ""
    name: str = ""
    uid: str = ""
    api_group: str = ""


class ResourceClaim(Stored, frozen=True):
    spec: ClaimSpec
    uid: str = ""  # "" for a claim that the engine supposes, and that no server has
    resource_version: str = ""
    owner_uid: str = ""
    deleted: bool = False
    finalizers: tuple[str, ...] = ()
    for_extended_resources: bool = False  # a scheduler made it, for requests such as `example.com/gpu: 1`
    allocation: Allocation | None = None
    consumers: tuple[Consumer, ...] = ()  # `status.reservedFor`

    def is_reserved_for(self, uid: str) -> bool:
        return any(each.uid == uid for each in self.consumers)


class ResourceClaimTemplate(Stored, frozen=True):
    spec: ClaimSpec


class _Ask(Wire, frozen=True):
    name: str = ""
    device_class_name: str = ""
    selectors: tuple[WireSelector, ...] | None = None
    allocation_mode: str | None = None
    count: int | None = None
    admin_access: bool | None = None
    tolerations: tuple[Toleration, ...] | None = None
    capacity: Any = None

    def option(self, name: str) -> Option:
        if (self.count or 0) < 0:
            raise InputError(f"request {name}: count {self.count} is negative")
        count = None if self.allocation_mode == "All" else self.count or 1
        selectors = read_selectors(self.selectors)
        return Option(name, self.device_class_name, selectors, count, bool(self.admin_access), self.tolerations or ())

    def unmodelled(self) -> str:
        if self.allocation_mode not in (None, "", "ExactCount", "All"):
            return f"allocationMode {self.allocation_mode}"
        return "capacity" if self.capacity else ""


class _Request(Wire, frozen=True):
    name: str = ""
    exactly: _Ask | None = None
    first_available: tuple[_Ask, ...] | None = None

    def options(self) -> tuple[Option, ...]:
        if self.exactly:
            return (self.exactly.option(self.name),)
        return tuple(each.option(f"{self.name}/{each.name}") for each in self.first_available or ())

    def unmodelled(self) -> str:
        asks = (self.exactly,) if self.exactly else self.first_available
        if not asks:
            return "a request with neither exactly nor firstAvailable"
        return max(each.unmodelled() for each in asks)


class _Constraint(Wire, frozen=True):
    requests: tuple[str, ...] | None = None
    match_attribute: str | None = None


class _Devices(Wire, frozen=True):
    requests: tuple[_Request, ...] | None = None
    constraints: tuple[_Constraint, ...] | None = None
    config: list[dict[str, Any]] | None = None


class _Spec(Wire, frozen=True):
    devices: _Devices | None = None


def _read_spec(spec: _Spec | None, wire: WireObject) -> ClaimSpec:
    devices = (spec and spec.devices) or _Devices()
    requests, constraints = devices.requests or (), devices.constraints or ()
    unmodelled = [outdated(wire), *(each.unmodelled() for each in requests)]
    unmodelled += ["a constraint other than matchAttribute" for each in constraints if not each.match_attribute]
    return ClaimSpec(
        tuple(each.options() for each in requests),
        tuple(Constraint(each.match_attribute or "", each.requests or ()) for each in constraints),
        read_config(devices.config),
        next(filter(None, unmodelled), ""),
    )


class _Result(Wire, frozen=True):
    request: str = ""
    driver: str = ""
    pool: str = ""
    device: str = ""
    admin_access: bool | None = None


class _Results(Wire, frozen=True):
    results: tuple[_Result, ...] | None = None


class _Allocation(Wire, frozen=True):
    devices: _Results | None = None
    node_selector: NodeSelector | None = None

    def read(self) -> Allocation:
        results = (self.devices.results if self.devices else None) or ()
        grants = (Grant(r.request, DeviceId(r.driver, r.pool, r.device), bool(r.admin_access)) for r in results)
        return allocation_of(tuple(grants), self.node_selector)


def allocation_of(grants: tuple[Grant, ...], nodes: NodeSelector | None) -> Allocation:
    rules = NodeRules(required=nodes.terms("status.allocation.nodeSelector")) if nodes else ANY_NODE
    return Allocation(grants, nodes, rules)


class _Status(Wire, frozen=True):
    allocation: _Allocation | None = None
    reserved_for: tuple[Consumer, ...] | None = None


class _Meta(WireMeta, frozen=True):
    finalizers: tuple[str, ...] | None = None


class WireResourceClaim(WireObject, frozen=True):
    metadata: _Meta
    spec: _Spec | None = None
    status: _Status | None = None


def read_resource_claim(wire: WireResourceClaim) -> ResourceClaim:
    meta, status = wire.metadata, wire.status or _Status()
    owner = controller_of(meta.owner_references or ())
    return ResourceClaim(
        key=meta.key,
        spec=_read_spec(wire.spec, wire),
        uid=meta.uid or meta.key,
        resource_version=meta.resource_version or "",
        owner_uid=(owner.uid or f"{meta.namespace or 'default'}/{owner.name}") if owner else "",
        deleted=meta.deletion_timestamp is not None,
        finalizers=meta.finalizers or (),
        for_extended_resources=(meta.annotations or {}).get(EXTENDED_RESOURCE_CLAIM) == "true",
        allocation=status.allocation.read() if status.allocation else None,
        consumers=status.reserved_for or (),
    )


class _TemplateSpec(Wire, frozen=True):
    spec: _Spec | None = None


class WireClaimTemplate(WireObject, frozen=True):
    spec: _TemplateSpec | None = None


def read_claim_template(wire: WireClaimTemplate) -> ResourceClaimTemplate:
    return ResourceClaimTemplate(wire.metadata.key, _read_spec(wire.spec.spec if wire.spec else None, wire))
