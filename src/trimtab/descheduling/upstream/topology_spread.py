"""The pods that upstream's topology spread strategy picks.

It counts only the pods that it may evict, pairs the fullest domain with the emptiest, and assumes that what it takes
from one arrives in the other.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from math import ceil

import numpy as np

from trimtab.cluster.state import Cluster
from trimtab.descheduling.eligibility.node_fit import fits_elsewhere
from trimtab.descheduling.goals import Goal, row_of
from trimtab.descheduling.measures.spread import SpreadRule
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.strategies.topology_spread import RemovePodsViolatingTopologySpreadConstraint
from trimtab.objects.node import Node
from trimtab.objects.pod import Pod
from trimtab.objects.podspec.rules import Spread


class TopologySpread(RemovePodsViolatingTopologySpreadConstraint):
    def pods(self, planner: Planner) -> Iterator[Pod]:
        return (pod for pod in super().pods(planner) if not planner.protection(pod))

    def constraints(self, pod: Pod, planner: Planner) -> Sequence[Spread]:
        return pod.spread

    def members(self, planner: Planner) -> Iterator[tuple[SpreadRule, list[Pod]]]:
        """Each rule, with the pods that it counts."""
        members: list[list[Pod]] = [[] for _ in self._rules]
        for pod in self.pods(planner):
            for number in self._rules_counting(pod):
                members[number].append(pod)
        return zip(self._rules, members, strict=True)

    def balance(self, planner: Planner) -> None:
        picked: dict[str, tuple[Pod, Goal]] = {}
        for rule, pods in self.members(planner):
            for pod in _picks(rule, pods, planner, must_fit=self.args.topology_balance_node_fit):
                picked.setdefault(pod.key, (pod, self.goal(rule, rule.tally(planner.cluster).skew)))
        for pod, goal in picked.values():
            planner.try_move(pod, goal)


def _picks(rule: SpreadRule, members: Sequence[Pod], planner: Planner, *, must_fit: bool) -> Iterator[Pod]:
    cluster = planner.cluster
    codes, eligible = cluster.node_labels.domains(rule.topology_key).codes, rule.eligible(cluster)
    domains: dict[int, list[Pod]] = {codes[row]: [] for node in planner.nodes if eligible[row := _row(node, cluster)]}
    for pod in sorted(members, key=_keep_order):
        if code := codes[row_of(pod, cluster)]:
            domains.setdefault(code, []).append(pod)
    if not domains:
        return
    average = sum(map(len, domains.values())) / len(domains)
    sparse = eligible & np.isin(codes, [code for code, pods in domains.items() if len(pods) < average])
    ordered = deque(sorted(domains.values(), key=len))
    while len(ordered) > 1:
        if len(ordered[-1]) <= average:
            ordered.pop()
        emptiest, fullest = ordered[0], ordered[-1]
        over_skew = len(fullest) - len(emptiest) - rule.max_skew
        amount = ceil(min(len(fullest) - average, average - len(emptiest), over_skew / 2))
        if amount <= 0:
            ordered.popleft()
            continue
        fits = {pod.key for pod in fullest if fits_elsewhere(pod, cluster, sparse)}
        fullest.sort(key=lambda pod: pod.key in fits)
        emptiest += (taken := fullest[-amount:])
        del fullest[-amount:]
        yield from (pod for pod in taken if pod.key in fits or not must_fit)


def _row(node: Node, cluster: Cluster) -> int:
    return cluster.columns.row_of[node.key]


def _keep_order(pod: Pod) -> tuple[bool, int]:
    """Pods are taken from the end: those with no wish about nodes, and of those, oddly, the highest priority."""
    return not (pod.node_rules.restricts or pod.node_rules.preferred), pod.priority
