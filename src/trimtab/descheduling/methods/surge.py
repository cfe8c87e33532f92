"""Which pods may surge: be released from their ReplicaSet, and evicted once the replacement that it makes is Ready."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import nullcontext
from functools import cached_property

from trimtab.cluster.state import Cluster
from trimtab.descheduling.harm.availability import beyond_a_surge
from trimtab.descheduling.harm.replacement import no_room_for_extra
from trimtab.descheduling.methods.moments import Moment, Replacing, When
from trimtab.descheduling.plan import Cause
from trimtab.descheduling.workloads import RELEASED
from trimtab.objects.deployments import Deployment
from trimtab.objects.meta import FrozenMap, Owner
from trimtab.objects.pod import Pod
from trimtab.objects.selectors import Selector
from trimtab.objects.workloads import PodDisruptionBudget

REVISION_LABEL = "pod-template-hash"
SURGE = "trimtab.io/surge"
NOTES = {
    Cause.NO_DEPLOYMENTS: (
        "Nothing surges, because no Deployments were read. Grant the right to list deployments and networkpolicies, "
        "and take a new snapshot or add both to the dump's kubectl get."
    ),
    Cause.NO_RIGHT: ("Nothing surges without the right to patch pods. Grant it, or set the chart's surge.whereNeeded."),
}
LACKING = {
    "no Deployments were read": Cause.NO_DEPLOYMENTS,
    "it takes the right to patch pods": Cause.NO_RIGHT,
}
"""The obstacles that are not the pod's own."""
_NO_DEPLOYMENTS, _NO_RIGHT = LACKING
_MANY_NODES = frozenset({"ReadWriteMany", "ReadOnlyMany"})


def released(pod: Pod, cluster: Cluster) -> Pod:
    """The old pod while its replacement is scheduled."""
    labels = FrozenMap({key: value for key, value in pod.labels.items() if key != REVISION_LABEL})
    owners = [owner for owner in pod.owners if not owner.controller]
    if deployment := _deployment_over(pod, cluster):
        owners.append(deployment)
    return pod.changed(labels=labels, owners=tuple(owners), annotations=FrozenMap({**pod.annotations, RELEASED: "{}"}))


def _deployment_over(pod: Pod, cluster: Cluster) -> Owner | None:
    workload = cluster.workload_of(pod)
    owner = workload.controller if workload and workload.kind == "ReplicaSet" else None
    return owner if owner and owner.kind == "Deployment" and owner.api_version in ("", "apps/v1") else None


class Surge(Replacing):
    old_goes_first = False

    def begin(self, old: Pod, lingering: bool = False) -> None:
        self.cluster.put(released(old, self.cluster))

    def further_moments(self, old: Pod) -> Iterator[Moment]:
        yield from self.without_terminating(When.OTHERS_GONE)
        self.cluster.remove("Pod", old.key)
        yield from self.without_terminating(When.ALL_GONE)
        yield Moment(When.OLD_GONE, nullcontext(self.cluster))


class Surges:
    """Lives for one look at one cluster."""

    def __init__(self, cluster: Cluster, may_patch_pods: bool = True) -> None:
        self._cluster, self._may_patch_pods = cluster, may_patch_pods

    def obstacle(self, pod: Pod) -> str | None:
        """Why the pod cannot surge, wherever its replacement would land."""
        return next(self._obstacles(pod), None)

    def _obstacles(self, pod: Pod) -> Iterator[str]:
        mark = pod.annotations.get(SURGE, "").strip().lower()
        if mark not in ("", "true"):
            yield f"it is annotated {SURGE}: {pod.annotations[SURGE]}"
        yield from self._from_deployment(pod)
        if not pod.ready:
            yield "it is not Ready, so it serves nobody meanwhile"
        yield from self._from_exclusive_use(pod)
        yield from self._from_selectors(pod)
        if why := beyond_a_surge(pod, self._cluster):
            yield why
        if why := no_room_for_extra(pod, self._cluster):
            yield why
        budgets = self._cluster.budgets_for(pod)
        if len(budgets) > 1:
            yield "it is under several budgets"
        for budget in budgets:
            yield from _from_budget(budget, lifted=mark == "true")
        if not self._may_patch_pods:
            yield _NO_RIGHT

    def _from_deployment(self, pod: Pod) -> Iterator[str]:
        owner = _deployment_over(pod, self._cluster)
        if owner is None:
            yield "it belongs to no Deployment"
            return
        deployment: Deployment | None = self._cluster.get("Deployment", f"{pod.namespace}/{owner.name}")
        if not self._cluster.all("Deployment"):
            yield _NO_DEPLOYMENTS
        elif deployment is None or deployment.uid not in ("", owner.uid):
            yield f"its Deployment, {owner.name}, is not known"
        elif not deployment.surges:
            yield "its Deployment's maxSurge is 0" if deployment.rolling else "its Deployment's strategy is Recreate"
        elif not deployment.settled:
            yield "its Deployment is changing"

    def _from_exclusive_use(self, pod: Pod) -> Iterator[str]:
        for name in pod.volumes.claims:
            claim = self._cluster.claims.get(f"{pod.namespace}/{name}")
            if claim is None:
                yield f"its claim {name} is not known"
            elif not claim.access_modes & _MANY_NODES:
                yield f"only one node or pod may mount its claim {name}"
        if pod.volumes.inline or any(not disk.shared for disk in pod.volumes.disks):
            yield "only one node may attach its disk"
        if any(not claim.template for claim in pod.resource_claims):
            yield "both pods would share its ResourceClaim"

    def _from_selectors(self, pod: Pod) -> Iterator[str]:
        """Losing the label must take the pod from its ReplicaSet, and change nothing else."""
        cluster, loose = self._cluster, released(pod, self._cluster)
        for kind, find in (("Service", cluster.services_for), ("budget", cluster.budgets_for)):
            for key in sorted({each.key for each in find(pod)} ^ {each.key for each in find(loose)}):
                yield f"{kind} {key} selects on {REVISION_LABEL}"
        for key, namespace, selector in self._policies_on_revision:
            if namespace in (None, pod.namespace) and selector.matches(pod.labels) != selector.matches(loose.labels):
                yield f"network policy {key} selects on {REVISION_LABEL}"
        for name, selector in self._adopters.get(pod.namespace, ()):
            if selector.matches(loose.labels):
                yield f"{name} would own it without its {REVISION_LABEL} label"

    @cached_property
    def _policies_on_revision(self) -> list[tuple[str, str | None, Selector]]:
        return [
            (key, namespace, selector)
            for key, policy in sorted(self._cluster.all("NetworkPolicy").items())
            for namespace, selectors in ((policy.namespace, policy.near), (None, policy.far))
            for selector in selectors
            if any(each.key == REVISION_LABEL for each in selector.requirements)
        ]

    @cached_property
    def _adopters(self) -> dict[str, list[tuple[str, Selector]]]:
        """By namespace, the controllers that take in orphans and do not insist on a revision."""
        found = defaultdict(list)
        for kind in ("ReplicaSet", "ReplicationController"):
            for workload in self._cluster.all(kind).values():
                if all(each.key != REVISION_LABEL or each.accepts(None) for each in workload.selector.requirements):
                    found[workload.namespace].append((f"{kind} {workload.name}", workload.selector))
        return {namespace: sorted(adopters) for namespace, adopters in found.items()}


def _from_budget(budget: PodDisruptionBudget, *, lifted: bool) -> Iterator[str]:
    """The surplus pod supplies one disruption, unless the budget is already short of healthy pods."""
    if not lifted and (budget.max_unavailable in (0, "0%") or budget.min_available == "100%"):
        yield f"budget {budget.key} means never, unless the pod is annotated {SURGE}: true"
    if not (budget.has_status and budget.observed):
        yield f"budget {budget.key} has no up-to-date status"
    if budget.disruptions_allowed <= 0 and budget.current_healthy < budget.desired_healthy:
        yield f"budget {budget.key} is short of healthy pods"
