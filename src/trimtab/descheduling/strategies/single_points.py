"""RemoveSinglePointsOfFailure: moves the fewest pods that let a workload survive the loss of any node or zone."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import partial

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.arguments import Names
from trimtab.descheduling.eligibility.order import eviction_order
from trimtab.descheduling.goals import Guard
from trimtab.descheduling.harm.exposure import Exposure, is_replica, no_less_preferred, preference_gains
from trimtab.descheduling.landing.replacement import likeness
from trimtab.descheduling.measures.measure import Lower
from trimtab.descheduling.plan import Code
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.descheduling.workloads import workload_of
from trimtab.formats.spec import Spec
from trimtab.objects.pod import Pod


class Args(Spec, frozen=True):
    namespaces: Names = Names()


class _Apart(Lower):
    def __init__(self, reason: str, measure: Exposure) -> None:
        super().__init__(reason, measure)
        self.aim += " and suit the pod's preferences as well"

    def landings(self, pod: Pod, cluster: Cluster) -> Mask:
        return super().landings(pod, cluster) & no_less_preferred(pod, cluster)


class RemoveSinglePointsOfFailure(Strategy):
    """Mends replicas that are all in one zone or on one node, and a StatefulSet whose majority is."""

    args: Args
    Args = Args

    def prepare(self, planner: Planner) -> Iterator[Guard]:
        # Zones first: a pod that leaves its zone leaves its node too.
        self._measures = Exposure("zone", self._in_scope), Exposure("node", self._in_scope)
        for measure in self._measures:
            yield Guard(measure.rank, measure.name, partial(_allowed, measure), measure.harm)

    def balance(self, planner: Planner) -> None:
        cluster, workloads = planner.cluster, defaultdict[str, list[Pod]](list)
        for pod in planner.pods():
            if self._in_scope(pod) and is_replica(pod, cluster):
                workloads[workload_of(pod, cluster)].append(pod)
        zones = {node.zone for node in planner.nodes} - {None}
        for _, pods in sorted(workloads.items()):
            for measure in self._measures if len(zones) > 1 else self._measures[1:]:
                _mend(pods, measure, planner)

    def _in_scope(self, pod: Pod) -> bool:
        return self.args.namespaces.admits(pod.namespace)


def _allowed(measure: Exposure, pod: Pod, cluster: Cluster) -> Mask | None:
    """Another strategy may still take the pod where its author would rather have it."""
    if (mask := measure.not_raised(pod, cluster)) is not None:
        for gain in preference_gains(pod, cluster):
            mask |= gain > 0
    return mask


def _mend(pods: Sequence[Pod], measure: Exposure, planner: Planner) -> None:
    cluster, crowds = planner.cluster, Counter(pod.node_name for pod in pods)

    def place(pod: Pod) -> str | None:
        return cluster.nodes[pod.node_name].zone if measure.scope == "zone" else pod.node_name

    is_set = pods[0].controller is not None and pods[0].controller.kind == "StatefulSet"
    if not is_set and len(set(map(place, pods))) > 1:
        return
    safe: set[str | None] = set()
    hopeless: set[Hashable] = set()
    for pod in sorted(pods, key=lambda pod: (-crowds[pod.node_name], pod.ready, eviction_order(pod))):
        if place(pod) in safe or cluster.pods.get(pod.key) is not pod or (hopeless and likeness(pod) in hopeless):
            continue
        if not measure.value(pod, cluster):
            safe.add(place(pod))
            continue
        reason = f"the loss of the {measure.scope} {place(pod)} would take its workload down"
        refusal = planner.try_move(pod, _Apart(reason, measure)).refusal
        if refusal and refusal.code in (Code.NO_GAIN, Code.NO_FIT, Code.WOULD_MISS):
            hopeless.add(likeness(pod))
