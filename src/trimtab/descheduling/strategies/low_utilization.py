"""LowNodeUtilization: while some nodes are underused, takes load off the overused ones."""

from typing import Literal

from trimtab.descheduling.arguments import Names, Problems, exclusions_only, not_negative, percentages
from trimtab.descheduling.plugin import Plugin
from trimtab.formats.spec import Spec

METRIC = "MetricResource"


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
        for resource, percent in low.items():
            if percent > high.get(resource, 100) and resource in high and not self.use_deviation_thresholds:
                yield f"thresholds.{resource}", f"{percent:g} is above targetThresholds.{resource}, {high[resource]:g}"
        if self.metrics_utilization and self.metrics_utilization.query and list(low) != [METRIC]:
            yield "thresholds", f"must name only {METRIC} when the source is Prometheus"


# LOGIC
class LowNodeUtilization(Plugin):
    name = "LowNodeUtilization"
    Args = Args
    points = frozenset({"balance"})
