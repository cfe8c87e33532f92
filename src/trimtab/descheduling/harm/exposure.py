"""How many of a workload's pods must leave a node or a zone before the workload would survive its loss."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from trimtab.cluster.arrays import Ints, Mask, Rows
from trimtab.cluster.state import Cluster
from trimtab.descheduling.goals import Rank, row_of
from trimtab.descheduling.harm.availability import workload_pods
from trimtab.descheduling.measures.measure import Measure
from trimtab.descheduling.measures.nodes import ready_nodes, suitable
from trimtab.descheduling.workloads import Return, return_of
from trimtab.objects.node import BETA_ZONE, ZONE
from trimtab.objects.pod import Pod

Scope = Literal["zone", "node"]


def is_replica(pod: Pod, cluster: Cluster) -> bool:
    """One of several that give one service, and that a scheduler places."""
    if not pod.node_name or pod.terminating or pod.controller is None or pod.controller.kind == "Job":
        return False
    return not pod.runs_once and return_of(pod, cluster) in (Return.AT_ONCE, Return.AFTER_EXIT)


def _domains(scope: Scope, cluster: Cluster) -> Rows:
    """A code for each row. 0 is no zone."""
    if scope == "node":
        return np.arange(1, cluster.columns.size + 1)
    zones = cluster.node_labels.domains(ZONE)
    return (zones if zones.size > 1 else cluster.node_labels.domains(BETA_ZONE)).codes


class Exposure(Measure):
    """Pods that are still starting count, so that a move is not made twice."""

    rank = Rank.SOFT_SPREAD

    def __init__(self, scope: Scope, in_scope: Callable[[Pod], bool]) -> None:
        self.scope, self._in_scope = scope, in_scope
        self.name = f"its workload's chance of surviving the loss of a {scope}"
        self.harm = f"let the loss of one {scope} take its workload down"
        self.aim = f"let its workload survive the loss of a {scope}"

    def value(self, pod: Pod, cluster: Cluster) -> float:
        if (state := self._state(pod, cluster)) is None:
            return 0
        codes, counts, most = state
        return max(0, int(counts[codes[row_of(pod, cluster)]]) - most)

    def change(self, pod: Pod, cluster: Cluster) -> Ints | None:
        if (state := self._state(pod, cluster)) is None:
            return None
        codes, counts, most = state
        own = codes[row_of(pod, cluster)]
        change: Ints = (counts[codes] >= most).astype(np.int64) - int(counts[own] > most)
        change[(codes == own) | (codes == 0)] = 0
        return change

    def _state(self, pod: Pod, cluster: Cluster) -> tuple[Rows, Ints, int] | None:
        """Each row's domain, each domain's pods, and the most that one may hold."""
        if not (self._in_scope(pod) and is_replica(pod, cluster)):
            return None
        rows = cluster.columns.row_of
        held = [rows[e.node_name] for e in workload_pods(pod, cluster) if e.node_name and not (e.deleted or e.finished)]
        if len(held) < 2:
            return None
        codes = _domains(self.scope, cluster)
        counts = np.bincount(codes[held], minlength=int(codes.max()) + 1)
        counts[0] = 0
        return codes, counts, _most(pod, len(held), codes, cluster)


def _most(pod: Pod, size: int, codes: Rows, cluster: Cluster) -> int:
    """A majority counts only where there are domains enough to keep it through any loss."""
    members = cluster.workload_of(pod)
    if members and members.kind == "StatefulSet" and members.replicas >= 3:
        spare = size - (members.replicas // 2 + 1)
        usable = np.count_nonzero(np.bincount(codes[suitable(pod, cluster) & ready_nodes(cluster)])[1:])
        if spare * usable >= size:
            return spare
    return size - 1


def preference_gains(pod: Pod, cluster: Cluster) -> list[Ints]:
    """For each kind of preference that the pod states, how much better than its own node each row meets it."""
    labels, here, gains = cluster.node_labels, row_of(pod, cluster), []
    if pod.node_rules.preferred:
        gains.append(labels.preference(pod.node_rules))
    for term in pod.affinity.preferred:
        domains = labels.domains(term.topology_key)
        others = domains.fold(cluster.count(term.selector, cluster.namespaces_of(term)))
        others[domains.codes[here]] -= term.selects(pod.labels, pod.namespace, cluster.namespace_labels(pod.namespace))
        others[0] = 0
        gains.append(term.weight * (others > 0 if term.weight > 0 else others)[domains.codes])
    for spread in (each for each in pod.spread if not each.hard):
        domains = labels.domains(spread.topology_key)
        others = domains.fold(cluster.count(spread.selector, (pod.namespace,), terminating=False))
        others[domains.codes[here]] -= spread.selector.matches(pod.labels)
        gains.append(-others[domains.codes])
    return [each - each[here] for each in gains]


def no_less_preferred(pod: Pod, cluster: Cluster) -> Mask:
    mask = cluster.columns.alive.copy()
    for gain in preference_gains(pod, cluster):
        mask &= gain >= 0
    return mask
