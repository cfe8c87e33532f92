"""The cluster as it will be once the pods that are terminating have gone."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from trimtab.cluster.state import Cluster


class Terminating:
    """True if any pod is."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def __bool__(self) -> bool:
        return bool(self._keys)

    @cached_property
    def _keys(self) -> list[str]:
        return [pod.key for pod in self._cluster.pods.values() if pod.deleted and pod.node_name and not pod.finished]

    @contextmanager
    def gone(self) -> Iterator[Cluster]:
        """A cluster to read, with the same rows."""
        with self._cluster.trial():
            for key in self._keys:
                self._cluster.remove("Pod", key)
            yield self._cluster
