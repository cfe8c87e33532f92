"""Which nodes belong together: by the label of their pool, or by the pods that they can trade."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.measures.nodes import uncordoned
from trimtab.descheduling.workloads import tenants
from trimtab.objects.node import Node, Toleration
from trimtab.objects.node_rules import ANY_NODE, NodeRules
from trimtab.objects.pod import Pod

_OS = "kubernetes.io/os"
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


class _Customer(NamedTuple):
    """All that decides which nodes a pod could ever use."""

    rules: NodeRules
    tolerations: tuple[Toleration, ...]
    system: str
    resources: frozenset[str]

    def nodes(self, cluster: Cluster) -> Mask:
        labels = cluster.node_labels
        nodes = labels.accepted_by(self.rules) & ~labels.repelling(self.tolerations)
        if self.system:
            nodes &= labels.where((_OS, self.system), lambda node: node.labels.get(_OS, self.system) == self.system)
        for resource in self.resources:
            nodes &= cluster.columns.allocatable[resource] > 0
        return nodes


def trading_groups(cluster: Cluster, among: Mask) -> list[Mask]:
    """The nodes, in groups that can trade pods. The first is the one that is open to the most pods.

    A node joins a group if, of all the pods that either admits, both admit at least half. So the one pod that tolerates
    a control-plane taint joins nothing, and no move changes the groups. A node that admits no pod is in none.
    """
    customers = _customers(tenants(cluster.pods.values()), cluster) or Counter([_ANYONE])
    weights, open_ = np.array(list(customers.values())), among & uncordoned(cluster)
    admitted = np.array([each.nodes(cluster) for each in customers]).T
    alike: dict[bytes, list[int]] = {}
    for row in (open_ & admitted.any(axis=1)).nonzero()[0].tolist():
        alike.setdefault(admitted[row].tobytes(), []).append(row)
    names = cluster.columns.names
    ordered = sorted(alike.values(), key=lambda r: (-(weights @ admitted[r[0]]), -len(r), min(names[at] for at in r)))
    founders: list[int] = []
    sizes: list[int] = []  # how many pods each founder admits
    groups: list[Mask] = []
    for rows in ordered:
        own = admitted[rows[0]].nonzero()[0]
        both = admitted[np.ix_(np.array(founders, np.intp), own)] @ weights[own]
        either = np.array(sizes, np.int64) + weights[own].sum() - both
        if not len(matches := (2 * both >= either).nonzero()[0]):
            founders.append(rows[0])
            sizes.append(int(weights[own].sum()))
            groups.append(np.zeros_like(among))
        groups[matches[0] if len(matches) else -1][rows] = True
    return groups


def reachable(pods: Iterable[Pod], cluster: Cluster) -> Mask:
    """The nodes that at least one of these pods could use."""
    nodes = np.zeros(cluster.columns.size, np.bool_)
    for customer in _customers(pods, cluster):
        nodes |= customer.nodes(cluster)
    return nodes


def _customers(pods: Iterable[Pod], cluster: Cluster) -> Counter[_Customer]:
    systems = {name: node.labels.get(_OS, "") for name, node in cluster.nodes.items()}
    placed = (pod for pod in pods if pod.node_name in systems and not pod.finished)
    seen = Counter((pod.node_rules, pod.tolerations, systems[pod.node_name], pod.requests.wanted) for pod in placed)
    customers: Counter[_Customer] = Counter()
    for (rules, tolerations, system, wanted), number in seen.items():
        devices = frozenset(name for name, amount in wanted.items() if amount and "/" in name)
        customers[_Customer(rules, tolerations, system, devices)] += number
    return customers


_ANYONE = _Customer(ANY_NODE, (), "", frozenset())
