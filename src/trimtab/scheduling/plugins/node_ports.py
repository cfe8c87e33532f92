"""Keeps host ports from clashing."""

from collections.abc import Iterator

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.objects.pod import Pod
from trimtab.objects.podspec.containers import HostPort
from trimtab.scheduling.framework import (
    Plugin,
    PodTest,
    Rejection,
)


class NodePorts(Plugin):
    """Rejects nodes on which one of the pod's host ports is taken."""

    also_at = ("preFilter",)

    def filter(self, pod: Pod, cluster: Cluster, candidates: Mask) -> Iterator[Rejection]:
        for port in self._ports(pod):
            taken = cluster.footprints.port_users(port).mask(len(candidates))
            if not self.version.counts_sidecar_ports:
                for row in (taken & candidates).nonzero()[0].tolist():
                    held = (each for other in cluster.columns.residents[row].values() for each in self._ports(other))
                    taken[row] = any(_clash(port, each) for each in held)
            yield Rejection(taken, "node(s) didn't have free ports for the requested pod ports")

    def rivals(self, pod: Pod, cluster: Cluster) -> PodTest | None:
        numbers = {each.port for each in pod.containers.host_ports}
        return (lambda other: any(each.port in numbers for each in other.containers.host_ports)) if numbers else None

    def _ports(self, pod: Pod) -> tuple[HostPort, ...]:
        ports, of_sidecars = pod.containers.host_ports, pod.containers.sidecar_ports
        return ports[:-of_sidecars] if of_sidecars and not self.version.counts_sidecar_ports else ports


def _clash(one: HostPort, other: HostPort) -> bool:
    same_address = one.ip == other.ip or "0.0.0.0" in (one.ip, other.ip)
    return same_address and (one.protocol, one.port) == (other.protocol, other.port)
