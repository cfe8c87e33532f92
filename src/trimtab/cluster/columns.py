"""Nodes as rows of NumPy columns.

A row belongs to a node's name. A pod can arrive before its node or outlive it, so a row may have pods and no node
(`alive` is false), and it is reused only once it has neither.
"""

from collections.abc import Mapping

import numpy as np

from trimtab.cluster.arrays import Ints, Rows
from trimtab.objects.node import Node
from trimtab.objects.pod import Pod


class Amounts:
    """A column for each resource."""

    def __init__(self) -> None:
        self._columns: dict[str, Ints] = {}
        self._cells: dict[str, memoryview] = {}  # the same memory; setting one cell this way is 3x faster
        self._zeros: Ints = np.zeros(0, np.int64)

    def __getitem__(self, resource: str) -> Ints:
        """The live column: read it, and do not keep it across a change to the cluster."""
        return self._columns.get(resource, self._zeros)

    def resources(self) -> list[str]:
        return sorted(name for name, column in self._columns.items() if column.any())

    def add(self, row: int, amounts: Mapping[str, int], sign: int) -> None:
        cells = self._cells
        for resource, amount in amounts.items():
            if resource not in cells:
                self._set(resource, self._zeros.copy())
            cells[resource][row] += sign * amount

    def grow(self, size: int) -> None:
        self._zeros = np.zeros(size, np.int64)
        self._zeros.flags.writeable = False
        for resource, column in self._columns.items():
            self._set(resource, np.pad(column, (0, size - len(column))))

    def _set(self, resource: str, column: Ints) -> None:
        self._columns[resource] = column
        self._cells[resource] = column.data


class Columns:
    def __init__(self) -> None:
        self.row_of: dict[str, int] = {}
        self.names: list[str] = []
        self.nodes: list[Node | None] = []
        self.residents: list[dict[str, Pod]] = []  # the pods that hold room on each row
        self.alive = np.zeros(0, np.bool_)
        self.allocatable = Amounts()
        self.requested = Amounts()
        self.requested_for_scoring = Amounts()
        self.epoch = 0  # rises when any node changes
        self.clock = 0  # rises when any row's pods change
        self._changed_at = np.zeros(0, np.int64)
        self._changed_cells = self._changed_at.data
        self._free: list[int] = []

    @property
    def size(self) -> int:
        return len(self.names)

    def changed_since(self, clock: int) -> Rows:
        return (self._changed_at > clock).nonzero()[0]

    def set_node(self, name: str, node: Node | None) -> None:
        row = self.row(name)
        if old := self.nodes[row]:
            self.allocatable.add(row, old.allocatable, -1)
        if node:
            self.allocatable.add(row, node.allocatable, 1)
        self.nodes[row] = node
        self.alive[row] = node is not None
        self.epoch += 1
        self.release_if_empty(row)

    def seat(self, pod: Pod, row: int, sign: int) -> None:
        """Adds a pod to its row (1) or takes it off (-1)."""
        if sign > 0:
            self.residents[row][pod.key] = pod
        else:
            del self.residents[row][pod.key]
        requests = pod.containers.requests
        self.requested.add(row, requests.held, sign)
        self.requested_for_scoring.add(row, requests.held_for_scoring, sign)
        self.touch(row)

    def touch(self, row: int) -> None:
        self.clock += 1
        self._changed_cells[row] = self.clock

    def row(self, name: str) -> int:
        """The name's row, which is taken from the free list if it has none."""
        row = self.row_of.get(name)
        if row is None:
            if not self._free:
                self._grow()
            row = self.row_of[name] = self._free.pop()
            self.names[row] = name
        return row

    def release_if_empty(self, row: int) -> None:
        if self.nodes[row] is None and not self.residents[row]:
            del self.row_of[self.names[row]]
            self.names[row] = ""
            self._free.append(row)

    def _grow(self) -> None:
        extra = max(8, self.size // 16)  # spare rows cost time in every decision, so keep few
        self._free = list(reversed(range(self.size, self.size + extra)))
        self.names += [""] * extra
        self.nodes += [None] * extra
        self.residents += [{} for _ in range(extra)]
        self.alive = np.pad(self.alive, (0, extra))
        self._changed_at = np.pad(self._changed_at, (0, extra))
        self._changed_cells = self._changed_at.data
        for amounts in (self.allocatable, self.requested, self.requested_for_scoring):
            amounts.grow(self.size)
        self.epoch += 1
