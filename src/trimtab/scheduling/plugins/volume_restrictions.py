"""Keeps pods from sharing volumes that cannot be shared."""

from collections.abc import Iterator

import numpy as np

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.objects.pod import Pod
from trimtab.scheduling.claims import claim_named
from trimtab.scheduling.framework import (
    Plugin,
    PodTest,
    Rejection,
)
from trimtab.scheduling.supposed import supposed


class VolumeRestrictions(Plugin):
    """Allows one pod for a ReadWriteOncePod claim, and one writer a node for a disk attached without a claim."""

    def pre_filter(self, pod: Pod, cluster: Cluster) -> None:
        for name in pod.volumes.claims:
            claim_named(f"{pod.namespace}/{name}", cluster)

    def filter(self, pod: Pod, cluster: Cluster, candidates: Mask) -> Iterator[Rejection]:
        for disk in pod.volumes.disks:
            yield Rejection(cluster.footprints.disk_users(disk).mask(len(candidates)), "node(s) had no available disk")
        if not (exclusive := list(_exclusive(pod, cluster))):
            return
        users = [cluster.footprints.claim_users(f"{pod.namespace}/{name}") for name in exclusive]
        present = sum(int(each.amounts[cluster.columns.alive[each.rows]].sum()) for each in users)
        # Upstream skips this filter unless there is a disk or a bound user, and so overlooks nominated users.
        if present and (pod.volumes.disks or present != _supposed_users(exclusive, pod, cluster)):
            yield Rejection(np.ones_like(candidates), self.version.claim_in_use)

    def rivals(self, pod: Pod, cluster: Cluster) -> PodTest | None:
        exclusive = set(_exclusive(pod, cluster))
        if not (exclusive or pod.volumes.disks):
            return None
        return lambda other: bool(other.volumes.disks) or not exclusive.isdisjoint(other.volumes.claims)


def _supposed_users(claims: list[str], pod: Pod, cluster: Cluster) -> int:
    neighbours = [each for each in supposed(cluster) if each.pod.namespace == pod.namespace]
    return sum(each.change * each.pod.volumes.claims.count(name) for each in neighbours for name in claims)


def _exclusive(pod: Pod, cluster: Cluster) -> Iterator[str]:
    for name in pod.volumes.claims:
        claim = cluster.claims.get(f"{pod.namespace}/{name}")
        if claim and "ReadWriteOncePod" in claim.access_modes:
            yield name
