"""Consolidate: empties whole nodes onto the others, also when every node is underused."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, field

from trimtab.cluster.arrays import Mask, Rows
from trimtab.cluster.state import Cluster
from trimtab.descheduling.arguments import Names, Problems, exclusions_only, percentages
from trimtab.descheduling.eligibility.order import largest_first
from trimtab.descheduling.goals import Goal, Guard, Permit, Rank
from trimtab.descheduling.landing.holds import Hold, could_help
from trimtab.descheduling.landing.leaning import leaning
from trimtab.descheduling.measures.nodes import names_in, ready_nodes, uncordoned
from trimtab.descheduling.measures.utilization import Load, Thresholds, why_none_underused
from trimtab.descheduling.plan import Code, Refusal
from trimtab.descheduling.planner.draft import Verdict
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.descheduling.wording import count
from trimtab.descheduling.workloads import newcomer_on, tenants
from trimtab.formats.spec import Spec
from trimtab.objects.pod import Pod

_LOOK_AHEAD = 15  # nodes that are kept clear, and perhaps held, while an earlier one is emptied


class ConsolidateArgs(Spec, frozen=True):
    thresholds: dict[str, float] = field(default_factory=lambda: {"cpu": 50, "memory": 50})
    target_thresholds: dict[str, float] = field(default_factory=dict)
    max_nodes: Annotated[int, Meta(ge=1)] | None = None
    min_nodes: Annotated[int, Meta(ge=1)] = 1
    hold: Literal["IfSchedulerPacks", "Always", "Never"] = "IfSchedulerPacks"
    evictable_namespaces: Names = Names()

    def problems(self) -> Problems:
        yield from percentages("thresholds", self.thresholds)
        yield from percentages("targetThresholds", self.target_thresholds) if self.target_thresholds else ()
        yield from exclusions_only("evictableNamespaces", self.evictable_namespaces)


class Emptying(Goal):
    rank = Rank.PACKING
    permits = Permit.NOTHING
    alone = True

    def __init__(self, pods: Sequence[Pod], targets: Thresholds, avoided: Sequence[str], holds: Sequence[str]) -> None:
        self._node, self._leaving = pods[0].node_name, {pod.uid for pod in pods}
        self._targets, self._avoided = targets, avoided
        self.aim = "stay in use" + (" and within targetThresholds" if targets else "")
        self.way = Hold(tuple(holds))
        held = f", holding {count(len(holds), 'node')} meanwhile" if holds else ""
        super().__init__(f"empties {self._node}{held}")

    def landings(self, pod: Pod, cluster: Cluster) -> Mask:
        columns, open_ = cluster.columns, _in_use(cluster) & ~cluster.node_labels.named(self._avoided)
        for resource, percent in self._targets.items():
            after = columns.requested[resource] + pod.requests.wanted.get(resource, 0)
            open_ &= after * 100.0 <= percent * columns.allocatable[resource]
        return open_

    def obstacle(self, pod: Pod, cluster: Cluster) -> str | None:
        return newcomer_on(self._node, self._leaving, cluster)


class Consolidate(Strategy):
    """Empties underused nodes, each wholly or not at all, onto nodes that stay in use."""

    Args = ConsolidateArgs
    args: ConsolidateArgs

    def prepare(self, planner: Planner) -> Iterator[Guard]:
        yield Guard(Rank.PACKING, "the number of nodes in use", lambda _, cluster: _in_use(cluster))

    def balance(self, planner: Planner) -> None:
        cluster, allowed = planner.cluster, self._allowance(planner)
        if not allowed:
            planner.note("minNodes or maxNodes lets no further node be emptied")
            return
        queue = {node: pods for node in self._underused(planner) if (pods := self._movable(node, planner))}
        spare, emptied = _spare(queue, self.args.target_thresholds, planner.cluster)[:allowed], list[str]()
        while queue and len(emptied) < allowed:
            node = next(iter(queue))
            pods = queue.pop(node)
            next_up = list(islice(filter(queue.__contains__, spare), _LOOK_AHEAD))
            if verdict := (next_up and self._empty(pods, next_up, planner)) or self._empty(pods, [], planner):
                emptied.append(node)
                for landing in {name for move in verdict.moves for name in move.among}:
                    queue.pop(landing, None)  # it stays, even if a pod only might land there
        if emptied:
            planner.note(f"frees {count(len(emptied), 'node')} ({_resources(emptied, cluster)}): {', '.join(emptied)}")

    def _allowance(self, planner: Planner) -> int:
        in_use = np.count_nonzero(_in_use(planner.cluster) & uncordoned(planner.cluster) & planner.node_mask)
        spare = int(in_use) - self.args.min_nodes
        own = (planner.profile, planner.strategy)
        earlier = {move.source for move in planner.cycle.evicted if (move.profile, move.strategy) == own}
        return max(0, spare if self.args.max_nodes is None else min(spare, self.args.max_nodes - len(earlier)))

    def _underused(self, planner: Planner) -> list[str]:
        """The cheapest to empty first. A cordoned node is someone else's to drain."""
        cluster, thresholds = planner.cluster, self.args.thresholds
        load, open_ = Load.requested(cluster, thresholds), planner.node_mask & uncordoned(cluster) & _in_use(cluster)
        nodes = names_in(open_ & ~load.above(thresholds), cluster)
        if not nodes:
            planner.note(why_none_underused(load, thresholds, open_, cluster))
        row_of = cluster.columns.row_of
        return sorted(nodes, key=lambda n: (load.overshoot(row_of[n], thresholds), len(cluster.pods_on(n))))

    def _movable(self, node: str, planner: Planner) -> list[Pod]:
        """All of the node's pods, the largest first, or none."""
        pods = sorted(tenants(planner.cluster.pods_on(node)), key=largest_first)
        if not {pod.key for pod in pods} <= {pod.key for pod in planner.pods_on(node)}:
            return []  # it has taken pods in this cycle, and so stays
        for pod in pods:
            if refusal := self._protection(pod, planner):
                planner.skip(pod, refusal, along_with=pods)
                return []
        return pods

    def _empty(self, pods: Sequence[Pod], next_up: Sequence[str], planner: Planner) -> Verdict:
        """Onto other nodes than those that are to be emptied next. With a hold only if it takes one."""
        targets = self.args.target_thresholds
        verdict = planner.try_move(pods, Emptying(pods, targets, next_up, ()))
        if verdict.refusal and could_help(verdict.refusal) and (holds := self._holds(pods, next_up, planner)):
            return planner.try_move(pods, Emptying(pods, targets, next_up, holds))
        return verdict

    def _protection(self, pod: Pod, planner: Planner) -> Refusal | None:
        if not self.args.evictable_namespaces.admits(pod.namespace):
            return Refusal(Code.PROTECTED, "evictableNamespaces excludes it")
        return planner.protection(pod)

    def _holds(self, pods: Sequence[Pod], next_up: Sequence[str], planner: Planner) -> list[str]:
        """A scheduler that packs avoids empty nodes by itself. One that spreads must be kept off them all."""
        clearing = [pods[0].node_name, *next_up]
        packs = all(leaning(planner.engine.profile_for(pod).config).packs for pod in pods)
        if self.args.hold == "Always" and not packs:
            cluster = planner.cluster
            return [*clearing, *names_in(planner.node_mask & uncordoned(cluster) & ~_in_use(cluster), cluster)]
        if not packs:
            planner.warn("the scheduler favours the emptiest nodes; score with MostAllocated, or set hold: Always")
        return clearing if packs and self.args.hold != "Never" else []


def _in_use(cluster: Cluster) -> Mask:
    residents = cluster.columns.residents

    def compute(rows: Rows) -> Mask:
        chosen = np.arange(len(residents))[rows].tolist()
        return np.array([any(tenants(reversed(residents[row].values()))) for row in chosen], np.bool_)

    return cluster.memo.of_rows("in use", compute)


def _spare(nodes: Iterable[str], targets: Thresholds, cluster: Cluster) -> list[str]:
    """The first so many nodes that the others could make up for, going by their sums alone."""
    load = Load.requested(cluster, targets)
    ceilings = load.ceilings(targets)
    open_ = _in_use(cluster) & uncordoned(cluster) & ready_nodes(cluster)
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
