"""Nodes as they would be after a change, with what the control plane adds by itself."""

from itertools import chain, count

from msgspec.structs import replace

from trimtab.cluster.state import Cluster
from trimtab.descheduling.workloads import is_daemon
from trimtab.errors import InputError
from trimtab.objects.meta import FrozenMap, labels_of
from trimtab.objects.node import HOSTNAME, Node, Taint
from trimtab.objects.node_rules import ANY_NODE

CORDON = Taint("node.kubernetes.io/unschedulable", effect="NoSchedule")
UNREACHABLE = Taint("node.kubernetes.io/unreachable", effect="NoExecute")
DOWN = (UNREACHABLE.key, "node.kubernetes.io/not-ready")
_PASSING = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "ToBeDeletedByClusterAutoscaler",
    "karpenter.sh/disrupted",
)


def is_passing(taint: Taint) -> bool:
    """Whether the taint tells of one node's present state, rather than of what its pool is for."""
    return taint.key.startswith(_PASSING)


def tainted(node: Node, taint: Taint) -> Node:
    """A node that is down is also not Ready, and closed to the pods that would bear it for a while."""
    added = [taint]
    if taint.key in DOWN and taint.effect == "NoExecute":
        node, added = replace(node, ready=False), [replace(taint, effect="NoSchedule"), taint]
    others = (each for each in node.taints if all((each.key, each.effect) != (new.key, new.effect) for new in added))
    return replace(node, taints=(*others, *added))


def cordoned(node: Node) -> Node:
    return replace(tainted(node, CORDON), unschedulable=True)


def uncordoned(node: Node) -> Node:
    return replace(node, unschedulable=False, taints=tuple(each for each in node.taints if each.key != CORDON.key))


def add_copy(model: Node, cluster: Cluster, first: int = 1, name: str | None = None) -> str:
    """Adds an empty node like the model, with its DaemonSet pods and without its images, and returns its name."""
    names = chain([name] if name else [], (f"{model.key}-new-{number}" for number in count(first)))
    new = next(each for each in names if each not in cluster.nodes)
    labels, lasting = labels_of({**model.labels, HOSTNAME: new}), tuple(t for t in model.taints if not is_passing(t))
    cluster.put(
        replace(model, key=new, labels=labels, taints=lasting, unschedulable=False, ready=True, images=FrozenMap())
    )
    if limits := cluster.get("CSINode", model.key):
        cluster.put(replace(limits, key=new))
    for pod in [pod for pod in cluster.pods_on(model.key) if is_daemon(pod) and not pod.terminating]:
        cluster.put(pod.changed(key=f"{pod.key}-{new}", uid=f"{pod.uid}-{new}", node_name=new, node_rules=ANY_NODE))
    return new


def in_zone(flag: str, zone: str, cluster: Cluster) -> list[Node]:
    if nodes := [node for _, node in sorted(cluster.nodes.items()) if node.zone == zone]:
        return nodes
    known = ", ".join(sorted({node.zone for node in cluster.nodes.values() if node.zone})) or "none"
    raise InputError(f"{flag}: no node is in the zone {zone!r} (zones: {known})")
