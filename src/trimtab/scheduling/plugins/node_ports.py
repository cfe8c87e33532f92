"""Keeps host ports from clashing."""

from collections.abc import Iterator

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.objects.pod import Pod
from trimtab.scheduling.framework import (
    Plugin,
    PodTest,
    Rejection,
)


class NodePorts(Plugin):
    """Rejects nodes on which one of the pod's host ports is taken."""

    also_at = ("preFilter",)

    def filter(self, pod: Pod, cluster: Cluster, candidates: Mask) -> Iterator[Rejection]:
        for port in pod.containers.host_ports:
            taken = cluster.footprints.port_users(port).mask(len(candidates))
            yield Rejection(taken, "node(s) didn't have free ports for the requested pod ports")

    def rivals(self, pod: Pod, cluster: Cluster) -> PodTest | None:
        numbers = {each.port for each in pod.containers.host_ports}
        return (lambda other: any(each.port in numbers for each in other.containers.host_ports)) if numbers else None
