"""The plan while it is being made. The only writer of moves, and of the cluster that they change."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from trimtab.cluster.state import Cluster, Trial
from trimtab.descheduling.eligibility.evictor import SYSTEM_CRITICAL
from trimtab.descheduling.freed import Freed
from trimtab.descheduling.goals import Goal
from trimtab.descheduling.harm.data import loses_data, loses_work
from trimtab.descheduling.measures.nodes import names_in, ready_nodes
from trimtab.descheduling.options import SoFar, Usage
from trimtab.descheduling.plan import Code, Move, NodeClasses, Placed, Refusal, Skip
from trimtab.descheduling.planner.candidate import Candidate, Command, Terms
from trimtab.descheduling.planner.limits import Limits
from trimtab.descheduling.planner.standing import Standing
from trimtab.descheduling.planner.validator import Validator
from trimtab.descheduling.plugin import call
from trimtab.descheduling.wording import count
from trimtab.descheduling.workloads import RELEASED, workload_of
from trimtab.objects.pod import Pod
from trimtab.objects.selectors import Selector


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
        self,
        validator: Validator,
        limits: Limits,
        node_selector: Selector | None,
        usage: Usage,
        so_far: SoFar,
        standing: Standing,
    ) -> None:
        self.validator, self.node_selector, self.usage, self.so_far = validator, node_selector, usage, so_far
        self.cluster = cluster = validator.cluster
        self.commands: list[Command] = []
        self.skips: dict[tuple[str, str, str], Skip] = {}
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.classes: list[NodeClasses] = []
        self.limits, self.standing = limits, standing
        standing.begin_round()
        self.freed: Freed | None = None
        self._placed: list[Placed] = []
        self._stuck: list[str] = []
        self._groups = 0
        self.nodes = [cluster.nodes[name] for name in names_in(ready_nodes(cluster, node_selector), cluster)]
        # By node, the pods that may still be picked. Replacements and newly placed pods never join them.
        self.offered: defaultdict[str, dict[str, Pod]] = defaultdict(dict)
        settled = so_far.replacements | {move.uid for move in so_far.evicted}
        settled |= _recreated_in_place(so_far.evicted, cluster)
        for key in sorted(cluster.pods):
            pod = cluster.pods[key]
            if pod.node_name and pod.deleted is None and pod.uid not in settled and RELEASED not in pod.annotations:
                self.offered[pod.node_name][key] = pod
        self.with_finished = {pod.node_name for pod in cluster.pods.values() if pod.finished}

    def place_pending(self) -> None:
        placed = self.validator.place_pending()
        for victim in (victim for placement in placed for victim in placement.victims):
            self.offered[victim.node_name].pop(victim.key, None)
        if placed:
            self.notes.append(f"Room is held for {count(len(placed), 'pending pod')}, placed before any move.")
        for pod, node, _, victims in placed:
            self._placed.append(Placed(pod.key, str(node), False, tuple(victim.key for victim in victims)))
        self._stuck = list(self.cluster.waiting)

    def placed(self) -> tuple[Placed, ...]:
        """The Pending pods that have a node by now."""
        admitted = (pod for key in self._stuck if (pod := self.cluster.pods.get(key)) and pod.node_name)
        return *self._placed, *(Placed(pod.key, pod.node_name, True) for pod in admitted)

    @contextmanager
    def trial(self) -> Iterator[Trial]:
        """Unless it is kept, undoes the block's moves whole: in the cluster, in the plan and against the limits."""
        made, groups = len(self.commands), self._groups
        try:
            with self.cluster.trial() as trial:
                yield trial
        finally:
            if not trial.kept:
                self._groups = groups
                while len(self.commands) > made:
                    self._take_back(self.commands.pop())

    def try_move(self, pods: Sequence[Pod], goal: Goal, profile: str, terms: Terms, record: bool) -> Verdict:
        if len(pods) != 1 or goal.steady is None:
            return self._judge(pods, goal, profile, terms, record)
        (pod,) = pods
        if refusal := self.standing.refusal(pod, goal, self.cluster):
            if record:
                self.skip_all(pods, pod, refusal, profile, terms.strategy)
            return Verdict(refusal=refusal, culprit=pod.key)
        verdict = self._judge(pods, goal, profile, terms, record)
        if verdict.refusal:
            self.standing.keep(pod, goal, verdict.refusal, self.cluster)
        return verdict

    def _judge(self, pods: Sequence[Pod], goal: Goal, profile: str, terms: Terms, record: bool) -> Verdict:
        group, made = self._groups if len(pods) > 1 else None, len(self.commands)
        # The way is arranged once for the group, since a change to a node empties every cache.
        with self.trial() as trial, goal.way.arranged(self.cluster):
            for pod in pods:
                refusal = self._move(Candidate(pod, goal, terms), profile, group)
                if not refusal and pod is pods[-1] and (why := call(terms.strategy, goal.unmet, self.cluster)):
                    refusal = Refusal(Code.NO_GAIN, why)
                if refusal:
                    if record:
                        self.skip_all(pods, pod, refusal, profile, terms.strategy)
                    return Verdict(refusal=refusal, culprit=pod.key)
            self._groups += group is not None
            trial.keep()
        return Verdict(tuple(command.move for command in self.commands[made:]))

    def skip_all(self, pods: Sequence[Pod], culprit: Pod, refusal: Refusal, profile: str, strategy: str) -> None:
        for pod in pods:
            own = refusal
            if pod is not culprit:
                own = Refusal(Code.GROUP, f"it moves only together with {culprit.key}, which stays ({refusal.code})")
            workload = sys.intern(workload_of(pod, self.cluster))
            skip = Skip(pod.key, strategy, profile, own.code, own.detail, workload, pod.node_name, own.cause)
            self.skips[profile, strategy, pod.key] = skip

    def _move(self, candidate: Candidate, profile: str, group: int | None) -> Refusal | None:
        pod = candidate.pod
        landing = self.objection(candidate) or self.validator.carry_out(candidate)
        if isinstance(landing, Refusal):
            return landing
        move = Move(
            pod=pod.key,
            uid=pod.uid,
            strategy=candidate.terms.strategy,
            profile=profile,
            source=pod.node_name,
            to=landing.node,
            certainty=landing.confidence,
            steered=landing.steered,
            reason=candidate.goal.reason,
            workload=workload_of(pod, self.cluster),
            owner_uid=pod.controller.uid if pod.controller else None,
            replaced=landing.replaced,
            group=group,
            among=landing.among,
            restart=candidate.goal.rank is None,
            finished=pod.finished,
            critical=not pod.finished and pod.priority >= SYSTEM_CRITICAL,
            loses_data=loses_data(pod, landing.node, candidate.terms.scratch),
            loses_work=loses_work(pod),
            harm=landing.harm,
            method=landing.method,
            no_surge=landing.no_surge,
        )
        if landing.steered and landing.node and landing.node != candidate.to:
            candidate = replace(candidate, to=landing.node)
        self.commands.append(Command(move, candidate))
        self.limits.count(move, 1)
        del self.offered[move.source][move.pod]
        return None

    def _take_back(self, command: Command) -> None:
        move = command.move
        self.limits.count(move, -1)
        self.offered[move.source] = dict(sorted({**self.offered[move.source], move.pod: command.pod}.items()))

    def objection(self, candidate: Candidate) -> Refusal | None:
        pod = candidate.pod
        if self.offered[pod.node_name].get(pod.key) != pod:
            return Refusal(Code.ALREADY_MOVED, "it is leaving, or has only just been placed")
        if refusal := self.validator.filtered(pod, candidate.terms.filters):
            return refusal
        if self.so_far.leave_alone and (why := self.so_far.leave_alone.get(workload_of(pod, self.cluster))) is not None:
            return Refusal(Code.BACKING_OFF, why)
        return self.limits.reached(pod) or self.validator.objection(candidate)


def _recreated_in_place(evicted: Sequence[Move], cluster: Cluster) -> set[str]:
    """Nobody follows the pod that a DaemonSet, say, puts back. So the owner's pods on that node all stay."""
    deletions = (move for move in evicted if not (move.replaced or move.finished))
    places = {(move.owner_uid, move.source) for move in deletions if move.owner_uid}
    return {
        pod.uid for owner, node in places for pod in cluster.pods_on(node) if any(o.uid == owner for o in pod.owners)
    }
