"""Nodes, their taints, and the tolerations that answer them."""

import re
import sys
from collections.abc import Iterable
from datetime import datetime

from trimtab.objects.meta import FrozenMap, Labels, Stored, Time, Wire, WireMeta, WireObject, annotations_of, labels_of
from trimtab.objects.quantity import LARGEST, Quantity, read_amounts

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"
BETA_ZONE = "failure-domain.beta.kubernetes.io/zone"
BETA_REGION = "failure-domain.beta.kubernetes.io/region"

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")


class Taint(Wire, frozen=True):
    key: str = ""
    value: str | None = None
    effect: str = ""

    def tolerated_by(self, tolerations: "Iterable[Toleration]") -> bool:
        return any(toleration.tolerates(self) for toleration in tolerations)

    def __str__(self) -> str:
        return f"{self.key}={self.value}:{self.effect}" if self.value else f"{self.key}:{self.effect}"


class Toleration(Wire, frozen=True, cache_hash=True):
    key: str | None = None
    operator: str | None = None
    value: str | None = None
    effect: str | None = None
    toleration_seconds: int | None = None  # how long it outlasts a NoExecute taint; None is for ever

    def tolerates(self, taint: Taint) -> bool:
        if (self.effect and self.effect != taint.effect) or (self.key and self.key != taint.key):
            return False
        if self.operator == "Exists":
            return True
        if self.compares:
            bound, value = _int64(self.value), _int64(taint.value)
            if bound is None or value is None:
                return False
            return value > bound if self.operator == "Gt" else value < bound
        return (self.operator or "Equal") == "Equal" and (self.value or "") == (taint.value or "")

    @property
    def compares(self) -> bool:
        return self.operator in ("Gt", "Lt")


def _int64(text: str | None) -> int | None:
    """Only the canonical spelling counts: no plus sign, and no leading zero."""
    return int(text) if text and _INTEGER.fullmatch(text) and -(2**63) <= int(text) < 2**63 else None


class Node(Stored, frozen=True):
    """Holds nothing that a heartbeat changes, so an equal node means that nothing happened."""

    labels: Labels
    annotations: Labels
    taints: tuple[Taint, ...]
    unschedulable: bool
    ready: bool  # False only if a Ready condition says so
    allocatable: FrozenMap[int]  # CPU in millicores, the rest in whole units
    capacity: FrozenMap[int]
    images: FrozenMap[int]  # bytes, by each of an image's names
    kubelet_version: str
    declared_features: frozenset[str] = frozenset()
    created: datetime | None = None

    @property
    def name(self) -> str:
        return self.key

    @property
    def zone(self) -> str | None:
        return self.labels.get(ZONE, self.labels.get(BETA_ZONE))


class _Spec(Wire, frozen=True):
    taints: tuple[Taint, ...] | None = None
    unschedulable: bool | None = None


class _Condition(Wire, frozen=True):
    type: str = ""
    status: str = ""


class _Image(Wire, frozen=True):
    names: tuple[str, ...] | None = None
    size_bytes: int = 0


class _Info(Wire, frozen=True):
    kubelet_version: str = ""


class _Status(Wire, frozen=True):
    allocatable: dict[str, Quantity] | None = None
    capacity: dict[str, Quantity] | None = None
    conditions: tuple[_Condition, ...] | None = None
    images: tuple[_Image, ...] | None = None
    node_info: _Info | None = None
    declared_features: frozenset[str] | None = None


class _Meta(WireMeta, frozen=True):
    creation_timestamp: Time | None = None


class WireNode(WireObject, frozen=True):
    metadata: _Meta
    spec: _Spec | None = None
    status: _Status | None = None


def read_node(wire: WireNode) -> Node:
    spec, status = wire.spec or _Spec(), wire.status or _Status()
    allocatable = read_amounts(status.allocatable, "status.allocatable")
    capacity = read_amounts(status.capacity, "status.capacity")
    return Node(
        key=wire.metadata.name,
        labels=labels_of(wire.metadata.labels),
        annotations=annotations_of(wire.metadata.annotations),
        taints=spec.taints or (),
        unschedulable=bool(spec.unschedulable),
        ready=all(each.status == "True" for each in status.conditions or () if each.type == "Ready"),
        allocatable=FrozenMap(allocatable or capacity),
        capacity=FrozenMap(capacity or allocatable),
        images=FrozenMap(
            (sys.intern(name), min(image.size_bytes, LARGEST))
            for image in status.images or ()
            for name in image.names or ()
        ),
        kubelet_version=status.node_info.kubelet_version if status.node_info else "",
        declared_features=status.declared_features or frozenset(),
        created=wire.metadata.creation_timestamp,
    )
