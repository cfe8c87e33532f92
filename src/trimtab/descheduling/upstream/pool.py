"""Upstream's way of taking pods off nodes by utilization, for --no-verify.

It adds the destinations' headroom into one pool, and evicts until a resource of the pool runs out.
"""

from collections.abc import Mapping

from trimtab.cluster.arrays import Ints, Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.measures.utilization import Load
from trimtab.descheduling.plan import Code, Refusal
from trimtab.objects.pod import Pod


class Pool:
    def __init__(self, load: Load, ceilings: Mapping[str, Ints], destinations: Mask, cluster: Cluster) -> None:
        self._room = {r: int((ceilings[r] - used)[destinations].sum()) for r, used in load.used.items()}
        self._taints = {node.taints for row in destinations.nonzero()[0] if (node := cluster.columns.nodes[row])}

    @property
    def has_room(self) -> bool:
        return all(room > 0 for room in self._room.values())

    def take(self, amounts: Mapping[str, int]) -> None:
        for resource in self._room:
            self._room[resource] -= amounts.get(resource, 0)

    def refusal(self, pod: Pod) -> Refusal | None:
        """Here upstream heeds taints of every effect, and wants as many tolerations as there are taints."""
        tolerations = pod.tolerations
        for taints in self._taints:
            if len(tolerations) >= len(taints) and all(taint.tolerated_by(tolerations) for taint in taints):
                return None
        return Refusal(Code.NODE_FIT, "it tolerates the taints of no destination")
