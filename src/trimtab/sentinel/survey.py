"""Boils a cluster down to what the checks need. No clock, no I/O."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from trimtab.cluster.state import Cluster
from trimtab.descheduling.options import Usage
from trimtab.descheduling.policy.reading import Policy
from trimtab.objects.meta import Owner
from trimtab.objects.node import Node
from trimtab.objects.pod import Pod
from trimtab.objects.workloads import Workload as Controller
from trimtab.scheduling.engine import Engine
from trimtab.sentinel.observations import ClusterView, EvictionEvent, Pool, Workload, owner_key, workload_key
from trimtab.sentinel.rebalancing import assess

POOL_LABELS = (
    "karpenter.sh/nodepool",
    "eks.amazonaws.com/nodegroup",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "node.kubernetes.io/instance-type",
)
_CONTROL_PLANE = {"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"}
_REPLICATED = ("ReplicaSet", "ReplicationController", "StatefulSet")


def survey(
    cluster: Cluster,
    events: Sequence[EvictionEvent] | None,
    now: datetime,
    policy: Policy | None = None,
    engine: Engine | None = None,
    pool_labels: Sequence[str] = (),
    usage: Usage | None = None,
) -> ClusterView:
    """With a policy, the planner is asked about its LowNodeUtilization thresholds."""
    utilization, notes = None, list[str]()
    if policy:
        utilization, notes = assess(cluster, policy, engine or Engine(), now, usage or Usage())
    nodes = [node for node in cluster.nodes.values() if _takes_pods(node)]
    if policy and policy.node_selector:
        nodes = [node for node in nodes if policy.node_selector.matches(node.labels)]
    notes += [f"no node has the pool label {key}" for key in pool_labels if not any(key in n.labels for n in nodes)]
    pools = list(_pools(cluster, nodes, pool_labels or POOL_LABELS))
    return ClusterView(events, _workloads(cluster), pools, utilization, notes)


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
    taints = sorted(str(taint) for taint in node.taints if taint.effect != "PreferNoSchedule")
    if _CONTROL_PLANE & node.labels.keys():
        name = f"control plane {name}"
    return f"{name} tainted {','.join(taints)}" if taints else name


def _requested(cluster: Cluster, node: Node) -> Counter[str]:
    amounts: Counter[str] = Counter()
    for pod in cluster.pods_on(node.name):
        amounts.update(pod.requests.held)
    return amounts


def _workloads(cluster: Cluster) -> dict[str, Workload]:
    """Controllers are listed as well as pods, since one whose only pod was never replaced has none."""
    found = {}
    for kind in _REPLICATED:
        for controller in cluster.all(kind).values():
            if controller.replicas and not controller.deleted:
                pods = cluster.pods_of(controller.uid)
                found[owner_key(controller.key)] = _workload(_title(controller), controller.replicas, pods)
    return _other_workloads(cluster) | found


def _other_workloads(cluster: Cluster) -> dict[str, Workload]:
    """Owners whose wanted size is not known: DaemonSets, Jobs, operators, and any that a dump leaves out."""
    groups: dict[tuple[str, Owner], list[Pod]] = defaultdict(list)
    for pod in cluster.pods.values():
        owner = pod.controller
        if owner and not (owner.kind in _REPLICATED and cluster.workload_of(pod)):
            groups[workload_key(pod.key), owner].append(pod)
    return {
        key: _workload(f"{pods[0].namespace}/{owner.kind}/{owner.name}", None, pods)
        for (key, owner), pods in groups.items()
    }


def _title(controller: Controller) -> str:
    top = controller.controller or controller
    return f"{controller.namespace}/{top.kind}/{top.name}"


def _workload(name: str, desired: int | None, members: Iterable[Pod]) -> Workload:
    pods = [pod for pod in members if not (pod.terminating or pod.finished)]
    dated = sorted(((pod.created, pod) for pod in pods if pod.created), key=lambda pair: pair[0])
    return Workload(
        name,
        desired=len(pods) if desired is None else desired,
        ready=sum(pod.ready for pod in pods),
        pods=len(pods),
        pending=sum(pod.phase == "Pending" for pod in pods),
        unready_since=next((created for created, pod in dated if not pod.ready), None),
        newest_on={pod.node_name: created for created, pod in dated if pod.node_name},
    )
