"""HorizontalPodAutoscalers, in the form of autoscaling/v2, and Karpenter's NodePools."""

from typing import NamedTuple

from trimtab.objects.meta import Int32, Owner, Stored, Wire, WireObject
from trimtab.objects.node import Taint
from trimtab.objects.quantity import Quantity, read_milli

_TOLERANCE = 0.1  # kube-controller-manager's default


class Metric(NamedTuple):
    source: str  # Resource, ContainerResource, Pods, Object or External
    name: str
    measure: str  # Utilization, which is in percent, AverageValue or Value
    target: float
    current: float | None


class HorizontalPodAutoscaler(Stored, frozen=True):
    target: str  # `namespace/Kind/name`
    min_replicas: int
    max_replicas: int
    metrics: tuple[Metric, ...]
    scales_up: bool
    tolerated: tuple[float, float]  # it rests while a metric's ratio to its target is between these


class _Amount(Wire, frozen=True):
    type: str = ""
    average_utilization: Int32 | None = None
    average_value: Quantity | None = None
    value: Quantity | None = None


class _Named(Wire, frozen=True):
    name: str = ""


class _Source(Wire, frozen=True):
    name: str = ""
    container: str = ""
    metric: _Named | None = None
    target: _Amount | None = None
    current: _Amount | None = None


class _Metric(Wire, frozen=True):
    type: str = ""
    resource: _Source | None = None
    container_resource: _Source | None = None
    pods: _Source | None = None
    object: _Source | None = None
    external: _Source | None = None

    @property
    def source(self) -> _Source:
        return self.resource or self.container_resource or self.pods or self.object or self.external or _Source()

    @property
    def identity(self) -> tuple[str, str, str]:
        source = self.source
        return self.type, source.metric.name if source.metric else source.name, source.container


class _Rules(Wire, frozen=True):
    select_policy: str | None = None
    tolerance: Quantity | None = None


class _Behavior(Wire, frozen=True):
    scale_up: _Rules | None = None
    scale_down: _Rules | None = None


class _Spec(Wire, frozen=True):
    scale_target_ref: Owner | None = None
    min_replicas: Int32 | None = None
    max_replicas: Int32 = 0
    metrics: tuple[_Metric, ...] | None = None
    behavior: _Behavior | None = None


class _Status(Wire, frozen=True):
    current_metrics: tuple[_Metric, ...] | None = None


class WireAutoscaler(WireObject, frozen=True):
    spec: _Spec | None = None
    status: _Status | None = None


def read_autoscaler(wire: WireAutoscaler) -> HorizontalPodAutoscaler:
    spec, seen = wire.spec or _Spec(), list((wire.status or _Status()).current_metrics or ())
    target, behavior = spec.scale_target_ref or Owner(), spec.behavior or _Behavior()
    up, down = behavior.scale_up or _Rules(), behavior.scale_down or _Rules()
    return HorizontalPodAutoscaler(
        key=wire.metadata.key,
        target=f"{wire.metadata.namespace or 'default'}/{target.kind}/{target.name}",
        min_replicas=1 if spec.min_replicas is None else spec.min_replicas,
        max_replicas=spec.max_replicas,
        metrics=tuple(_metric(each, seen) for each in spec.metrics or ()),
        scales_up=up.select_policy != "Disabled",
        tolerated=(1 - _tolerance(down), 1 + _tolerance(up)),
    )


def _metric(wanted: _Metric, seen: list[_Metric]) -> Metric:
    """Takes its status out of `seen`, where metrics of one name are in the order of the spec."""
    status = next((each for each in seen if each.identity == wanted.identity), None)
    if status:
        seen.remove(status)
    target, (source, name, _) = wanted.source.target or _Amount(), wanted.identity
    current = _number((status and status.source.current) or _Amount(), target.type, "status.currentMetrics")
    return Metric(source, name, target.type, _number(target, target.type, "spec.metrics") or 0, current)


def _number(amount: _Amount, measure: str, field: str) -> float | None:
    if measure == "Utilization":
        return amount.average_utilization
    name, quantity = ("value", amount.value) if measure == "Value" else ("averageValue", amount.average_value)
    return None if quantity is None else read_milli({name: quantity}, field, unchecked=True)[name] / 1000


def _tolerance(rules: _Rules) -> float:
    if rules.tolerance is None:
        return _TOLERANCE
    return read_milli({"tolerance": rules.tolerance}, "spec.behavior", unchecked=True)["tolerance"] / 1000


class NodePool(Stored, frozen=True):
    taints: tuple[Taint, ...]
    consolidates: bool  # it evicts the pods of underused nodes
    keeps_empty_nodes: str  # the setting that makes it so, if any


class _Budget(Wire, frozen=True):
    nodes: str | int = "10%"
    schedule: str | None = None
    reasons: tuple[str, ...] | None = None


class _Disruption(Wire, frozen=True):
    consolidation_policy: str | None = None
    consolidate_after: str | None = None
    budgets: tuple[_Budget, ...] | None = None

    def forbids(self, reason: str) -> bool:
        """At all times."""
        always = (each for each in self.budgets or () if str(each.nodes) in ("0", "0%") and not each.schedule)
        return any(each.reasons is None or reason in each.reasons for each in always)


class _Claim(Wire, frozen=True):
    taints: tuple[Taint, ...] | None = None


class _Template(Wire, frozen=True):
    spec: _Claim | None = None


class _PoolSpec(Wire, frozen=True):
    template: _Template | None = None
    disruption: _Disruption | None = None
    replicas: int | None = None


class WireNodePool(WireObject, frozen=True):
    spec: _PoolSpec | None = None


def read_node_pool(wire: WireNodePool) -> NodePool:
    spec = wire.spec or _PoolSpec()
    disruption, claim = spec.disruption or _Disruption(), (spec.template and spec.template.spec) or _Claim()
    settings = {
        "a fixed number of replicas": spec.replicas is not None,
        "consolidateAfter: Never": disruption.consolidate_after == "Never",
        "a disruption budget of 0 nodes": disruption.forbids("Empty"),
    }
    idle = spec.replicas is not None or disruption.consolidate_after == "Never" or disruption.forbids("Underutilized")
    return NodePool(
        key=wire.metadata.name,
        taints=claim.taints or (),
        consolidates=disruption.consolidation_policy != "WhenEmpty" and not idle,
        keeps_empty_nodes=next((setting for setting, is_set in settings.items() if is_set), ""),
    )
