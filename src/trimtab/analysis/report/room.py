"""Which pods find no node once some nodes are lost.

Playing every node's loss in the engine would take a decision for each pod, and changing a node empties the engine's
caches. So a loss is first settled on arrays: a pod has room if the other displaced pods could not use up its nodes,
however they were placed. Only a loss that this leaves in doubt is played, with the lost nodes masked and not changed.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from trimtab.analysis.report.record import Cause, Stranded
from trimtab.analysis.simulation.controllers import replace_pod
from trimtab.analysis.simulation.nodes import UNREACHABLE, tainted
from trimtab.cluster.arrays import Mask, Rows
from trimtab.cluster.state import Cluster
from trimtab.descheduling.landing.replacement import likeness, renew
from trimtab.descheduling.measures.nodes import ready_nodes
from trimtab.descheduling.workloads import return_of, tenants, workload_of
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.filtering import Outcome, unavailable
from trimtab.scheduling.framework import Rejection, Unschedulable

_ROWS_KEPT = 256  # of a pod's feasible nodes; a proof over some of them holds for all
# Of more feasible nodes than this, kube-scheduler scores a sample that nobody can foresee. So for the many pods of a
# lost zone, the emptiest stands in for its choice.
_ALL_SCORED = 100
_LOST = "lost"
_NARROWING: tuple[tuple[Cause, tuple[str, ...]], ...] = (
    ("capacity", (_LOST,)),
    ("placement", ("NodeAffinity", "TaintToleration", "NodeUnschedulable")),
    ("volume", ("VolumeBinding", "VolumeZone", "VolumeRestrictions")),
    ("spread", ("PodTopologySpread",)),
    ("placement", ("InterPodAffinity",)),
)


class _Why(NamedTuple):
    message: str
    cause: Cause


def is_plain(pod: Pod, cluster: Cluster, engine: Engine) -> bool:
    """Whether other pods matter to it only by the resources that they hold."""
    affinity = pod.affinity
    if affinity.required or affinity.forbidden or pod.containers.host_ports or pod.resource_claims:
        return False
    if pod.claim_keys or pod.volumes.disks or pod.volumes.inline:
        return False
    if any(each.hard for each in pod.spread or engine.spread_of(pod, cluster)):
        return False
    return not any(term.role == term.role.FORBIDDEN for term, _ in cluster.terms_about(pod))


class Room:
    """For one cluster, which it leaves as it was."""

    def __init__(self, cluster: Cluster, engine: Engine, now: datetime) -> None:
        self._cluster, self._engine, self._now = cluster, engine, now
        self._plain: dict[Hashable, tuple[Pod, Rows] | None] = {}

    def stranded(self, nodes: Sequence[str]) -> tuple[Stranded, ...]:
        """The nodes stay registered, as unreachable ones do, so they still count for topology spread."""
        cluster = self._cluster
        pods = sorted((pod for node in nodes for pod in tenants(cluster.pods_on(node))), key=lambda pod: pod.key)
        lost = cluster.node_labels.named(nodes)
        if not pods or (len(nodes) == 1 and self._surely_fit(pods, lost)):
            return ()
        with cluster.trial():
            if any(each.hard and each.honor_taints for pod in pods for each in pod.spread):
                for node in nodes:
                    cluster.put(tainted(cluster.nodes[node], UNREACHABLE))
            return self._play(pods, lost)

    def _surely_fit(self, pods: Sequence[Pod], lost: Mask) -> bool:
        cluster = self._cluster
        returning = [pod for pod in pods if return_of(pod, cluster).is_scheduled]
        known = [self._if_plain(pod) for pod in returning]
        demand: Counter[str] = Counter()
        for pod, plain in zip(returning, known, strict=True):
            demand.update((plain[0] if plain else pod).containers.fresh_requests.wanted)
        for new, rows in {id(each): each for each in known if each}.values():
            if len(rows) <= len(pods) and not self._outlasts(new, rows[~lost[rows]], demand):
                return False
        if all(known):
            return True
        with cluster.trial():
            for pod in pods:
                cluster.remove("Pod", pod.key)
            tied = (pod for pod, plain in zip(returning, known, strict=True) if not plain)
            return all(self._put_somewhere(renew(pod, cluster, self._now), lost, len(pods), demand) for pod in tied)

    def _if_plain(self, pod: Pod) -> tuple[Pod, Rows] | None:
        """Its replacement, and nodes that take that now."""
        cluster = self._cluster
        if pod.claim_keys:
            return None
        key = pod.controller, pod.labels, pod.containers.fresh_requests, pod.node_rules, pod.tolerations
        if key not in self._plain:
            new = renew(pod, cluster, self._now)
            plain = is_plain(new, cluster, self._engine)
            self._plain[key] = (new, self._feasible(new).nonzero()[0][:_ROWS_KEPT].copy()) if plain else None
        return self._plain[key]

    def _feasible(self, pod: Pod) -> Mask:
        return self._engine.profile_for(pod).filters.judge(pod, self._cluster).feasible & ready_nodes(self._cluster)

    def _put_somewhere(self, pod: Pod, lost: Mask, rivals: int, demand: Counter[str]) -> bool:
        """So that the next pod's rules see it."""
        rows = (self._feasible(pod) & ~lost).nonzero()[0]
        if len(rows) < rivals and not self._outlasts(pod, rows, demand):
            return False
        try:
            self._engine.assume(pod, self._emptiest(rows), self._cluster)
        except Unschedulable:
            return False
        return True

    def _emptiest(self, rows: Rows) -> str:
        columns = self._cluster.columns
        used = sum(columns.requested[name][rows] / (columns.allocatable[name][rows] + 1) for name in ("cpu", "memory"))
        return columns.names[int(rows[np.argmin(used)])]

    def _outlasts(self, pod: Pod, rows: Rows, demand: Counter[str]) -> bool:
        """To shut the pod out of a node, the others must spend on it more than it has to spare of some resource.

        Counted in shares of their whole demand, they have 1 of each resource to spend.
        """
        columns, wanted = self._cluster.columns, pod.requests.wanted
        shares = [
            (columns.allocatable[name][rows] - columns.requested[name][rows] - amount) / (demand[name] - amount)
            for name, amount in wanted.items()
            if 0 < amount < demand[name]
        ]
        if not (len(rows) and shares):
            return bool(len(rows))
        cheapest = np.min(shares, axis=0)
        return bool(cheapest.max() >= 1 or cheapest.clip(0).sum() >= len(shares))

    def _play(self, pods: Sequence[Pod], lost: Mask) -> tuple[Stranded, ...]:
        cluster = self._cluster
        queue = sorted(filter(None, [replace_pod(pod, cluster, self._now) for pod in pods]), key=self._engine.queue_key)
        left = self._schedule(queue, lost)
        # A pod may have waited for one that came after it, such as the one that it wants to be near.
        while any(pod.affinity.required or pod.spread for pod, _ in left):
            before, left = left, self._schedule([pod for pod, _ in left], lost)
            if [pod.key for pod, _ in left] == [pod.key for pod, _ in before]:
                break
        found = Counter((workload_of(pod, cluster), why) for pod, why in left)
        ranked = sorted(found.items(), key=lambda item: (-item[1], item[0]))
        return tuple(Stranded(workload, number, *why) for (workload, why), number in ranked)

    def _schedule(self, pods: Sequence[Pod], lost: Mask) -> list[tuple[Pod, _Why]]:
        """Returns those that get no node, the replacements of preempted pods among them."""
        queue, left = list(pods), []
        refused: dict[Hashable, _Why] = {}
        owners: set[Hashable] = set()  # of those, to spare working out every pod's likeness
        for pod in queue:
            result = (refused.get(likeness(pod)) if pod.owners in owners else None) or self._place(pod, lost)
            if isinstance(result, _Why):
                owners.add(pod.owners)
                left.append((pod, refused.setdefault(likeness(pod), result)))
            else:
                queue += filter(None, [replace_pod(victim, self._cluster, self._now) for victim in result])
        return left

    def _place(self, pod: Pod, lost: Mask) -> _Why | list[Pod]:
        """Returns the pods that it preempts."""
        cluster, profile = self._cluster, self._engine.profile_for(pod)
        outcome = profile.filters.judge(pod, cluster)
        outcome.feasible = outcome.feasible & ~lost
        outcome.steps.insert(0, (_LOST, [Rejection(lost, _LOST, resolvable=False)]))
        node: str | None
        victims: Sequence[Pod]
        if len(rows := outcome.feasible.nonzero()[0]) > _ALL_SCORED and np.count_nonzero(lost) > 1:
            node, victims = self._emptiest(rows), ()
        else:
            decision = profile.conclude(pod, cluster, outcome)
            node, victims = decision.preemption[:2] if decision.preemption else (decision.node, ())
        if node is None:
            return _Why(_message(outcome, lost), _cause(pod, outcome))
        try:
            self._engine.assume(pod, node, cluster)
        except Unschedulable as refusal:
            return _Why(str(refusal), "placement")
        return list(victims)


def _message(outcome: Outcome, lost: Mask) -> str:
    """The scheduler's words, of the nodes that are left."""
    left, reasons = len(outcome.row_of) - int(lost.sum()), outcome.reasons()
    del reasons[_LOST]
    return unavailable(left, reasons) if left else "no nodes available to schedule pods"


def _cause(pod: Pod, outcome: Outcome) -> Cause:
    """The first thing that leaves no node, from what no new node would cure to what any would."""
    nodes = outcome.alive.copy()
    for cause, plugins in _NARROWING:
        for rejection in (each for plugin, found in outcome.steps if plugin in plugins for each in found):
            nodes &= ~rejection.mask
        if not nodes.any():
            counts_lost = any(each.hard and not each.honor_taints for each in pod.spread)
            return "placement" if cause == "spread" and not counts_lost else cause
    return "capacity"
