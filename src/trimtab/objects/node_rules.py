"""Which nodes a pod or a volume accepts and prefers: `nodeSelector` and node affinity."""

from collections.abc import Iterator, Mapping

import msgspec

from trimtab.errors import InputError
from trimtab.formats.spec import Spec
from trimtab.objects.meta import Int32
from trimtab.objects.node import Node
from trimtab.objects.selectors import EVERYTHING, NODE_OPERATORS, NOTHING, Expression, Selector


class NodeTerm(msgspec.Struct, frozen=True, cache_hash=True):
    labels: Selector
    fields: Selector = EVERYTHING  # on metadata.name, the one field that can be selected

    def matches(self, node: Node) -> bool:
        return self.labels.matches(node.labels) and self.fields.matches({"metadata.name": node.key})


class NodeRules(msgspec.Struct, frozen=True, cache_hash=True):
    selector: Selector = EVERYTHING
    required: tuple[NodeTerm, ...] | None = None  # any one of them; None asks nothing
    preferred: tuple[tuple[int, NodeTerm], ...] = ()  # with their weights

    @property
    def restricts(self) -> bool:
        return self.required is not None or bool(self.selector.requirements)

    def accepts(self, node: Node) -> bool:
        if not self.selector.matches(node.labels):
            return False
        return self.required is None or any(term.matches(node) for term in self.required)

    def preference(self, node: Node) -> int:
        return sum(weight for weight, term in self.preferred if term.matches(node))


ANY_NODE = NodeRules()


class NodeSelectorTerm(Spec, frozen=True):
    match_expressions: tuple[Expression, ...] | None = None
    match_fields: tuple[Expression, ...] | None = None

    def problems(self) -> Iterator[tuple[str, str]]:
        for name, expressions in (("matchExpressions", self.match_expressions), ("matchFields", self.match_fields)):
            for index, expression in enumerate(expressions or ()):
                for field, cause in expression.faults(NODE_OPERATORS):
                    yield f"{name}[{index}].{field}", cause

    def term(self, field: str) -> NodeTerm:
        for path, cause in self.problems():
            raise InputError(f"{field}.{path}: {cause}")
        if not (self.match_expressions or self.match_fields):
            return NodeTerm(NOTHING)  # unlike an empty label selector
        labels, fields = (
            Selector.of({}, (each.requirement() for each in expressions or ()))
            for expressions in (self.match_expressions, self.match_fields)
        )
        return NodeTerm(labels, fields)


class NodeSelector(Spec, frozen=True):
    node_selector_terms: tuple[NodeSelectorTerm, ...] | None = None

    def terms(self, field: str) -> tuple[NodeTerm, ...]:
        terms = enumerate(self.node_selector_terms or ())
        return tuple(term.term(f"{field}.nodeSelectorTerms[{index}]") for index, term in terms)


class PreferredTerm(Spec, frozen=True):
    weight: Int32 = 0
    preference: NodeSelectorTerm = NodeSelectorTerm()


class NodeAffinitySpec(Spec, frozen=True):
    required: NodeSelector | None = msgspec.field(default=None, name="requiredDuringSchedulingIgnoredDuringExecution")
    preferred: tuple[PreferredTerm, ...] | None = msgspec.field(
        default=None, name="preferredDuringSchedulingIgnoredDuringExecution"
    )


def read_node_rules(selector: Mapping[str, str] | None, affinity: NodeAffinitySpec | None, field: str) -> NodeRules:
    if affinity is None:
        return NodeRules(Selector.of(selector)) if selector else ANY_NODE
    required, preferred = (
        f"{field}.{when}DuringSchedulingIgnoredDuringExecution" for when in ("required", "preferred")
    )
    return NodeRules(
        Selector.of(selector or {}),
        affinity.required.terms(required) if affinity.required else None,
        tuple(
            (each.weight, each.preference.term(f"{preferred}[{index}].preference"))
            for index, each in enumerate(affinity.preferred or ())
        ),
    )
