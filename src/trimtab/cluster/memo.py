"""Every cache of the engine. Plugins hold no state: they say what a result depends on, and this keeps it fresh.

Entries are checked against the columns' epoch and clock on every read, so none can be stale. Results are shared:
never change one.
"""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from trimtab.cluster.arrays import Rows
from trimtab.cluster.columns import Columns

T = TypeVar("T")
S = TypeVar("S", bound=np.generic)

_CELLS_KEPT = 4_000_000  # rows times entries, in each of two generations
_MOST_ENTRIES = 4096
_MOST_RECENT = 64
_MISSING: Any = object()


class Memo:
    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._epoch = -1
        self._moment = -1
        self._limit = 0
        self._recent: dict[Hashable, Any] = {}
        self._young: dict[Hashable, Any] = {}
        self._old: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return len(self._young) + len(self._old)

    def of_nodes(self, key: Hashable, compute: Callable[[], T]) -> T:
        """A result that depends on `key` and the Node objects alone."""
        value: T = self._young.get(key, _MISSING) if self._epoch == self._columns.epoch else _MISSING
        if value is _MISSING and (value := self._get(key)) is _MISSING:
            value = compute()
            self._set(key, value)
        return value

    def of_pods(self, key: Hashable, compute: Callable[[], T]) -> T:
        """A result that depends on `key`, the nodes, and where the pods are. It lasts for about one decision."""
        moment = self._columns.clock + self._columns.epoch  # both only rise
        if self._moment != moment or len(self._recent) >= _MOST_RECENT:
            self._moment, self._recent = moment, {}
        value: T = self._recent.get(key, _MISSING)
        if value is _MISSING:
            value = self._recent[key] = compute()
        return value

    def of_rows(self, key: Hashable, compute: Callable[[Rows], NDArray[S]]) -> NDArray[S]:
        """An array whose entry for a row depends on `key`, the nodes, and the pods on that row alone.

        `compute` is asked only for the rows that changed since the last time.
        """
        columns = self._columns
        entry: tuple[int, NDArray[S]] = self._get(key)
        if entry is _MISSING:
            values = compute(np.arange(columns.size))
        else:
            clock, values = entry
            if clock == columns.clock:
                return values
            changed = columns.changed_since(clock)
            values = values.copy()  # an earlier decision may still hold the old one
            values[changed] = compute(changed)
        self._set(key, (columns.clock, values))
        return values

    def _get(self, key: Hashable) -> Any:
        if self._epoch != self._columns.epoch:
            self._epoch = self._columns.epoch
            self._limit = max(64, min(_MOST_ENTRIES, _CELLS_KEPT // (self._columns.size + 1)))
            self._young, self._old = {}, {}
        value = self._young.get(key, _MISSING)
        if value is _MISSING and (value := self._old.pop(key, _MISSING)) is not _MISSING:
            self._set(key, value)
        return value

    def _set(self, key: Hashable, value: object) -> None:
        if len(self._young) >= self._limit:
            self._young, self._old = {}, self._young
        self._young[key] = value
