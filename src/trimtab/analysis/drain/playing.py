"""Plays a drain to its end in the engine, with what operators and autoscalers do meanwhile."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from msgspec.structs import replace as changed

from trimtab.analysis.drain.answer import Obstacle, Stuck
from trimtab.analysis.drain.causes import Judge
from trimtab.analysis.drain.exits import overdue
from trimtab.analysis.drain.operators import operators_act
from trimtab.analysis.drain.policies import Consent, Emptied, drain_policy
from trimtab.analysis.simulation.nodes import add_copy
from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.preview import play
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.plan import Code, Method, Move
from trimtab.objects.pod import Pod


@dataclass(frozen=True)
class Outcome:
    moves: tuple[Move, ...] = ()
    stuck: tuple[Stuck, ...] = ()
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    def then(self, later: "Outcome") -> "Outcome":
        """Its rounds go on from these."""
        rounds = self.moves[-1].round if self.moves else 0
        moves = tuple(replace(move, round=move.round + rounds) for move in later.moves) if rounds else later.moves
        notes, warnings = dict.fromkeys(self.notes + later.notes), dict.fromkeys(self.warnings + later.warnings)
        return Outcome(self.moves + moves, self.stuck + later.stuck, tuple(notes), tuple(warnings))


@dataclass(frozen=True)
class Player:
    """It changes the cluster: use it inside a trial."""

    request: Request
    cluster: Cluster
    consent: Consent
    now: datetime

    def empty(self, emptied: Emptied) -> Outcome:
        """The nodes are cordoned already."""
        cluster, request = self.cluster, replace(self.request, policy=drain_policy(emptied, self.consent))
        outcome, acts = Outcome(), tuple(operators_act(emptied.leaving(cluster), cluster))
        while True:
            plan, replacements = play(request, cluster, self.now)
            awaiting = [move for move in plan.all_moves if move.method is Method.SURGE and not move.to]
            unhelped = tuple(self._grow(awaiting, replacements))
            notes = tuple(note for note in plan.notes if not note.startswith("Drain:") and "--steer" not in note)
            outcome = outcome.then(Outcome(plan.all_moves, unhelped, acts + notes, plan.warnings))
            if not (acts := tuple(operators_act(emptied.leaving(cluster), cluster))) and not awaiting:
                break
        skips, judge = {skip.pod: skip for skip in plan.last_skipped}, Judge(cluster, emptied, request.engine, self.now)
        stuck = [judge.stuck(pod, skips.get(pod.key)) for pod in list(emptied.leaving(cluster))]
        stuck += overdue(emptied, cluster, self.now)
        return outcome.then(Outcome(stuck=tuple(sorted(stuck, key=lambda each: each.pod))))

    def start(self, pod: Pod) -> bool:
        """Whether a Pending replacement gets a node now. It is then Ready, and its budget has it back."""
        cluster = self.cluster
        if cluster.pods[pod.key].ready:
            return True
        if pod.key in cluster.waiting and not self.request.engine.place_one(pod, cluster, preempt=False).node:
            return False
        cluster.put(cluster.pods[pod.key].changed(phase="Running", ready=True, started=self.now))
        for budget in cluster.budgets_for(pod):
            cluster.put(changed(budget, disruptions_allowed=budget.disruptions_allowed + 1))
        return True

    def _grow(self, awaiting: Sequence[Move], replacements: dict[str, Pod]) -> Iterator[Stuck]:
        """As an autoscaler adds nodes for these surges. Gives those that no new node would take."""
        for move in awaiting:
            new = replacements[move.pod]
            if not (self.start(new) or any(self._starts_on_copy(new, model) for model in self._models(move.source))):
                why = "no node like those of the cluster would take its replacement"
                yield Stuck(move.pod, move.source, move.workload, Code.NO_FIT, Obstacle.OTHER, why)

    def _models(self, source: str) -> Iterable[str]:
        """The pod's own node, and then one in each zone."""
        return [source, *{node.zone: name for name, node in sorted(self.cluster.nodes.items())}.values()]

    def _starts_on_copy(self, new: Pod, model: str) -> bool:
        with self.cluster.trial() as trial:
            add_copy(self.cluster.nodes[model], self.cluster)
            if has_started := self.start(new):
                trial.keep()
        return has_started
