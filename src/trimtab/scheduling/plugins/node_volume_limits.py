"""Keeps nodes within the number of volumes that each CSI driver can attach."""

from collections.abc import Iterator

import numpy as np

from trimtab.cluster.arrays import Ints, Mask, Rows
from trimtab.cluster.state import Cluster
from trimtab.objects.pod import Pod
from trimtab.objects.podspec.volumes import MIGRATED_DRIVERS, Attachment
from trimtab.scheduling.claims import not_owner
from trimtab.scheduling.framework import (
    Plugin,
    PodTest,
    Rejection,
)

_UNLIMITED = 2**40


class NodeVolumeLimits(Plugin):
    """Rejects nodes on which the pod's volumes would exceed a limit in the node's CSINode."""

    also_at = ("preFilter",)

    def filter(self, pod: Pod, cluster: Cluster, candidates: Mask) -> Iterator[Rejection]:
        if not _mounts(pod):
            return
        for reason in _unusable(pod, cluster):
            yield Rejection(np.ones_like(candidates), reason, resolvable=False)
        if self.version.requires_csi_driver:
            yield from _missing_drivers(pod, cluster)
        if not cluster.all("CSINode"):
            return
        wanted = _attachments(pod, cluster)
        for driver in {each.driver for each in wanted}:
            own = {each for each in wanted if each.driver == driver}
            limits = _limits(driver, cluster)
            full = candidates & (_most_attached(cluster) + len(own) > limits)
            for row in full.nonzero()[0].tolist():  # only nodes that are close to their limit need an exact count
                full[row] = _exceeds(own, driver, cluster.columns.names[row], int(limits[row]), cluster)
            yield Rejection(full, "node(s) exceed max volume count")

    def rivals(self, pod: Pod, cluster: Cluster) -> PodTest | None:
        return (lambda other: _mounts(other) > 0) if _mounts(pod) and cluster.all("CSINode") else None


def _mounts(pod: Pod) -> int:
    volumes = pod.volumes
    return len(volumes.claims) + len(volumes.ephemeral) + len(volumes.inline)


def _unusable(pod: Pod, cluster: Cluster) -> Iterator[str]:
    """In the default profile, a pre-filter has refused such a pod already."""
    for at, key in enumerate(pod.claim_keys):
        if (claim := cluster.claims.get(key)) is None:
            yield f'looking up PVC {key}: persistentvolumeclaim "{key.partition("/")[2]}" not found'
        elif at in pod.volumes.ephemeral_at and claim.owner_uid != pod.uid:
            yield not_owner(claim, pod)


def _missing_drivers(pod: Pod, cluster: Cluster) -> Iterator[Rejection]:
    """Only a driver that asks for it keeps pods off the nodes where it is not installed."""
    for name in sorted({each.driver for each in _attachments(pod, cluster)}):
        if (driver := cluster.get("CSIDriver", name)) and driver.required_on_node:
            yield Rejection(_lacking(name, cluster), f"{name} CSI driver is not installed on the node")


def _lacking(driver: str, cluster: Cluster) -> Mask:
    csi_nodes = cluster.all("CSINode")
    return cluster.node_labels.where(
        ("lacks driver", driver, cluster.revision("CSINode")),
        lambda node: node.key not in csi_nodes or driver not in csi_nodes[node.key].drivers,
    )


def _attachments(pod: Pod, cluster: Cluster) -> set[Attachment]:
    """A claim with no volume yet counts against its class's provisioner."""
    found = set(pod.volumes.inline)
    for claim in filter(None, map(cluster.claims.get, pod.claim_keys)):
        if volume := cluster.volumes.get(claim.volume):
            found.update([volume.attachment] if volume.attachment else ())
        elif storage_class := cluster.storage_classes.get(claim.storage_class):
            driver = MIGRATED_DRIVERS.get(storage_class.provisioner, storage_class.provisioner)
            found.add(Attachment(driver, f"claim {claim.key}"))
    return found


def _exceeds(own: set[Attachment], driver: str, node: str, limit: int, cluster: Cluster) -> bool:
    in_use = {each for other in cluster.pods_on(node) if _mounts(other) for each in _attachments(other, cluster)}
    new = own - in_use
    for each in cluster.relations.attachments_on(node):  # still attached, perhaps for a pod that has gone
        if (volume := cluster.volumes.get(each.volume)) and volume.attachment and not volume.in_tree:
            in_use.add(Attachment(each.driver, volume.attachment.handle))
    return bool(new) and len(new) + sum(each.driver == driver for each in in_use) > limit


def _limits(driver: str, cluster: Cluster) -> Ints:
    def compute() -> Ints:
        found = map(cluster.all("CSINode").get, cluster.columns.names)
        return np.array([each.limits.get(driver, _UNLIMITED) if each else _UNLIMITED for each in found], np.int64)

    return cluster.memo.of_nodes(("attach limits", driver, cluster.revision("CSINode")), compute)


def _most_attached(cluster: Cluster) -> Ints:
    """An upper bound on each node's attached volumes, of all drivers."""
    columns = cluster.columns

    def mounted(rows: Rows) -> Ints:
        chosen = rows.tolist()
        return np.array([sum(map(_mounts, columns.residents[row].values())) for row in chosen], np.int64)

    def attached() -> Ints:
        return np.array([len(cluster.relations.attachments_on(name)) for name in columns.names], np.int64)

    lingering = cluster.memo.of_nodes(("attachments", cluster.revision("VolumeAttachment")), attached)
    return cluster.memo.of_rows("mounts", mounted) + lingering
