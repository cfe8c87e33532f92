"""LowNodeUtilization: while some nodes are underused, takes load off the overused ones."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from math import inf
from typing import Literal

import numpy as np

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.arguments import Names, Problems, exclusions_only, not_negative, percentages
from trimtab.descheduling.eligibility.order import eviction_order
from trimtab.descheduling.goals import Destinations, Goal, Guard, Onto, Rank
from trimtab.descheduling.harm.availability import importance
from trimtab.descheduling.measures.excess import AIM, Deviation, Excess, LessExcess, lowering
from trimtab.descheduling.measures.nodes import names_in, uncordoned
from trimtab.descheduling.measures.pools import trading_groups
from trimtab.descheduling.measures.thresholds import Band, Targets, classify
from trimtab.descheduling.measures.usage import METRIC, Measured, Queried, Requested
from trimtab.descheduling.measures.utilization import Load, why_none_underused
from trimtab.descheduling.plan import Cause, Code, NodeClasses, Refusal
from trimtab.descheduling.planner.draft import Verdict
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.descheduling.wording import count, percent
from trimtab.formats.spec import Spec
from trimtab.objects.pod import Pod

_WASTE = 1e-6


class PrometheusQuery(Spec, frozen=True):
    query: str = ""


class MetricsUtilization(Spec, frozen=True):
    metrics_server: bool = False
    source: Literal["", "KubernetesMetrics", "Prometheus"] = ""
    prometheus: PrometheusQuery | None = None

    def problems(self) -> Problems:
        if not (self.source or self.metrics_server):
            yield "source", "must be KubernetesMetrics or Prometheus"
        if self.source and self.metrics_server:
            yield "metricsServer", "set only one of source and metricsServer"
        if self.source == "KubernetesMetrics" and self.prometheus:
            yield "prometheus", "cannot be set when the source is KubernetesMetrics"
        if self.source == "Prometheus" and not self.query:
            yield "prometheus.query", "is required when the source is Prometheus"

    @property
    def query(self) -> str:
        return self.prometheus.query if self.prometheus and self.source == "Prometheus" else ""


class EvictionLimits(Spec, frozen=True):
    node: int | None = None

    def problems(self) -> Problems:
        yield from not_negative("node", self.node)


class Args(Spec, frozen=True):
    thresholds: dict[str, float] = {}  # noqa: RUF012 (msgspec copies an empty default)
    target_thresholds: dict[str, float] = {}  # noqa: RUF012
    use_deviation_thresholds: bool = False
    number_of_nodes: int = 0
    metrics_utilization: MetricsUtilization | None = None
    evictable_namespaces: Names = Names()
    eviction_limits: EvictionLimits = EvictionLimits()

    def problems(self) -> Problems:
        low, high = self.thresholds, self.target_thresholds
        yield from percentages("thresholds", low)
        yield from percentages("targetThresholds", high)
        yield from exclusions_only("evictableNamespaces", self.evictable_namespaces)
        if low and high and low.keys() != high.keys():
            yield "targetThresholds", f"must name the same resources as thresholds ({', '.join(low)})"
        for resource, limit in low.items():
            if limit > high.get(resource, 100) and resource in high and not self.use_deviation_thresholds:
                yield f"thresholds.{resource}", f"{limit:g} is above targetThresholds.{resource}, {high[resource]:g}"
        if self.metrics_utilization and self.metrics_utilization.query and list(low) != [METRIC]:
            yield "thresholds", f"must name only {METRIC} when the source is Prometheus"

    @property
    def band(self) -> Band:
        return Band(self.thresholds, self.target_thresholds)


class LowNodeUtilization(Strategy):
    args: Args
    Args = Args
    _grouped: list[Mask] | None = None

    def prepare(self, planner: Planner) -> Iterator[Guard]:
        self._gauge = self._choose_gauge(planner)
        self._idle: str | None
        if missing := self._gauge.missing(node.key for node in planner.nodes):
            self._idle = f"usage is missing or stale for {len(missing)} of {len(planner.nodes)} nodes ({missing[0]})"
            planner.warn(f"{self._idle}, so it evicts nothing. Only `trimtab descheduler` reads usage")
            return
        self._classes = planner.classes(planner.first_classes() or self._classify(planner))
        self._idle = self._why_idle(self._classes, planner)
        if self.args.metrics_utilization is None:
            yield Excess(Targets(self._classes.targets, self._classes.group_targets)).guard()
            if self.args.use_deviation_thresholds:
                groups = (names_in(group, planner.cluster) for group in self._groups(planner))
                yield Deviation(self.args.target_thresholds, groups).guard()
        else:
            yield Guard(Rank.LOAD, "the load of an overused node", partial(_not_onto, self._classes.overused))

    def balance(self, planner: Planner) -> None:
        if self._idle:
            planner.note(self._idle)
            return
        cluster, load, classes = planner.cluster, self._load(planner), self._classes
        self._targets = Targets(classes.targets, classes.group_targets)
        self._underused = Destinations(frozenset(classes.underused), "underused")
        rows = {node: cluster.columns.row_of[node] for node in classes.overused if node in cluster.nodes}
        for node in sorted(rows, key=lambda node: -self._urgency(node, rows[node], load)):
            self._relieve(node, load, planner)

    def _groups(self, planner: Planner) -> list[Mask]:
        self._grouped = self._grouped or trading_groups(planner.cluster, planner.node_mask)
        return self._grouped

    def _urgency(self, node: str, row: int, load: Load) -> float:
        return load.overshoot(row, self._targets.on(node))

    def _choose_gauge(self, planner: Planner) -> Requested:
        source, usage = self.args.metrics_utilization, planner.usage
        if source is None:
            return Requested(self.args.thresholds)
        return Queried(usage.queries.get(source.query, {})) if source.query else Measured(self.args.thresholds, usage)

    def _load(self, planner: Planner) -> Load:
        return self._gauge.load(planner.cluster, [*planner.so_far.evicted, *planner.moves])

    def _classify(self, planner: Planner) -> NodeClasses:
        args, load, nodes = self.args, self._load(planner), planner.node_mask
        return classify(
            args.band, load, nodes, self._groups(planner), planner.cluster, deviations=args.use_deviation_thresholds
        )

    def _why_none_underused(self, load: Load, planner: Planner) -> str:
        cluster, band, groups = planner.cluster, self.args.band, self._groups(planner)
        if not groups and (planner.node_mask & uncordoned(cluster)).any():
            return "no node is underused: taints or selectors keep every pod off every node"
        nodes = groups[0] if groups else np.zeros_like(planner.node_mask)
        band = band.around_mean(load, nodes) if self.args.use_deviation_thresholds else band
        return why_none_underused(load, band.low, nodes, cluster)

    def _why_idle(self, classes: NodeClasses, planner: Planner) -> str | None:
        cluster, load, underused = planner.cluster, self._load(planner), len(classes.underused)
        if not underused:
            return self._why_none_underused(load, planner)
        if underused <= self.args.number_of_nodes:
            return f"{count(underused, 'node')} underused, and numberOfNodes is {self.args.number_of_nodes}"
        if classes.overused:
            return None
        shares = (
            (load.percent_on(cluster.columns.row_of[n.key], r), r, n) for n in planner.nodes for r in classes.targets
        )
        targets = Targets(classes.targets, classes.group_targets)
        used, resource, node = max(shares, key=lambda each: each[0] - targets.on(each[2].key)[each[1]])
        target = percent(targets.on(node.key)[resource])
        return f"no node is overused: {node.key} is nearest on {resource}, {percent(used)} against {target}"

    def _relieve(self, node: str, load: Load, planner: Planner) -> None:
        row, targets = planner.cluster.columns.row_of[node], self._targets.on(node)
        if not (misses := load.misses(row, targets)):  # an earlier round has relieved it
            return
        allowed = self._allowance(node, planner)
        for pod in self._in_order(planner.pods_on(node), row, load, planner):
            amounts = self._gauge.of_pod(pod)
            if not self.args.evictable_namespaces.admits(pod.namespace):
                planner.skip(pod, Refusal(Code.PROTECTED, "evictableNamespaces excludes it"))
            elif amounts is None:
                planner.skip(pod, planner.protection(pod) or Refusal(Code.NO_USAGE, "its usage is missing or stale"))
            elif allowed <= 0:
                spent = Refusal(Code.LIMIT, "the limit for its node is reached (evictionLimits.node)", Cause.NODE_LIMIT)
                planner.skip(pod, planner.protection(pod) or spent)
            elif verdict := self._offer(pod, self._goal(misses, amounts, row, load, planner.cluster), planner):
                allowed -= 1
                load.add(row, amounts, -1)
                if landing := verdict.moves[0].to:
                    load.add(planner.cluster.columns.row_of[landing], amounts, 1)
                if not (misses := load.misses(row, targets)):
                    return

    def _offer(self, pod: Pod, goal: Goal, planner: Planner) -> Verdict:
        return planner.try_move(pod, goal)

    def _in_order(self, pods: list[Pod], row: int, load: Load, planner: Planner) -> Iterator[Pod]:
        """Least important first; among equals, the pod that now helps most, so that fewer have to move."""
        targets = self._targets.on(planner.cluster.columns.names[row])
        scales = {resource: 100 / max(1, int(load.capacity[resource][row])) for resource in targets}
        # Steering fills the underused nodes to their targets, so of two pods that help alike the smaller goes.
        waste = _WASTE * planner.options.steer

        def help_of(pod: Pod) -> float:
            amounts = self._gauge.of_pod(pod) or {}
            sizes = [amounts.get(resource, 0) * scale for resource, scale in scales.items()]
            return sum(map(min, sizes, over)) - sum(sizes) * waste

        classes: defaultdict[tuple[int, tuple[int, int, bool]], dict[str, Pod]] = defaultdict(dict)
        for pod in pods:
            classes[importance(pod, planner.cluster), eviction_order(pod)][pod.key] = pod
        for _, equals in sorted(classes.items()):
            while equals:  # in a new order after each move
                made = planner.move_count
                over = [max(0.0, load.percent_on(row, resource) - target) for resource, target in targets.items()]
                for pod in sorted(equals.values(), key=help_of, reverse=True):
                    yield equals.pop(pod.key)
                    if planner.move_count != made:
                        break

    def _allowance(self, node: str, planner: Planner) -> float:
        limit = self.args.eviction_limits.node
        if limit is None and not isinstance(self._gauge, Queried):
            return inf
        own = (node, planner.profile, planner.strategy)
        spent = sum((move.source, move.profile, move.strategy) == own for move in planner.so_far.evicted)
        return (1 if limit is None else limit) - spent

    def _goal(self, misses: list[str], amounts: Mapping[str, int], row: int, load: Load, cluster: Cluster) -> Goal:
        reason, targets = f"its node is overused on {misses[0]}", self._targets
        if isinstance(self._gauge, Queried):
            return Onto(reason, self._classes.underused, Rank.LOAD, "be underused")
        if isinstance(self._gauge, Measured):
            goal = Onto(reason, names_in(lowering(amounts, row, load, targets, cluster), cluster), Rank.LOAD, AIM)
            goal.destinations = self._underused
            return goal
        return LessExcess(reason, targets, self._underused)


def _not_onto(nodes: tuple[str, ...], pod: Pod, cluster: Cluster) -> Mask:
    return ~cluster.node_labels.named(nodes)
