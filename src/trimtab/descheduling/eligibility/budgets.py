"""Disruption budgets, judged as the Eviction API judges them and spent inside the plan."""

from collections.abc import Mapping

import msgspec

from trimtab.cluster.state import Cluster
from trimtab.descheduling.workloads import covers_one_pod, migrates
from trimtab.objects.pod import Pod
from trimtab.objects.workloads import PodDisruptionBudget


def budget_objection(pod: Pod, cluster: Cluster) -> str | None:
    budgets = _covering(pod, cluster)
    if len(budgets) > 1:
        return f"the API server evicts no pod that is under several budgets: {', '.join(b.key for b in budgets)}"
    if not budgets or _is_free(pod, budgets[0]):
        return None
    (budget,) = budgets
    if not (budget.has_status and budget.observed):
        return f"budget {budget.key} has no up-to-date status"
    return None if budget.disruptions_allowed > 0 else f"budget {budget.key} allows no further disruption"


def is_only_spent(pod: Pod, cluster: Cluster, before: Mapping[str, PodDisruptionBudget]) -> bool:
    """Whether its budget allowed a disruption `before` a plan's own moves, and so will again."""
    budgets = _covering(pod, cluster)
    first = before.get(budgets[0].key) if len(budgets) == 1 else None
    return first is not None and first.observed and first.disruptions_allowed > 0


def spend_budget(pod: Pod, cluster: Cluster) -> None:
    for budget in _covering(pod, cluster):
        if not _is_free(pod, budget):
            cluster.put(msgspec.structs.replace(budget, disruptions_allowed=budget.disruptions_allowed - 1))


def _covering(pod: Pod, cluster: Cluster) -> list[PodDisruptionBudget]:
    budgets = [] if pod.finished or pod.phase == "Pending" else cluster.budgets_for(pod)
    # KubeVirt may give a machine a budget that allows nothing: the refused request is what starts the migration.
    return [each for each in budgets if not covers_one_pod(each, cluster)] if migrates(pod, cluster) else budgets


def _is_free(pod: Pod, budget: PodDisruptionBudget) -> bool:
    """A pod that is not Ready costs nothing, as long as the rest of the application is healthy."""
    return not pod.ready and (budget.always_allow_unhealthy or budget.current_healthy >= budget.desired_healthy > 0)
