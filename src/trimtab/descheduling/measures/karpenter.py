"""What Karpenter, if it runs here, makes of nodes and of our taints."""

from trimtab.cluster.state import Cluster
from trimtab.objects.autoscalers import NodePool
from trimtab.objects.node import Node, Taint

POOL = "karpenter.sh/nodepool"
SOFT = Taint("trimtab.io/soft", None, "PreferNoSchedule")


def is_present(cluster: Cluster) -> bool:
    return bool(cluster.all("NodePool")) or cluster.memo.of_nodes(
        "has Karpenter", lambda: any(map(is_karpenters, cluster.nodes.values()))
    )


def is_karpenters(node: Node) -> bool:
    return POOL in node.labels


def node_pool_of(node: Node, cluster: Cluster) -> NodePool | None:
    pool: NodePool | None = cluster.get("NodePool", node.labels.get(POOL, ""))
    return pool


def would_buy_for_a_taint(cluster: Cluster) -> bool:
    """Karpenter overlooks a softly tainted node, its own or not, for as long as it can buy one with no such taint.

    So every NodePool must have one, and one that no pod tolerates by name. Cluster Autoscaler ignores soft taints.
    """
    if pools := cluster.all("NodePool").values():
        return not all(any((t.key, t.effect) == (SOFT.key, SOFT.effect) for t in pool.taints) for pool in pools)
    return is_present(cluster)
