"""Which node pool a node belongs to."""

from collections.abc import Sequence

from trimtab.objects.node import Node

POOL_LABELS = (
    "karpenter.sh/nodepool",
    "eks.amazonaws.com/nodegroup",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "pool",
    "node.kubernetes.io/instance-type",
)


def pool_of(node: Node, labels: Sequence[str] = POOL_LABELS) -> str:
    """The value of the first of these labels that the node has, or ""."""
    return next((node.labels[key] for key in labels if key in node.labels), "")
