"""The changes that remedies are made of. Each can be tried in the engine, and says itself in words and as data."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from msgspec.structs import astuple, replace

from trimtab.analysis.remedies.blockers import Blocker, Kind, Shortage, rounded_down, spelled
from trimtab.analysis.simulation.nodes import add_copy, is_passing, uncordoned
from trimtab.cluster.state import Cluster
from trimtab.descheduling.measures.pools import pool_of
from trimtab.objects.meta import FrozenMap
from trimtab.objects.node import Node, Taint, Toleration
from trimtab.objects.pod import Pod
from trimtab.objects.requests import Requests
from trimtab.objects.selectors import Requirement, Selector

_LIKENESS = 0.75  # of a misspelt word to the one that was meant


class Change(ABC):
    @property
    @abstractmethod
    def cost(self) -> float:
        """Only for ranking: how much the change asks of whoever makes it."""

    @property
    @abstractmethod
    def topic(self) -> object:
        """Equal for changes that differ only in degree, of which one is worth offering."""

    @abstractmethod
    def applied(self, pod: Pod, cluster: Cluster) -> Pod:
        """The pod after the change. The cluster may be changed too."""

    @abstractmethod
    def to_document(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
class Select(Change):
    """Replaces or drops one requirement of the node selector or the required affinity."""

    old: Requirement
    new: Requirement | None
    field: str
    matches_none: bool

    @property
    def cost(self) -> float:
        return 0.5 if self.new else 3

    @property
    def topic(self) -> object:
        return self.old

    def applied(self, pod: Pod, cluster: Cluster) -> Pod:
        def mended(selector: Selector) -> Selector:
            return Selector.of({}, filter(None, (self.new if r == self.old else r for r in selector.requirements)))

        rules = pod.node_rules
        required = rules.required and tuple(replace(term, labels=mended(term.labels)) for term in rules.required)
        return pod.changed(node_rules=replace(rules, selector=mended(rules.selector), required=required))

    def to_document(self) -> dict[str, Any]:
        return {"kind": "select", "field": self.field, "from": str(self.old), "to": self.new and str(self.new)}

    def __str__(self) -> str:
        if self.new is None:
            return f"drop {self.old} from {self.field}" + (", since it matches no node" if self.matches_none else "")
        meant = self.new.values[0] if self.new.key == self.old.key else self.new.key
        return f"{self.field} {self.old} matches no node; did you mean {meant}?"


@dataclass(frozen=True)
class Tolerate(Change):
    taint: Taint
    cost = 2.0

    @property
    def topic(self) -> object:
        return self.taint

    def applied(self, pod: Pod, cluster: Cluster) -> Pod:
        toleration = Toleration(self.taint.key, "Equal", self.taint.value, self.taint.effect)
        return pod.changed(tolerations=(*pod.tolerations, toleration))

    def to_document(self) -> dict[str, Any]:
        return {"kind": "tolerate", "key": self.taint.key, "value": self.taint.value or "", "effect": self.taint.effect}

    def __str__(self) -> str:
        return f"add a toleration for {self.taint}"


@dataclass(frozen=True)
class Request(Change):
    """Of the whole pod."""

    resource: str
    old: int
    new: int

    @property
    def cost(self) -> float:
        return self.old / self.new

    @property
    def topic(self) -> object:
        return self.resource

    def applied(self, pod: Pod, cluster: Cluster) -> Pod:
        sums = (FrozenMap({**each, self.resource: self.new}) for each in astuple(pod.containers.fresh_requests))
        requests = Requests(*sums)
        return pod.changed(
            containers=replace(pod.containers, requests=requests, fresh_requests=requests, summed_requests=None)
        )

    def to_document(self) -> dict[str, Any]:
        return {"kind": "request", "resource": self.resource, "amount": spelled(self.resource, self.new)}

    def __str__(self) -> str:
        old, new = spelled(self.resource, self.old), spelled(self.resource, self.new)
        return f"lower the pod's {self.resource} request from {old} to {new}"


@dataclass(frozen=True)
class Uncordon(Change):
    node: str
    cost = 1.0
    topic = "uncordon"

    def applied(self, pod: Pod, cluster: Cluster) -> Pod:
        cluster.put(uncordoned(cluster.nodes[self.node]))
        return pod

    def to_document(self) -> dict[str, Any]:
        return {"kind": "uncordon", "node": self.node}

    def __str__(self) -> str:
        return f"uncordon {self.node}"


@dataclass(frozen=True)
class AddNode(Change):
    like: str
    pool: str
    zone: str | None
    cost = 2.5

    @classmethod
    def of(cls, model: Node) -> "AddNode":
        return cls(model.key, pool_of(model), model.zone)

    @property
    def topic(self) -> object:
        return AddNode, self.pool

    def applied(self, pod: Pod, cluster: Cluster) -> Pod:
        add_copy(cluster.nodes[self.like], cluster)
        return pod

    def to_document(self) -> dict[str, Any]:
        return {"kind": "addNode", "like": self.like, "pool": self.pool, "zone": self.zone}

    def __str__(self) -> str:
        pool, zone = f" to the pool {self.pool}" if self.pool else "", f" in {self.zone}" if self.zone else ""
        return f"add a node{pool}{zone}, like {self.like}"


def change_for(blocker: Blocker, pod: Pod, node: Node, cluster: Cluster) -> Change | None:
    """What would lift the blocker, if a small change can."""
    subject = blocker.subject
    if blocker.kind is Kind.CORDON:
        return Uncordon(node.key)
    if isinstance(subject, Taint):
        return None if is_passing(subject) else Tolerate(subject)
    if isinstance(subject, Shortage):
        left = rounded_down(subject.resource, subject.free)
        return Request(subject.resource, subject.wanted, left) if left else None
    if isinstance(subject, Requirement):
        field = "nodeSelector" if subject in pod.node_rules.selector.requirements else "node affinity"
        matches_none = not cluster.node_labels.matching(Selector((subject,))).any()
        return Select(subject, _meant(subject, node) if matches_none else None, field, matches_none)
    return None


def _meant(wrong: Requirement, node: Node) -> Requirement | None:
    """A requirement that is spelt much the same, and that the node meets."""
    if (value := node.labels.get(wrong.key)) is None:
        keys = [key for key, value in node.labels.items() if wrong.accepts(value)]
        close = get_close_matches(wrong.key, keys, 1, _LIKENESS)
        return replace(wrong, key=close[0]) if close else None
    if wrong.operator == "In" and get_close_matches(value.lower(), map(str.lower, wrong.values), 1, _LIKENESS):
        return replace(wrong, values=(value,))
    return None
