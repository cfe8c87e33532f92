"""Makes room for a pod by evicting pods of lower priority."""

from collections.abc import Iterator

import numpy as np

from trimtab.cluster.state import Cluster
from trimtab.formats.spec import Spec
from trimtab.objects.pod import Pod
from trimtab.scheduling.filtering import unavailable
from trimtab.scheduling.framework import Filtering, Filters, Plugin, Preemption
from trimtab.scheduling.preemption import Search


class DefaultPreemptionArgs(Spec, frozen=True):
    min_candidate_nodes_percentage: int = 10
    min_candidate_nodes_absolute: int = 100

    def problems(self) -> Iterator[tuple[str, str]]:
        if not 0 <= self.min_candidate_nodes_percentage <= 100:
            yield "minCandidateNodesPercentage", "must be from 0 to 100"
        if self.min_candidate_nodes_absolute < 0:
            yield "minCandidateNodesAbsolute", "must not be negative"
        if not (self.min_candidate_nodes_percentage or self.min_candidate_nodes_absolute):
            yield "minCandidateNodesAbsolute", "must not be 0 when minCandidateNodesPercentage is 0"


class DefaultPreemption(Plugin):
    """Nominates the node whose victims matter least."""

    Args = DefaultPreemptionArgs
    args: DefaultPreemptionArgs
    also_at = ("preEnqueue", "podGroupPostFilter")

    def post_filter(self, pod: Pod, cluster: Cluster, outcome: Filtering, filters: Filters) -> Preemption | str:
        if not pod.preempts:
            return "preemption: not eligible due to preemptionPolicy=Never."
        if awaits_victims(pod, cluster, outcome):
            return "preemption: not eligible due to a terminating pod on the nominated node."
        nodes = outcome.resolvable()
        search = Search(pod, cluster, filters, nodes)
        share = int(np.count_nonzero(nodes)) * self.args.min_candidate_nodes_percentage // 100
        best = search.best(most_trials=max(share, self.args.min_candidate_nodes_absolute))
        return best or f"preemption: {unavailable(len(cluster.nodes), search.obstacles())}"


def awaits_victims(pod: Pod, cluster: Cluster, outcome: Filtering) -> bool:
    """Whether pods that were preempted are still leaving the pod's nominated node."""
    if pod.nominated_node not in cluster.nodes:
        return False
    verdict = outcome.verdict(pod.nominated_node)
    if verdict and not verdict.resolvable:
        return False
    return any(other.priority < pod.priority and _preempted(other) for other in cluster.pods_on(pod.nominated_node))


def _preempted(pod: Pod) -> bool:
    condition = pod.condition("DisruptionTarget") if pod.terminating else None
    return condition is not None and (condition.status, condition.reason) == ("True", "PreemptionByScheduler")
