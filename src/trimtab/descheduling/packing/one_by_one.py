"""Consolidate without steering: each node is emptied in one group of moves, to wherever the scheduler sends them."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import islice

import numpy as np

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.eligibility.order import largest_first
from trimtab.descheduling.landing.holds import ALWAYS_BESIDE_KARPENTER, NOT_BESIDE_KARPENTER, Hold, could_help
from trimtab.descheduling.landing.resource_scoring import resource_scoring
from trimtab.descheduling.measures.karpenter import would_buy_for_a_taint
from trimtab.descheduling.measures.nodes import names_in, ready_nodes, uncordoned
from trimtab.descheduling.measures.price import in_use
from trimtab.descheduling.measures.utilization import Load, Thresholds
from trimtab.descheduling.packing.end_state import Brief
from trimtab.descheduling.packing.goals import Packed, within
from trimtab.descheduling.packing.preferences import attachment, least_attached_first
from trimtab.descheduling.packing.problem import Bounds
from trimtab.descheduling.packing.search import TOO_LITTLE
from trimtab.descheduling.plan import Code, Refusal
from trimtab.descheduling.planner.draft import Verdict
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.wording import count
from trimtab.descheduling.workloads import tenants
from trimtab.objects.pod import Pod

_LOOK_AHEAD = 15  # nodes that are kept clear, and perhaps held, while an earlier one is emptied
_FLOOR = Refusal(Code.LIMIT, "emptying its node would go below minNodesIn")


class Emptying(Packed):
    alone = True

    def __init__(self, pods: Sequence[Pod], brief: Brief, avoided: Sequence[str], holds: Sequence[str]) -> None:
        self.empties, self._leaving = pods[0].node_name, {pod.uid for pod in pods}
        self.aims, self._reserve, self._avoided = brief.aims, brief.reserve, avoided
        self.aim = "stay in use" + (" and within targetThresholds" if self.aims.targets else "")
        self.way = Hold(tuple(holds))
        held = f", holding {count(len(holds), 'node')} meanwhile" if holds else ""
        super().__init__(f"empties {self.empties}{held}")

    def landings(self, pod: Pod, cluster: Cluster) -> Mask:
        return in_use(cluster) & ~cluster.node_labels.named(self._avoided) & within(self.aims.targets, pod, cluster)

    def unmet(self, cluster: Cluster) -> str | None:
        return self._reserve.reason if self._reserve and self._reserve.needed([self.empties], {}, cluster) else None


class OneByOne:
    def __init__(self, brief: Brief, hold: str) -> None:
        self._brief, self._hold = brief, hold

    def run(self, planner: Planner) -> None:
        bounds = self._brief.bounds
        if not (allowed := int(min(bounds.emptied, bounds.fewer))):
            planner.note("minNodes or maxNodes lets no further node be emptied")
            return
        cluster, prices = planner.cluster, self._brief.prices
        nodes = least_attached_first(
            self._brief.underused, lambda node: prices[cluster.columns.row_of[node]], lambda n: attachment(n, cluster)
        )
        queue = {node: pods for node in nodes if (pods := self._movable(node, planner))}
        spare, emptied = spare_nodes(queue, self._brief.aims.targets, planner.cluster)[:allowed], list[str]()
        while queue and len(emptied) < allowed:
            node = next(iter(queue))
            pods = queue.pop(node)
            if _is_at_a_floor(node, bounds, cluster):
                planner.skip(pods[0], _FLOOR, along_with=pods)
                continue
            next_up = list(islice(filter(queue.__contains__, spare), _LOOK_AHEAD))
            if verdict := (next_up and self._empty(pods, next_up, planner)) or self._empty(pods, [], planner):
                emptied.append(node)
                for landing in {name for move in verdict.moves for name in move.among}:
                    queue.pop(landing, None)  # it stays, even if a pod only might land there
        if emptied:
            planner.note(
                f"the cycle's first round frees {count(len(emptied), 'node')} "
                f"({_resources(emptied, planner.cluster)}): {', '.join(emptied)}"
            )

    def _movable(self, node: str, planner: Planner) -> list[Pod]:
        """All of the node's pods, the largest first, or none."""
        pods = sorted(tenants(planner.cluster.pods_on(node)), key=largest_first)
        if not {pod.key for pod in pods} <= {pod.key for pod in planner.pods_on(node)}:
            return []  # it has taken pods in this cycle, and so stays
        for pod in pods:
            if refusal := self._brief.excluded(pod) or planner.protection(pod):
                planner.skip(pod, refusal, along_with=pods)
                return []
        if self._brief.prices[planner.cluster.columns.row_of[node]] < len(pods) * self._brief.bounds.saving_per_move:
            planner.skip(pods[0], TOO_LITTLE, along_with=pods)
            return []
        return pods

    def _empty(self, pods: Sequence[Pod], next_up: Sequence[str], planner: Planner) -> Verdict:
        """Onto other nodes than those that are to be emptied next. With a hold only if it takes one."""
        verdict = planner.try_move(pods, Emptying(pods, self._brief, next_up, ()))
        if verdict.refusal and could_help(verdict.refusal) and (holds := self._holds(pods, next_up, planner)):
            return planner.try_move(pods, Emptying(pods, self._brief, next_up, holds))
        return verdict

    def _holds(self, pods: Sequence[Pod], next_up: Sequence[str], planner: Planner) -> list[str]:
        """A scheduler that packs avoids empty nodes by itself. One that spreads must be kept off them all."""
        if self._hold != "Never" and would_buy_for_a_taint(planner.cluster):
            planner.warn(ALWAYS_BESIDE_KARPENTER if self._hold == "Always" else NOT_BESIDE_KARPENTER)
            if self._hold != "Always":
                return []
        clearing = [pods[0].node_name, *next_up]
        packs = all(resource_scoring(planner.engine.profile_for(pod).config).packs for pod in pods)
        if self._hold == "Always" and not packs:
            cluster = planner.cluster
            return [*clearing, *names_in(planner.node_mask & uncordoned(cluster) & ~in_use(cluster), cluster)]
        if not packs:
            planner.warn(
                "the scheduler favours empty nodes; use --steer, score with MostAllocated, or set hold: Always"
            )
        return clearing if packs and self._hold != "Never" else []


def _is_at_a_floor(node: str, bounds: Bounds, cluster: Cluster) -> bool:
    floors = ((cluster.node_labels.named(nodes), least) for nodes, least in bounds.floors if node in nodes)
    return any(np.count_nonzero(nodes & in_use(cluster)) <= least for nodes, least in floors)


def spare_nodes(nodes: Iterable[str], targets: Thresholds, cluster: Cluster) -> list[str]:
    """The first so many nodes that the others could make up for, going by their sums alone."""
    load = Load.requested(cluster, targets)
    ceilings = load.ceilings(targets)
    open_ = in_use(cluster) & uncordoned(cluster) & ready_nodes(cluster)
    free = {r: int((ceilings[r] - used)[open_].sum()) for r, used in load.used.items()}
    spare = []
    for node in nodes:
        free = {r: amount - int(ceilings[r][cluster.columns.row_of[node]]) for r, amount in free.items()}
        if min(free.values()) < 0:
            break
        spare.append(node)
    return spare


def _resources(nodes: Collection[str], cluster: Cluster) -> str:
    total: Counter[str] = Counter()
    for node in nodes:
        total.update(cluster.nodes[node].allocatable)
    extended = (f"{amount:,} {name}" for name, amount in sorted(total.items()) if "/" in name and amount)
    return ", ".join(
        [f"{total['cpu'] / 1000:g} CPUs", f"{round(total['memory'] / 2**30, 1):g} GiB of memory", *extended]
    )
