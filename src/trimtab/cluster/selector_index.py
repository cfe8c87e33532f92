"""Finds the selectors that match some labels without trying them all."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Generic, TypeVar

from trimtab.objects.selectors import Selector

T = TypeVar("T", bound=Hashable)
_Anchor = tuple[str | None, ...]  # (namespace, label, value), or (namespace,) for a selector with no equality


class SelectorIndex(Generic[T]):
    """Files each item under one label that its selector insists on: the rarest so far."""

    def __init__(self) -> None:
        self._filed: dict[_Anchor, dict[T, Selector]] = {}
        self._anchors: dict[T, list[_Anchor]] = {}
        self._last: tuple[Mapping[str, str], str, list[T]] | None = None  # a move asks many times about one pod

    def __len__(self) -> int:
        return len(self._anchors)

    def add(self, item: T, selector: Selector, namespaces: Iterable[str] | None) -> None:
        """With None for `namespaces`, the item applies in all of them."""
        scopes: list[str | None] = [None] if namespaces is None else list(namespaces)
        choices: list[list[_Anchor]] = [
            [(scope, each.key, value) for scope in scopes for value in each.values]
            for each in selector.requirements
            if each.operator == "In"
        ] or [[(scope,) for scope in scopes]]
        anchors = choices[0] if len(choices) == 1 else min(choices, key=self._crowding)
        self._anchors[item], self._last = anchors, None
        for anchor in anchors:
            self._filed.setdefault(anchor, {})[item] = selector

    def remove(self, item: T) -> None:
        self._last = None
        for anchor in self._anchors.pop(item):
            del self._filed[anchor][item]
            if not self._filed[anchor]:
                del self._filed[anchor]

    def matching(self, labels: Mapping[str, str], namespace: str) -> list[T]:
        filed = self._filed
        if not filed:
            return []
        if (last := self._last) and last[0] is labels and last[1] == namespace:
            return last[2].copy()
        buckets = [filed.get((namespace,)), filed.get((None,))]
        for key, value in labels.items():
            buckets += filed.get((namespace, key, value)), filed.get((None, key, value))
        found = [item for bucket in buckets if bucket for item, selector in bucket.items() if selector.matches(labels)]
        self._last = labels, namespace, found
        return found.copy()

    def _crowding(self, anchors: list[_Anchor]) -> int:
        return sum(len(self._filed.get(anchor, ())) for anchor in anchors)
