"""RemovePodsViolatingInterPodAntiAffinity: pods that share a domain with a pod that they must avoid."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from trimtab.cluster.arrays import Ints, Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.arguments import ScopedArgs
from trimtab.descheduling.eligibility.order import eviction_order
from trimtab.descheduling.goals import Guard, Rank, Worth, row_of
from trimtab.descheduling.measures.measure import Amounts, Cost, Obey
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.objects.pod import Pod
from trimtab.objects.podspec.rules import PodTerm


class NearRivals(Cost):
    rank = Rank.RULE
    name = "its pod anti-affinity"
    harm = "join a pod that it must avoid"
    aim = "keep it apart from the pods that it must avoid"
    worth = Worth.ALL

    def costs(self, pod: Pod, cluster: Cluster) -> Amounts | None:
        return _near_rivals(pod, cluster).view(np.int8) if pod.affinity.forbidden else None


class RemovePodsViolatingInterPodAntiAffinity(Strategy):
    Args = ScopedArgs
    args: ScopedArgs

    def prepare(self, planner: Planner) -> Iterator[Guard]:
        yield NearRivals().guard()

    def deschedule(self, planner: Planner) -> None:
        in_scope, self._fullest = self.args.scope(), cache(lambda term: int(_rivals(term, planner.cluster).max()))
        pods = [pod for pod in planner.pods() if pod.affinity.forbidden and self.violates(pod, planner)]
        for pod in planner.by_availability(
            sorted(filter(in_scope, pods), key=lambda pod: (pod.node_name, eviction_order(pod)))
        ):
            if self.violates(pod, planner):
                reason = "it is beside a pod that its required anti-affinity forbids"
                planner.try_move(pod, Obey(reason, NearRivals(), "the pod that it must avoid has left"))

    def violates(self, pod: Pod, planner: Planner) -> bool:
        """If no domain holds more than the pod itself accounts for, that answers for all its siblings."""
        cluster = planner.cluster
        crowded = any(self._fullest(term) > _selects(term, pod, cluster) for term in pod.affinity.forbidden)
        return crowded and bool(NearRivals().value(pod, cluster))


def _near_rivals(pod: Pod, cluster: Cluster) -> Mask:
    """The nodes that share a domain with another pod that this one must avoid. One that is leaving is no reason."""
    near = np.zeros(cluster.columns.size, np.bool_)
    for term in pod.affinity.forbidden:
        codes, rivals = cluster.node_labels.domains(term.topology_key).codes, _rivals(term, cluster)
        rivals[codes[row_of(pod, cluster)]] -= _selects(term, pod, cluster)
        near |= (rivals > 0).take(codes)
    return near


def _rivals(term: PodTerm, cluster: Cluster) -> Ints:
    """By domain."""
    pods = cluster.count(term.selector, cluster.namespaces_of(term), terminating=False)
    rivals = cluster.node_labels.domains(term.topology_key).fold(pods)
    rivals[0] = 0
    return rivals


def _selects(term: PodTerm, pod: Pod, cluster: Cluster) -> bool:
    return term.selects(pod.labels, pod.namespace, cluster.namespace_labels(pod.namespace))
