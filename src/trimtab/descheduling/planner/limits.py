"""The policy's limits on evictions in one cycle."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from trimtab.descheduling.plan import Move
from trimtab.objects.pod import Pod

if TYPE_CHECKING:
    from trimtab.descheduling.policy.reading import Policy


class Limits:
    def __init__(self, policy: Policy, evicted: Iterable[Move]) -> None:
        self._policy = policy
        self._total = 0
        self._by_node: Counter[str] = Counter()
        self._by_namespace: Counter[str] = Counter()
        for move in evicted:
            self.count(move, 1)

    def count(self, move: Move, change: int) -> None:
        self._total += change
        self._by_node[move.source] += change
        self._by_namespace[move.namespace] += change

    def reached(self, pod: Pod) -> str | None:
        policy = self._policy
        if _is_reached(self._total, limit := policy.max_no_of_pods_to_evict_total):
            return f"the limit for the cycle is reached (maxNoOfPodsToEvictTotal: {limit})"
        if _is_reached(self._by_node[pod.node_name], limit := policy.max_no_of_pods_to_evict_per_node):
            return f"the limit for its node is reached (maxNoOfPodsToEvictPerNode: {limit})"
        if _is_reached(self._by_namespace[pod.namespace], limit := policy.max_no_of_pods_to_evict_per_namespace):
            return f"the limit for its namespace is reached (maxNoOfPodsToEvictPerNamespace: {limit})"
        return None


def _is_reached(spent: int, limit: int | None) -> bool:
    return limit is not None and spent >= limit
