"""What a pod that fits nowhere could wait for: its own node's return, or a node from an autoscaler."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from trimtab.analysis.drain.answer import Obstacle
from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.goals import Wait
from trimtab.descheduling.landing.new_nodes import beyond_new_nodes
from trimtab.descheduling.measures.nodes import ready_nodes, suitable, uncordoned
from trimtab.descheduling.plan import Code
from trimtab.objects.pod import Pod

NO_NODE = (Code.NO_FIT, Code.WOULD_PREEMPT, Code.NO_GAIN)
_KARPENTER = ("karpenter.sh/nodepool", "karpenter.sh/provisioner-name")
_CLUSTER_AUTOSCALER = "cluster-autoscaler"
_ITS_TAINTS = ("DeletionCandidateOfClusterAutoscaler", "ToBeDeletedByClusterAutoscaler")


def open_nodes(drained: Collection[str], cluster: Cluster) -> Mask:
    return ready_nodes(cluster) & ~cluster.node_labels.named(drained)


def confinement(pod: Pod, nodes: Mask, cluster: Cluster) -> tuple[Obstacle, str] | None:
    """Why none of these nodes would take the pod, however much room it had. That takes no scheduler to tell."""
    if not np.count_nonzero(nodes & uncordoned(cluster)):
        return None  # what it lacks is any node
    if not np.count_nonzero(nodes := nodes & suitable(pod, cluster)):
        return Obstacle.PLACEMENT, "its selector, node affinity and tolerations admit no node that stays"
    for name in pod.volumes.claims:
        claim = cluster.claims.get(f"{pod.namespace}/{name}")
        volume = cluster.volumes.get(claim.volume) if claim else None
        if volume and not np.count_nonzero(nodes := nodes & cluster.node_labels.accepted_by(volume.node_rules)):
            return Obstacle.VOLUME, f"the volume of its claim {name} reaches no node that stays"
    return None


class Prospects:
    """Lives for one look at one cluster."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def of(self, pod: Pod) -> Wait | None:
        if self.autoscaler_for(pod):
            return Wait.NEW_NODE
        return Wait.OWN_NODE if self._is_tied(pod) else None

    def autoscaler_for(self, pod: Pod) -> str | None:
        """The one that would add a node like the pod's own, if that would do. Its limits are not known."""
        cluster = self._cluster
        node = cluster.nodes.get(pod.node_name)
        if node is None or pod.affinity.required or pod.resource_claims or beyond_new_nodes(pod, cluster):
            return None
        if any(label in node.labels for label in _KARPENTER):
            return "Karpenter"
        return "Cluster Autoscaler" if self._has_cluster_autoscaler else None

    @cached_property
    def _has_cluster_autoscaler(self) -> bool:
        """Where the cloud runs it, only its marks on the nodes show."""
        for node in self._cluster.nodes.values():
            is_annotated = any(key.startswith(f"{_CLUSTER_AUTOSCALER}.") for key in node.annotations)
            if is_annotated or any(taint.key in _ITS_TAINTS for taint in node.taints):
                return True
        running = (pod for pod in self._cluster.pods.values() if pod.ready and _CLUSTER_AUTOSCALER in pod.key)
        return any(pod.priority >= 0 for pod in running)

    def _is_tied(self, pod: Pod) -> bool:
        """Its selector, affinity and volumes admit no other node."""
        cluster, labels = self._cluster, self._cluster.node_labels
        others = labels.accepted_by(pod.node_rules) & cluster.columns.alive & ~labels.named([pod.node_name])
        for claim in filter(None, map(cluster.claims.get, pod.claim_keys)):
            if volume := cluster.volumes.get(claim.volume):
                others &= labels.accepted_by(volume.node_rules)
        return not others.any()
