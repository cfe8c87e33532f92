"""Keeps replacements off a node that a move is clearing.

The hold is a PreferNoSchedule taint. A pod that fits nowhere else, such as the one that room is made for, still goes
there, and a hold that a crash leaves behind keeps no pod from running.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from msgspec.structs import replace

from trimtab.cluster.state import Cluster
from trimtab.descheduling.measures.karpenter import SOFT
from trimtab.descheduling.plan import Code, Refusal
from trimtab.descheduling.ways import Way
from trimtab.objects.node import Node, Taint

HOLD = Taint("trimtab.io/hold", None, "PreferNoSchedule")
_WAYS_OUT = f"use --steer, or give every NodePool the taint {SOFT}"
NOT_BESIDE_KARPENTER = f"no node is held, since Karpenter might buy another in its place; {_WAYS_OUT}"
ALWAYS_BESIDE_KARPENTER = f"with hold: Always, Karpenter may buy a node in place of one that is held; {_WAYS_OUT}"


def is_held(node: Node) -> bool:
    return any(taint.key == HOLD.key for taint in node.taints)


def could_help(refusal: Refusal) -> bool:
    """Whether the trouble is the scheduler's choice among the nodes that fit."""
    return refusal.code in (Code.WOULD_RETURN, Code.WOULD_MISS, Code.UNCERTAIN)


@dataclass(frozen=True, slots=True)
class Hold(Way):
    """These nodes are held against replacements for as long as the move takes."""

    nodes: tuple[str, ...]

    @contextmanager
    def arranged(self, cluster: Cluster) -> Iterator[None]:
        nodes = [node for name in self.nodes if (node := cluster.nodes.get(name)) and not is_held(node)]
        for node in nodes:
            cluster.put(replace(node, taints=(*node.taints, HOLD)))
        try:
            yield
        finally:
            for node in nodes:
                cluster.put(node)
