"""RemovePodsViolatingNodeAffinity: pods on a node that they no longer accept, or that they prefer less than another."""

from collections.abc import Iterator

import numpy as np

from trimtab.cluster.state import Cluster
from trimtab.descheduling.arguments import Problems, ScopedArgs, one_of
from trimtab.descheduling.goals import Goal, Guard, Rank, Worth, row_of
from trimtab.descheduling.measures.measure import Amounts, Cost, Lower, Obey
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.objects.pod import Pod

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


class Args(ScopedArgs, frozen=True):
    node_affinity_type: tuple[str, ...] = ()

    def problems(self) -> Problems:
        # A default would start evictions that nobody asked for, and skipping it would hide that it does nothing.
        if not self.node_affinity_type:
            yield "nodeAffinityType", f"name {REQUIRED}, {PREFERRED} or both"
        yield from one_of("nodeAffinityType", self.node_affinity_type, (REQUIRED, PREFERRED))


class Unaccepted(Cost):
    rank = Rank.RULE
    name = "its required node affinity"
    harm = "break its required node affinity"
    aim = "match its required node affinity"
    worth = Worth.ALL

    def costs(self, pod: Pod, cluster: Cluster) -> Amounts | None:
        rules = pod.node_rules
        return None if rules.required is None else (~cluster.node_labels.accepted_by(rules)).view(np.int8)


class Unpreferred(Cost):
    rank = Rank.PREFERENCE
    name = "its preferred node affinity"
    harm = "be on a node that it prefers less"
    aim = "suit its preferred node affinity better"

    def costs(self, pod: Pod, cluster: Cluster) -> Amounts | None:
        return -cluster.node_labels.preference(pod.node_rules) if pod.node_rules.preferred else None


class RemovePodsViolatingNodeAffinity(Strategy):
    args: Args
    Args = Args

    def prepare(self, planner: Planner) -> Iterator[Guard]:
        if REQUIRED in self.args.node_affinity_type:
            yield Unaccepted().guard()
        if PREFERRED in self.args.node_affinity_type:
            yield Unpreferred().guard()

    def deschedule(self, planner: Planner) -> None:
        in_scope = self.args.scope()
        for kind in self.args.node_affinity_type:
            goal_for = _required_goal if kind == REQUIRED else _preferred_goal
            pods = (pod for pod in planner.pods() if pod.node_rules.required is not None or pod.node_rules.preferred)
            for pod in planner.by_availability(pod for pod in pods if in_scope(pod) and goal_for(pod, planner)):
                if goal := goal_for(pod, planner):
                    self.offer(pod, goal, planner)

    def offer(self, pod: Pod, goal: Goal, planner: Planner) -> None:
        planner.try_move(pod, goal)


def _required_goal(pod: Pod, planner: Planner) -> Goal | None:
    # As upstream: a nodeSelector alone is never a reason, but beside required affinity it counts.
    rules, cluster = pod.node_rules, planner.cluster
    if rules.required is None or cluster.node_labels.accepted_by(rules)[row_of(pod, cluster)]:
        return None
    return Obey("its node no longer matches its required node affinity", Unaccepted(), "its node matches it again")


def _preferred_goal(pod: Pod, planner: Planner) -> Goal | None:
    if not pod.node_rules.preferred:
        return None
    weights = planner.cluster.node_labels.preference(pod.node_rules)
    own, best = weights[row_of(pod, planner.cluster)], weights[planner.node_mask].max()
    reason = f"its node has preference weight {own}, and the best has {best}"
    return Lower(reason, Unpreferred()) if best > own else None
