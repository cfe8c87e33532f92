"""A pod's rules about other pods: affinity, anti-affinity and topology spread."""

from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import Literal

import msgspec

from trimtab.formats.spec import Spec
from trimtab.objects.meta import Int32, Wire
from trimtab.objects.node_rules import NodeAffinitySpec
from trimtab.objects.selectors import LabelSelector, Selector, read_selector


class Role(IntEnum):
    REQUIRED = 0
    FORBIDDEN = 1  # required anti-affinity
    PREFERRED = 2  # anti-affinity has a negative weight


class PodTerm(msgspec.Struct, frozen=True, cache_hash=True):
    role: Role
    topology_key: str
    selector: Selector
    namespaces: tuple[str, ...]  # the pod's own, when the term names none and selects none
    namespace_selector: Selector | None = None
    weight: int = 0

    def selects(self, labels: Mapping[str, str], namespace: str, namespace_labels: Mapping[str, str]) -> bool:
        in_scope = namespace in self.namespaces or (
            self.namespace_selector is not None and self.namespace_selector.matches(namespace_labels)
        )
        return in_scope and self.selector.matches(labels)


class PodAffinity(msgspec.Struct, frozen=True, cache_hash=True):
    required: tuple[PodTerm, ...] = ()
    forbidden: tuple[PodTerm, ...] = ()
    preferred: tuple[PodTerm, ...] = ()

    @property
    def terms(self) -> tuple[PodTerm, ...]:
        return self.required + self.forbidden + self.preferred


NO_AFFINITY = PodAffinity()


class _Term(Wire, frozen=True):
    # matchLabelKeys is not read: the API server has already merged it into the selector.
    topology_key: str = ""
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] | None = None
    namespace_selector: LabelSelector | None = None

    def term(self, role: Role, weight: int, namespace: str, field: str) -> PodTerm:
        wire = self.namespace_selector
        scope = read_selector(wire, f"{field}.namespaceSelector") if wire else None
        namespaces = tuple(sorted(set(self.namespaces or (() if scope else (namespace,)))))
        selector = read_selector(self.label_selector, f"{field}.labelSelector")
        return PodTerm(role, self.topology_key, selector, namespaces, scope, weight)


class _WeightedTerm(Wire, frozen=True):
    weight: Int32 = 0
    pod_affinity_term: _Term = _Term()


class _Terms(Wire, frozen=True):
    required: tuple[_Term, ...] | None = msgspec.field(
        default=None, name="requiredDuringSchedulingIgnoredDuringExecution"
    )
    preferred: tuple[_WeightedTerm, ...] | None = msgspec.field(
        default=None, name="preferredDuringSchedulingIgnoredDuringExecution"
    )

    def hard(self, role: Role, namespace: str, field: str) -> tuple[PodTerm, ...]:
        return tuple(term.term(role, 0, namespace, field) for term in self.required or ())

    def soft(self, sign: int, namespace: str, field: str) -> tuple[PodTerm, ...]:
        return tuple(
            each.pod_affinity_term.term(Role.PREFERRED, sign * each.weight, namespace, field)
            for each in self.preferred or ()
        )


class WireAffinity(Wire, frozen=True):
    node_affinity: NodeAffinitySpec | None = None
    pod_affinity: _Terms | None = None
    pod_anti_affinity: _Terms | None = None


def read_pod_affinity(wire: WireAffinity, namespace: str) -> PodAffinity:
    if not (wire.pod_affinity or wire.pod_anti_affinity):
        return NO_AFFINITY
    near, near_field = wire.pod_affinity or _Terms(), "spec.affinity.podAffinity"
    apart, apart_field = wire.pod_anti_affinity or _Terms(), "spec.affinity.podAntiAffinity"
    return PodAffinity(
        near.hard(Role.REQUIRED, namespace, near_field),
        apart.hard(Role.FORBIDDEN, namespace, apart_field),
        near.soft(1, namespace, near_field) + apart.soft(-1, namespace, apart_field),
    )


class Spread(msgspec.Struct, frozen=True, order=True, cache_hash=True):
    topology_key: str
    max_skew: int
    hard: bool  # DoNotSchedule
    selector: Selector
    min_domains: int = 1
    honor_affinity: bool = True
    honor_taints: bool = False
    match_label_keys: tuple[str, ...] = ()


class SpreadSpec(Spec, frozen=True):
    max_skew: Int32
    topology_key: str
    when_unsatisfiable: Literal["DoNotSchedule", "ScheduleAnyway"]
    label_selector: LabelSelector | None = None
    min_domains: Int32 | None = None
    node_affinity_policy: Literal["Honor", "Ignore"] | None = None
    node_taints_policy: Literal["Honor", "Ignore"] | None = None
    match_label_keys: tuple[str, ...] | None = None

    def problems(self) -> Iterator[tuple[str, str]]:
        if self.max_skew < 1:
            yield "maxSkew", "must be at least 1"
        if not self.topology_key:
            yield "topologyKey", "must not be empty"

    def spread(self, field: str) -> Spread:
        return Spread(
            self.topology_key,
            self.max_skew,
            self.when_unsatisfiable == "DoNotSchedule",
            read_selector(self.label_selector, f"{field}.labelSelector"),
            self.min_domains or 1,
            self.node_affinity_policy != "Ignore",
            self.node_taints_policy == "Honor",
            self.match_label_keys or (),
        )
