"""Boils a cluster down to what the checks need. No clock, no I/O."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.eligibility.marks import is_leaving
from trimtab.descheduling.measures.pools import POOL_LABELS, pool_of
from trimtab.objects.node import Node
from trimtab.sentinel.nodes import CONTROL_PLANE, Group, groups_of_traders
from trimtab.sentinel.observations import ClusterView, EvictionEvent, Pool
from trimtab.sentinel.rebalancing import assess
from trimtab.sentinel.wording import some
from trimtab.sentinel.workloads import workloads_of


def survey(
    cluster: Cluster,
    events: Sequence[EvictionEvent] | None,
    now: datetime,
    request: Request | None = None,
    pool_labels: Sequence[str] = (),
    new_nodes: Collection[str] = (),
) -> ClusterView:
    """With the descheduler's request, the planner is asked about the policy's LowNodeUtilization thresholds."""
    utilization, notes = None, list[str]()
    nodes = [node for node in cluster.nodes.values() if _takes_pods(node)]
    if selector := request and request.policy.node_selector:
        nodes = [node for node in nodes if selector.matches(node.labels)]
    traders = groups_of_traders(cluster, (node for node in nodes if node.name not in new_nodes))
    if request:
        utilization, notes = assess(request, cluster, now, traders)
    if new_nodes:
        notes.append(f"balance is not judged on nodes that have just joined: {some(sorted(new_nodes))}")
    notes += [f"no node has the pool label {key}" for key in pool_labels if not any(key in n.labels for n in nodes)]
    pools = list(_pools(cluster, traders, pool_labels or POOL_LABELS))
    staying = {name for name, node in cluster.nodes.items() if not is_leaving(node)}
    retired = {event.node for event in events or () if event.node and staying} - staying
    return ClusterView(events, workloads_of(cluster), pools, utilization, notes, retired)


def _takes_pods(node: Node) -> bool:
    return node.ready and not node.unschedulable


def _pools(cluster: Cluster, traders: Mapping[str, Group], labels: Sequence[str]) -> Iterator[Pool]:
    for name, pool in sorted(_members(cluster, traders, labels).items()):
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


def _members(cluster: Cluster, traders: Mapping[str, Group], labels: Sequence[str]) -> dict[str, list[Node]]:
    """The control plane is meant to be emptier, even if it has no taint."""
    pools = defaultdict(list)
    for name, group in traders.items():
        node = cluster.nodes[name]
        title = f"pool {label}" if (label := pool_of(node, labels)) else "nodes"
        pools[f"control plane {title}" if CONTROL_PLANE & node.labels.keys() else title, group].append(node)
    named: dict[str, list[Node]] = {}
    for (title, (_, taints)), pool in pools.items():
        name = f"{title} tainted {','.join(taints)}" if taints else title
        named[f"{name} like {pool[0].name}" if name in named else name] = pool
    return named


def _requested(cluster: Cluster, node: Node) -> Counter[str]:
    amounts: Counter[str] = Counter()
    for pod in cluster.pods_on(node.name):
        amounts.update(pod.requests.held)
    return amounts
