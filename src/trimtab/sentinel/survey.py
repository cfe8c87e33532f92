"""Boils a cluster down to what the checks need. No clock, no I/O."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime

from trimtab.cluster.state import Cluster
from trimtab.descheduling.options import Usage
from trimtab.descheduling.policy.reading import Policy
from trimtab.objects.node import Node
from trimtab.scheduling.engine import Engine
from trimtab.sentinel.nodes import CONTROL_PLANE, barriers, is_leaving, stands_apart
from trimtab.sentinel.observations import ClusterView, EvictionEvent, Pool
from trimtab.sentinel.rebalancing import assess
from trimtab.sentinel.wording import some
from trimtab.sentinel.workloads import workloads_of

POOL_LABELS = (
    "karpenter.sh/nodepool",
    "eks.amazonaws.com/nodegroup",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "node.kubernetes.io/instance-type",
)


def survey(
    cluster: Cluster,
    events: Sequence[EvictionEvent] | None,
    now: datetime,
    policy: Policy | None = None,
    engine: Engine | None = None,
    pool_labels: Sequence[str] = (),
    usage: Usage | None = None,
    new_nodes: Collection[str] = (),
) -> ClusterView:
    """With a policy, the planner is asked about its LowNodeUtilization thresholds."""
    utilization, notes = None, list[str]()
    traders = {name: node for name, node in cluster.nodes.items() if not (stands_apart(node) or name in new_nodes)}
    if policy:
        utilization, notes = assess(cluster, policy, engine or Engine(), now, usage or Usage(), traders)
    if new_nodes:
        notes.append(f"balance is not judged on nodes that have just joined: {some(sorted(new_nodes))}")
    nodes = [node for node in cluster.nodes.values() if _takes_pods(node)]
    if policy and policy.node_selector:
        nodes = [node for node in nodes if policy.node_selector.matches(node.labels)]
    notes += [f"no node has the pool label {key}" for key in pool_labels if not any(key in n.labels for n in nodes)]
    pools = list(_pools(cluster, [node for node in nodes if node.name in traders], pool_labels or POOL_LABELS))
    staying = {name for name, node in cluster.nodes.items() if not is_leaving(node)}
    retired = {event.node for event in events or () if event.node and staying} - staying
    return ClusterView(events, workloads_of(cluster), pools, utilization, notes, retired)


def _takes_pods(node: Node) -> bool:
    return node.ready and not node.unschedulable


def _pools(cluster: Cluster, nodes: Iterable[Node], labels: Sequence[str]) -> Iterator[Pool]:
    members = defaultdict(list)
    for node in nodes:
        members[_pool_name(node, labels)].append(node)
    for name, pool in sorted(members.items()):
        requested = [(node, _requested(cluster, node)) for node in pool]
        spreads = []
        for resource in ("cpu", "memory"):
            shares = sorted(
                (100 * amounts[resource] / node.allocatable[resource], node.name)
                for node, amounts in requested
                if node.allocatable.get(resource)
            )
            if len(shares) > 1:
                spreads.append(Pool(name, resource, shares[0][::-1], shares[-1][::-1]))
        if spreads:
            yield max(spreads, key=lambda each: each.spread)


def _pool_name(node: Node, labels: Sequence[str]) -> str:
    """Nodes that most pods cannot use are meant to be emptier, so taints and the control plane set a node apart."""
    name = next((f"pool {node.labels[key]}" for key in labels if key in node.labels), "nodes")
    taints = barriers(node)
    if CONTROL_PLANE & node.labels.keys():
        name = f"control plane {name}"
    return f"{name} tainted {','.join(taints)}" if taints else name


def _requested(cluster: Cluster, node: Node) -> Counter[str]:
    amounts: Counter[str] = Counter()
    for pod in cluster.pods_on(node.name):
        amounts.update(pod.requests.held)
    return amounts
