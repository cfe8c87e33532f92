"""Where LowNodeUtilization's figures come from: requests, metrics.k8s.io, or a Prometheus query."""

from collections.abc import Iterable, Mapping

import numpy as np

from trimtab.cluster.state import Cluster
from trimtab.descheduling.measures.utilization import BASIC, Load
from trimtab.descheduling.options import Usage
from trimtab.descheduling.plan import Move
from trimtab.objects.pod import Pod

METRIC = "MetricResource"


class Requested:
    def __init__(self, resources: Iterable[str]) -> None:
        self.resources = sorted({*BASIC, *resources})

    def missing(self, nodes: Iterable[str]) -> list[str]:
        """The nodes that have no figure."""
        return []

    def load(self, cluster: Cluster, moves: Iterable[Move]) -> Load:
        """`moves` are those since the figures were taken, which the cluster already shows."""
        return Load.requested(cluster, self.resources)

    def of_pod(self, pod: Pod) -> Mapping[str, int] | None:
        return pod.requests.held


class Measured(Requested):
    """A pod is taken to use as much on its new node as on its old one."""

    def __init__(self, resources: Iterable[str], usage: Usage) -> None:
        super().__init__(resources)
        self._usage = usage
        self._measured = [resource for resource in self.resources if resource != "pods"]

    def missing(self, nodes: Iterable[str]) -> list[str]:
        return [node for node in nodes if not self._is_complete(self._usage.nodes.get(node, {}))]

    def load(self, cluster: Cluster, moves: Iterable[Move]) -> Load:
        load, rows = Load.requested(cluster, self.resources), cluster.columns.row_of
        for resource in self._measured:
            figures = [self._usage.nodes.get(name, {}).get(resource, 0) for name in cluster.columns.names]
            load.used[resource] = np.array(figures, np.int64)
        for move in moves:
            amounts = {r: amount for r, amount in self._usage.pods.get(move.pod, {}).items() if r != "pods"}
            for node, sign in ((move.source, -1), (move.to, 1)):
                if node in rows:
                    load.add(rows[node], amounts, sign)
        return load

    def of_pod(self, pod: Pod) -> Mapping[str, int] | None:
        amounts = self._usage.pods.get(pod.key, {})
        return {**amounts, "pods": 1} if self._is_complete(amounts) else None

    def _is_complete(self, amounts: Mapping[str, int]) -> bool:
        return all(resource in amounts for resource in self._measured)


class Queried(Requested):
    """One share for each node, and none for a pod: nobody knows how much an eviction helps."""

    def __init__(self, shares: Mapping[str, float]) -> None:
        self.resources = [METRIC]
        self._shares = {node: share for node, share in shares.items() if 0 <= share <= 1}

    def missing(self, nodes: Iterable[str]) -> list[str]:
        return [node for node in nodes if node not in self._shares]

    def load(self, cluster: Cluster, moves: Iterable[Move]) -> Load:
        used = np.array([int(self._shares.get(name, 0) * 100) for name in cluster.columns.names], np.int64)
        return Load({METRIC: used}, {METRIC: np.full(len(used), 100, np.int64)})

    def of_pod(self, pod: Pod) -> Mapping[str, int] | None:
        return {}
