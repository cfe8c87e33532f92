"""Consolidate: empties whole nodes onto the others, also when every node is underused."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import timedelta
from functools import partial
from itertools import islice
from math import inf
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, field

from trimtab.cluster.arrays import Ints, Mask, Rows
from trimtab.cluster.state import Cluster
from trimtab.descheduling.arguments import Names, Problems, exclusions_only, percentages
from trimtab.descheduling.eligibility.marks import is_control_plane
from trimtab.descheduling.eligibility.order import largest_first
from trimtab.descheduling.goals import Guard, Rank
from trimtab.descheduling.landing.closing import being_removed
from trimtab.descheduling.landing.holds import ALWAYS_BESIDE_KARPENTER, NOT_BESIDE_KARPENTER, Hold, could_help
from trimtab.descheduling.landing.resource_scoring import resource_scoring
from trimtab.descheduling.measures.karpenter import would_buy_for_a_taint
from trimtab.descheduling.measures.nodes import names_in, ready_nodes, uncordoned
from trimtab.descheduling.measures.price import PriceRule, in_use, prices
from trimtab.descheduling.measures.utilization import Load, Thresholds, why_none_underused
from trimtab.descheduling.packing.end_state import Brief, choose
from trimtab.descheduling.packing.goals import Aims, Packed, within
from trimtab.descheduling.packing.passes import pursue
from trimtab.descheduling.packing.problem import Bounds, Packing
from trimtab.descheduling.packing.removal import Removal
from trimtab.descheduling.packing.savings import report
from trimtab.descheduling.packing.search import TOO_LITTLE
from trimtab.descheduling.plan import Code, NodeClasses, Refusal
from trimtab.descheduling.planner.draft import Verdict
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.descheduling.wording import count
from trimtab.descheduling.workloads import is_daemon, is_static, tenants
from trimtab.formats.spec import Spec
from trimtab.objects.pod import Pod
from trimtab.objects.quantity import LARGEST

_LOOK_AHEAD = 15  # nodes that are kept clear, and perhaps held, while an earlier one is emptied


class ConsolidateArgs(Spec, frozen=True):
    thresholds: dict[str, float] = field(default_factory=lambda: {"cpu": 50, "memory": 50})
    target_thresholds: dict[str, float] = field(default_factory=dict)
    max_nodes: Annotated[int, Meta(ge=1)] | None = None
    min_nodes: Annotated[int, Meta(ge=1)] = 1
    hold: Literal["IfSchedulerPacks", "Always", "Never"] = "IfSchedulerPacks"
    evictable_namespaces: Names = Names()
    prices: tuple[PriceRule, ...] = ()
    min_saving_per_move: Annotated[float, Meta(ge=0, le=1e12)] = 0
    close_for: timedelta = timedelta(minutes=15)  # Cluster Autoscaler waits for ten
    min_node_age: timedelta = timedelta(minutes=10)

    def problems(self) -> Problems:
        yield from percentages("thresholds", self.thresholds)
        yield from percentages("targetThresholds", self.target_thresholds) if self.target_thresholds else ()
        if not timedelta(0) <= self.close_for <= timedelta(days=1):
            yield "closeFor", "must be between 0 and 24h"
        if self.min_node_age < timedelta(0):
            yield "minNodeAge", "must not be negative"
        yield from exclusions_only("evictableNamespaces", self.evictable_namespaces)


class Emptying(Packed):
    alone = True

    def __init__(self, pods: Sequence[Pod], aims: Aims, avoided: Sequence[str], holds: Sequence[str]) -> None:
        self.empties, self._leaving = pods[0].node_name, {pod.uid for pod in pods}
        self.aims, self._avoided = aims, avoided
        self.aim = "stay in use" + (" and within targetThresholds" if aims.targets else "")
        self.way = Hold(tuple(holds))
        held = f", holding {count(len(holds), 'node')} meanwhile" if holds else ""
        super().__init__(f"empties {self.empties}{held}")

    def landings(self, pod: Pod, cluster: Cluster) -> Mask:
        return in_use(cluster) & ~cluster.node_labels.named(self._avoided) & within(self.aims.targets, pod, cluster)


class Consolidate(Strategy):
    """Empties underused nodes, each wholly or not at all, onto nodes that stay in use."""

    Args = ConsolidateArgs
    args: ConsolidateArgs

    def prepare(self, planner: Planner) -> Iterator[Guard]:
        self._fillable = frozenset[str]()  # nodes of the end state, which may be empty for a moment
        yield Guard(Rank.PACKING, "the number of nodes in use", self._open)

    def balance(self, planner: Planner) -> None:
        pricing = planner.options.prices or self.args.prices
        self._prices, first = prices(planner.cluster, pricing), planner.first_classes()
        self._aims = Aims(self.args.target_thresholds, self.args.close_for, pricing)
        self._removal = Removal(planner, self.args.min_node_age)
        packing = first.kept if first else None
        if planner.options.steer:
            packing = packing or self._choose(planner)
            planner.classes(NodeClasses(self.name, "", tuple(sorted(packing.emptied)), (), {}, 0, kept=packing))
            self._fillable = frozenset(node for _, node in packing.landings)
            pursue(packing, self._aims, self._excluded, planner)
        else:
            self._empty_as_predicted(planner)
        report(planner, pricing, self._removal, self._below_thresholds(planner), packing.filled if packing else ())

    def _open(self, pod: Pod, cluster: Cluster) -> Mask:
        fillable = self._fillable
        return in_use(cluster) | cluster.memo.of_nodes(("named", fillable), lambda: cluster.node_labels.named(fillable))

    def _choose(self, planner: Planner) -> Packing:
        cluster, bounds = planner.cluster, self._bounds(planner)
        empty = planner.node_mask & uncordoned(cluster) & ~in_use(cluster) & ~being_removed(cluster)
        spare = [name for name in names_in(empty, cluster) if not is_control_plane(cluster.nodes[name])]
        self._fillable = frozenset([*spare, *names_in(in_use(cluster), cluster)])
        paid_for = cluster.node_labels.named(list(filter(self._removal.kept, spare)))
        underused, costs = sorted(self._underused(planner)), np.where(paid_for, 0.0, self._prices)
        return choose(Brief(underused, spare, costs, self._aims, bounds, self._excluded), planner)

    def _empty_as_predicted(self, planner: Planner) -> None:
        bounds = self._bounds(planner)
        if not (allowed := int(min(bounds.emptied, bounds.fewer))):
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
            planner.note(
                f"the cycle's first round frees {count(len(emptied), 'node')} "
                f"({_resources(emptied, planner.cluster)}): {', '.join(emptied)}"
            )

    def _bounds(self, planner: Planner) -> Bounds:
        own = (planner.profile, planner.strategy)
        earlier = {move.source for move in planner.so_far.evicted if (move.profile, move.strategy) == own}
        used = np.count_nonzero(in_use(planner.cluster) & uncordoned(planner.cluster) & planner.node_mask)
        emptied = inf if self.args.max_nodes is None else max(0, self.args.max_nodes - len(earlier))
        return Bounds(inf, emptied, max(0, int(used) - self.args.min_nodes), self.args.min_saving_per_move)

    def _underused(self, planner: Planner) -> list[str]:
        """The cheapest to empty first. A cordoned node is someone else's to drain."""
        cluster, thresholds = planner.cluster, self.args.thresholds
        load, nodes = _load_of_tenants(cluster, thresholds), self._below_thresholds(planner)
        if not nodes:
            open_ = planner.node_mask & uncordoned(cluster) & in_use(cluster)
            planner.note(why_none_underused(load, thresholds, open_, cluster))
        row_of = cluster.columns.row_of
        return sorted(nodes, key=lambda n: (load.overshoot(row_of[n], thresholds), len(cluster.pods_on(n))))

    def _below_thresholds(self, planner: Planner) -> list[str]:
        cluster, thresholds = planner.cluster, self.args.thresholds
        above = _load_of_tenants(cluster, thresholds).above(thresholds)
        return names_in(planner.node_mask & uncordoned(cluster) & in_use(cluster) & ~above, cluster)

    def _movable(self, node: str, planner: Planner) -> list[Pod]:
        """All of the node's pods, the largest first, or none."""
        pods = sorted(tenants(planner.cluster.pods_on(node)), key=largest_first)
        if not {pod.key for pod in pods} <= {pod.key for pod in planner.pods_on(node)}:
            return []  # it has taken pods in this cycle, and so stays
        for pod in pods:
            if refusal := self._excluded(pod) or planner.protection(pod):
                planner.skip(pod, refusal, along_with=pods)
                return []
        if self._prices[planner.cluster.columns.row_of[node]] < len(pods) * self.args.min_saving_per_move:
            planner.skip(pods[0], TOO_LITTLE, along_with=pods)
            return []
        return pods

    def _empty(self, pods: Sequence[Pod], next_up: Sequence[str], planner: Planner) -> Verdict:
        """Onto other nodes than those that are to be emptied next. With a hold only if it takes one."""
        aims = self._aims
        verdict = planner.try_move(pods, Emptying(pods, aims, next_up, ()))
        if verdict.refusal and could_help(verdict.refusal) and (holds := self._holds(pods, next_up, planner)):
            return planner.try_move(pods, Emptying(pods, aims, next_up, holds))
        return verdict

    def _excluded(self, pod: Pod) -> Refusal | None:
        if not self.args.evictable_namespaces.admits(pod.namespace):
            return Refusal(Code.PROTECTED, "evictableNamespaces excludes it")
        return self._removal.objection(pod.node_name)

    def _holds(self, pods: Sequence[Pod], next_up: Sequence[str], planner: Planner) -> list[str]:
        """A scheduler that packs avoids empty nodes by itself. One that spreads must be kept off them all."""
        if self.args.hold != "Never" and would_buy_for_a_taint(planner.cluster):
            planner.warn(ALWAYS_BESIDE_KARPENTER if self.args.hold == "Always" else NOT_BESIDE_KARPENTER)
            if self.args.hold != "Always":
                return []
        clearing = [pods[0].node_name, *next_up]
        packs = all(resource_scoring(planner.engine.profile_for(pod).config).packs for pod in pods)
        if self.args.hold == "Always" and not packs:
            cluster = planner.cluster
            return [*clearing, *names_in(planner.node_mask & uncordoned(cluster) & ~in_use(cluster), cluster)]
        if not packs:
            planner.warn(
                "the scheduler favours empty nodes; use --steer, score with MostAllocated, or set hold: Always"
            )
        return clearing if packs and self.args.hold != "Never" else []


def _load_of_tenants(cluster: Cluster, thresholds: Thresholds) -> Load:
    """What DaemonSet and static pods request goes with the node."""
    load, residents = Load.requested(cluster, thresholds), cluster.columns.residents

    def fixed(resource: str, rows: Rows) -> Ints:
        pods = ((pod for pod in residents[row].values() if is_daemon(pod) or is_static(pod)) for row in rows.tolist())
        return np.array([min(LARGEST, sum(pod.requests.held.get(resource, 0) for pod in on)) for on in pods], np.int64)

    for resource in thresholds:
        load.used[resource] -= cluster.memo.of_rows(("with the node", resource), partial(fixed, resource))
    return load


def _spare(nodes: Iterable[str], targets: Thresholds, cluster: Cluster) -> list[str]:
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
