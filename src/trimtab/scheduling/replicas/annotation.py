"""Replica locations that any driver or script writes as annotations."""

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.objects.storage import PersistentVolume

REPLICA_NODES = "trimtab.io/replica-nodes"  # on a PersistentVolume: the nodes with a sound replica
STORAGE_DOWN = "trimtab.io/storage-down"  # on a Node


def flag(text: str | None) -> bool | None:
    """An annotation's true or false, in the spellings that Stork takes. None for anything else."""
    word = (text or "").strip().lower()
    return True if word in ("true", "t", "1") else False if word in ("false", "f", "0") else None


class Annotation:
    kinds = ()

    def serves(self, volume: PersistentVolume) -> bool:
        return REPLICA_NODES in volume.annotations

    def replicas(self, volume: PersistentVolume, cluster: Cluster) -> list[str]:
        return volume.annotations[REPLICA_NODES].replace(",", " ").split()

    def down(self, cluster: Cluster) -> Mask:
        return cluster.node_labels.where(STORAGE_DOWN, lambda node: bool(flag(node.annotations.get(STORAGE_DOWN))))
