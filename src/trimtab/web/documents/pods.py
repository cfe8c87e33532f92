"""Pods in lists."""

import heapq
from typing import Any

from trimtab.cluster.state import Cluster
from trimtab.objects.pod import Pod

_MOST_FOUND = 50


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
