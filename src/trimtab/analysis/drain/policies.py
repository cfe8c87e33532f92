"""The policies behind `trimtab drain` and `trimtab move`."""

from collections.abc import Iterator

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.eligibility.marks import asks_to_stay
from trimtab.descheduling.eligibility.order import is_opted_in, largest_first
from trimtab.descheduling.goals import Destinations, Goal, Onto, Rank, Worth
from trimtab.descheduling.harm.data import left_host_paths, lost_empty_dirs
from trimtab.descheduling.landing.holds import Hold, could_help
from trimtab.descheduling.plan import Code, Refusal
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.descheduling.plugin import EvictionContext, EvictionFilter
from trimtab.descheduling.policy.reading import Configured, Policy, PolicyProfile
from trimtab.descheduling.wording import count, some
from trimtab.descheduling.workloads import is_static, tenants
from trimtab.formats.spec import Spec
from trimtab.objects.pod import Pod
from trimtab.objects.selectors import EVERYTHING, Selector

LOCAL_DATA = "LocalData"
NODE_DOWN = "NodeNotReady"
_ASKED_FOR = Worth.INTERRUPT | Worth.INSIST


class Consent(Spec, frozen=True):
    """What the person has agreed to lose. The names are kubectl drain's."""

    force: bool = False
    delete_emptydir_data: bool = False
    grace_period: int | None = None


class Emptied(Spec, frozen=True):
    nodes: tuple[str, ...] = ()
    pods: Selector = EVERYTHING

    def leaving(self, cluster: Cluster) -> Iterator[Pod]:
        for node in self.nodes:
            yield from (pod for pod in tenants(cluster.pods_on(node)) if self.pods.matches(pod.labels))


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
    return Policy((profile,), grace_period_seconds=consent.grace_period)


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
    if (names := lost_empty_dirs(pod)) and not is_opted_in(pod):
        yield f"lose its emptyDir {', '.join(names)}"
    if paths := left_host_paths(pod):
        yield f"leave behind its data in the hostPath {', '.join(paths)}"


class _Leave(Goal):
    rank = Rank.RULE
    aim = "stay in service"

    def __init__(self, nodes: frozenset[str], *, forced: bool) -> None:
        super().__init__("its node is being drained")
        self.worth = _ASKED_FOR | Worth.DELETE | (Worth.FORCE if forced else Worth.NOTHING)
        self._drained = self.steady = Destinations(nodes, "drained")

    def landings(self, pod: Pod, cluster: Cluster) -> Mask:
        return ~self._drained.mask(cluster)


class Drain(Strategy):
    """The pods with the fewest places to go choose first, over all the nodes at once."""

    args: tuple[Emptied, Consent]

    def deschedule(self, planner: Planner) -> None:
        emptied, consent = self.args
        goal = _Leave(frozenset(emptied.nodes), forced=consent.force)
        pods = sorted(emptied.leaving(planner.cluster), key=_hardest_first)
        planner.note(f"{count(len(pods), 'pod')} must leave; DaemonSet, static and finished pods stay where they are")
        if once := [pod.key for pod in pods if pod.runs_once]:
            planner.warn(f"evicting ends the work of pods that run once: {some(once)}")
        for pod in pods:
            _offer(pod, goal, consent, planner)


def _hardest_first(pod: Pod) -> tuple[object, ...]:
    tied = pod.node_rules.restricts or pod.volumes.claims or pod.affinity.required or pod.containers.host_ports
    return not tied, largest_first(pod)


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
            goal = _Elsewhere(f"it was asked for, holding {pod.node_name} meanwhile", nodes, Rank.RULE, aim)
            goal.way = Hold((pod.node_name,))
            _offer(pod, goal, consent, planner)
