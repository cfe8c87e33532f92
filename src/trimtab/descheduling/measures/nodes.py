"""The nodes that a measure or a move takes into account, as masks."""

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.objects.pod import Pod
from trimtab.objects.selectors import EVERYTHING, Selector


def ready_nodes(cluster: Cluster, selector: Selector | None = None) -> Mask:
    chosen = selector or EVERYTHING
    return cluster.node_labels.where(("ready", chosen), lambda node: node.ready and chosen.matches(node.labels))


def uncordoned(cluster: Cluster) -> Mask:
    return cluster.node_labels.where("uncordoned", lambda node: not node.unschedulable)


def suitable(pod: Pod, cluster: Cluster) -> Mask:
    """The nodes whose labels and taints let the pod in."""
    labels = cluster.node_labels
    return labels.accepted_by(pod.node_rules) > labels.repelling(pod.tolerations)  # "and not", in one pass


def names_in(mask: Mask, cluster: Cluster) -> list[str]:
    return sorted(cluster.columns.names[row] for row in mask.nonzero()[0])
