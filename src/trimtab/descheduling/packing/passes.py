"""Offers the moves of an end state to the planner, in passes, since one move can clear the way for another."""

from collections.abc import Callable, Collection
from functools import partial

from trimtab.descheduling.goals import Goal
from trimtab.descheduling.measures.nodes import names_in
from trimtab.descheduling.measures.price import in_use
from trimtab.descheduling.packing.goals import Aims, Steered
from trimtab.descheduling.packing.problem import Packing
from trimtab.descheduling.plan import Code, Refusal
from trimtab.descheduling.planner.draft import Verdict
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.wording import count
from trimtab.objects.pod import Pod

Steps = list[tuple[Pod, str]]  # each pod with its new node
Attempt = Callable[[Pod, Goal], Verdict]

_FOR_LATER = frozenset({Code.BUDGET, Code.LIMIT, Code.BACKING_OFF})  # no other move of this round changes these


def pursue(packing: Packing, aims: Aims, excluded: Callable[[Pod], Refusal | None], planner: Planner) -> None:
    """Makes the moves that can be made in this round. A node with a pod that must stay after all loses no more."""
    passes, cluster = Passes(packing, aims, planner), planner.cluster
    spoilt = set()
    for pod, _ in passes.steps:
        if refusal := excluded(pod) or planner.protection(pod):
            planner.skip(pod, refusal)
            spoilt.add(pod.node_name)
    passes.steps = [(pod, node) for pod, node in passes.steps if pod.node_name not in spoilt & packing.emptied]
    made, refused = passes.run(partial(planner.try_move, record=False))
    holders = [(cluster.pods[key], why) for key, why in packing.holders if key in cluster.pods]
    for pod, refusal in (*holders, *refused):
        planner.skip(pod, refusal)
    if made:
        planner.note(f"empties {count(len(packing.emptied), 'node')} in {count(len(packing.landings), 'move')}")


class Passes:
    """For one run."""

    def __init__(self, packing: Packing, aims: Aims, planner: Planner) -> None:
        self._packing, self._aims, self._planner = packing, aims, planner
        landings = dict(packing.landings)
        offered = {pod.uid: pod for pod in planner.pods() if pod.uid in landings}
        self._leaving = frozenset(landings)
        self.steps: Steps = [(offered[uid], node) for uid, node in packing.landings if uid in offered]
        self._made: Steps = []
        self._refused: dict[str, Refusal] = {}

    def run(self, attempt: Attempt) -> tuple[Steps, list[tuple[Pod, Refusal]]]:
        """The moves that were made, in order, and the pods that were refused."""
        self._attempt, left = attempt, self.steps
        while len(rest := [(pod, node) for pod, node in left if not self._offer(pod, (node,))]) < len(left):
            left = rest
        left = self._elsewhere(left) if left else left
        return self._made, [(pod, self._refused[pod.key]) for pod, _ in left]

    def _elsewhere(self, left: Steps) -> Steps:
        """A pod whose node has been spoilt takes any other, but none on which a later round counts."""
        later = [(pod, node) for pod, node in left if self._is_for_later(pod)]
        vacating, spare = {pod.node_name for pod, _ in later}, self._staying() - {node for _, node in later}
        return [
            (pod, node)
            for pod, node in left
            if node in vacating or self._is_clearing(node) or not self._offer(pod, spare)
        ]

    def _offer(self, pod: Pod, nodes: Collection[str]) -> bool:
        if self._is_for_later(pod):
            return False
        verdict = self._attempt(pod, self.goal(pod, nodes))
        if verdict.refusal:
            self._refused[pod.key] = verdict.refusal
        else:
            self._made.append((pod, str(verdict.moves[0].to)))
        return bool(verdict)

    def _is_for_later(self, pod: Pod) -> bool:
        return pod.key in self._refused and self._refused[pod.key].code in _FOR_LATER

    def goal(self, pod: Pod, nodes: Collection[str]) -> Goal:
        empties = pod.node_name if pod.node_name in self._packing.emptied else ""
        return Steered(nodes, self._aims, empties, self._leaving)

    def _staying(self) -> frozenset[str]:
        cluster = self._planner.cluster
        return frozenset(names_in(in_use(cluster), cluster)) - self._packing.emptied

    def _is_clearing(self, node: str) -> bool:
        return any(pod.terminating and pod.uid in self._leaving for pod in self._planner.cluster.pods_on(node))
