"""Keeps the room for the pods of any one node or zone, should it be lost.

It goes by requests, labels and taints, and places the largest pod first, onto the fullest node.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from trimtab.cluster.arrays import Ints, Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.measures.nodes import ready_nodes, suitable, uncordoned
from trimtab.descheduling.measures.price import in_use, unit_price
from trimtab.descheduling.packing.domains import domains
from trimtab.descheduling.workloads import return_of
from trimtab.objects.pod import Pod


class Reserve(NamedTuple):
    level: str
    prices: Mapping[str, float]
    permanent: frozenset[str]  # empty nodes that no autoscaler removes

    @property
    def reason(self) -> str:
        return f"its node is kept as room for the loss of a {self.level.lower()} (survive)"

    def needed(self, emptied: Collection[str], landings: Mapping[str, str], cluster: Cluster) -> set[str]:
        """The nodes that must stay after all, with their pods. `landings` are by UID, and not yet in the cluster."""
        kept: set[str] = set()
        while more := set(self._shortfall({*emptied} - kept, kept, landings, cluster)):
            kept |= more
        return kept

    def _shortfall(
        self, emptied: set[str], kept: set[str], landings: Mapping[str, str], cluster: Cluster
    ) -> Iterator[str]:
        """Such a node counts as empty from then on, which the next look puts right."""
        columns, named, codes = cluster.columns, cluster.node_labels.named, domains(self.level, cluster)
        resources = sorted(columns.allocatable.resources())
        room = np.array([columns.allocatable[each] for each in resources])
        worth = np.array([unit_price(each) for each in resources])
        exposed: defaultdict[int, list[tuple[Pod, Ints]]] = defaultdict(list)
        for pod in (pod for node in sorted(cluster.nodes) for pod in cluster.pods_on(node) if not pod.terminating):
            row = columns.row_of[pod.node_name if pod.node_name in kept else landings.get(pod.uid, pod.node_name)]
            need = np.array([pod.requests.held.get(each, 0) for each in resources])
            room[:, row] -= need
            if codes[row] >= 0 and return_of(pod, cluster).is_scheduled:
                exposed[int(codes[row])].append((pod, need))
        usable = ready_nodes(cluster) & uncordoned(cluster)
        spare: Mask = named(emptied) & usable
        staying = (in_use(cluster) | named(self.permanent | kept)) & usable & ~spare
        for domain, pods in exposed.items():
            left = room.copy()
            for pod, need in sorted(pods, key=lambda each: (-float(worth @ each[1]), each[0].key)):
                fits = (left >= need[:, None]).all(axis=0) & suitable(pod, cluster) & (codes != domain)
                if (fits & staying).any():
                    row = int(np.where(fits & staying, worth @ left, np.inf).argmin())
                elif names := [columns.names[each] for each in (fits & spare).nonzero()[0].tolist()]:
                    yield (name := min(names, key=lambda name: (self.prices.get(name, 0), name)))
                    row = columns.row_of[name]
                    spare[row], staying[row] = False, True
                else:
                    continue  # no node that is emptied would help it
                left[:, row] -= need
