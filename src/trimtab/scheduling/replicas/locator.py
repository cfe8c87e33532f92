"""How near each node is to a pod's data. The scheduler's plugin and the descheduler's strategy both ask here."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trimtab.cluster.arrays import Ints, Mask, Rows
from trimtab.cluster.state import Cluster
from trimtab.formats.spec import Spec
from trimtab.objects.node import REGION, ZONE
from trimtab.objects.pod import Pod
from trimtab.scheduling.replicas.annotation import Annotation, flag
from trimtab.scheduling.replicas.longhorn import Longhorn
from trimtab.scheduling.replicas.provider import Provider

LOCAL_ONLY = "stork.libopenstorage.org/preferLocalNodeOnly"
ANYWHERE = "stork.libopenstorage.org/disableHyperconvergence"

ON_NODE = 100
_SHARED_LEVEL = (10, 25, 50)  # Stork's scores for a replica's region, zone and rack
_PROVIDERS: dict[str, Provider] = {"annotation": Annotation(), "longhorn": Longhorn()}


class LocatorArgs(Spec, frozen=True):
    providers: tuple[Literal["annotation", "longhorn"], ...] = ("annotation", "longhorn")
    rack_label: str = "topology.kubernetes.io/rack"
    zone_label: str = ZONE
    region_label: str = REGION

    def problems(self) -> Iterator[tuple[str, str]]:
        if not self.providers:
            yield "providers", f"name at least one of {', '.join(_PROVIDERS)}"


class Located(NamedTuple):
    """One volume."""

    name: str
    rows: list[int] | None  # the working nodes with a sound replica; None until the volume is given a place
    down: Mask  # the nodes that cannot serve it


class _Surroundings:
    """For a replica's node, every row's score by the rack, zone or region that they share."""

    def __init__(self, labels: tuple[str, str, str], cluster: Cluster) -> None:
        self._paths = [tuple(node and node.labels.get(each) for each in labels) for node in cluster.columns.nodes]
        # A level includes those above it, since every zone may have a rack of the same name.
        self._levels = [_codes(path[: at + 1] if path[at] else None for path in self._paths) for at in range(3)]
        self._by_path: dict[Hashable, NDArray[np.uint8]] = {}

    def of(self, row: int) -> NDArray[np.uint8]:
        scores = self._by_path.get(self._paths[row])
        if scores is None:
            scores = self._by_path[self._paths[row]] = np.zeros(len(self._paths), np.uint8)
            for codes, score in zip(self._levels, _SHARED_LEVEL, strict=True):
                if codes[row]:
                    scores[codes == codes[row]] = score
        return scores


class Locator:
    def __init__(self, args: LocatorArgs) -> None:
        self._providers = [_PROVIDERS[name] for name in args.providers]
        self._labels = (args.region_label, args.zone_label, args.rack_label)
        self.kinds = tuple(kind for provider in self._providers for kind in provider.kinds)

    def volumes(self, pod: Pod, cluster: Cluster) -> list[Located]:
        """The pod's bound volumes that a provider serves. The first provider that does has the say."""
        located = []
        for key in dict.fromkeys(pod.claim_keys):
            claim = cluster.claims.get(key)
            volume = cluster.volumes.get(claim.volume) if claim else None
            for provider in self._providers if volume else ():
                if volume and provider.serves(volume):
                    names, down = provider.replicas(volume, cluster), provider.down(cluster)
                    rows = None if names is None else _working(names, down, cluster)
                    located.append(Located(volume.key, rows, down))
                    break
        return located

    def nearness(self, volumes: Sequence[Located], cluster: Cluster) -> Ints:
        """For each row, the sum of the volumes' scores. A volume scores by its nearest replica."""
        total = np.zeros(cluster.columns.size, np.int64)
        for rows in filter(None, (volume.rows for volume in volumes)):
            total += self.scores(rows, cluster)
        return total

    def scores(self, replicas: list[int], cluster: Cluster) -> NDArray[np.uint8]:
        """For each row, its score for one volume. Bytes, since at thousands of nodes the cost is memory."""
        around = cluster.memo.of_nodes(("surroundings", self._labels), lambda: _Surroundings(self._labels, cluster))
        scores = around.of(replicas[0]).copy()
        for row in replicas[1:]:
            np.maximum(scores, around.of(row), out=scores)
        for row in replicas:
            scores[row] = ON_NODE
        return scores


def seeks_data(pod: Pod) -> bool:
    return not flag(pod.annotations.get(ANYWHERE))


def _working(names: Iterable[str], down: Mask, cluster: Cluster) -> list[int]:
    row_of = cluster.columns.row_of
    ready = (row_of[name] for name in dict.fromkeys(names) if (node := cluster.nodes.get(name)) and node.ready)
    return [row for row in ready if not down[row]]


def _codes(values: Iterable[Hashable]) -> Rows:
    code_of: dict[Hashable, int] = {None: 0}
    return np.array([code_of.setdefault(value, len(code_of)) for value in values], np.intp)
