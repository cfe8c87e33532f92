"""Places pods near the replicas of their volumes, in the manner of Portworx's Stork."""

from collections.abc import Iterator

import numpy as np

from trimtab.cluster.arrays import Mask, Rows
from trimtab.cluster.state import Cluster
from trimtab.objects.pod import Pod
from trimtab.scheduling.framework import Plugin, Rejection, Scores
from trimtab.scheduling.replicas.annotation import flag
from trimtab.scheduling.replicas.locator import LOCAL_ONLY, Locator, LocatorArgs, seeks_data
from trimtab.scheduling.versions import Version


class StorageLocalityArgs(LocatorArgs, frozen=True):
    local_only: bool = False


class StorageLocality(Plugin):
    """Prefers nodes with a replica of the pod's volumes, then their rack, zone and region."""

    Args = StorageLocalityArgs
    args: StorageLocalityArgs
    kinds = Locator(StorageLocalityArgs()).kinds
    node_only = True

    def __init__(self, args: StorageLocalityArgs | None = None, version: Version | None = None) -> None:
        super().__init__(args, version)
        self._locator = Locator(self.args)
        self.kinds = self._locator.kinds

    def filter(self, pod: Pod, cluster: Cluster, candidates: Mask) -> Iterator[Rejection]:
        volumes = self._locator.volumes(pod, cluster)
        for volume in volumes:
            yield Rejection(volume.down, "node(s) had their storage down", resolvable=False)
        for volume in volumes if volumes and self._is_local_only(pod) else ():
            if volume.rows is not None:
                elsewhere = np.ones(len(candidates), np.bool_)
                elsewhere[volume.rows] = False
                yield Rejection(elsewhere, "node(s) held no replica of the pod's volume", resolvable=False)

    def score(self, pod: Pod, cluster: Cluster, rows: Rows) -> Scores:
        volumes = [each for each in self._locator.volumes(pod, cluster) if each.rows]
        if not volumes or not seeks_data(pod):
            return None
        if len(volumes) == 1 and volumes[0].rows:
            return self._locator.scores(volumes[0].rows, cluster).take(rows).astype(np.int64)
        return self._locator.nearness(volumes, cluster).take(rows) // len(volumes)

    def _is_local_only(self, pod: Pod) -> bool:
        asked = flag(pod.annotations.get(LOCAL_ONLY))
        return seeks_data(pod) and (self.args.local_only if asked is None else asked)
