"""Disruption budgets that block every eviction, whatever the health of their pods."""

from collections import defaultdict
from collections.abc import Iterator

from trimtab.cluster.state import Cluster
from trimtab.descheduling.wording import some
from trimtab.objects.workloads import PodDisruptionBudget


def budget_advice(cluster: Cluster) -> Iterator[tuple[str, str]]:
    """Each problem as (the budgets concerned, what is wrong)."""
    pods_under: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    covered: defaultdict[str, int] = defaultdict(int)
    for pod in cluster.pods.values():
        if not (pod.finished or pod.terminating):
            budgets = tuple(sorted(budget.key for budget in cluster.budgets_for(pod)))
            pods_under[budgets].append(pod.key)
            for key in budgets:
                covered[key] += 1
    for budgets, pods in sorted(pods_under.items()):
        if len(budgets) > 1:
            consequence = "the API server refuses to evict a pod that is under more than one budget"
            yield f"PodDisruptionBudgets {' and '.join(budgets)}", f"overlap on {some(sorted(pods))}; {consequence}"
    for key, count in sorted(covered.items()):
        budget = cluster.get("PodDisruptionBudget", key)
        if cause := _why_never(budget, max(count, budget.expected_pods)):
            yield f"PodDisruptionBudget {key}", f"can never allow an eviction: {cause}"


def _why_never(budget: PodDisruptionBudget, pods: int) -> str | None:
    if budget.max_unavailable is not None and _amount(budget.max_unavailable, pods) == 0:
        return f"maxUnavailable is {budget.max_unavailable}"
    if budget.min_available is not None and (_amount(budget.min_available, pods) or 0) >= pods:
        return f"minAvailable is {budget.min_available}, and it covers {pods} pod{'s' * (pods > 1)}"
    return None


def _amount(value: int | str, pods: int) -> int | None:
    """The disruption controller rounds percentages up."""
    if isinstance(value, int):
        return value
    digits = value.removesuffix("%")
    return -(-int(digits) * pods // 100) if value.endswith("%") and digits.isdecimal() and len(digits) < 9 else None
