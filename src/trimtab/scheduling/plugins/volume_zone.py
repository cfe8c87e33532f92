"""Honours the zone and region labels of volumes."""

from collections.abc import Iterator

import numpy as np

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.objects.node import BETA_REGION, BETA_ZONE, REGION, ZONE
from trimtab.objects.pod import Pod
from trimtab.objects.storage import PersistentVolume
from trimtab.scheduling.claims import claim_named
from trimtab.scheduling.framework import (
    Plugin,
    Rejection,
    Unschedulable,
)

# Each label that a volume may have, and the one that stands in for it on a node.
_LABELS = {BETA_ZONE: ZONE, BETA_REGION: REGION, ZONE: ZONE, REGION: REGION}


class VolumeZone(Plugin):
    """Rejects nodes outside the zones and regions that a bound volume is labelled with."""

    node_only = True

    def pre_filter(self, pod: Pod, cluster: Cluster) -> None:
        for name in pod.volumes.claims:
            claim = claim_named(f"{pod.namespace}/{name}", cluster)
            if claim.volume:
                if claim.volume not in cluster.volumes:
                    raise Unschedulable(f'persistentvolume "{claim.volume}" not found')
            elif not claim.storage_class:
                raise Unschedulable("PersistentVolumeClaim had no pv name and storageClass name")
            elif claim.storage_class not in cluster.storage_classes:
                raise Unschedulable(f'storageclass.storage.k8s.io "{claim.storage_class}" not found')
            elif not cluster.storage_classes[claim.storage_class].waits_for_consumer:
                raise Unschedulable("PersistentVolume had no name")

    def filter(self, pod: Pod, cluster: Cluster, candidates: Mask) -> Iterator[Rejection]:
        for name in pod.volumes.claims:
            claim = cluster.claims.get(f"{pod.namespace}/{name}")
            volume = claim and cluster.volumes.get(claim.volume)
            for label in _LABELS.keys() & volume.labels.keys() if volume else ():
                elsewhere = _elsewhere(label, volume, cluster)  # type: ignore[arg-type]
                yield Rejection(elsewhere, "node(s) had no available volume zone", resolvable=False)


def _elsewhere(label: str, volume: PersistentVolume, cluster: Cluster) -> Mask:
    """A node with no zone or region label at all is taken to be in a cluster of one zone."""
    values = frozenset(value.strip() for value in volume.labels[label].split("__"))
    if "" in values:
        return np.zeros(cluster.columns.size, np.bool_)  # upstream ignores a label that it cannot parse
    return cluster.node_labels.where(
        ("outside", label, values),
        lambda node: (
            bool(_LABELS.keys() & node.labels.keys())
            and node.labels.get(label, node.labels.get(_LABELS[label])) not in values
        ),
    )
