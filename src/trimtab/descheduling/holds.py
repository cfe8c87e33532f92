"""Keeps replacements off a node whose room is meant for another pod.

The hold is a PreferNoSchedule taint. The pod that the room is for fits nowhere else, so it still goes there, and a
hold that a crash leaves behind keeps no pod from running.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from trimtab.cluster.state import Cluster
from trimtab.objects.node import Node, Taint

HOLD = Taint("trimtab.io/making-room", None, "PreferNoSchedule")


def is_held(node: Node) -> bool:
    return any(taint.key == HOLD.key for taint in node.taints)


@contextmanager
def holding(name: str | None, cluster: Cluster) -> Iterator[None]:
    """The node is held inside the block. Whatever else the block changes stays."""
    node = cluster.nodes.get(name) if name else None
    if node is None or is_held(node):
        yield
        return
    cluster.put(replace(node, taints=(*node.taints, HOLD)))
    try:
        yield
    finally:
        cluster.put(node)
