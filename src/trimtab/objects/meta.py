"""What every object has: a name, labels and owners."""

import sys
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Annotated, TypeVar

import msgspec

V = TypeVar("V")
Time = Annotated[datetime, msgspec.Meta(tz=True)]
Int32 = Annotated[int, msgspec.Meta(ge=-(2**31), lt=2**31)]

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
INHERITED = ("descheduler.alpha.kubernetes.io/evict", "trimtab.io/window")


class FrozenMap(dict[str, V]):
    """A dict that is shared between objects and used as a cache key, so it must never be changed."""

    __slots__ = ("_hash",)

    def __init__(self, items: Mapping[str, V] | Iterable[tuple[str, V]] = ()) -> None:
        super().__init__(items)
        self._hash = hash(frozenset(self.items()))

    def __hash__(self) -> int:  # type: ignore[override]
        return self._hash


Labels = FrozenMap[str]
NO_LABELS: Labels = FrozenMap()


def labels_of(pairs: Mapping[str, str | None] | None) -> Labels:
    if not pairs:
        return NO_LABELS
    return FrozenMap({sys.intern(key): sys.intern(value or "") for key, value in pairs.items()})


def annotations_of(pairs: Mapping[str, str | None] | None) -> Labels:
    """Annotations without kubectl's copy of the manifest, which is large and may hold secrets."""
    if not pairs:
        return NO_LABELS
    return FrozenMap({sys.intern(key): value or "" for key, value in pairs.items() if key != _LAST_APPLIED})


class Wire(msgspec.Struct, frozen=True, rename="camel", gc=False):
    """A piece of an object as the API server writes it. Unknown fields are skipped."""


class Owner(Wire, frozen=True):
    kind: str = ""
    name: str = ""
    uid: str = ""
    api_version: str = ""
    controller: bool | None = None


def controller_of(owners: tuple[Owner, ...]) -> Owner | None:
    for owner in owners:
        if owner.controller:
            return owner
    return None


class WireMeta(Wire, frozen=True):
    name: str
    namespace: str | None = None
    uid: str | None = None
    resource_version: str | None = None
    generation: int | None = None
    deletion_timestamp: Time | None = None
    labels: dict[str, str | None] | None = None
    annotations: dict[str, str | None] | None = None
    owner_references: tuple[Owner, ...] | None = None

    @property
    def key(self) -> str:
        """The key of a namespaced object."""
        return f"{self.namespace or 'default'}/{self.name}"

    @property
    def inherited(self) -> Labels:
        """The few annotations that count for the pods below this object."""
        pairs = self.annotations or {}
        return labels_of({key: pairs[key] for key in INHERITED if key in pairs})


class WireObject(Wire, frozen=True):
    metadata: WireMeta
    api_version: str = ""


class Stored(msgspec.Struct, frozen=True, gc=False):
    """An immutable object. Its key is `namespace/name`, or the name alone outside namespaces."""

    key: str

    @property
    def kind(self) -> str:
        return type(self).__name__

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]

    @property
    def namespace(self) -> str:
        return self.key.rpartition("/")[0]


class Namespace(Stored, frozen=True):
    labels: Labels = NO_LABELS
    annotations: Labels = NO_LABELS  # only those in INHERITED


def read_namespace(wire: WireObject) -> Namespace:
    name = wire.metadata.name
    labels = labels_of({"kubernetes.io/metadata.name": name, **(wire.metadata.labels or {})})
    return Namespace(name, labels, wire.metadata.inherited)


class PriorityClass(Stored, frozen=True):
    value: int
    preempts: bool = True


class WirePriorityClass(WireObject, frozen=True):
    value: Int32 = 0
    preemption_policy: str | None = None


def read_priority_class(wire: WirePriorityClass) -> PriorityClass:
    return PriorityClass(wire.metadata.name, wire.value, wire.preemption_policy != "Never")
