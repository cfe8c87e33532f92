"""RemovePodsViolatingNodeAffinity: pods on a node that they no longer accept, or that they prefer less than another."""

from collections.abc import Iterator

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.arguments import Problems, ScopedArgs, one_of
from trimtab.descheduling.eligibility.node_fit import roughly_fitting
from trimtab.descheduling.goals import Goal, Guard, Rank, row_of
from trimtab.descheduling.plan import Code, Refusal
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.objects.pod import Pod

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


class Args(ScopedArgs, frozen=True):
    node_affinity_type: tuple[str, ...] = ()

    def problems(self) -> Problems:
        if not self.node_affinity_type:
            yield "nodeAffinityType", f"name {REQUIRED}, {PREFERRED} or both"
        yield from one_of("nodeAffinityType", self.node_affinity_type, (REQUIRED, PREFERRED))


class Accepted(Goal):
    rank = Rank.RULE
    aim = "match its required node affinity"

    def landings(self, pod: Pod, cluster: Cluster) -> Mask:
        accepted = cluster.node_labels.accepted_by(pod.node_rules)
        return accepted & (not accepted[row_of(pod, cluster)])

    def obstacle(self, pod: Pod, cluster: Cluster) -> str | None:
        return "its node matches it again" if pod.node_rules.accepts(cluster.nodes[pod.node_name]) else None


class MorePreferred(Goal):
    rank = Rank.PREFERENCE
    aim = "suit its preferred node affinity better"

    def landings(self, pod: Pod, cluster: Cluster) -> Mask:
        weights = cluster.node_labels.preference(pod.node_rules)
        return weights > int(weights[row_of(pod, cluster)])


class RemovePodsViolatingNodeAffinity(Strategy):
    args: Args
    Args = Args

    def prepare(self, planner: Planner) -> Iterator[Guard]:
        if REQUIRED in self.args.node_affinity_type:
            yield Guard(Rank.RULE, "its required node affinity", _still_accepted)
        if PREFERRED in self.args.node_affinity_type:
            yield Guard(Rank.PREFERENCE, "its preferred node affinity", _no_less_preferred)

    def deschedule(self, planner: Planner) -> None:
        in_scope = self.args.scope()
        for kind in self.args.node_affinity_type:
            goal_for = _required_goal if kind == REQUIRED else _preferred_goal
            for pod in planner.pods():
                if not (in_scope(pod) and (goal := goal_for(pod, planner))):
                    continue
                # Upstream makes this check here whether or not nodeFit is set.
                if planner.verifies or (roughly_fitting(pod, planner.cluster) & planner.node_mask).any():
                    planner.try_move(pod, goal)
                else:
                    planner.skip(pod, Refusal(Code.NODE_FIT, "it fits no node"))


def _required_goal(pod: Pod, planner: Planner) -> Goal | None:
    # As upstream: a nodeSelector alone is never a reason, but beside required affinity it counts.
    if pod.node_rules.required is None or pod.node_rules.accepts(planner.cluster.nodes[pod.node_name]):
        return None
    return Accepted("its node no longer matches its required node affinity")


def _preferred_goal(pod: Pod, planner: Planner) -> Goal | None:
    if not pod.node_rules.preferred:
        return None
    weights = planner.cluster.node_labels.preference(pod.node_rules)
    own, best = weights[row_of(pod, planner.cluster)], weights[planner.node_mask].max()
    return MorePreferred(f"its node has preference weight {own}, and the best has {best}") if best > own else None


def _still_accepted(pod: Pod, cluster: Cluster) -> Mask | None:
    if pod.node_rules.required is None:
        return None
    accepted = cluster.node_labels.accepted_by(pod.node_rules)
    return accepted if accepted[row_of(pod, cluster)] else None


def _no_less_preferred(pod: Pod, cluster: Cluster) -> Mask | None:
    if not pod.node_rules.preferred:
        return None
    weights = cluster.node_labels.preference(pod.node_rules)
    return weights >= int(weights[row_of(pod, cluster)])
