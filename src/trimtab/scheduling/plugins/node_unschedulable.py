"""Honours cordons."""

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.objects.node import Taint
from trimtab.objects.pod import Pod
from trimtab.scheduling.framework import (
    Plugin,
    Rejection,
)

_CORDON = Taint("node.kubernetes.io/unschedulable", effect="NoSchedule")


class NodeUnschedulable(Plugin):
    """Rejects cordoned nodes, unless the pod tolerates the cordon's taint."""

    node_only = True

    def filter(self, pod: Pod, cluster: Cluster, candidates: Mask) -> list[Rejection]:
        def rejections() -> list[Rejection]:
            cordoned = cluster.node_labels.where("cordoned", lambda node: node.unschedulable)
            if not cordoned.any() or _CORDON.tolerated_by(pod.tolerations):
                return []
            return [Rejection(cordoned, "node(s) were unschedulable", resolvable=False)]

        return cluster.memo.of_nodes((self, pod.tolerations), rejections)
