"""What a node costs an hour: as `--prices` lists it, or else estimated in dollars from its size."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from trimtab.objects.node import Node

HOURS_A_MONTH = 730

# OpenCost's defaults (configs/default.json), which it takes from Google Cloud's us-central1. It has none for spot GPUs.
_CORE, _GIB, _GPU = 0.031611, 0.004237, 0.95
_SPOT_CORE, _SPOT_GIB = 0.006655, 0.000892
_TYPE_LABELS = ("node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type")
_SPOT_LABELS = {
    "karpenter.sh/capacity-type": "spot",
    "eks.amazonaws.com/capacityType": "spot",
    "cloud.google.com/gke-spot": "true",
    "cloud.google.com/gke-preemptible": "true",
    "cloud.google.com/gke-provisioning": "spot",
    "kubernetes.azure.com/scalesetpriority": "spot",
    "kubernetes.azure.com/priority": "spot",
    "node.kubernetes.io/lifecycle": "spot",
    "node-role.kubernetes.io/spot-worker": "true",
}


def is_spot(node: Node) -> bool:
    return any(node.labels.get(key, "").lower() == value for key, value in _SPOT_LABELS.items())


def instance_type(node: Node) -> str:
    return next((node.labels[key] for key in _TYPE_LABELS if key in node.labels), "")


def estimate(node: Node) -> float:
    """By capacity, since what the system reserves is paid for too."""
    return worth(node.allocatable | node.capacity, spot=is_spot(node))


def worth(size: Mapping[str, int], *, spot: bool = False) -> float:
    core, gib = (_SPOT_CORE, _SPOT_GIB) if spot else (_CORE, _GIB)
    gpus = sum(amount for name, amount in size.items() if name.endswith("/gpu"))
    return size.get("cpu", 0) / 1000 * core + size.get("memory", 0) / 2**30 * gib + gpus * _GPU


@dataclass(frozen=True)
class PriceList:
    """Names are in lower case. An empty list estimates every node."""

    source: str = ""
    by_node: Mapping[str, float] = field(default_factory=dict)
    by_type: Mapping[str, float] = field(default_factory=dict)
    spot_by_type: Mapping[str, float] = field(default_factory=dict)

    def listed(self, node: Node) -> float | None:
        kind = instance_type(node).lower()
        spot = self.spot_by_type.get(kind) if self.spot_by_type and is_spot(node) else None
        return self.by_node.get(node.key.lower(), self.by_type.get(kind) if spot is None else spot)

    def price(self, node: Node) -> float:
        listed = self.listed(node)
        return estimate(node) if listed is None else listed

    def gaps(self, nodes: Iterable[Node]) -> list[str]:
        """A warning, if the file lacks some of the nodes."""
        lacking = sorted((node for node in nodes if self.listed(node) is None), key=lambda node: node.key)
        if not (lacking and self.source):
            return []
        kinds = sorted({instance_type(node) or "no instance-type label" for node in lacking})
        more = f" and {len(lacking) - 1:,} more" if lacking[1:] else ""
        return [
            f"{self.source} has no price for the node {lacking[0].key}{more} ({', '.join(kinds[:5])}"
            f"{', ...' if kinds[5:] else ''}). An estimate in dollars from the node's size stands in."
        ]
