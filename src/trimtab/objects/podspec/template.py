"""What a controller's pod template says about placement, and how that adds to a running pod.

Neither alone describes the next pod. The template lacks injected sidecars and defaults, and the running pod may have
been resized in place, or be older than the template.
"""

import msgspec
from msgspec.structs import replace

from trimtab.errors import InputError
from trimtab.objects.meta import FrozenMap, Wire, labels_of
from trimtab.objects.node import Toleration
from trimtab.objects.node_rules import NodeRules, NodeTerm, read_node_rules
from trimtab.objects.pod import Pod
from trimtab.objects.podspec.containers import ContainerFields, WireContainer, WireResources, read_containers
from trimtab.objects.podspec.requests import Requests
from trimtab.objects.podspec.rules import PodAffinity, PodTerm, Spread, SpreadSpec, WireAffinity, read_pod_affinity
from trimtab.objects.quantity import Quantity
from trimtab.objects.selectors import NOTHING, Selector

_FIELD = "spec.template.spec"


class WireTemplateSpec(Wire, frozen=True):
    containers: tuple[WireContainer, ...] | None = None
    init_containers: tuple[WireContainer, ...] | None = None
    overhead: dict[str, Quantity] | None = None
    resources: WireResources | None = None
    node_selector: dict[str, str | None] | None = None
    affinity: WireAffinity | None = None
    topology_spread_constraints: tuple[SpreadSpec, ...] | None = None
    tolerations: tuple[Toleration, ...] | None = None


class Template(msgspec.Struct, frozen=True, gc=False):
    requests: Requests
    node_rules: NodeRules
    affinity: PodAffinity
    spread: tuple[Spread, ...]
    tolerations: tuple[Toleration, ...]
    limits: FrozenMap[int]

    def requests_after(self, pod: Pod) -> Requests:
        """The larger of each."""
        own = pod.containers.fresh_requests
        if own == self.requests:
            return own
        pairs = zip(msgspec.structs.astuple(own), msgspec.structs.astuple(self.requests), strict=True)
        return Requests(*(FrozenMap({r: max(a.get(r, 0), b.get(r, 0)) for r in a | b}) for a, b in pairs))

    def applied_to(self, new: Pod) -> Pod:
        """For a copy of a running pod."""
        requests = self.requests_after(new)
        return new.changed(
            containers=replace(new.containers, requests=requests, fresh_requests=requests),
            node_rules=_both_rules(new.node_rules, self.node_rules),
            affinity=_both_affinities(new.affinity, self.affinity),
            spread=_both_spreads(new.spread, self.spread),
            tolerations=new.tolerations + tuple(each for each in self.tolerations if each not in new.tolerations),
        )


def read_template(spec: WireTemplateSpec, namespace: str) -> Template | None:
    """None for one that no pod could be made from. Its controller reports that, and the rest of it is still of use."""
    try:
        return _read(spec, namespace) if spec.containers else None
    except InputError:
        return None


def _read(spec: WireTemplateSpec, namespace: str) -> Template:
    fields = ContainerFields(spec.containers, spec.init_containers, spec.overhead, spec.resources, None, (), False)
    affinity, spreads = spec.affinity or WireAffinity(), enumerate(spec.topology_spread_constraints or ())
    containers = read_containers(fields)
    return Template(
        containers.fresh_requests,
        read_node_rules(labels_of(spec.node_selector), affinity.node_affinity, f"{_FIELD}.affinity.nodeAffinity"),
        read_pod_affinity(affinity, namespace),
        tuple(each.spread(f"{_FIELD}.topologySpreadConstraints[{index}]") for index, each in spreads),
        spec.tolerations or (),
        containers.limits,
    )


def _both_rules(own: NodeRules, other: NodeRules) -> NodeRules:
    if own == other:
        return own
    required = own.required if other.required is None else other.required
    if own.required is not None and other.required is not None and own.required != other.required:
        pairs = ((a, b) for a in own.required for b in other.required)
        required = tuple(NodeTerm(_both(a.labels, b.labels), _both(a.fields, b.fields)) for a, b in pairs)
    preferred = own.preferred + tuple(each for each in other.preferred if each not in own.preferred)
    return NodeRules(_both(own.selector, other.selector), required, preferred)


def _both(one: Selector, other: Selector) -> Selector:
    if NOTHING in (one, other):
        return NOTHING
    return Selector.of({}, dict.fromkeys((*one.requirements, *other.requirements)))


def _narrows(own: Selector, other: Selector) -> bool:
    """The API server adds matchLabelKeys to a pod's selectors, and not to a template's."""
    return set(own.requirements) >= set(other.requirements)


def _both_affinities(own: PodAffinity, other: PodAffinity) -> PodAffinity:
    def joined(terms: tuple[PodTerm, ...], more: tuple[PodTerm, ...]) -> tuple[PodTerm, ...]:
        def has(term: PodTerm) -> bool:
            return any(
                replace(t, selector=term.selector) == term and _narrows(t.selector, term.selector) for t in terms
            )

        return terms + tuple(term for term in more if not has(term))

    if own == other:
        return own
    return PodAffinity(
        joined(own.required, other.required),
        joined(own.forbidden, other.forbidden),
        joined(own.preferred, other.preferred),
    )


def _both_spreads(own: tuple[Spread, ...], other: tuple[Spread, ...]) -> tuple[Spread, ...]:
    """A pod has at most one hard and one soft constraint for a key."""
    if own == other:
        return own
    merged = {(each.topology_key, each.hard): each for each in own}
    for each in other:
        kept = merged.setdefault((each.topology_key, each.hard), each)
        if each.max_skew < kept.max_skew:
            merged[each.topology_key, each.hard] = replace(kept, max_skew=each.max_skew)
    return tuple(merged.values())
