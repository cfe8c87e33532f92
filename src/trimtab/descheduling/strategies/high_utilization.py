"""HighNodeUtilization: empties underused nodes, so that an autoscaler can remove them."""

from collections.abc import Iterable, Iterator, Sequence

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.arguments import Names, Problems, exclusions_only, one_of, percentages
from trimtab.descheduling.eligibility.order import largest_first
from trimtab.descheduling.goals import Goal, Guard, Onto, Rank
from trimtab.descheduling.measures.nodes import names_in, uncordoned
from trimtab.descheduling.measures.utilization import Load, why_none_underused
from trimtab.descheduling.packing.domains import crowding
from trimtab.descheduling.packing.safeguards import Safeguards
from trimtab.descheduling.plan import Code, NodeClasses, Refusal
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.descheduling.wording import count, percent
from trimtab.descheduling.workloads import newcomer_on, tenants, workload_of
from trimtab.formats.spec import Spec
from trimtab.objects.pod import Pod

ONLY_THRESHOLDING = "OnlyThresholdingResources"


class Args(Spec, frozen=True):
    thresholds: dict[str, float] = {}  # noqa: RUF012 (msgspec copies an empty default)
    number_of_nodes: int = 0
    eviction_modes: tuple[str, ...] = ()
    evictable_namespaces: Names = Names()

    def problems(self) -> Problems:
        yield from percentages("thresholds", self.thresholds)
        yield from one_of("evictionModes", self.eviction_modes, (ONLY_THRESHOLDING,))
        yield from exclusions_only("evictableNamespaces", self.evictable_namespaces)


class _Vacating(Onto):
    def __init__(self, reason: str, staying: frozenset[str], present: Iterable[Pod]) -> None:
        super().__init__(reason, staying, Rank.PACKING, "stay in use")
        self._known = {pod.uid for pod in present}

    def obstacle(self, pod: Pod, cluster: Cluster) -> str | None:
        return newcomer_on(pod.node_name, self._known, cluster)


class HighNodeUtilization(Strategy):
    args: Args
    Args = Args

    def prepare(self, planner: Planner) -> Iterable[Guard]:
        self._safeguards = Safeguards(planner, {})
        classes = NodeClasses(self.name, planner.profile, tuple(self.classify(planner)), (), self.args.thresholds, 0)
        self._underused = planner.classes(classes).underused
        return self._safeguards.guards()

    def balance(self, planner: Planner) -> None:
        leaving = (pod for node in self._underused for pod in tenants(planner.pods_on(node)))
        self._safeguards.before = crowding(leaving, planner.cluster)
        for node, goal in self.to_empty(self._underused, planner):
            self._empty(node, goal, planner)

    def to_empty(self, underused: Sequence[str], planner: Planner) -> Iterator[tuple[str, Goal]]:
        """The emptiest node first."""
        cluster, staying = planner.cluster, self.staying(underused, planner)
        load = Load.requested(cluster, self.args.thresholds)
        if why := self._why_idle(underused, staying, load, planner):
            planner.note(why)
            return
        in_use = frozenset(names_in(staying, cluster))
        present = [node for node in underused if node in cluster.nodes]
        for node in sorted(present, key=lambda name: load.size_on(cluster.columns.row_of[name])):
            row = cluster.columns.row_of[node]
            usage = ", ".join(f"{r} {percent(load.percent_on(row, r))}" for r in self.args.thresholds)
            yield node, _Vacating(f"empties its underused node ({usage})", in_use, cluster.pods_on(node))

    def staying(self, underused: Sequence[str], planner: Planner) -> Mask:
        return planner.node_mask & uncordoned(planner.cluster) & ~planner.cluster.node_labels.named(underused)

    def classify(self, planner: Planner) -> list[str]:
        load = self._safeguards.with_unrequested(Load.requested(planner.cluster, self.args.thresholds), planner.cluster)
        names = names_in(planner.node_mask & load.below(self.args.thresholds), planner.cluster)
        nodes = (planner.cluster.nodes[name] for name in names)
        kept = {node.key: why for node in nodes if (why := planner.marks.kept(node, planner.cluster, planner.now))}
        for name, why in kept.items():
            for pod in tenants(planner.pods_on(name)):
                planner.skip(pod, Refusal(Code.PROTECTED, f"its node would not be removed: {why}"))
        return [name for name in names if name not in kept]

    def _why_idle(self, underused: Sequence[str], staying: Mask, load: Load, planner: Planner) -> str | None:
        if not underused:
            return why_none_underused(load, self.args.thresholds, planner.node_mask, planner.cluster)
        if len(underused) <= self.args.number_of_nodes:
            return f"{count(len(underused), 'node')} underused, and numberOfNodes is {self.args.number_of_nodes}"
        if not staying.any():
            return (
                f"{len(underused)} of {len(planner.nodes)} nodes are underused, and no other can take their pods; "
                "the strategy Consolidate also packs underused nodes onto each other"
            )
        return None

    def is_load(self, pod: Pod) -> bool:
        if ONLY_THRESHOLDING not in self.args.eviction_modes:
            return True
        return any(resource != "pods" and resource in pod.requests.wanted for resource in self.args.thresholds)

    def _empty(self, node: str, goal: Goal, planner: Planner) -> None:
        """All or nothing."""
        pods = sorted(filter(self.is_load, tenants(planner.cluster.pods_on(node))), key=largest_first)
        offered = {pod.key for pod in planner.pods_on(node)}
        if newcomer := next((pod for pod in pods if pod.key not in offered), None):
            why = f"its node cannot be emptied: it gets a pod of {workload_of(newcomer, planner.cluster)} in this cycle"
            for pod in (pod for pod in pods if pod.key in offered):
                planner.skip(pod, Refusal(Code.NO_GAIN, why))
            return
        for pod in pods:
            excluded = not self.args.evictable_namespaces.admits(pod.namespace)
            refusal = (
                Refusal(Code.PROTECTED, "evictableNamespaces excludes it") if excluded else planner.protection(pod)
            )
            if refusal:
                planner.skip(pod, refusal, along_with=pods)
                return
        planner.try_move(pods, goal)
