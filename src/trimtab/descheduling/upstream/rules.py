"""Where upstream picks otherwise for a broken rule, for age or among duplicates."""

from collections.abc import Sequence

import numpy as np

from trimtab.descheduling.eligibility.node_fit import roughly_fitting
from trimtab.descheduling.goals import Goal, row_of
from trimtab.descheduling.plan import Code, Refusal
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.strategies.anti_affinity import RemovePodsViolatingInterPodAntiAffinity
from trimtab.descheduling.strategies.duplicates import RemoveDuplicates, evener, fair_share
from trimtab.descheduling.strategies.node_affinity import RemovePodsViolatingNodeAffinity
from trimtab.descheduling.strategies.pod_lifetime import PodLifeTime
from trimtab.objects.pod import Pod


class AntiAffinity(RemovePodsViolatingInterPodAntiAffinity):
    def violates(self, pod: Pod, planner: Planner) -> bool:
        """It ignores namespaceSelector, sees only pods in the strategy's scope, and takes a node for a domain."""
        cluster, own, in_scope = planner.cluster, row_of(pod, planner.cluster), self.args.scope()
        for term in pod.affinity.forbidden:
            namespaces = term.namespaces or (pod.namespace,)
            near = cluster.node_labels.domains(term.topology_key).shared_with(np.array([own])) & planner.node_mask
            near[own] = True
            for row in cluster.count(term.selector, namespaces).within(near).rows:
                others = (other for other in cluster.columns.residents[row].values() if other.key != pod.key)
                if any(o.namespace in namespaces and term.selector.matches(o.labels) and in_scope(o) for o in others):
                    return True
        return False


class NodeAffinity(RemovePodsViolatingNodeAffinity):
    def offer(self, pod: Pod, goal: Goal, planner: Planner) -> None:
        """It makes this check whether or not nodeFit is set."""
        if (roughly_fitting(pod, planner.cluster) & planner.node_mask).any():
            planner.try_move(pod, goal)
        else:
            planner.skip(pod, Refusal(Code.NODE_FIT, "it fits no node"))


class LifeTime(PodLifeTime):
    def offer(self, pods: Sequence[Pod], planner: Planner) -> None:
        """It asks nodeFit about every pod before the first eviction frees any room."""
        for pod, refusal in [(pod, planner.protection(pod, pre_eviction=True)) for pod in pods]:
            if refusal:
                planner.skip(pod, refusal)
            else:
                super().offer([pod], planner)


class Duplicates(RemoveDuplicates):
    """Upstream counts only the duplicates that it may evict, and takes all that a node has above its share."""

    def balance(self, planner: Planner) -> None:
        for by_node in self.families(pod for pod in planner.pods() if not planner.protection(pod, pre_eviction=True)):
            extra = [pod for pods in by_node.values() for pod in pods[1:]]
            if extra and (fair := fair_share(len(extra) + len(by_node), extra, planner)):
                for pods in by_node.values():
                    for pod in pods[fair:]:
                        planner.try_move(pod, evener(len(pods), fair, self.measure))
