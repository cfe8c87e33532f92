"""Honours spec.nodeName."""

from collections.abc import Iterator

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.objects.pod import Pod
from trimtab.scheduling.framework import (
    Plugin,
    Rejection,
)


class NodeName(Plugin):
    """Allows only the node that the pod names, if it names one."""

    node_only = True

    def filter(self, pod: Pod, cluster: Cluster, candidates: Mask) -> Iterator[Rejection]:
        if pod.node_name:
            others = ~cluster.node_labels.named([pod.node_name])
            yield Rejection(others, "node(s) didn't match the requested node name", resolvable=False)
