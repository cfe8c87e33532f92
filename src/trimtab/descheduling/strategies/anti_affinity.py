"""RemovePodsViolatingInterPodAntiAffinity: pods that share a domain with a pod that they must avoid."""

from collections.abc import Callable, Iterator

import numpy as np

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.arguments import ScopedArgs
from trimtab.descheduling.eligibility.order import eviction_order
from trimtab.descheduling.goals import Goal, Guard, Rank, row_of
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.objects.pod import Pod


class Apart(Goal):
    rank = Rank.RULE
    aim = "keep it apart from the pods that it must avoid"

    def landings(self, pod: Pod, cluster: Cluster) -> Mask:
        near = _near_rivals(pod, cluster)
        return ~near & bool(near[row_of(pod, cluster)])

    def obstacle(self, pod: Pod, cluster: Cluster) -> str | None:
        return None if _near_rivals(pod, cluster)[row_of(pod, cluster)] else "the pod that it must avoid has left"


class RemovePodsViolatingInterPodAntiAffinity(Strategy):
    Args = ScopedArgs
    args: ScopedArgs

    def prepare(self, planner: Planner) -> Iterator[Guard]:
        yield Guard(Rank.RULE, "its pod anti-affinity", _still_apart)

    def deschedule(self, planner: Planner) -> None:
        in_scope = self.args.scope()
        for node in planner.nodes:
            pods = [pod for pod in planner.pods_on(node.key) if pod.affinity.forbidden and in_scope(pod)]
            for pod in sorted(pods, key=eviction_order):
                if planner.verifies:
                    violates = bool(_near_rivals(pod, planner.cluster)[row_of(pod, planner.cluster)])
                else:
                    violates = _violates_for_upstream(pod, planner, in_scope)
                if violates:
                    planner.try_move(pod, Apart("it is beside a pod that its required anti-affinity forbids"))


def _near_rivals(pod: Pod, cluster: Cluster) -> Mask:
    """The nodes that share a domain with another pod that this one must avoid. One that is leaving is no reason."""
    near = np.zeros(cluster.columns.size, np.bool_)
    for term in pod.affinity.forbidden:
        domains = cluster.node_labels.domains(term.topology_key)
        rivals = domains.fold(cluster.count(term.selector, cluster.namespaces_of(term), terminating=False))
        if term.selects(pod.labels, pod.namespace, cluster.namespace_labels(pod.namespace)):
            rivals[domains.codes[row_of(pod, cluster)]] -= 1
        rivals[0] = 0
        near |= (rivals > 0).take(domains.codes)
    return near


def _still_apart(pod: Pod, cluster: Cluster) -> Mask | None:
    if not pod.affinity.forbidden:
        return None
    near = _near_rivals(pod, cluster)
    return None if near[row_of(pod, cluster)] else ~near


def _violates_for_upstream(pod: Pod, planner: Planner, in_scope: Callable[[Pod], bool]) -> bool:
    """Upstream ignores namespaceSelector, sees only pods in the strategy's scope, and takes a node for a domain."""
    cluster, own = planner.cluster, row_of(pod, planner.cluster)
    for term in pod.affinity.forbidden:
        namespaces = term.namespaces or (pod.namespace,)
        near = cluster.node_labels.domains(term.topology_key).shared_with(np.array([own])) & planner.node_mask
        near[own] = True
        for row in cluster.count(term.selector, namespaces).within(near).rows:
            others = (other for other in cluster.columns.residents[row].values() if other.key != pod.key)
            if any(o.namespace in namespaces and term.selector.matches(o.labels) and in_scope(o) for o in others):
                return True
    return False
