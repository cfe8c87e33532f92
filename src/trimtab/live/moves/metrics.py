"""Upstream's metrics under upstream's names, and our own beside them."""

import collections
import platform
from collections.abc import Iterator, Sequence

from prometheus_client import Counter, Gauge, Histogram
from prometheus_client.metrics_core import CounterMetricFamily, Metric, UnknownMetricFamily
from prometheus_client.registry import Collector

from trimtab.descheduling.freed import Freed
from trimtab.descheduling.plan import Code, Halt, Move, Reason, Skip
from trimtab.descheduling.policy.reading import Policy
from trimtab.live.moves.evictions import Cause
from trimtab.live.server import new_registry
from trimtab.version import VERSION

SUCCESS, ERROR, DRY_RUN, BACKGROUND = "success", "error", "dry_run", "background"
LANDINGS = ("predicted", "elsewhere", "missed", "unverified")
CYCLE_CAUSES = ("api", "stale_data", "usage", "policy", "plugin", "internal")
CYCLE_RESULTS = ("completed", "deadline", "unrecovered", "braked", "failed")
MOST_WORKLOADS = 200
_MOST_CAUSES = 20
_BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 50, 100)


class Metrics:
    def __init__(self) -> None:
        self.registry = new_registry()
        self._upstream = _Upstream()
        self.registry.register(self._upstream)
        self._evictions = self._counter("evictions", "Evictions, from zero for each strategy.", "strategy", "result")
        self.skips = self._counter("skips", "Pods that a strategy chose and that stayed, once a cycle.", "reason")
        self.errors = self._counter("errors", "Failed evictions, and failures of a cycle or its inputs.", "cause")
        self.landings = self._counter("landings", "Where replacements landed, against the plan.", "result")
        self.unrecovered = self._counter("unrecovered", "Replacements that were not Ready in time.")
        self.cycles = self._counter("cycles", "Cycles, by how they ended.", "result")
        self._workloads = self._counter("workload_evictions", "Evictions by workload.", "namespace", "workload")
        self.last_evictions = self._gauge("last_cycle_evictions", "Evictions in the last cycle, or its dry run.")
        self.last_cycle = self._gauge("last_cycle_timestamp_seconds", "When a cycle last ended without an error.")
        self.nodes = self._gauge("nodes", "Nodes by utilization, at the start of the last cycle.", "state")
        self.backing_off = self._gauge("workloads_backing_off", "Workloads that are left alone after a miss.")
        self.surges = self._counter("surges", "Surges, by how they ended.", "result")
        self.steered = self._counter("steered", "Steered replacements, by where they were bound.", "result")
        self.released = self._gauge("pods_released", "Pods that a surge has taken from their ReplicaSet.")
        self.gated = self._gauge("pods_gated", "Pods that wait at trimtab's scheduling gate.")
        self.suspect_nodes = self._gauge("nodes_closed", "Nodes that take no landings after a failure.")
        self._price = self._gauge("price", "The price of nodes, as Consolidate's last plan left them.", "state")
        self.price_freed = self._counter("price_freed", "The price of the nodes that were emptied and then removed.")
        self._brake = self._gauge("brake", "1 while nothing is evicted for this reason.", "reason")
        self._causes = self._gauge("brake_cause", "The workloads and nodes that set the brake.", "kind", "name")
        self.leader = self._gauge("leader", "1 on the replica that runs the cycles.")
        self.dry_run = self._gauge("dry_run", "1 if nothing is ever evicted.")
        self.policy_valid = self._gauge("policy_valid", "0 while the policy file is broken.")
        self._recent_workloads: dict[tuple[str, str], None] = {}
        self._start_at_zero()

    def expect(self, policy: Policy) -> None:
        """`increase()` misses the first step of a series that does not start at zero."""
        for profile in policy.profiles:
            for strategy in (*profile.deschedule, *profile.balance):
                for result in (SUCCESS, ERROR, DRY_RUN, BACKGROUND):
                    self._evictions.labels(strategy.plugin.name, result)

    def show_prices(self, freed: Freed | None) -> None:
        self._price.clear()
        if freed:
            self._price.labels("in_use").set(freed.after)
            self._price.labels("can_go").set(sum(node.price for node in (*freed.nodes, *freed.empty)))
            self._price.labels("not_removed").set(sum(node.price for node in freed.not_removed))

    def count_eviction(self, move: Move, result: str) -> None:
        self._evictions.labels(move.strategy, result).inc()
        self._upstream.evicted[result, move.strategy, move.profile, move.namespace, move.source] += 1
        if result == SUCCESS:
            self._count_workload((move.namespace, move.workload.partition("/")[2]))

    def count_skips(self, skips: Sequence[Skip]) -> None:
        for code, count in collections.Counter(skip.code for skip in skips).items():
            self.skips.labels(code).inc(count)
        for skip in (skip for skip in skips if skip.code == Code.LIMIT):
            result = f"maximum number of evicted pods per {skip.cause} reached"
            self._upstream.evicted[result, skip.strategy, skip.profile, skip.pod.partition("/")[0], skip.node] += 1

    def show_brake(self, halt: Halt | None) -> None:
        for reason in Reason:
            self._brake.labels(reason).set(halt is not None and halt.reason is reason)
        self._causes.clear()
        for kind, names in (("workload", halt.workloads), ("node", halt.nodes)) if halt else ():
            for name in names[:_MOST_CAUSES]:
                self._causes.labels(kind, name).set(1)

    def observe_cycle(self, seconds: float) -> None:
        self._upstream.timed = True
        for histogram in self._upstream.loops:
            histogram.observe(seconds)

    def observe_strategy(self, strategy: str, profile: str, seconds: float) -> None:
        for histogram in self._upstream.strategies:
            histogram.labels(strategy, profile).observe(seconds)

    def _count_workload(self, labels: tuple[str, str]) -> None:
        """Only the workloads evicted most recently keep a series."""
        self._recent_workloads.pop(labels, None)
        self._recent_workloads[labels] = None
        if len(self._recent_workloads) > MOST_WORKLOADS:
            oldest = next(iter(self._recent_workloads))
            del self._recent_workloads[oldest]
            self._workloads.remove(*oldest)
        self._workloads.labels(*labels).inc()

    def _start_at_zero(self) -> None:
        for metric, values in (
            (self.skips, tuple(Code)),
            (self.errors, (*Cause, *CYCLE_CAUSES)),
            (self.landings, LANDINGS),
            (self.cycles, CYCLE_RESULTS),
            (self.surges, ("completed", "rolled_back")),
            (self.steered, ("landed", "missed", "not_called")),
            (self._brake, tuple(Reason)),
            (self.nodes, ("underused", "overused")),
        ):
            for value in values:
                metric.labels(value)

    def _counter(self, name: str, text: str, *labels: str) -> Counter:
        return Counter(f"trimtab_descheduler_{name}", text, labels, registry=self.registry)

    def _gauge(self, name: str, text: str, *labels: str) -> Gauge:
        return Gauge(f"trimtab_descheduler_{name}", text, labels, registry=self.registry)


class _Upstream(Collector):
    """Upstream has each metric under an old and a new name, and a replica that never led shows only its build."""

    def __init__(self) -> None:
        self.evicted: collections.Counter[tuple[str, ...]] = collections.Counter()
        self.timed = False
        prefixes = ("descheduler", "descheduler_descheduler")
        self.loops = [
            Histogram(
                f"{prefix}_loop_duration_seconds", "Time of a cycle.", buckets=(*_BUCKETS, 250, 500), registry=None
            )
            for prefix in prefixes
        ]
        text, labels = "Time that a strategy took to plan.", ("strategy", "profile")
        self.strategies = [
            Histogram(f"{prefix}_strategy_duration_seconds", text, labels, buckets=_BUCKETS, registry=None)
            for prefix in prefixes
        ]
        labels_of_build = ("AppVersion", "DeschedulerVersion", "GitBranch", "GitSha1", "GoVersion")
        self._build = Gauge("descheduler_build_info", "The build of trimtab.", labels_of_build, registry=None)
        self._build.labels(VERSION, f"trimtab-{VERSION}", "", "", f"python{platform.python_version()}").set(1)

    def collect(self) -> Iterator[Metric]:
        yield from self._build.collect()
        labels, text = ("result", "strategy", "profile", "namespace", "node"), "Evictions, by result."
        for family in (UnknownMetricFamily, CounterMetricFamily) if self.evicted else ():
            metric = family("descheduler_pods_evicted", text, labels=labels)  # The counter gains `_total`.
            for values, count in self.evicted.items():
                metric.add_metric(values, count)
            yield metric
        for histogram in (*self.loops, *self.strategies) if self.timed else ():
            yield from histogram.collect()
