"""The policy's limits on evictions in one cycle."""

from collections import Counter
from collections.abc import Iterable
from math import inf

from trimtab.descheduling.plan import Cause, Code, Move, Refusal
from trimtab.objects.pod import Pod

_WORDS = {
    Cause.CYCLE_LIMIT: ("the cycle", "maxNoOfPodsToEvictTotal"),
    Cause.NODE_LIMIT: ("its node", "maxNoOfPodsToEvictPerNode"),
    Cause.NAMESPACE_LIMIT: ("its namespace", "maxNoOfPodsToEvictPerNamespace"),
}


class Limits:
    def __init__(
        self, total: int | None, per_node: int | None, per_namespace: int | None, spent: Iterable[Move]
    ) -> None:
        limits = zip(_WORDS, (total, per_node, per_namespace), strict=True)
        self._limits = {cause: limit for cause, limit in limits if limit is not None}
        self._spent: Counter[tuple[Cause, str]] = Counter()
        for move in spent:
            self.count(move, 1)

    def count(self, move: Move, change: int) -> None:
        for scope in _scopes(move.source, move.namespace).items() if self._limits else ():
            self._spent[scope] += change

    def left(self, node: str | None = None) -> float:
        """In the whole cycle, or on one node."""
        cause, scope = (Cause.NODE_LIMIT, node) if node else (Cause.CYCLE_LIMIT, "")
        return max(0, self._limits.get(cause, inf) - self._spent[cause, scope])

    def reached(self, pod: Pod) -> Refusal | None:
        for cause, limit in self._limits.items():
            if self._spent[cause, _scopes(pod.node_name, pod.namespace)[cause]] >= limit:
                scope, field = _WORDS[cause]
                return Refusal(Code.LIMIT, f"the limit for {scope} is reached ({field}: {limit})", cause)
        return None


def _scopes(node: str, namespace: str) -> dict[Cause, str]:
    return {Cause.CYCLE_LIMIT: "", Cause.NODE_LIMIT: node, Cause.NAMESPACE_LIMIT: namespace}
