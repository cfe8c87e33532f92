"""The cluster as it will be once the pods that are terminating have gone."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from trimtab.cluster.state import Cluster
from trimtab.cluster.twin import Twin


class Terminating:
    """True if any pod is."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._twin: Twin | None = None
        self._writes = 0

    def __bool__(self) -> bool:
        return bool(self._keys)

    @cached_property
    def _keys(self) -> list[str]:
        return [pod.key for pod in self._cluster.pods.values() if pod.deleted and pod.node_name and not pod.finished]

    @contextmanager
    def gone(self) -> Iterator[Cluster]:
        """A cluster to read, with the same rows.

        Taking the pods off and putting them back is cheapest for a few looks. Once that has cost a good part of what a
        copy of the cluster would, it keeps a copy.
        """
        self._writes += 2 * len(self._keys)
        if self._writes > len(self._cluster.pods) // 2:
            self._twin = self._twin or Twin(self._cluster, self._keys)
            yield self._twin.caught_up()
            return
        with self._cluster.trial():
            for key in self._keys:
                self._cluster.remove("Pod", key)
            yield self._cluster
