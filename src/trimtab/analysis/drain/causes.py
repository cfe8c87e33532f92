"""Names what holds a pod, in the cluster as the drain leaves it."""

from collections.abc import Hashable
from datetime import datetime

from trimtab.analysis.drain.answer import Obstacle, Stuck
from trimtab.analysis.drain.operators import AWAITS_OPERATOR
from trimtab.analysis.drain.policies import LOCAL_DATA, TOLERATES_CORDON, Emptied
from trimtab.analysis.drain.waiting import NO_NODE, confinement, open_nodes
from trimtab.analysis.remedies.blockers import Blockers, Kind
from trimtab.cluster.state import Cluster
from trimtab.descheduling.landing.replacement import likeness, renew
from trimtab.descheduling.plan import Code, Skip
from trimtab.descheduling.workloads import workload_of
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine

_BY_CODE: dict[str, Obstacle] = {
    Code.BUDGET: Obstacle.BUDGET,
    Code.SHARED_VOLUME: Obstacle.VOLUME,
    LOCAL_DATA: Obstacle.VOLUME,
    AWAITS_OPERATOR: Obstacle.OPERATOR,
    TOLERATES_CORDON: Obstacle.PLACEMENT,
    Code.PROTECTED: Obstacle.MARK,
    Code.NOT_REPLACED: Obstacle.NO_OWNER,
    Code.OUTAGE: Obstacle.OUTAGE,
    Code.NO_REPLACEMENT: Obstacle.WORKLOAD,
    Code.UNSETTLED: Obstacle.WORKLOAD,
    Code.BACKING_OFF: Obstacle.WORKLOAD,
}
# From what no new node would cure to what any would.
_NARROWING = (
    (Kind.CORDON, Obstacle.CAPACITY),
    (Kind.LABEL, Obstacle.PLACEMENT),
    (Kind.TAINT, Obstacle.PLACEMENT),
    (Kind.VOLUME, Obstacle.VOLUME),
    (Kind.SPREAD, Obstacle.SPREAD),
    (Kind.CAPACITY, Obstacle.CAPACITY),
)


class Judge:
    def __init__(self, cluster: Cluster, emptied: Emptied, engine: Engine, now: datetime) -> None:
        self._cluster, self._engine, self._now = cluster, engine, now
        self._open = open_nodes(emptied.nodes + emptied.others, cluster)
        self._known: dict[Hashable, Obstacle] = {}

    def stuck(self, pod: Pod, skip: Skip | None) -> Stuck:
        code, detail = (skip.code, skip.detail) if skip else (Code.NO_FIT, "no other node is Ready")
        cause = self._why_no_node(pod) if code in NO_NODE else _BY_CODE.get(code, Obstacle.OTHER)
        return Stuck(pod.key, pod.node_name, workload_of(pod, self._cluster), str(code), cause, detail)

    def _why_no_node(self, pod: Pod) -> Obstacle:
        if confined := confinement(pod, self._open, self._cluster):
            return confined[0]
        if (kind := likeness(pod)) not in self._known:
            with self._cluster.trial():
                self._cluster.remove("Pod", pod.key)
                blockers = Blockers(renew(pod, self._cluster, self._now), self._cluster, self._engine)
                self._known[kind] = self._last_straw(blockers)
        return self._known[kind]

    def _last_straw(self, blockers: Blockers) -> Obstacle:
        nodes = self._open
        for kind, obstacle in _NARROWING:
            if not (nodes := nodes & ~blockers.of_kind(kind)).any():
                return obstacle
        return Obstacle.OTHER
