"""What makes a landing good, and what it must not spoil.

Goals and guards are asked with the pod still on its node, and asked again about a fresh cluster just before the
eviction. So they keep names and objects, never rows or a cluster.
"""

from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass
from enum import Enum, Flag, IntEnum, auto
from typing import NamedTuple

import numpy as np

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.ways import PLAIN, Way
from trimtab.objects.node import Node
from trimtab.objects.pod import Pod


class Rank(IntEnum):
    """A move worsens no measure of its own rank or a lower number, so strategies cannot trade a pod for ever."""

    RULE = 10
    SOFT_TAINT = 15
    ROOM = 20
    SPREAD = 30
    SOFT_SPREAD = 35
    DUPLICATES = 40
    DATA = 50
    PREFERENCE = 55
    LOAD = 60
    PACKING = 70
    OTHER = 80


class Worth(Flag):
    """What a goal may be worth, beyond moving a pod from one node to another."""

    NOTHING = 0
    INTERRUPT = auto()
    """Disturbing what balance alone leaves be, such as the work of a Job."""
    DELETE = auto()
    """Evicting a pod that nothing will bring back on another node."""
    STRAND = auto()
    """Under --allow-pending, leaving the replacement Pending."""
    ALL = INTERRUPT | DELETE | STRAND
    """All that a policy's goal can be worth."""
    INSIST = auto()
    """What only a person decides: to move a pod of a paused rollout, or leave no node for a further replica."""
    FORCE = auto()
    """What a person has forced: the loss of a pod that nothing replaces."""


# What a goal is worth when it states only a rank.
_BY_RANK = {
    None: Worth.INTERRUPT | Worth.DELETE,
    Rank.RULE: Worth.ALL,
    Rank.SOFT_TAINT: Worth.INTERRUPT,
    Rank.SPREAD: Worth.STRAND,
}


class Wait(Enum):
    """What a person has agreed that a replacement may be left Pending for."""

    OWN_NODE = auto()
    """The pod is tied to its node. Where a budget covers it, the budget decides, and it is no outage."""
    NEW_NODE = auto()
    """An autoscaler's. The move is a surge, so the old pod serves until that node comes."""
    ROOM = auto()
    """The pod is a placeholder, and nothing depends on it."""


class Destinations(NamedTuple):
    nodes: frozenset[str]
    kind: str  # an adjective, such as "underused"

    def mask(self, cluster: Cluster) -> Mask:
        return cluster.memo.of_nodes(("named", self.nodes), lambda: cluster.node_labels.named(self.nodes))


class Goal:
    """Why a pod should move, and which nodes would do. Override `accepts`, or `landings` for speed."""

    rank: Rank | None = Rank.OTHER
    aim = "meet the goal"
    """Completes "no node would ..." in a refusal."""
    worth: Worth | None = None
    allows_pending = False
    """Evict although nothing fits, so that an autoscaler adds a node."""
    waits_for: Wait | None = None
    destinations: Destinations | None = None
    """If set, the move is worth an eviction only when one of these is the likeliest landing."""
    way: Way = PLAIN
    alone = False
    """No other goal's moves are under way together with its own."""
    steady: Hashable = None
    """Set it, to a key for `landings` and `destinations`, if a node can only join the landings when it loses a pod, the
    pod's own node gains one, or a pod of the same owner moves. A cycle then repeats a refusal until it is in doubt."""
    awaits = ""
    """A Pending pod that the moves are for. Nothing else moves until it is bound."""

    def __init__(self, reason: str) -> None:
        self.reason = reason

    def is_worth(self, cost: Worth) -> bool:
        return cost in (_BY_RANK.get(self.rank, Worth.NOTHING) if self.worth is None else self.worth)

    def accepts(self, pod: Pod, node: Node, cluster: Cluster) -> bool:
        return True

    def landings(self, pod: Pod, cluster: Cluster) -> Mask:
        """One entry for each row of the cluster. The planner rules out the pod's own node by itself."""
        return np.array([bool(node and self.accepts(pod, node, cluster)) for node in cluster.columns.nodes], np.bool_)

    def obstacle(self, pod: Pod, cluster: Cluster) -> str | None:
        """Why the move has lost its point, wherever the pod would land."""
        return None

    def unmet(self, cluster: Cluster) -> str | None:
        """Why a group's moves, once made in the plan, have not done what they were for."""
        return None


class Restart(Goal):
    """The point is a new pod, and the same node will do."""

    rank = None
    aim = "take it"
    worth = Worth.INTERRUPT | Worth.DELETE

    def __init__(self, reason: str, applies: Callable[[Pod], bool] | None = None) -> None:
        """`applies` is asked again just before the eviction, in case the pod has recovered."""
        super().__init__(reason)
        self._applies = applies

    def obstacle(self, pod: Pod, cluster: Cluster) -> str | None:
        return None if self._applies is None or self._applies(pod) else "its state no longer matches the policy"

    def landings(self, pod: Pod, cluster: Cluster) -> Mask:
        return cluster.columns.alive


class Onto(Goal):
    """Any of a fixed set of nodes."""

    def __init__(self, reason: str, nodes: Collection[str], rank: Rank = Rank.OTHER, aim: str = Goal.aim) -> None:
        super().__init__(reason)
        self.nodes, self.rank, self.aim = frozenset(nodes), rank, aim

    def landings(self, pod: Pod, cluster: Cluster) -> Mask:
        return cluster.memo.of_nodes(("named", self.nodes), lambda: cluster.node_labels.named(self.nodes))


@dataclass(frozen=True, slots=True)
class Guard:
    """A strategy's measure, which moves of its rank and below must not worsen."""

    rank: Rank
    measure: str
    """Completes "would worsen ..." in a refusal."""
    allows: Callable[[Pod, Cluster], Mask | None]
    """The nodes where the pod leaves the measure no worse, or None for all of them."""
    harm: str = ""
    """Completes "there it would ...", where "worsen" and the measure would not be plain."""

    def __str__(self) -> str:
        return self.harm or f"worsen {self.measure}"


def row_of(pod: Pod, cluster: Cluster) -> int:
    return cluster.columns.row_of[pod.node_name]
