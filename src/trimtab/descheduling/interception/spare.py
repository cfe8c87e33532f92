"""How many pods a workload can spare, and how many of those a replica may spend without asking the others."""

from collections.abc import Callable
from datetime import datetime, timedelta

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.recovery import is_proven
from trimtab.descheduling.harm.availability import (
    Loss,
    Outage,
    outage_of,
    outages,
    services_of,
    stays,
    workload_pods,
)
from trimtab.descheduling.harm.replacement import no_replacement
from trimtab.descheduling.release import SURPLUS
from trimtab.descheduling.workloads import is_released
from trimtab.objects.deployments import Deployment
from trimtab.objects.pod import Pod
from trimtab.objects.workloads import Workload


class Spare:
    """One look at the workload of a Ready pod. `is_spent` knows the UIDs of pods that are as good as gone."""

    def __init__(self, pod: Pod, cluster: Cluster, now: datetime, is_spent: Callable[[str], bool]) -> None:
        self._pod, self._cluster, self._now, self._is_spent = pod, cluster, now, is_spent
        self._owners = _owners(pod, cluster)
        self._must_prove = any(each.min_ready_seconds for each in self._owners)
        members = [each for each in workload_pods(pod, cluster) if not (each.finished or is_released(each))]
        self.others = [each for each in members if each.uid != pod.uid and self.counts(each)]
        is_sized = self._owners and self._owners[0].kind != "Job"
        self.size = sum(each.replicas for each in self._owners) if is_sized else max(1, len(members))
        self.least = self._least()
        self.left = len(self.others) - self.least
        """How many more could go after this one. Below 0, not even this one."""

    def counts(self, pod: Pod) -> bool:
        """It is Available, and nobody is about to remove it."""
        if not stays(pod) or SURPLUS in pod.annotations or self._is_spent(pod.uid):
            return False
        return not self._must_prove or is_proven(pod, self._cluster, self._now, timedelta())

    def objection(self) -> str | None:
        """Why the pod cannot be spared."""
        if harm := self.outage() or no_replacement(self._pod, self._cluster):
            return str(harm)
        return f"only {len(self.others)} of its workload's {self.size} pods would be Ready" if self.left < 0 else None

    def outage(self) -> Outage | None:
        return outage_of(self._pod, self._cluster, self.counts)

    def is_last_endpoint(self) -> bool:
        return any(each.loss is Loss.SERVICE for each in outages([self._pod], self._cluster, self.counts))

    def share(self, replicas: int) -> int:
        """How many pods one replica may have let go that the others cannot know of. All replicas agree on it."""
        return max(1, (self.size - self.least) // replicas)

    def reserve(self, replicas: int) -> int:
        """So many may have gone unknown to this one."""
        return (replicas - 1) * self.share(replicas)

    def is_uniform(self) -> bool:
        """Whichever pods the workload keeps, they keep its Services up too."""
        wanted = {pair for service in services_of(self._pod, self._cluster) for pair in service.selects.items()}
        return all(wanted <= each.labels.items() for each in self.others)

    def _least(self) -> int:
        owner = self._owners[0] if self._owners else None
        if owner and owner.kind == "StatefulSet" and self.size >= 3 and not self._cluster.budgets_for(self._pod):
            return self.size // 2 + 1
        top = owner.controller if owner else None
        key = f"{self._pod.namespace}/{top.name}" if top and top.kind == "Deployment" else ""
        deployment: Deployment | None = self._cluster.get("Deployment", key)
        unavailable = deployment.unavailable_of(self.size) if deployment else 0
        return max(1, min((self.size + 1) // 2, self.size - unavailable))


def _owners(pod: Pod, cluster: Cluster) -> list[Workload]:
    """Its controller, or all the revisions of its Deployment."""
    own = cluster.workload_of(pod)
    parent = pod.controller if is_released(pod) else own.controller if own and own.kind == "ReplicaSet" else None
    return list(cluster.relations.workloads_of(parent.uid)) if parent else [own] if own else []
