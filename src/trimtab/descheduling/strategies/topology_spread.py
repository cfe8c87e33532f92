"""RemovePodsViolatingTopologySpreadConstraint: evens out domains whose skew is above a constraint's maxSkew."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from trimtab.cluster.arrays import Mask
from trimtab.cluster.selector_index import SelectorIndex
from trimtab.cluster.state import Cluster
from trimtab.descheduling.arguments import Problems, ScopedArgs, one_of
from trimtab.descheduling.eligibility.order import prefers_to_stay
from trimtab.descheduling.goals import Goal, Guard, Rank, row_of
from trimtab.descheduling.harm.availability import importance
from trimtab.descheduling.measures.measure import Lower
from trimtab.descheduling.measures.spread import Skew, SpreadRule
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.descheduling.wording import count
from trimtab.objects.meta import Labels
from trimtab.objects.pod import Pod
from trimtab.objects.podspec.rules import Spread


class Args(ScopedArgs, frozen=True):
    constraints: tuple[str, ...] = ()
    topology_balance_node_fit: bool = True

    def problems(self) -> Problems:
        yield from one_of("constraints", self.constraints, ("DoNotSchedule", "ScheduleAnyway"))


class RemovePodsViolatingTopologySpreadConstraint(Strategy):
    args: Args
    Args = Args

    def prepare(self, planner: Planner) -> Iterator[Guard]:
        kinds = {kind == "DoNotSchedule" for kind in self.args.constraints} or {True}
        self._pods = {pod.key: pod for pod in self.pods(planner)}
        carried = (
            SpreadRule.of(spread, pod, planner.node_selector)
            for pod in self._pods.values()
            for spread in self.constraints(pod, planner)
            if spread.hard in kinds
        )
        self._rules = sorted(dict.fromkeys(carried), key=lambda rule: not rule.hard)
        self._index: SelectorIndex[int] = SelectorIndex()
        for number, rule in enumerate(self._rules):
            self._index.add(number, rule.selector, (rule.namespace,))
        self._counted_by: dict[tuple[str, Labels], list[int]] = {}
        for hard in sorted(kinds, reverse=True):
            yield Guard(Rank.SPREAD if hard else Rank.SOFT_SPREAD, Skew.name, partial(self._no_worse, hard))

    def balance(self, planner: Planner) -> None:
        violated = 0
        for rule in self._rules:
            if rule.tally(planner.cluster).violated:
                violated += 1
                self._even_out(rule, planner)
        if not violated:
            kinds = " or ".join(self.args.constraints or ("DoNotSchedule",))
            planner.note(f"0 of {count(len(self._rules), f'{kinds} constraint')} are violated")

    def pods(self, planner: Planner) -> Iterator[Pod]:
        return filter(self.args.scope(), planner.pods())

    def constraints(self, pod: Pod, planner: Planner) -> Sequence[Spread]:
        """The pod's own, else those that the scheduler's configuration lists. Built-in defaults are nobody's rule."""
        if pod.spread:
            return pod.spread
        args = planner.engine.profile_for(pod).config.args.get("PodTopologySpread")
        return planner.engine.spread_of(pod, planner.cluster) if getattr(args, "default_constraints", ()) else ()

    def _rules_counting(self, pod: Pod) -> list[int]:
        key = (pod.namespace, pod.labels)
        if key not in self._counted_by:
            self._counted_by[key] = self._index.matching(pod.labels, pod.namespace)
        return self._counted_by[key]

    def _even_out(self, rule: SpreadRule, planner: Planner) -> None:
        """Takes from the fullest domain that has a pod left to try, and there from the fullest of the other rules'.

        A zone that is evened out from one node would break the rule over hostnames.
        """
        cluster = planner.cluster
        members = cluster.pods_matching(rule.selector, rule.namespace)
        pods = sorted(
            (pod for pod in members if self._pods.get(pod.key) is pod), key=lambda p: _leave_order(p, cluster)
        )
        numbers = sorted({number for pod in pods for number in self._rules_counting(pod)})
        others = [self._rules[number] for number in numbers if self._rules[number] != rule]
        rows = np.array([row_of(pod, cluster) for pod in pods], np.intp)
        dear = np.array([importance(pod, cluster) for pod in pods], np.intp)
        reluctant = np.array([prefers_to_stay(pod) for pod in pods], np.bool_)
        untried = np.ones(len(pods), np.bool_)
        while True:
            tally = rule.tally(cluster)
            surplus = tally.surplus(rows)
            elsewhere = [-other.tally(cluster).surplus(rows) for other in reversed(others)]
            order = np.lexsort((*elsewhere, reluctant, dear, -surplus))
            for at in order[(untried & (surplus > rule.max_skew))[order]].tolist():
                untried[at] = False
                if planner.try_move(pods[at], self.goal(rule, tally.skew)):
                    break
            else:
                return

    def goal(self, rule: SpreadRule, skew: int) -> Goal:
        goal = Lower(f"skew over {rule.topology_key} is {skew}, and maxSkew is {rule.max_skew}", Skew(rule))
        goal.allows_pending = not self.args.topology_balance_node_fit
        return goal

    def _no_worse(self, hard: bool, pod: Pod, cluster: Cluster) -> Mask | None:
        rules = (self._rules[number] for number in self._rules_counting(pod))
        masks = [Skew(rule).change(pod, cluster) <= 0 for rule in rules if rule.hard == hard]
        return np.logical_and.reduce(masks) if masks else None


def _leave_order(pod: Pod, cluster: Cluster) -> tuple[object, ...]:
    """Among equals, a pod that shares its node with more pods goes first."""
    choosy = pod.node_rules.restricts or bool(pod.node_rules.preferred)
    return prefers_to_stay(pod), choosy, pod.priority, -len(cluster.pods_on(pod.node_name)), pod.key
