"""The policies behind `trimtab drain` and `trimtab move`."""

from collections.abc import Iterator, Sequence

from trimtab.analysis.drain.operators import left_to_operator
from trimtab.analysis.drain.waiting import NO_NODE, Prospects, confinement, open_nodes
from trimtab.analysis.simulation.nodes import CORDON
from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.eligibility.evictor import SYSTEM_CRITICAL
from trimtab.descheduling.eligibility.marks import asks_to_stay
from trimtab.descheduling.eligibility.order import is_opted_in, largest_first
from trimtab.descheduling.goals import Destinations, Goal, Onto, Rank, Wait, Worth
from trimtab.descheduling.harm.data import MESH_VOLUMES, left_host_paths, lost_empty_dirs
from trimtab.descheduling.landing.holds import NOT_BESIDE_KARPENTER, Hold, could_help
from trimtab.descheduling.measures.karpenter import would_buy_for_a_taint
from trimtab.descheduling.operators import belongs_to_node, operator_of
from trimtab.descheduling.plan import Code, Refusal
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.descheduling.plugin import EvictionContext, EvictionFilter
from trimtab.descheduling.policy.reading import Configured, Policy, PolicyProfile
from trimtab.descheduling.workloads import is_placeholder, is_static, return_of, tenants
from trimtab.formats.spec import Spec
from trimtab.objects.pod import Pod
from trimtab.objects.selectors import EVERYTHING, Selector

LOCAL_DATA = "LocalData"
NODE_DOWN = "NodeNotReady"
TOLERATES_CORDON = "ToleratesCordon"
_ON_A_DRAINED_NODE = (Code.WOULD_RETURN, Code.WOULD_MISS, Code.UNCERTAIN)
_GOES_LAST = Refusal("GoesLast", "other pods may depend on it, so it goes after them")
_ASKED_FOR = Worth.INTERRUPT | Worth.INSIST


class Consent(Spec, frozen=True):
    """What the person has agreed to lose. The names are kubectl drain's, but for the last."""

    force: bool = False
    delete_emptydir_data: bool = False
    grace_period: int | None = None
    allow_pending: bool = False


class Emptied(Spec, frozen=True):
    nodes: tuple[str, ...] = ()
    pods: Selector = EVERYTHING
    batch: int = 0
    """So many at a time, each to be replaced. With 0, all at once."""
    resumed: bool = False
    """An earlier run has emptied some of the pool, and their replacements may still be on their way."""
    others: tuple[str, ...] = ()
    """The rest of a batch's pool, on which nothing may land either."""

    def part(self, nodes: Sequence[str]) -> "Emptied":
        return Emptied(tuple(nodes), self.pods, others=self.nodes)

    def selects(self, pod: Pod) -> bool:
        return self.pods.matches(pod.labels)

    def leaving(self, cluster: Cluster) -> Iterator[Pod]:
        for node in self.nodes:
            yield from filter(self.selects, tenants(cluster.pods_on(node)))


class Chosen(Spec, frozen=True):
    pod: str = ""
    uid: str = ""
    to: str = ""


def drain_policy(emptied: Emptied, consent: Consent) -> Policy:
    return _policy(Configured(Drain, (emptied, consent)), consent)


def move_policy(chosen: Chosen, consent: Consent) -> Policy:
    return _policy(Configured(MovePod, (chosen, consent)), consent)


def _policy(strategy: Configured, consent: Consent) -> Policy:
    profile = PolicyProfile("", deschedule=(strategy,), filter=(Configured(Consented, consent),))
    return Policy((profile,), grace_period_seconds=consent.grace_period, heeds_windows=False)


class Consented(EvictionFilter):
    """Unlike DefaultEvictor it spares no pod for its priority. Local data is left to `_offer`."""

    args: Consent

    def filter(self, pod: Pod, context: EvictionContext) -> Refusal | None:
        if (node := context.cluster.nodes.get(pod.node_name)) and not node.ready:
            return Refusal(NODE_DOWN, "its node is not Ready, so nothing would confirm that it has stopped")
        if is_static(pod):
            return Refusal(Code.NOT_REPLACED, "it is a static pod")
        if pod.controller is None and not self.args.force:
            return Refusal(Code.NOT_REPLACED, "it has no controller to replace it (drain --force deletes it)")
        mark = None if is_opted_in(pod) else asks_to_stay(pod, context.cluster, context.now)
        return Refusal(Code.PROTECTED, mark) if mark else None


def _offer(pod: Pod, goal: Goal, consent: Consent, planner: Planner) -> Refusal | None:
    """Local data is named only if nothing else holds the pod, since a flag lifts it."""
    if consent.delete_emptydir_data or not (losses := " and ".join(_losses(pod))):
        return planner.try_move(pod, goal).refusal
    with planner.trial():
        refusal = planner.try_move(pod, goal).refusal
    if refusal is None:
        refusal = Refusal(LOCAL_DATA, f"it would {losses} (see --delete-emptydir-data)")
        planner.skip(pod, refusal)
    return refusal


def _losses(pod: Pod) -> Iterator[str]:
    if belongs_to_node(pod):  # as does its data
        return
    scratch = MESH_VOLUMES + (operator.scratch if (operator := operator_of(pod)) else ())
    if (names := lost_empty_dirs(pod, scratch)) and not is_opted_in(pod):
        yield f"lose its emptyDir {', '.join(names)}"
    if paths := left_host_paths(pod):
        yield f"leave behind its data in the hostPath {', '.join(paths)}"


class _Leave(Goal):
    rank = Rank.RULE
    aim = "stay in service"

    def __init__(self, nodes: frozenset[str], waits_for: Wait | None, *, forced: bool) -> None:
        super().__init__("its node is being drained")
        self.worth = _ASKED_FOR | Worth.DELETE | (Worth.FORCE if forced else Worth.NOTHING)
        self._drained = Destinations(nodes, "drained")
        self.waits_for, self.steady = waits_for, None if waits_for else self._drained

    def landings(self, pod: Pod, cluster: Cluster) -> Mask:
        return ~self._drained.mask(cluster)


class Drain(Strategy):
    """The pods with the fewest places to go choose first, over all the nodes at once.

    Those that the others depend on, such as DNS, go in a later round, unless their room would be gone by then.
    """

    args: tuple[Emptied, Consent]

    def deschedule(self, planner: Planner) -> None:
        emptied, consent = self.args
        nodes = frozenset(emptied.nodes + emptied.others)
        self._goals = {wait: _Leave(nodes, wait, forced=consent.force) for wait in (None, *Wait)}
        self._planner, self._prospects = planner, Prospects(planner.cluster)
        self._open = open_nodes(nodes, planner.cluster)
        pods = sorted(emptied.leaving(planner.cluster), key=_hardest_first)
        ordinary, critical = [pod for pod in pods if not _is_critical(pod)], list(filter(_is_critical, pods))
        movable = self._could_move(critical) if ordinary else []
        with planner.trial() as trial:
            moved = self._move_all(ordinary)
            still = {pod.key for pod in self._could_move(movable)}
            if not (early := [pod for pod in movable if pod.key not in still]):
                trial.keep()
        if early:
            moved = self._move_all(early + ordinary)
        for pod in (pod for pod in critical if pod not in early):
            if moved:
                planner.skip(pod, _GOES_LAST)
            else:
                self._move(pod)

    def _could_move(self, pods: Sequence[Pod]) -> list[Pod]:
        with self._planner.trial():
            return self._move_all(pods)

    def _move_all(self, pods: Sequence[Pod]) -> list[Pod]:
        return [pod for pod in pods if self._move(pod)]

    def _move(self, pod: Pod) -> bool:
        cluster = self._planner.cluster
        wait = Wait.ROOM if is_placeholder(pod, cluster) else None
        refusal = left_to_operator(pod, cluster) or (None if wait else self._confined(pod)) or self._offer(pod, wait)
        if refusal and refusal.code in NO_NODE:
            refusal = self._let_wait(pod, refusal)
        elif refusal and refusal.code in _ON_A_DRAINED_NODE and CORDON.tolerated_by(pod.tolerations):
            refusal = Refusal(TOLERATES_CORDON, f"it tolerates the cordon, and {refusal.detail}")
        if refusal:
            self._planner.skip(pod, refusal)
        return refusal is None

    def _confined(self, pod: Pod) -> Refusal | None:
        """Most of a zone's stuck pods are, and every round would ask the scheduler about them again."""
        cluster = self._planner.cluster
        if (confined := confinement(pod, self._open, cluster)) and return_of(pod, cluster).is_scheduled:
            return self._planner.protection(pod) or Refusal(Code.NO_FIT, confined[1])
        return None

    def _let_wait(self, pod: Pod, refusal: Refusal) -> Refusal | None:
        wait, is_allowed = self._prospects.of(pod), self.args[1].allow_pending
        if wait is Wait.OWN_NODE:
            hint = "it is tied to its node (with --allow-pending it is evicted, and waits for that node)"
            return self._offer(pod, wait) if is_allowed else Refusal(refusal.code, hint)
        if wait is Wait.NEW_NODE and is_allowed and (why := self._offer(pod, wait)):
            return Refusal(refusal.code, f"{refusal.detail.rstrip('.')}; no surge to wait for a node: {why.detail}")
        return None if wait and is_allowed else refusal

    def _offer(self, pod: Pod, wait: Wait | None) -> Refusal | None:
        return _offer(pod, self._goals[wait], self.args[1], self._planner)


def _is_critical(pod: Pod) -> bool:
    return pod.priority >= SYSTEM_CRITICAL or belongs_to_node(pod)


def _hardest_first(pod: Pod) -> tuple[object, ...]:
    """A pod of negative priority would only be preempted by the next."""
    tied = pod.node_rules.restricts or pod.volumes.claims or pod.affinity.required or pod.containers.host_ports
    return pod.priority < 0, not tied, largest_first(pod)


class _Elsewhere(Onto):
    worth = _ASKED_FOR


class MovePod(Strategy):
    args: tuple[Chosen, Consent]

    def deschedule(self, planner: Planner) -> None:
        chosen, consent = self.args
        pod, to = planner.cluster.pods.get(chosen.pod), chosen.to
        if pod is None or pod.uid != chosen.uid or pod.terminating:
            return
        nodes, aim = ([to], f"be {to}") if to else (list(planner.cluster.nodes), "take it")
        refusal = _offer(pod, _Elsewhere("it was asked for", nodes, Rank.RULE, aim), consent, planner)
        if refusal and could_help(refusal) and not to:
            if would_buy_for_a_taint(planner.cluster):
                planner.warn(NOT_BESIDE_KARPENTER)
                return
            goal = _Elsewhere(f"it was asked for, holding {pod.node_name} meanwhile", nodes, Rank.RULE, aim)
            goal.way = Hold((pod.node_name,))
            _offer(pod, goal, consent, planner)
