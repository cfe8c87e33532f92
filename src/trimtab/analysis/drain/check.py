"""Can these nodes be emptied? The drain is played to its end in the engine."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from datetime import datetime

from trimtab.analysis.drain.answer import Answer, Obstacle, Stuck
from trimtab.analysis.drain.policies import LOCAL_DATA, Consent, Emptied, drain_policy
from trimtab.analysis.remedies.blockers import Blockers, Kind
from trimtab.analysis.simulation.nodes import cordoned
from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.preview import play
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.landing.replacement import likeness, renew
from trimtab.descheduling.measures.nodes import ready_nodes
from trimtab.descheduling.plan import Code, Move, Skip
from trimtab.descheduling.workloads import workload_of
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine

_BY_CODE: dict[str, Obstacle] = {
    Code.BUDGET: Obstacle.BUDGET,
    Code.SHARED_VOLUME: Obstacle.VOLUME,
    LOCAL_DATA: Obstacle.VOLUME,
    Code.PROTECTED: Obstacle.MARK,
    Code.NOT_REPLACED: Obstacle.NO_OWNER,
    Code.OUTAGE: Obstacle.OUTAGE,
    Code.NO_REPLACEMENT: Obstacle.WORKLOAD,
    Code.UNSETTLED: Obstacle.WORKLOAD,
    Code.BACKING_OFF: Obstacle.WORKLOAD,
}
_NO_NODE = (Code.NO_FIT, Code.WOULD_PREEMPT, Code.NO_GAIN)
# From what no new node would cure to what any would.
_NARROWING = (
    (Kind.CORDON, Obstacle.CAPACITY),
    (Kind.LABEL, Obstacle.PLACEMENT),
    (Kind.TAINT, Obstacle.PLACEMENT),
    (Kind.VOLUME, Obstacle.VOLUME),
    (Kind.SPREAD, Obstacle.SPREAD),
    (Kind.CAPACITY, Obstacle.CAPACITY),
)


def check_drain(request: Request, cluster: Cluster, emptied: Emptied, consent: Consent, now: datetime) -> Answer:
    """The drain's own policy takes the place of the request's. The cluster is left as it was."""
    with cluster.trial():
        for name in emptied.nodes:
            cluster.put(cordoned(cluster.nodes[name]))
        plan = play(replace(request, policy=drain_policy(emptied, consent)), cluster, now).plan
        skips, judge = {skip.pod: skip for skip in plan.last_skipped}, _Judge(cluster, emptied, request.engine, now)
        left = sorted(emptied.leaving(cluster), key=lambda pod: pod.key)
        stuck = tuple(judge.stuck(pod, skips.get(pod.key)) for pod in left)
    missing: Counter[str] = Counter()
    for pod, each in zip(left, stuck, strict=True):
        missing.update(pod.containers.fresh_requests.wanted if each.cause is Obstacle.CAPACITY else {})
    moves = plan.all_moves
    return Answer(emptied.nodes, moves, stuck, dict(+missing), _order(emptied, moves, stuck), plan.notes, plan.warnings)


def _order(emptied: Emptied, moves: tuple[Move, ...], stuck: tuple[Stuck, ...]) -> tuple[str, ...]:
    last = {move.source: number for number, move in enumerate(moves)}
    empty = set(emptied.nodes) - {each.node for each in stuck}
    return tuple(sorted(empty, key=lambda node: (last.get(node, -1), node)))


class _Judge:
    """Names what holds a pod, in the cluster as the drain leaves it."""

    def __init__(self, cluster: Cluster, emptied: Emptied, engine: Engine, now: datetime) -> None:
        self._cluster, self._engine, self._now = cluster, engine, now
        self._open = ready_nodes(cluster) & ~cluster.node_labels.named(emptied.nodes)
        self._known: dict[Hashable, Obstacle] = {}

    def stuck(self, pod: Pod, skip: Skip | None) -> Stuck:
        code, detail = (skip.code, skip.detail) if skip else (Code.NO_FIT, "no other node is Ready")
        cause = self._why_no_node(pod) if code in _NO_NODE else _BY_CODE.get(code, Obstacle.OTHER)
        return Stuck(pod.key, pod.node_name, workload_of(pod, self._cluster), str(code), cause, detail)

    def _why_no_node(self, pod: Pod) -> Obstacle:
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
