"""When the extra pod of a surge makes a HorizontalPodAutoscaler add replicas, which it may never take away again.

Once a metric is further from its target than the tolerance, the controller wants that ratio times the number of pods
that the Deployment selects, rounded up. A released pod is one of them.
"""

from functools import cached_property
from math import ceil

from trimtab.cluster.state import Cluster
from trimtab.descheduling.workloads import workload_of
from trimtab.objects.autoscalers import HorizontalPodAutoscaler, Metric
from trimtab.objects.pod import Pod


class Autoscalers:
    """Lives for one look at one cluster."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def raised_by_extra(self, pod: Pod) -> str | None:
        """How one more pod like this would raise its workload's replicas."""
        autoscaler, workload = self._by_target.get(workload_of(pod, self._cluster)), self._cluster.workload_of(pod)
        if not (autoscaler and workload and autoscaler.scales_up and 0 < workload.replicas < autoscaler.max_replicas):
            return None
        size = workload.replicas
        as_it_is = (_wanted(metric, size, 0, autoscaler) for metric in autoscaler.metrics)
        anyway = max(size, autoscaler.min_replicas, *as_it_is)
        for metric in autoscaler.metrics if anyway < autoscaler.max_replicas else ():
            if _wanted(metric, size, 1, autoscaler) > anyway:
                return (
                    f"its HorizontalPodAutoscaler {autoscaler.name} would count the extra pod, and raise the replicas "
                    f"above {anyway} for {metric.name}"
                )
        return None

    @cached_property
    def _by_target(self) -> dict[str, HorizontalPodAutoscaler]:
        return {each.target: each for _, each in sorted(self._cluster.all("HorizontalPodAutoscaler").items())}


def _wanted(metric: Metric, replicas: int, extra: int, autoscaler: HorizontalPodAutoscaler) -> int:
    """Load spreads over the extra pod. Memory does not, nor does a value that is measured outside the pods."""
    if metric.current is None or metric.target <= 0:
        return 0
    is_outside = metric.source in ("Object", "External")
    pods = replicas if is_outside and metric.measure == "AverageValue" else replicas + extra  # that one counts no pods
    spreads = not is_outside and metric.name != "memory"
    total = metric.current * (replicas if spreads else pods) / metric.target
    low, high = autoscaler.tolerated
    return replicas if low <= round(total / pods, 9) <= high else ceil(round(total, 9))
