"""The pods that a drain leaves to their operator, and what that operator will do."""

from collections.abc import Iterable, Iterator

from trimtab.cluster.state import Cluster
from trimtab.descheduling.eligibility.budgets import budget_objection
from trimtab.descheduling.harm.availability import serves
from trimtab.descheduling.operators import OnCordon, Operator, is_primary, operator_of
from trimtab.descheduling.plan import Refusal
from trimtab.descheduling.workloads import tenants
from trimtab.objects.meta import FrozenMap
from trimtab.objects.pod import Pod
from trimtab.objects.selectors import Selector

AWAITS_OPERATOR = "AwaitsOperator"


def left_to_operator(pod: Pod, cluster: Cluster) -> Refusal | None:
    """A primary stays even without a budget: evicting it would be a failover."""
    if (operator := operator_of(pod)) is None:
        return None
    if is_primary(pod) and _other_instances(pod, cluster):
        needs = "all instances Ready, no other on its node, and one on a node that is not cordoned"
        return Refusal(AWAITS_OPERATOR, f"it is the primary until {operator.name}'s switchover, which needs {needs}")
    if operator.on_cordon is OnCordon.LIFTS_BUDGET and budget_objection(pod, cluster):
        needs = "the node's volumes have left, and each has a healthy replica elsewhere"
        return Refusal(AWAITS_OPERATOR, f"{operator.name} lifts its budget once {needs}")
    return None


def operators_act(pods: Iterable[Pod], cluster: Cluster) -> Iterator[str]:
    """Does in the cluster what the operators of these pods on cordoned nodes would do now, and says what."""
    for pod in list(pods):
        if (operator := operator_of(pod)) is None or not left_to_operator(pod, cluster):
            continue
        if operator.on_cordon is OnCordon.SWITCHES_OVER and (heir := _heir(pod, cluster)):
            roles = {key: value for key, value in operator.primary if key in pod.labels}
            cluster.put(heir.changed(labels=FrozenMap(heir.labels | roles)))
            cluster.put(pod.changed(labels=FrozenMap(pod.labels | dict.fromkeys(roles, "replica"))))
            yield f"{pod.key} is a primary. The drain waits for the switchover that {operator.name} makes on a cordon."
        elif operator.on_cordon is OnCordon.LIFTS_BUDGET and not _has_volumes(pod.node_name, operator, cluster):
            own = [each for each in cluster.budgets_for(pod) if _is_only_for(each.selector, pod, cluster)]
            for budget in own:
                cluster.remove(budget.kind, budget.key)
            if own:
                yield (
                    f"The drain waits for {operator.name} to lift the budget of {pod.key}. It does once the node's "
                    "volumes have left, unless the last healthy replica of one is there, which cannot be seen here."
                )


def _other_instances(pod: Pod, cluster: Cluster) -> list[Pod]:
    pods = cluster.pods_of(pod.controller.uid) if pod.controller else ()
    return sorted((each for each in pods if each.key != pod.key and not each.finished), key=lambda each: each.key)


def _heir(primary: Pod, cluster: Cluster) -> Pod | None:
    others = _other_instances(primary, cluster)
    if not (serves(primary) and all(serves(each) and each.node_name != primary.node_name for each in others)):
        return None
    return next((e for e in others if (node := cluster.nodes.get(e.node_name)) and not node.unschedulable), None)


def _is_only_for(selector: Selector, pod: Pod, cluster: Cluster) -> bool:
    """A budget that also covers other nodes' pods is somebody else's."""
    return all(each.node_name == pod.node_name for each in cluster.pods_matching(selector, pod.namespace))


def _has_volumes(node: str, operator: Operator, cluster: Cluster) -> bool:
    """A volume that is not known may be one."""
    for key in (key for pod in tenants(cluster.pods_on(node)) for key in pod.claim_keys):
        claim = cluster.claims.get(key)
        volume = cluster.volumes.get(claim.volume) if claim else None
        if volume is None or (volume.attachment and volume.attachment.driver == operator.driver):
            return True
    return False
