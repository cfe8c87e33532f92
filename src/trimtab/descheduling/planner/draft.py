"""The plan while it is being made. The only writer of moves, and of the cluster that they change."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from trimtab.cluster.state import Cluster
from trimtab.descheduling.goals import Goal
from trimtab.descheduling.measures.nodes import ready_nodes
from trimtab.descheduling.options import Cycle, PlanOptions
from trimtab.descheduling.plan import Code, Move, NodeClasses, Refusal, Skip
from trimtab.descheduling.planner.limits import Limits
from trimtab.descheduling.planner.validator import Intent, Reviewer, Terms
from trimtab.descheduling.plugin import call
from trimtab.descheduling.wording import count
from trimtab.descheduling.workloads import workload_of
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine

if TYPE_CHECKING:
    from trimtab.descheduling.policy.reading import Policy


@dataclass(frozen=True, slots=True)
class Verdict:
    """True if the pods move."""

    moves: tuple[Move, ...] = ()
    refusal: Refusal | None = None
    culprit: str = ""  # the pod that was refused

    def __bool__(self) -> bool:
        return self.refusal is None


class Draft:
    def __init__(
        self, cluster: Cluster, policy: Policy, engine: Engine, now: datetime, options: PlanOptions, cycle: Cycle
    ) -> None:
        self.cluster, self.engine, self.now, self.options, self.cycle = cluster, engine, now, options, cycle
        self.node_selector = policy.node_selector
        self.reviewer = Reviewer(cluster, engine, now, options)
        self.moves: list[Move] = []
        self.skips: dict[tuple[str, str, str], Skip] = {}
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.classes: list[NodeClasses] = []
        self._limits = Limits(policy, cycle.evicted)
        self._groups = 0
        rows = ready_nodes(cluster, policy.node_selector).nonzero()[0]
        self.nodes = [cluster.nodes[name] for name in sorted(cluster.columns.names[row] for row in rows)]
        # By node, the pods that may still be picked. Replacements and newly placed pods never join them.
        self.candidates: defaultdict[str, dict[str, Pod]] = defaultdict(dict)
        settled = cycle.replacements | {move.uid for move in cycle.evicted}
        settled |= _recreated_in_place(cycle.evicted, cluster)
        for key in sorted(cluster.pods):
            pod = cluster.pods[key]
            if pod.node_name and pod.deleted is None and pod.uid not in settled:
                self.candidates[pod.node_name][key] = pod

    def moved(self) -> set[str]:
        return {move.pod for move in self.moves}

    def place_pending(self) -> None:
        placed = self.reviewer.forecast.pending.place_all()
        for victim in (victim for placement in placed for victim in placement.victims):
            self.candidates[victim.node_name].pop(victim.key, None)
        if placed:
            self.notes.append(f"Room is held for {count(len(placed), 'pending pod')}, placed before any move.")

    def try_move(self, pods: Sequence[Pod], goal: Goal, profile: str, terms: Terms, record: bool) -> Verdict:
        group = self._groups if len(pods) > 1 else None
        moves: list[Move] = []
        with self.cluster.trial() as trial:
            for pod in pods:
                result = self._move(Intent(pod, goal, terms), profile, group)
                is_done = pod is pods[-1] and isinstance(result, Move)
                if is_done and (why := call(terms.strategy, goal.unmet, self.cluster)):
                    result = Refusal(Code.NO_GAIN, why)
                if isinstance(result, Refusal):
                    for move in moves:
                        self._limits.count(move, -1)
                    if record:
                        self.skip_all(pods, pod, result, profile, terms.strategy)
                    return Verdict(refusal=result, culprit=pod.key)
                self._limits.count(result, 1)
                moves.append(result)
            trial.keep()
        for move in moves:
            del self.candidates[move.source][move.pod]
        self._groups += group is not None
        self.moves += moves
        return Verdict(tuple(moves))

    def skip_all(self, pods: Sequence[Pod], culprit: Pod, refusal: Refusal, profile: str, strategy: str) -> None:
        for pod in pods:
            code, detail = refusal.code, refusal.detail
            if pod is not culprit:
                code, detail = Code.GROUP, f"it moves only together with {culprit.key}, which stays ({code})"
            skip = Skip(pod.key, strategy, profile, code, detail, workload_of(pod, self.cluster), pod.node_name)
            self.skips[profile, strategy, pod.key] = skip

    def _move(self, intent: Intent, profile: str, group: int | None) -> Move | Refusal:
        pod = intent.pod
        if refusal := self._objection(intent):
            return refusal
        landing = self.reviewer.carry_out(intent)
        if isinstance(landing, Refusal):
            return landing
        return Move(
            pod=pod.key,
            uid=pod.uid,
            strategy=intent.terms.strategy,
            profile=profile,
            source=pod.node_name,
            to=landing.node,
            confidence=landing.confidence,
            reason=intent.goal.reason,
            workload=workload_of(pod, self.cluster),
            owner_uid=pod.controller.uid if pod.controller else None,
            replaced=landing.replaced,
            group=group,
            intent=intent,
            among=landing.among,
        )

    def _objection(self, intent: Intent) -> Refusal | None:
        pod = intent.pod
        if self.candidates[pod.node_name].get(pod.key) != pod:
            return Refusal(Code.ALREADY_MOVED, "it is leaving, or has only just been placed")
        if refusal := self.reviewer.filtered(pod, intent.terms.filters):
            return refusal
        if self.cycle.leave_alone and (why := self.cycle.leave_alone.get(workload_of(pod, self.cluster))) is not None:
            return Refusal(Code.BACKING_OFF, why)
        if limit := self._limits.reached(pod):
            return Refusal(Code.LIMIT, limit)
        return self.reviewer.objection(intent)


def _recreated_in_place(evicted: Sequence[Move], cluster: Cluster) -> set[str]:
    """Nobody follows the pod that a DaemonSet, say, puts back. So the owner's pods on that node all stay."""
    deletions = (move for move in evicted if not (move.replaced or move.intent.pod.finished))
    places = {(move.owner_uid, move.source) for move in deletions if move.owner_uid}
    return {
        pod.uid for owner, node in places for pod in cluster.pods_on(node) if any(o.uid == owner for o in pod.owners)
    }
