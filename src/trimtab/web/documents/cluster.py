"""The map of the nodes, one node with its pods, and pods by name."""

import heapq
from typing import Any

from trimtab.cluster.state import Cluster
from trimtab.descheduling.measures.pools import pool_of
from trimtab.descheduling.measures.utilization import BASIC
from trimtab.objects.node import BETA_ZONE, ZONE, Node
from trimtab.objects.pod import Pod

_MOST_FOUND = 50
# Up to these sizes the map draws every pod. A larger cluster's pods are fetched a node at a time.
_MOST_NODES_WITH_PODS = 120
_MOST_PODS_DRAWN = 6000


def map_document(cluster: Cluster) -> dict[str, Any]:
    detailed = len(cluster.nodes) <= _MOST_NODES_WITH_PODS and len(cluster.pods) <= _MOST_PODS_DRAWN
    nodes = [_summary(cluster.nodes[name], cluster) for name in sorted(cluster.nodes)]
    if detailed:
        for node in nodes:
            node["pods"] = sorted(pod.key for pod in cluster.pods_on(node["name"]))
    return {"nodes": nodes, "detailed": detailed, "pods": len(cluster.pods), "pending": len(cluster.waiting)}


def node_document(node: Node, cluster: Cluster) -> dict[str, Any]:
    row = cluster.columns.row_of[node.key]
    resources = [name for name in dict.fromkeys((*BASIC, *sorted(node.allocatable))) if node.allocatable.get(name)]
    return _summary(node, cluster) | {
        "labels": dict(sorted(node.labels.items())),
        "resources": [
            {"name": name, "requested": int(cluster.columns.requested[name][row]), "of": node.allocatable[name]}
            for name in resources
        ],
        "pods": [pod_row(pod) for pod in sorted(cluster.pods_on(node.key), key=lambda pod: pod.key)],
    }


def _use(node: Node, cluster: Cluster) -> dict[str, float]:
    row, requested = cluster.columns.row_of[node.key], cluster.columns.requested
    return {
        name: round(int(requested[name][row]) / amount * 100, 1)
        for name in BASIC
        if (amount := node.allocatable.get(name))
    }


def _summary(node: Node, cluster: Cluster) -> dict[str, Any]:
    labels = node.labels
    return {
        "name": node.key,
        "zone": labels.get(ZONE) or labels.get(BETA_ZONE, ""),
        "pool": pool_of(node),
        "use": _use(node, cluster),
        "state": "not ready" if not node.ready else "cordoned" if node.unschedulable else "",
        "taints": [str(taint) for taint in node.taints],
    }


def pod_row(pod: Pod) -> dict[str, Any]:
    wanted = pod.requests.wanted
    return {
        "pod": pod.key,
        "node": pod.node_name or None,
        "phase": "Terminating" if pod.terminating else pod.phase,
        "priority": pod.priority,
        "requests": {name: amount for name, amount in wanted.items() if name != "pods"},
    }


def search_document(cluster: Cluster, text: str) -> dict[str, Any]:
    """The first pods whose names hold the text: those called just that, then those that wait for a node."""
    text, waiting = text.strip().lower(), cluster.waiting
    keys = [key for key in cluster.pods if text in key.lower()]
    first = heapq.nsmallest(
        _MOST_FOUND, keys, key=lambda key: (text not in (key, key.partition("/")[2]), key not in waiting, key)
    )
    return {"total": len(keys), "pods": [pod_row(cluster.pods[key]) for key in first]}
