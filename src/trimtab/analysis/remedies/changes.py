"""The changes that remedies are made of. Each can be tried in the engine, and says itself in words and as data."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from msgspec.structs import astuple, replace

from trimtab.analysis.remedies.blockers import Blocker, Kind, Shortage, rounded_down, spelled
from trimtab.analysis.remedies.places import is_zone, labels_to_fit, matches_none, meant
from trimtab.analysis.remedies.skews import Skew
from trimtab.analysis.simulation.nodes import add_copy, is_passing, uncordoned
from trimtab.cluster.state import Cluster
from trimtab.descheduling.measures.pools import pool_of
from trimtab.objects.meta import FrozenMap, Labels, labels_of
from trimtab.objects.node import HOSTNAME, Node, Taint, Toleration
from trimtab.objects.pod import Pod
from trimtab.objects.podspec.requests import Requests
from trimtab.objects.podspec.rules import Spread
from trimtab.objects.selectors import Requirement, Selector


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
    remark: str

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
            return f"drop {self.old} from {self.field}{self.remark}"
        word = self.new.values[0] if self.new.key == self.old.key else self.new.key
        return f"{self.field} {self.old} matches no node; did you mean {word}?"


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
class Respread(Change):
    """Stops a spread constraint from counting domains in which the pod cannot run."""

    skew: Skew
    cost = 0.75

    @property
    def topic(self) -> object:
        return self.skew.constraint

    def applied(self, pod: Pod, cluster: Cluster) -> Pod:
        fields = dict(self.skew.mends)

        def mended(rule: Spread) -> Spread:
            return replace(
                rule,
                min_domains=int(fields.get("minDomains", rule.min_domains)),
                honor_taints=rule.honor_taints or "nodeTaintsPolicy" in fields,
                honor_affinity=rule.honor_affinity or "nodeAffinityPolicy" in fields,
            )

        key = self.skew.constraint.topology_key
        return pod.changed(spread=tuple(mended(r) if r.hard and r.topology_key == key else r for r in pod.spread))

    def to_document(self) -> dict[str, Any]:
        return {"kind": "spread", "topologyKey": self.skew.constraint.topology_key, "set": dict(self.skew.mends)}

    def __str__(self) -> str:
        fields = " and ".join(f"{field}: {value}" for field, value in self.skew.mends)
        return f"set {fields} in the spread constraint over {self.skew.constraint.topology_key}"


@dataclass(frozen=True)
class AddNode(Change):
    like: str
    pool: str
    zone: str | None
    labels: Labels
    """Those that differ from the model's, to put it where the pod must run."""
    cost = 2.5

    @classmethod
    def of(cls, model: Node, pod: Pod, cluster: Cluster) -> "AddNode":
        labels = labels_to_fit(pod, model, cluster)
        zone = next((value for key, value in labels.items() if is_zone(key)), model.zone)
        return cls(model.key, pool_of(model), zone, labels_of(labels))

    @property
    def topic(self) -> object:
        return AddNode, self.labels.get(HOSTNAME, self.pool)

    def add(self, cluster: Cluster) -> str:
        name = add_copy(cluster.nodes[self.like], cluster, name=self.labels.get(HOSTNAME))
        if self.labels:
            cluster.put(replace(cluster.nodes[name], labels=labels_of({**cluster.nodes[name].labels, **self.labels})))
        return name

    def applied(self, pod: Pod, cluster: Cluster) -> Pod:
        self.add(cluster)
        return pod

    def to_document(self) -> dict[str, Any]:
        return {"kind": "addNode", "like": self.like, "pool": self.pool, "zone": self.zone, "labels": dict(self.labels)}

    def __str__(self) -> str:
        if host := self.labels.get(HOSTNAME):
            return f"bring back the node {host}"
        pool, zone = f" to the pool {self.pool}" if self.pool else "", f" in {self.zone}" if self.zone else ""
        others = ", ".join(f"{key}={value}" for key, value in self.labels.items() if not is_zone(key))
        return f"add a node{pool}{zone}, like {self.like}" + (f" but with {others}" if others else "")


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
        return _select(subject, pod, node, cluster)
    if isinstance(subject, Skew) and subject.mends and pod.spread:
        return Respread(subject)
    return None


def _select(old: Requirement, pod: Pod, node: Node, cluster: Cluster) -> Select:
    field = "nodeSelector" if old in pod.node_rules.selector.requirements else "node affinity"
    unmatched = matches_none(old, cluster)
    remark = ", since it matches no node" if unmatched else ""
    if old.key == HOSTNAME and pod.volumes.host_paths:
        remark += " (what its hostPath volumes hold stays behind)"
    return Select(old, meant(old, node) if unmatched else None, field, remark)
