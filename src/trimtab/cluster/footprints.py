"""What bound pods occupy besides resources: host ports, disks and claims, and the reach of their affinity terms."""

from collections.abc import Hashable, Iterator, Mapping

from trimtab.cluster.arrays import Counts, Tally, bump
from trimtab.cluster.selector_index import SelectorIndex
from trimtab.objects.pod import Pod
from trimtab.objects.podspec.containers import HostPort
from trimtab.objects.podspec.rules import NO_AFFINITY, PodTerm
from trimtab.objects.podspec.volumes import Disk


class Footprints:
    def __init__(self) -> None:
        self._users: dict[Hashable, Tally] = {}
        self._holders: dict[PodTerm, Tally] = {}
        self._terms: SelectorIndex[PodTerm] = SelectorIndex()

    def change(self, pod: Pod, row: int, sign: int) -> None:
        volumes = pod.volumes
        if pod.containers.host_ports or volumes.claims or volumes.disks:
            for thing in _things(pod):
                bump(self._users.setdefault(thing, {}), row, sign)
                if not self._users[thing]:
                    del self._users[thing]
        if pod.affinity is not NO_AFFINITY:
            for term in pod.affinity.terms:
                self._change_term(term, row, sign)

    def port_users(self, port: HostPort) -> Counts:
        """The pods whose host ports clash with this one. 0.0.0.0 clashes with every address."""
        if port.ip == "0.0.0.0":
            return self._of(port._replace(ip="*"))
        return self._of(port, port._replace(ip="0.0.0.0"))

    def disk_users(self, disk: Disk) -> Counts:
        """The pods that cannot share a node with a pod that uses this disk."""
        return self._of(disk._replace(shared=False)) if disk.shared else self._of(disk, disk._replace(shared=True))

    def claim_users(self, claim_key: str) -> Counts:
        return self._of(claim_key)

    def holders_of(self, term: PodTerm) -> Counts:
        return Counts.of([self._holders.get(term, {})])

    def terms_about(self, pod: Pod, namespace_labels: Mapping[str, str]) -> list[tuple[PodTerm, Counts]]:
        return [
            (term, Counts.of([self._holders[term]]))
            for term in self._terms.matching(pod.labels, pod.namespace)
            if term.namespace_selector is None or term.selects(pod.labels, pod.namespace, namespace_labels)
        ]

    def _of(self, *things: Hashable) -> Counts:
        return Counts.of([self._users[thing] for thing in things if thing in self._users])

    def _change_term(self, term: PodTerm, row: int, sign: int) -> None:
        holders = self._holders.get(term)
        if holders is None:
            holders = self._holders[term] = {}
            self._terms.add(term, term.selector, term.namespaces if term.namespace_selector is None else None)
        bump(holders, row, sign)
        if not holders:
            del self._holders[term]
            self._terms.remove(term)


def _things(pod: Pod) -> Iterator[Hashable]:
    for port in pod.containers.host_ports:
        yield port
        yield port._replace(ip="*")
    yield from pod.volumes.disks
    for claim in pod.volumes.claims:
        yield f"{pod.namespace}/{claim}"
