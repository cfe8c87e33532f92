"""What a storage system must tell us."""

from collections.abc import Collection
from typing import Protocol

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.objects.kinds import Kind
from trimtab.objects.storage import PersistentVolume


class Provider(Protocol):
    @property
    def kinds(self) -> tuple[Kind, ...]: ...

    def serves(self, volume: PersistentVolume) -> bool: ...

    def replicas(self, volume: PersistentVolume, cluster: Cluster) -> Collection[str] | None:
        """The nodes that hold a sound replica. None if the volume has not been given a place yet."""

    def down(self, cluster: Cluster) -> Mask:
        """The nodes that cannot serve its volumes."""
