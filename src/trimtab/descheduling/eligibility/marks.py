"""What other tools' annotations, labels and taints ask of whoever evicts pods."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from trimtab.cluster.state import Cluster
from trimtab.descheduling.eligibility.annotations import nearest_annotation
from trimtab.descheduling.eligibility.order import EVICT, says_no
from trimtab.descheduling.goals import Goal, Rank, Worth
from trimtab.descheduling.measures import karpenter
from trimtab.descheduling.measures.viability import Excluded
from trimtab.descheduling.release import DO_NOT_DISRUPT, SAFE_TO_EVICT, own_annotations
from trimtab.descheduling.workloads import is_daemon, is_static
from trimtab.errors import InputError
from trimtab.formats.durations import parse_duration
from trimtab.objects.node import Node, Taint
from trimtab.objects.pod import Pod

PROTECTION = "MarksOfOtherTools"
REMOVABLE = "trimtab.io/removable"
_CONTROL_PLANE = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")

# Annotations, each with whether it takes a yes or a no to be the mark.
_POD_STAYS = {
    DO_NOT_DISRUPT: True,
    "karpenter.sh/do-not-evict": True,  # its name before Karpenter 0.32
    SAFE_TO_EVICT: False,
}
_NODE_STAYS = {
    "cluster-autoscaler.kubernetes.io/scale-down-disabled": True,
    DO_NOT_DISRUPT: True,
    "karpenter.sh/do-not-consolidate": True,  # its name before Karpenter 0.32
}
CANDIDATE = "DeletionCandidateOfClusterAutoscaler"
"""Only a hint: nothing is evicted from the node until it has been a candidate for some minutes."""
_DRAINING = {
    "ToBeDeletedByClusterAutoscaler": "Cluster Autoscaler",
    CANDIDATE: "Cluster Autoscaler",
    "karpenter.sh/disrupted": "Karpenter",
    "karpenter.sh/disruption": "Karpenter",  # before 1.0
}
_LEADING = ("primary", "master", "standby_leader")
# The label that holds a database pod's role. A plain `role` counts only beside a label of the same tool.
_ROLES = (
    ("CloudNativePG", "cnpg.io/instanceRole", None),
    ("CloudNativePG", "role", "cnpg.io/cluster"),
    ("Crunchy", "postgres-operator.crunchydata.com/role", None),
    ("Crunchy", "role", "pg-cluster"),
    ("Patroni", "spilo-role", None),
    ("Patroni", "role", "cluster-name"),
)


def is_leaving(node: Node) -> bool:
    """An autoscaler has marked it for removal."""
    return any(taint.key in _DRAINING for taint in node.taints)


def is_control_plane(node: Node) -> bool:
    return any(label in node.labels for label in _CONTROL_PLANE)


def asks_to_stay(pod: Pod, cluster: Cluster, now: datetime) -> str | None:
    """Only a no is inherited: a yes above the pod cancels a no further up, and lifts nothing."""
    if (nearest := nearest_annotation(pod, EVICT, cluster)) and says_no(nearest.value):
        return _annotated(nearest.holder, EVICT, {EVICT: nearest.value})
    if pod.finished:  # an autoscaler's mark guards work in progress
        return None
    annotations = own_annotations(pod)
    if annotations.get(SAFE_TO_EVICT, "").strip().lower() == "on-completion":
        return _annotated("it", SAFE_TO_EVICT, annotations)
    for key in _marked(annotations, _POD_STAYS):
        if key != DO_NOT_DISRUPT or not _has_lapsed(annotations[key], pod, now):
            return _annotated("it", key, annotations)
    return None


class Marks(NamedTuple):
    """The marks that depend on a node, or on what a move is for, as one profile takes them."""

    heeded: bool = True
    claimed: frozenset[str] = frozenset()
    """The profile's `includedTaints`: it means to drain those nodes itself."""

    def objection(self, pod: Pod, goal: Goal, cluster: Cluster, now: datetime) -> str | None:
        node = cluster.nodes.get(pod.node_name) if goal.rank == Rank.PACKING else None
        if node and (why := self.kept(node, cluster, now)):
            return f"its node would not be removed: {why}"
        return None if goal.is_worth(Worth.INTERRUPT) or not self.heeded else _primary(pod.labels)

    def against_eviction(self, pod: Pod, goal: Goal, cluster: Cluster) -> str | None:
        """An autoscaler that drains a node needs no second evictor, unless a person says so. A surge can help it."""
        node = cluster.nodes.get(pod.node_name)
        if not (self.heeded and node and node.taints) or goal.is_worth(Worth.INSIST):
            return None
        if not (taint := self._draining(tuple(each for each in node.taints if each.key != CANDIDATE))):
            return None
        return f"{_DRAINING[taint.key]} is removing its node, which has the taint {taint.key} ({PROTECTION})"

    def kept(self, node: Node, cluster: Cluster, now: datetime) -> str | None:
        """Why no autoscaler would remove the node if it were empty."""
        if is_control_plane(node):
            return "it is a control-plane node"
        if REMOVABLE in node.labels and says_no(node.labels[REMOVABLE]):
            return f"it is labelled {REMOVABLE}: {node.labels[REMOVABLE]}"
        if not self.heeded:
            return None
        if key := next(_marked(node.annotations, _NODE_STAYS), None):
            return _annotated("it", key, node.annotations)
        if karpenter.is_karpenters(node):
            return _kept_by_karpenter(node, cluster, now)
        if karpenter.is_present(cluster) and not (REMOVABLE in node.labels or is_leaving(node)):
            return f"Karpenter removes only its own nodes (if something else removes it, label it {REMOVABLE}=true)"
        return None

    def excluded(self, goal: Goal, cluster: Cluster) -> list[Excluded]:
        """A pod that a person moves may take a mere candidate, which the scheduler picks last."""
        spared = CANDIDATE if goal.is_worth(Worth.INSIST) else ""
        return cluster.memo.of_nodes(("draining", self, spared), lambda: list(self._being_drained(cluster, spared)))

    def _being_drained(self, cluster: Cluster, spared: str) -> Iterator[Excluded]:
        for key in _DRAINING if self.heeded and cluster.node_labels.tainted() else ():
            if key == spared:
                continue

            def has(node: Node, key: str = key) -> bool:
                return self._draining(tuple(taint for taint in node.taints if taint.key == key)) is not None

            if (nodes := cluster.node_labels.where(("draining", key, self.claimed), has)).any():
                yield Excluded(nodes, f"{_DRAINING[key]} is removing that node, which has the taint {key}")

    def _draining(self, taints: tuple[Taint, ...]) -> Taint | None:
        known = (taint for taint in taints if taint.key in _DRAINING)
        return next((each for each in known if self.claimed.isdisjoint((each.key, f"{each.key}={each.value}"))), None)


def _kept_by_karpenter(node: Node, cluster: Cluster, now: datetime) -> str | None:
    """Cluster Autoscaler, unlike it, heeds no mark on a pod that goes with its node."""
    if (pool := karpenter.node_pool_of(node, cluster)) and pool.keeps_empty_nodes:
        return f"its NodePool, {pool.key}, has {pool.keeps_empty_nodes}"
    for pod in (pod for pod in cluster.pods_on(node.key) if DO_NOT_DISRUPT in pod.annotations):
        mark = pod.annotations[DO_NOT_DISRUPT]
        is_in_force = not (pod.finished or pod.terminating or says_no(mark) or _has_lapsed(mark, pod, now))
        if is_in_force and (is_daemon(pod) or is_static(pod)):
            return _annotated(pod.key, DO_NOT_DISRUPT, pod.annotations)
    return None


def _marked(annotations: Mapping[str, str], marks: Mapping[str, bool]) -> Iterator[str]:
    """A value that is no plain no counts as a yes, so a misspelt "true" still protects."""
    return (key for key, by_yes in marks.items() if key in annotations and says_no(annotations[key]) != by_yes)


def _has_lapsed(mark: str, pod: Pod, now: datetime) -> bool:
    try:
        span = parse_duration(mark)
    except InputError:
        return False
    return pod.started is not None and now - pod.started >= span


def _annotated(who: str, key: str, annotations: Mapping[str, str]) -> str:
    return f'{who} is annotated {key}: "{annotations[key]}" ({PROTECTION})'


def _primary(labels: Mapping[str, str]) -> str | None:
    for tool, key, beside in _ROLES:
        if labels.get(key) in _LEADING and (
            beside is None or beside in labels or labels.get("application") == tool.lower()
        ):
            return f"it is a {tool} primary ({key}: {labels[key]}), and moving it would fail over ({PROTECTION})"
    return None
