"""Everything that keeps a pod off a node. A scheduler tells only the first filter that objects, and names nothing."""

from collections.abc import Iterator
from enum import StrEnum
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from trimtab.analysis.remedies.places import gone, unmet
from trimtab.analysis.remedies.skews import Skew, skews
from trimtab.analysis.simulation.nodes import CORDON
from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.objects.node import Node, Taint
from trimtab.objects.pod import Pod
from trimtab.objects.selectors import Requirement
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.filtering import FilterChain
from trimtab.scheduling.plugins.node_resources_fit import NodeResourcesFit
from trimtab.scheduling.plugins.pod_topology_spread import PodTopologySpread

_MI, _GI = 2**20, 2**30


class Kind(StrEnum):
    CORDON = "cordon"
    TAINT = "taint"
    LABEL = "label"
    VOLUME = "volume"
    SPREAD = "spread"
    CAPACITY = "capacity"
    OTHER = "other"


_KINDS = {
    "NodeUnschedulable": Kind.CORDON,
    "TaintToleration": Kind.TAINT,
    "NodeAffinity": Kind.LABEL,
    "VolumeBinding": Kind.VOLUME,
    "VolumeZone": Kind.VOLUME,
    "VolumeRestrictions": Kind.VOLUME,
    "NodeVolumeLimits": Kind.VOLUME,
    "PodTopologySpread": Kind.SPREAD,
    "InterPodAffinity": Kind.SPREAD,
    "NodeResourcesFit": Kind.CAPACITY,
    "NodePorts": Kind.CAPACITY,
}


class Shortage(NamedTuple):
    resource: str
    wanted: int
    free: int


class Blocker(NamedTuple):
    kind: Kind
    detail: str
    subject: Taint | Requirement | Shortage | Skew | None = None


class NearNode(NamedTuple):
    node: str
    blockers: tuple[Blocker, ...]

    @property
    def distance(self) -> tuple[int, float, str]:
        shortages = (each.subject for each in self.blockers if isinstance(each.subject, Shortage))
        return len(self.blockers), sum(1 - each.free / each.wanted for each in shortages), self.node

    def to_document(self) -> dict[str, Any]:
        return {"node": self.node, "blockers": [{"kind": str(b.kind), "detail": b.detail} for b in self.blockers]}


class Blockers:
    """For one pod that holds no room. Ask it while the cluster is unchanged."""

    def __init__(self, pod: Pod, cluster: Cluster, engine: Engine) -> None:
        self._pod, self._cluster, self._profile = pod, cluster, engine.profile_for(pod)
        filters = self._profile.filters
        outcome = filters.judge(pod, cluster)
        alone = (FilterChain((), [plugin]).run(pod, cluster, outcome.alive) for plugin in filters.plugins)
        self._refused = outcome.refusal is not None  # of the pod as a whole, so the filters cannot run
        self._rejections = [told for each in ([outcome] if self._refused else alone) for told in each.told()]
        self._gone = cache(partial(gone, cluster=cluster))

    @cached_property
    def _skews(self) -> list[tuple[Mask, Skew]]:
        plugin = self._profile.plugins.get("PodTopologySpread")
        return list(skews(plugin, self._pod, self._cluster)) if isinstance(plugin, PodTopologySpread) else []

    def of_kind(self, kind: Kind) -> Mask:
        """The rows that something of this kind blocks."""
        mask = np.zeros(self._cluster.columns.size, np.bool_)
        for plugin, rejection in self._rejections:
            if _KINDS.get(plugin, Kind.OTHER) is kind:
                mask |= rejection.mask
        return mask

    def nearest(self) -> list[NearNode]:
        return sorted(map(self.on, self._cluster.nodes), key=lambda each: each.distance)

    def on(self, name: str) -> NearNode:
        node, row = self._cluster.nodes[name], self._cluster.columns.row_of[name]
        found: dict[Blocker, None] = {}
        for plugin, rejection in self._rejections:
            if rejection.mask[row]:
                named = [] if self._refused else list(self._named(plugin, node, row))
                found |= dict.fromkeys(named or [self._told(plugin, rejection.detail or rejection.reason, node)])
        return NearNode(name, tuple(found))

    def _named(self, plugin: str, node: Node, row: int) -> Iterator[Blocker]:
        pod, fit = self._pod, self._profile.plugins.get(plugin)
        if plugin == "NodeUnschedulable":
            yield _CORDONED
        elif plugin == "TaintToleration":
            for taint in node.taints:
                if taint.effect != "PreferNoSchedule" and not taint.tolerated_by(pod.tolerations):
                    yield _CORDONED if taint.key == CORDON.key else Blocker(Kind.TAINT, f"taint {taint}", taint)
        elif plugin == "NodeAffinity":
            for each in unmet(pod.node_rules, node):
                absent = self._gone(each)
                yield Blocker(Kind.LABEL, f"needs {each}, but {absent}" if absent else _lacking(each, node), each)
        elif plugin == "PodTopologySpread":
            yield from self._spread(node, row)
        elif isinstance(fit, NodeResourcesFit):
            for resource, wanted in fit.needs(pod).items():
                free = max(0, node.allocatable.get(resource, 0) - int(fit.taken(pod, self._cluster, resource)[row]))
                if free < wanted:
                    shortage = Shortage(resource, wanted, free)
                    yield Blocker(Kind.CAPACITY, _short(shortage, node), shortage)

    def _spread(self, node: Node, row: int) -> Iterator[Blocker]:
        for crowded, skew in self._skews:
            if (key := skew.constraint.topology_key) not in node.labels:
                yield Blocker(Kind.SPREAD, f"has no label {key}, over which the pod must spread")
            elif crowded[row]:
                yield Blocker(Kind.SPREAD, skew.detail, skew)

    def _told(self, plugin: str, reason: str, node: Node) -> Blocker:
        """The filter's own words, with the parts of the pod that it read."""
        names = ", ".join(dict.fromkeys(self._concerned(plugin, node)))
        reason = reason.removeprefix("node(s) ")
        return Blocker(_KINDS.get(plugin, Kind.OTHER), f"{reason} ({names})" if names else reason)

    def _concerned(self, plugin: str, node: Node) -> Iterator[str]:
        pod, cluster = self._pod, self._cluster
        if plugin == "NodePorts":
            taken = {
                (each.protocol, each.port): o.key for o in cluster.pods_on(node.key) for each in o.containers.host_ports
            }
            for protocol, port, _ in pod.containers.host_ports:
                if holder := taken.get((protocol, port)):
                    yield f"{holder} has {port}/{protocol}"
        elif plugin == "PodTopologySpread":
            yield from (f"maxSkew {each.max_skew} over {each.topology_key}" for each in pod.spread if each.hard)
        elif plugin == "NodeAffinity":
            pins = (each for term in pod.node_rules.required or () for each in term.fields.requirements)
            names = (name for each in pins if each.operator == "In" for name in each.values)
            yield from (f"there is no node {name}" for name in names if name not in cluster.nodes)
        elif plugin == "InterPodAffinity":
            yield from (f"with {term.selector} by {term.topology_key}" for term in pod.affinity.required)
            yield from (f"apart from {term.selector} by {term.topology_key}" for term in pod.affinity.forbidden)
        elif _KINDS.get(plugin) is Kind.VOLUME:
            for claim in filter(None, map(cluster.claims.get, pod.claim_keys)):
                volume = cluster.volumes.get(claim.volume)
                terms = volume.node_rules.required if volume and not volume.node_rules.accepts(node) else None
                place = f" needs {' or '.join(str(term.labels) for term in terms)}" if terms else ""
                yield f"claim {claim.key}{place}"
                if volume:
                    absent = filter(None, map(self._gone, unmet(volume.node_rules, node)))
                    yield from (f"but {each}" for each in absent)


_CORDONED = Blocker(Kind.CORDON, "cordoned")


def _lacking(requirement: Requirement, node: Node) -> str:
    value = node.labels.get(requirement.key)
    return f"needs {requirement}, and has {'no such label' if value is None else f'{requirement.key}={value}'}"


def _short(shortage: Shortage, node: Node) -> str:
    resource, wanted, free = shortage
    if not (most := node.allocatable.get(resource)):
        return f"has no {resource}"
    if resource == "pods":
        return f"holds its limit of {most:,} pods"
    missing, wants, has = (spelled(resource, amount) for amount in (wanted - free, wanted, free))
    return f"{resource} is short by {missing} (wants {wants}, {has} of {spelled(resource, most)} free)"


def spelled(resource: str, amount: int) -> str:
    """Bytes are rounded up to a whole Mi."""
    if resource == "cpu":
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    if not _is_bytes(resource) or amount < _MI:
        return str(amount)
    return f"{-(-amount // _MI)}Mi" if amount % _GI else f"{amount // _GI}Gi"


def rounded_down(resource: str, amount: int) -> int:
    """To something that `spelled` says exactly."""
    return amount - amount % _MI if _is_bytes(resource) else amount


def _is_bytes(resource: str) -> bool:
    return resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-")
