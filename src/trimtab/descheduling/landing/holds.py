"""Keeps replacements off a node that a move is clearing.

The hold is a PreferNoSchedule taint. A pod that fits nowhere else, such as the one that room is made for, still goes
there, and a hold that a crash leaves behind keeps no pod from running.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from trimtab.cluster.state import Cluster
from trimtab.descheduling.plan import Code, Refusal
from trimtab.objects.node import Node, Taint

HOLD = Taint("trimtab.io/hold", None, "PreferNoSchedule")


def is_held(node: Node) -> bool:
    return any(taint.key == HOLD.key for taint in node.taints)


def could_help(refusal: Refusal) -> bool:
    """Whether the trouble is the scheduler's choice among the nodes that fit."""
    return refusal.code in (Code.WOULD_RETURN, Code.WOULD_MISS, Code.UNCERTAIN)


@contextmanager
def holding(names: Collection[str] | None, cluster: Cluster) -> Iterator[None]:
    """The nodes are held inside the block. Whatever else the block changes stays."""
    nodes = [node for name in names or () if (node := cluster.nodes.get(name)) and not is_held(node)]
    for node in nodes:
        cluster.put(replace(node, taints=(*node.taints, HOLD)))
    try:
        yield
    finally:
        for node in nodes:
            cluster.put(node)
