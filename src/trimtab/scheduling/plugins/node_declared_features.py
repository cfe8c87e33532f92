"""Keeps pods off nodes whose kubelet lacks a feature that they need."""

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.objects.pod import Pod
from trimtab.scheduling.framework import Plugin, Rejection


class NodeDeclaredFeatures(Plugin):
    """Rejects nodes whose `status.declaredFeatures` lacks a feature that the pod's spec calls for."""

    node_only = True
    also_at = ("preFilter",)

    def filter(self, pod: Pod, cluster: Cluster, candidates: Mask) -> list[Rejection]:
        needed = pod.containers.features
        if not (needed and self.version.checks_declared_features):
            return []
        lacking = cluster.node_labels.where(("lacks", needed), lambda node: not needed <= node.declared_features)
        return [Rejection(lacking, "node(s) didn't match Pod's required features", resolvable=False)]
