"""What each node would really use, going by one measurement and by where the pods are now."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import partial

import numpy as np

from trimtab.cluster.arrays import Ints, Mask, Rows
from trimtab.cluster.state import Cluster
from trimtab.descheduling.measures.utilization import Thresholds
from trimtab.descheduling.planner.handle import Planner
from trimtab.objects.pod import Pod
from trimtab.objects.quantity import LARGEST

MEASURED = ("cpu", "memory")


def requests_nothing(pod: Pod) -> bool:
    return not any(amount for resource, amount in pod.requests.wanted.items() if resource != "pods")


class Use:
    """Make it before the round's first move. It keeps only names, so it holds for any later state of the cluster."""

    def __init__(self, planner: Planner, targets: Thresholds) -> None:
        usage, cluster = planner.usage, planner.cluster
        self._targets = targets
        self._pods = {key: each for key, each in usage.pods.items() if all(r in each for r in MEASURED)}
        self._owners: defaultdict[str | None, Counter[str]] = defaultdict(Counter)  # the most that one pod uses
        self._rest = {node: Counter(each) for node, each in usage.nodes.items()}  # what no measured pod accounts for
        pods = (pod for key in self._pods if (pod := cluster.pods.get(key)))
        places = {pod.key: (pod.node_name, pod.controller.uid if pod.controller else None) for pod in pods}
        places |= {move.pod: (move.source, move.owner_uid) for move in planner.so_far.evicted if move.pod in self._pods}
        for key, (node, owner) in places.items():
            self._owners[owner] |= Counter(self._pods[key])
            if node in self._rest:
                self._rest[node] -= Counter(self._pods[key])
        self._owners.pop(None, None)

    def __bool__(self) -> bool:
        return bool(self._pods or self._rest)

    def knows(self, pod: Pod) -> bool:
        return pod.key in self._pods

    def of_pod(self, pod: Pod) -> Mapping[str, int]:
        """One that was not measured is taken to use as much as the busiest of its siblings, or else its requests."""
        sibling = self._owners.get(pod.controller.uid) if pod.controller else None
        return self._pods.get(pod.key) or sibling or pod.requests.held

    def of_replacement(self, pod: Pod) -> Mapping[str, int]:
        return (self._owners.get(pod.controller.uid) if pod.controller else None) or self.of_pod(pod)

    def room(self, resource: str, cluster: Cluster) -> Ints:
        ceilings = (cluster.columns.allocatable[resource] * (self._targets.get(resource, 100) / 100)).astype(np.int64)
        return ceilings - cluster.memo.of_rows((self, resource), partial(self._used, resource, cluster))

    def not_overloaded(self, pod: Pod, cluster: Cluster) -> Mask:
        amounts = self.of_replacement(pod)
        fitting: Mask = np.logical_and.reduce([self.room(r, cluster) >= amounts.get(r, 0) for r in MEASURED])
        return fitting

    def _used(self, resource: str, cluster: Cluster, rows: Rows) -> Ints:
        def on(row: int) -> int:
            rest = self._rest.get(cluster.columns.names[row], Counter())[resource]
            return rest + sum(self.of_pod(pod).get(resource, 0) for pod in cluster.columns.residents[row].values())

        return np.array([min(LARGEST, on(row)) for row in rows.tolist()], np.int64)
