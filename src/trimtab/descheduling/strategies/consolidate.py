"""Consolidate: empties whole nodes onto the others, also when every node is underused."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from functools import partial
from math import inf
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, field

from trimtab.cluster.arrays import Ints, Mask, Rows
from trimtab.cluster.state import Cluster
from trimtab.descheduling.arguments import Names, Problems, exclusions_only, percentages
from trimtab.descheduling.eligibility.marks import is_control_plane
from trimtab.descheduling.goals import Guard, Rank
from trimtab.descheduling.landing.closing import being_removed
from trimtab.descheduling.measures.nodes import names_in, uncordoned
from trimtab.descheduling.measures.price import PriceRule, in_use, prices
from trimtab.descheduling.measures.utilization import Load, Thresholds, why_none_underused
from trimtab.descheduling.packing.domains import crowding
from trimtab.descheduling.packing.end_state import Brief, choose, saving_of
from trimtab.descheduling.packing.goals import Aims
from trimtab.descheduling.packing.one_by_one import OneByOne, spare_nodes
from trimtab.descheduling.packing.passes import pursue
from trimtab.descheduling.packing.problem import Bounds, Packing
from trimtab.descheduling.packing.removal import Removal
from trimtab.descheduling.packing.reserve import Reserve
from trimtab.descheduling.packing.safeguards import Safeguards
from trimtab.descheduling.packing.savings import report
from trimtab.descheduling.packing.what_if import forgone
from trimtab.descheduling.plan import Code, NodeClasses, Refusal
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.descheduling.workloads import is_daemon, is_static, tenants
from trimtab.formats.spec import Spec
from trimtab.objects.node import Node
from trimtab.objects.pod import Pod
from trimtab.objects.quantity import LARGEST

_ALWAYS_TRIED = 50  # underused nodes, even by a quick best-fit


class Floor(Spec, frozen=True):
    """So many of the schedulable nodes that have all of these labels stay in use."""

    labels: dict[str, str]
    nodes: Annotated[int, Meta(ge=1)]

    def among(self, nodes: Iterable[Node]) -> frozenset[str]:
        return frozenset(n.key for n in nodes if self.labels.items() <= n.labels.items() and not n.unschedulable)


class ConsolidateArgs(Spec, frozen=True):
    thresholds: dict[str, float] = field(default_factory=lambda: {"cpu": 50, "memory": 50})
    target_thresholds: dict[str, float] = field(default_factory=dict)
    max_nodes: Annotated[int, Meta(ge=1)] | None = None
    min_nodes: Annotated[int, Meta(ge=1)] = 1
    min_nodes_in: tuple[Floor, ...] = ()
    survive: Literal["Node", "Zone"] | None = None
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


class Consolidate(Strategy):
    """Empties underused nodes, each wholly or not at all, onto nodes that stay in use."""

    Args = ConsolidateArgs
    args: ConsolidateArgs

    def prepare(self, planner: Planner) -> Iterator[Guard]:
        self._fillable = frozenset[str]()  # nodes of the end state, which may be empty for a moment
        self._safeguards = Safeguards(planner, self.args.target_thresholds)
        yield Guard(Rank.PACKING, "the number of nodes in use", self._open)
        yield from self._safeguards.guards()

    def balance(self, planner: Planner) -> None:
        pricing, first = planner.options.prices or self.args.prices, planner.first_classes()
        self._aims = Aims(self.args.target_thresholds, self.args.close_for, pricing)
        self._removal = Removal(planner, self.args.min_node_age)
        packing = first.kept if first else None
        if planner.options.steer:
            packing = packing or self._choose(planner)
            planner.classes(NodeClasses(self.name, "", tuple(sorted(packing.emptied)), (), {}, 0, kept=packing))
            self._fillable, self._safeguards.before = frozenset(node for _, node in packing.landings), packing.before
            pursue(packing, self._aims, self._excluded, planner)
        else:
            brief, fuller = self._brief(planner, ())
            self._note_forgone(brief, fuller, 0, planner)
            OneByOne(brief, self.args.hold).run(planner)
        report(planner, pricing, self._removal, self._by_load(planner)[0], packing.filled if packing else ())

    def _open(self, pod: Pod, cluster: Cluster) -> Mask:
        fillable = self._fillable
        return in_use(cluster) | cluster.memo.of_nodes(("named", fillable), lambda: cluster.node_labels.named(fillable))

    def _choose(self, planner: Planner) -> Packing:
        cluster = planner.cluster
        spare = [name for name in _empty_nodes(planner) if not is_control_plane(cluster.nodes[name])]
        if self.args.survive:  # a node that it replaces might have to stay as well
            spare = list(filter(self._removal.kept, spare))
        self._fillable = frozenset([*spare, *names_in(in_use(cluster), cluster)])
        brief, fuller = self._brief(planner, spare)
        brief = brief._replace(underused=sorted(brief.underused))
        packing = choose(brief, planner)
        self._note_forgone(brief, fuller, saving_of(packing, brief, planner), planner)
        return packing._replace(before=self._safeguards.before)

    def _note_forgone(self, brief: Brief, fuller: Sequence[str], saved: float, planner: Planner) -> None:
        if not (planner.so_far.evicted or planner.options.best_fit):
            for note in forgone(brief, fuller, saved, planner):
                planner.note(note)

    def _brief(self, planner: Planner, spare: Sequence[str]) -> tuple[Brief, list[str]]:
        """With the nodes above the thresholds."""
        cluster, (underused, fuller) = planner.cluster, self._by_load(planner)
        if planner.options.best_fit:
            del underused[max(_ALWAYS_TRIED, len(spare_nodes(underused, self.args.target_thresholds, cluster))) :]
        if not underused:
            open_ = planner.node_mask & uncordoned(cluster) & in_use(cluster)
            planner.note(why_none_underused(self._load(cluster), self.args.thresholds, open_, cluster))
        self._safeguards.before = crowding((pod for n in underused for pod in tenants(planner.pods_on(n))), cluster)
        paid_for = frozenset(filter(self._removal.kept, _empty_nodes(planner)))
        costs, reserve = np.where(cluster.node_labels.named(paid_for), 0.0, prices(cluster, self._aims.pricing)), None
        if self.args.survive:
            reserve = Reserve(
                self.args.survive, dict(zip(cluster.columns.names, costs.tolist(), strict=True)), paid_for
            )
        bounds, use = self._bounds(planner), self._safeguards.use
        return Brief(underused, spare, costs, self._aims, bounds, self._excluded, use, reserve), fuller

    def _bounds(self, planner: Planner) -> Bounds:
        own = (planner.profile, planner.strategy)
        earlier = {move.source for move in planner.so_far.evicted if (move.profile, move.strategy) == own}
        used = np.count_nonzero(in_use(planner.cluster) & uncordoned(planner.cluster) & planner.node_mask)
        emptied = inf if self.args.max_nodes is None else max(0, self.args.max_nodes - len(earlier))
        floors = tuple((each.among(planner.nodes), each.nodes) for each in self.args.min_nodes_in)
        return Bounds(inf, emptied, max(0, int(used) - self.args.min_nodes), self.args.min_saving_per_move, floors)

    def _by_load(self, planner: Planner) -> tuple[list[str], list[str]]:
        """The underused nodes and the others, the least used first. A cordoned node is someone else's to drain."""
        cluster, thresholds = planner.cluster, self.args.thresholds
        load, row_of = self._load(cluster), cluster.columns.row_of
        nodes, above = (
            names_in(planner.node_mask & uncordoned(cluster) & in_use(cluster), cluster),
            load.above(thresholds),
        )
        nodes.sort(key=lambda n: (load.overshoot(row_of[n], thresholds), len(cluster.pods_on(n))))
        return [n for n in nodes if not above[row_of[n]]], [n for n in nodes if above[row_of[n]]]

    def _load(self, cluster: Cluster) -> Load:
        return self._safeguards.with_unrequested(_load_of_tenants(cluster, self.args.thresholds), cluster)

    def _excluded(self, pod: Pod) -> Refusal | None:
        if not self.args.evictable_namespaces.admits(pod.namespace):
            return Refusal(Code.PROTECTED, "evictableNamespaces excludes it")
        return self._removal.objection(pod.node_name)


def _empty_nodes(planner: Planner) -> list[str]:
    cluster = planner.cluster
    return names_in(planner.node_mask & uncordoned(cluster) & ~in_use(cluster) & ~being_removed(cluster), cluster)


def _load_of_tenants(cluster: Cluster, thresholds: Thresholds) -> Load:
    """What DaemonSet and static pods request goes with the node."""
    load, residents = Load.requested(cluster, thresholds), cluster.columns.residents

    def fixed(resource: str, rows: Rows) -> Ints:
        pods = ((pod for pod in residents[row].values() if is_daemon(pod) or is_static(pod)) for row in rows.tolist())
        return np.array([min(LARGEST, sum(pod.requests.held.get(resource, 0) for pod in on)) for on in pods], np.int64)

    for resource in thresholds:
        load.used[resource] -= cluster.memo.of_rows(("with the node", resource), partial(fixed, resource))
    return load
