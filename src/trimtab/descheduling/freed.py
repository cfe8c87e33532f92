"""What Consolidate frees, as plain data for the plan."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum
from typing import Any, NamedTuple


class Holder(NamedTuple):
    """A pod that Consolidate would have moved in the last round, but for a reason of its own."""

    pod: str
    code: str
    detail: str


class PricedNode(NamedTuple):
    name: str
    pool: str
    price: float
    held_by: tuple[Holder, ...] = ()


def by_pool(nodes: Sequence[PricedNode]) -> dict[str, list[PricedNode]]:
    return {pool: [node for node in nodes if node.pool == pool] for pool in sorted({node.pool for node in nodes})}


@dataclass(frozen=True, slots=True)
class Freed:
    """What Consolidate has done to the price of the nodes in use, so far in the cycle."""

    nodes: tuple[PricedNode, ...]
    filled: tuple[PricedNode, ...]
    """Were empty, and take the place of dearer ones."""
    underused: tuple[PricedNode, ...]
    """Stay in use all the same."""
    after: float
    empty: tuple[PricedNode, ...] = ()
    """Were empty already, and can go as they are."""
    not_removed: tuple[PricedNode, ...] = ()
    """Were emptied long ago and are still there, so they save nothing."""

    @property
    def price(self) -> float:
        return fsum(node.price for node in self.nodes)

    @property
    def before(self) -> float:
        return self.after + self.price - fsum(node.price for node in self.filled)

    @property
    def saved(self) -> float:
        """In percent of the price before."""
        return self.share(self.before - self.after)

    def share(self, price: float) -> float:
        """In percent of the price before."""
        return round(100 * price / self.before, 1) if self.before else 0.0

    def to_document(self) -> dict[str, Any]:
        def priced(nodes: Sequence[PricedNode]) -> dict[str, Any]:
            price = fsum(node.price for node in nodes)
            return {"nodes": [node.name for node in nodes], "price": round(price, 6), "share": self.share(price)}

        return {
            **priced(self.nodes),
            "pools": {pool: priced(nodes) for pool, nodes in by_pool(self.nodes).items()},
            "filled": priced(self.filled),
            "empty": priced(self.empty),
            "notRemoved": priced(self.not_removed),
            "before": round(self.before, 6),
            "after": round(self.after, 6),
            "saved": self.saved,
            "underused": [
                {"node": name, "pool": pool, "price": round(price, 6), "heldBy": [each._asdict() for each in held_by]}
                for name, pool, price, held_by in self.underused
            ],
        }
