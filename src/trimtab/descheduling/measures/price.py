"""What nodes cost, and which of them are in use."""

from collections.abc import Sequence
from math import fsum, prod
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from trimtab.cluster.arrays import Floats, Mask, Rows
from trimtab.cluster.state import Cluster
from trimtab.descheduling.arguments import Problems
from trimtab.descheduling.price_list import PriceList
from trimtab.descheduling.workloads import tenants
from trimtab.formats.spec import Spec
from trimtab.objects.node import Node

_Amount = Annotated[float, Meta(ge=0, le=1e12)]
_PER_UNIT = {"cpu": 1 / 1000, "memory": 1 / 8 / 2**30}
_PER_GPU = 16.0


class PriceRule(Spec, frozen=True):
    """For the nodes that have all of these labels."""

    labels: dict[str, str] = {}  # noqa: RUF012 (msgspec copies an empty default)
    price: _Amount | None = None
    factor: _Amount | None = None

    def problems(self) -> Problems:
        if (self.price is None) == (self.factor is None):
            yield "price", "set one of price and factor"

    def applies(self, node: Node) -> bool:
        return self.labels.items() <= node.labels.items()


Pricing = Sequence[PriceRule] | PriceList
"""A policy's rules, or the list of `--prices`, which takes their place."""


class Spending(NamedTuple):
    """Of the nodes in use."""

    nodes: int
    price: float


def unit_price(resource: str) -> float:
    """A core is 1, a GiB an eighth and a GPU 16, which is roughly how clouds charge."""
    return _PER_GPU if resource.endswith("/gpu") else _PER_UNIT.get(resource, 0.0)


def listed_price(node: Node, rules: Pricing) -> float | None:
    if isinstance(rules, PriceList):
        return rules.listed(node)
    return next((rule.price for rule in rules if rule.price is not None and rule.applies(node)), None)


def price_of(node: Node, rules: Pricing = ()) -> float:
    """The first price that applies, else the formula's, times every factor that applies."""
    if isinstance(rules, PriceList):
        return rules.price(node)
    if (price := listed_price(node, rules)) is None:
        price = sum(amount * unit_price(resource) for resource, amount in sorted(node.allocatable.items()))
    return price * prod(rule.factor for rule in rules if rule.factor is not None and rule.applies(node))


def prices(cluster: Cluster, rules: Pricing = ()) -> Floats:
    return np.array([price_of(node, rules) if node else 0.0 for node in cluster.columns.nodes], np.float64)


def in_use(cluster: Cluster) -> Mask:
    """The rows that hold a pod other than those that go with their node."""
    residents = cluster.columns.residents

    def compute(rows: Rows) -> Mask:
        return np.array([any(tenants(reversed(residents[row].values()))) for row in rows.tolist()], np.bool_)

    return cluster.memo.of_rows("in use", compute)


def spending(cluster: Cluster, rules: Pricing = ()) -> Spending:
    nodes = list(cluster.node_labels.nodes_at((in_use(cluster) & cluster.columns.alive).nonzero()[0]))
    return Spending(len(nodes), round(fsum(price_of(node, rules) for node in nodes), 6))
