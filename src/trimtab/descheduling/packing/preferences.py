"""Between nodes of one price, the one whose pods would rather be elsewhere is emptied first."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeVar

from trimtab.cluster.state import Cluster
from trimtab.descheduling.measures.price import in_use
from trimtab.descheduling.workloads import tenants

T = TypeVar("T")


def attachment(node: str, cluster: Cluster) -> int:
    """By how much its pods prefer it to the best other node in use, in the weights of their node affinity."""
    pods = [pod for pod in tenants(cluster.pods_on(node)) if pod.node_rules.preferred]
    if not pods:
        return 0
    row, others = cluster.columns.row_of[node], in_use(cluster).copy()
    others[row] = False
    weights = (cluster.node_labels.preference(pod.node_rules) for pod in pods)
    return sum(int(each[row] - each[others].max(initial=0)) for each in weights)


def least_attached_first(nodes: Sequence[T], price: Callable[[T], float], attached: Callable[[T], float]) -> list[T]:
    """A node trades places only with one of its own price."""
    alike = defaultdict(list)
    for node in sorted(nodes, key=attached)[::-1]:
        alike[price(node)].append(node)
    return [alike[price(node)].pop() for node in nodes]
