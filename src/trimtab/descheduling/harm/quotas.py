"""How many more pods the ResourceQuotas of a namespace admit."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from trimtab.cluster.state import Cluster
from trimtab.descheduling.workloads import next_requests
from trimtab.objects.meta import FrozenMap
from trimtab.objects.pod import Pod
from trimtab.objects.quotas import ResourceQuota, Traits, charge, charge_of

_BYTES = ("memory", "ephemeral-storage", "hugepages-")


class Room(NamedTuple):
    pods: int
    reason: str  # why the one after those is refused


def quota_room(pod: Pod, cluster: Cluster, *, once_gone: bool = False) -> Room | None:
    """How many more pods like this one's replacement are admitted: beside it, or `once_gone`. None: any number."""
    if not (quotas := cluster.admission.quotas_in(pod.namespace)):
        return None
    traits, asked, freed = Traits.of(pod), _next_charge(pod, cluster), charge_of(pod) if once_gone else {}
    rooms = (room for quota in quotas if quota.covers(traits) for room in _rooms(quota, pod, asked, freed, cluster))
    return min(rooms, default=None)


def refund(pod: Pod, cluster: Cluster) -> None:
    """Takes a pod that is gone for good out of its quotas' status, as their controller would."""
    freed = charge_of(pod)
    for quota in cluster.admission.quotas_in(pod.namespace):
        if quota.covers(Traits.of(pod)):
            used = {name: max(0, amount - freed.get(name, 0)) for name, amount in quota.used.items()}
            cluster.put(replace(quota, used=FrozenMap(used)))


def bill(pod: Pod, cluster: Cluster) -> None:
    """Enters a new pod in its quotas' status, as admission would."""
    asked = charge_of(pod)
    for quota in cluster.admission.quotas_in(pod.namespace):
        if quota.covers(Traits.of(pod)):
            used = {name: amount + asked.get(name, 0) for name, amount in quota.used.items()}
            cluster.put(replace(quota, used=FrozenMap(used)))


def _next_charge(pod: Pod, cluster: Cluster) -> dict[str, int]:
    limits: dict[str, int] = pod.containers.limits
    if (workload := cluster.workload_of(pod)) and workload.template:
        limits = limits | {name: max(most, limits.get(name, 0)) for name, most in workload.template.limits.items()}
    return charge(next_requests(pod, cluster).wanted, limits)


def _rooms(
    quota: ResourceQuota, pod: Pod, asked: dict[str, int], freed: dict[str, int], cluster: Cluster
) -> Iterator[Room]:
    """Admission ignores a resource that the pod asks none of, however far that is overdrawn."""
    for resource, hard in quota.hard.items():
        if resource in pod.containers.unstated:
            yield Room(0, f"quota {quota.key} demands {resource} of every container, and one has none")
        elif amount := asked.get(resource):
            # The status lags behind the pods of a plan, and the pods may be only a part of their cluster's.
            used = max(quota.used.get(resource, 0), cluster.admission.charged(quota, resource))
            used = max(0, used - freed.get(resource, 0))
            most, taken, each = (_shown(resource, number) for number in (hard, used, amount))
            users = "other pods use" if freed else "pods use"
            reason = f"quota {quota.key} limits {resource} to {most}, {users} {taken}, and a new one needs {each}"
            yield Room(max(0, hard - used) // amount, reason)


def _shown(resource: str, amount: int) -> str:
    name = resource.partition(".")[2]
    if name == "cpu":
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    if amount and name.startswith(_BYTES):
        for unit, size in (("Gi", 2**30), ("Mi", 2**20)):
            if amount % size == 0:
                return f"{amount // size}{unit}"
    return str(amount)
