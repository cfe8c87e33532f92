"""What the two NodeResources plugins share: which resources count, and how they are weighted."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from trimtab.cluster.arrays import Ints, Rows
from trimtab.cluster.columns import Amounts
from trimtab.cluster.state import Cluster
from trimtab.formats.spec import Spec
from trimtab.scheduling.holdings import Summed

BASIC = ("cpu", "memory", "ephemeral-storage")


class WeightedResource(Spec, frozen=True, cache_hash=True):
    name: str
    weight: int = 1  # 0 also means 1

    def problems(self) -> Iterator[tuple[str, str]]:
        if not 0 <= self.weight <= 100:
            yield "weight", "must be from 1 to 100"


CPU_AND_MEMORY: tuple[WeightedResource, ...] = (WeightedResource("cpu"), WeightedResource("memory"))


def is_extended(resource: str) -> bool:
    return "/" in resource and "kubernetes.io/" not in resource and not resource.startswith("requests.")


def is_scalar(resource: str) -> bool:
    """Whether the scheduler tracks the resource, beyond the basic three."""
    return "/" in resource or resource.startswith(("hugepages-", "attachable-volumes-"))


class Basis(NamedTuple):
    """The resources that a pod is scored on, and what the nodes have of them. Tables have a line for each resource."""

    names: tuple[str, ...]
    weights: Ints
    allocatable: Ints

    def weighted(self, table: Ints) -> Ints:
        """The weighted sum of a table's lines."""
        total: Ints = self.weights.dot(table)
        return total

    def use(self, requested: Amounts | Summed, added: Mapping[str, int], rows: Rows) -> tuple[Ints, Ints]:
        """For some rows, what would be requested with a pod added, capped at what is allocatable; and that."""
        allocatable = self.allocatable.take(rows, axis=1)
        used = np.empty_like(allocatable)
        for line, name in enumerate(self.names):
            np.add(requested[name].take(rows), added.get(name, 0), out=used[line])
        return np.minimum(used, allocatable, out=used), allocatable


def basis(resources: Sequence[WeightedResource], requests: Mapping[str, int], cluster: Cluster) -> Basis:
    """A GPU, say, counts only for pods that request one."""
    scored = CPU_AND_MEMORY
    if resources:
        scored = tuple(r for r in resources if r.name in BASIC or (is_scalar(r.name) and requests.get(r.name)))

    def compute() -> Basis:
        columns, names = cluster.columns, tuple(each.name for each in scored)
        table = np.array([columns.allocatable[name] for name in names], np.int64).reshape(len(names), columns.size)
        return Basis(names, np.array([each.weight or 1 for each in scored], np.int64), table)

    return cluster.memo.of_nodes(("basis", scored), compute)
