"""What applying manifests has done."""

from dataclasses import dataclass, field
from math import ceil

from msgspec.structs import replace

from trimtab.analysis.simulation.record import PendingPods
from trimtab.cluster.state import Cluster
from trimtab.descheduling.harm.availability import serves
from trimtab.descheduling.wording import count
from trimtab.errors import InputError
from trimtab.scheduling.engine import Placement


@dataclass
class Applied:
    notes: list[str] = field(default_factory=list)
    pods: list[str] = field(default_factory=list)
    """The keys of the new ones."""
    placements: list[Placement] = field(default_factory=list)
    """Those that rollouts have made."""
    refused: list[PendingPods] = field(default_factory=list)
    """Pods that admission would not let be made."""
    budgets: set[str] = field(default_factory=set)
    """Those whose status is out of date."""

    @property
    def warnings(self) -> list[str]:
        return [f"{count(e.count, 'pod')} of {e.workload} would be refused: {e.message}." for e in self.refused]

    def count_budgets(self, cluster: Cluster) -> None:
        """As the disruption controller would, once the new pods have been scheduled."""
        for budget in map(cluster.budgets.__getitem__, sorted(self.budgets)):
            near = (pod for pod in cluster.waiting.values() if pod.namespace == budget.namespace)
            pods = [*cluster.pods_matching(budget.selector, budget.namespace)]
            pods += (pod for pod in near if budget.selector.matches(pod.labels))
            if budget.max_unavailable is None:
                desired = ceil(scaled(budget.min_available or 0, len(pods)))
            else:
                desired = max(0, len(pods) - ceil(scaled(budget.max_unavailable, len(pods))))
            healthy = sum(map(serves, pods))
            counted = replace(budget, expected_pods=len(pods), desired_healthy=desired, current_healthy=healthy)
            cluster.put(replace(counted, has_status=True, observed=True, disruptions_allowed=max(0, healthy - desired)))


def scaled(amount: int | str, whole: int) -> float:
    try:
        return int(amount[:-1]) * whole / 100 if isinstance(amount, str) and amount.endswith("%") else int(amount)
    except ValueError:
        raise InputError(f"{amount!r} is no number or percentage") from None
