"""Dynamic resource allocation, the supply side: the devices that drivers publish, and the classes that group them."""

import sys
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from trimtab.errors import InputError
from trimtab.objects.meta import FrozenMap, Stored, Time, Wire, WireMeta, WireObject
from trimtab.objects.node import Taint
from trimtab.objects.node_rules import ANY_NODE, NodeRules, NodeSelector
from trimtab.objects.quantity import Quantity, parse_exact

_CURRENT_SHAPE = ("", "v1", "v1beta2")


class DeviceId(NamedTuple):
    driver: str
    pool: str
    name: str

    def __str__(self) -> str:
        return "/".join(self)


class Attribute(Wire, frozen=True):
    """One of these is set. Attributes of different types are never equal, as 1 and true would be in Python."""

    number: int | None = msgspec.field(default=None, name="int")
    flag: bool | None = msgspec.field(default=None, name="bool")
    string: str | None = None
    version: str | None = None


class Traits(msgspec.Struct, frozen=True, cache_hash=True):
    """All that a selector can see of a device. Names have their domain, as in `gpu.example.com/model`."""

    driver: str
    attributes: FrozenMap[Attribute]
    capacity: FrozenMap[str]


class Device(msgspec.Struct, frozen=True, gc=False):
    id: DeviceId
    traits: Traits
    taints: tuple[Taint, ...]  # those that keep claims away
    unmodelled: str  # a field that decides whether it can be allocated, and that the engine does not follow


class ResourceSlice(Stored, frozen=True):
    driver: str
    pool: str
    generation: int
    slice_count: int  # how many slices this generation of the pool has
    node_name: str
    node_selector: NodeSelector | None
    node_rules: NodeRules  # the selector's meaning; with neither it nor a name, every node reaches the devices
    devices: tuple[Device, ...]


class DeviceClass(Stored, frozen=True):
    selectors: tuple[str, ...]
    config: bytes  # the JSON of `spec.config`, which only the driver understands
    extended_resource: str
    created: datetime | None


class _Cel(Wire, frozen=True):
    expression: str = ""


class WireSelector(Wire, frozen=True):
    cel: _Cel | None = None


def read_selectors(selectors: tuple[WireSelector, ...] | None) -> tuple[str, ...]:
    """A selector of an unknown type becomes the empty expression, which fails to compile."""
    return tuple(sys.intern(each.cel.expression) if each.cel else "" for each in selectors or ())


def read_config(config: list[dict[str, Any]] | None) -> bytes:
    return msgspec.json.encode(config or [])


class _ClassMeta(WireMeta, frozen=True):
    creation_timestamp: Time | None = None


class _ClassSpec(Wire, frozen=True):
    selectors: tuple[WireSelector, ...] | None = None
    config: list[dict[str, Any]] | None = None
    extended_resource_name: str | None = None


class WireDeviceClass(WireObject, frozen=True):
    metadata: _ClassMeta
    spec: _ClassSpec | None = None


def read_device_class(wire: WireDeviceClass) -> DeviceClass:
    meta, spec = wire.metadata, wire.spec or _ClassSpec()
    selectors, config = read_selectors(spec.selectors), read_config(spec.config)
    return DeviceClass(meta.name, selectors, config, spec.extended_resource_name or "", meta.creation_timestamp)


class _Capacity(Wire, frozen=True):
    value: Quantity = None


class _Device(Wire, frozen=True):
    name: str
    attributes: dict[str, Attribute] | None = None
    capacity: dict[str, _Capacity] | None = None
    taints: tuple[Taint, ...] | None = None
    consumes_counters: Any = None
    binding_conditions: Any = None
    binds_to_node: Any = None
    allow_multiple_allocations: Any = None
    node_allocatable_resource_mappings: Any = None

    def unmodelled(self) -> str:
        fields = {
            "consumesCounters": self.consumes_counters,
            "bindingConditions": self.binding_conditions,
            "bindsToNode": self.binds_to_node,
            "allowMultipleAllocations": self.allow_multiple_allocations,
            "nodeAllocatableResourceMappings": self.node_allocatable_resource_mappings,
            "an attribute of an unknown type": Attribute() in (self.attributes or {}).values(),
        }
        return next((name for name, value in fields.items() if value), "")


class _Pool(Wire, frozen=True):
    name: str = ""
    generation: int = 0
    resource_slice_count: int = 1


class _SliceSpec(Wire, frozen=True):
    driver: str = ""
    pool: _Pool = _Pool()
    node_name: str | None = None
    node_selector: NodeSelector | None = None
    all_nodes: bool | None = None
    per_device_node_selection: bool | None = None
    devices: tuple[_Device, ...] | None = None


class WireResourceSlice(WireObject, frozen=True):
    spec: _SliceSpec | None = None


def read_slice(wire: WireResourceSlice) -> ResourceSlice:
    spec = wire.spec or _SliceSpec()
    driver, pool, selector = sys.intern(spec.driver), spec.pool, spec.node_selector
    unmodelled = outdated(wire)
    if not (spec.node_name or selector or spec.all_nodes):
        unmodelled = (
            "perDeviceNodeSelection" if spec.per_device_node_selection else "no nodeName, nodeSelector or allNodes"
        )
    return ResourceSlice(
        key=wire.metadata.name,
        driver=driver,
        pool=pool.name,
        generation=pool.generation,
        slice_count=pool.resource_slice_count,
        node_name=spec.node_name or "",
        node_selector=selector,
        node_rules=NodeRules(required=selector.terms("spec.nodeSelector")) if selector else ANY_NODE,
        devices=tuple(
            Device(
                DeviceId(driver, pool.name, sys.intern(each.name)),
                _traits(driver, each, f"spec.devices[{at}]"),
                tuple(taint for taint in each.taints or () if taint.effect in ("NoSchedule", "NoExecute")),
                unmodelled or each.unmodelled(),
            )
            for at, each in enumerate(spec.devices or ())
        ),
    )


def outdated(wire: WireObject) -> str:
    """The object's API version, if that lays its fields out otherwise than v1."""
    return "" if wire.api_version.rpartition("/")[2] in _CURRENT_SHAPE else wire.api_version


def _traits(driver: str, device: _Device, field: str) -> Traits:
    def qualified(name: str) -> str:
        return sys.intern(name if "/" in name else f"{driver}/{name}")

    capacity = {}
    for name, each in (device.capacity or {}).items():
        capacity[qualified(name)] = text = sys.intern(str(each.value or 0))
        try:
            parse_exact(text)
        except ValueError as error:
            raise InputError(f"{field}.capacity.{name}: {error}") from None
    attributes = FrozenMap((qualified(name), each) for name, each in (device.attributes or {}).items())
    return Traits(driver, attributes, FrozenMap(capacity))
