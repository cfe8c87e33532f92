"""How near each node is to a pod's data. The scheduler's plugin and the descheduler's strategy both ask here."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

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
_SHARED_LEVEL = np.array([[10], [25], [50]], np.int64)  # Stork's scores for a replica's region, zone and rack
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


class _Places(NamedTuple):
    """Nodes with the same region, zone and rack are in one place, and there are far fewer places than nodes."""

    of_row: Rows
    levels: Ints  # for region, zone and rack, each place's code; 0 without the label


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
        places = cluster.memo.of_nodes(("places", self._labels), lambda: self._places(cluster))
        by_place, on_node = np.zeros(places.levels.shape[1], np.int64), []
        for rows in filter(None, (volume.rows for volume in volumes)):
            homes = places.of_row[rows]
            shared = (places.levels[:, homes, None] == places.levels[:, None, :]).any(axis=1)
            scores = (shared * _SHARED_LEVEL * (places.levels > 0)).max(axis=0)
            by_place += scores
            on_node.append((rows, ON_NODE - scores[homes]))
        total = by_place.take(places.of_row)
        for rows, rest in on_node:
            total[rows] += rest
        return total

    def _places(self, cluster: Cluster) -> _Places:
        code_of: dict[tuple[str | None, ...], int] = {}
        paths = (tuple(node and node.labels.get(each) for each in self._labels) for node in cluster.columns.nodes)
        of_row = np.array([code_of.setdefault(path, len(code_of)) for path in paths], np.intp)
        # A level includes those above it, since every zone may have a rack of the same name.
        levels = [_codes([path[: depth + 1] if path[depth] else None for path in code_of]) for depth in range(3)]
        return _Places(of_row, np.array(levels, np.int64))


def seeks_data(pod: Pod) -> bool:
    return not flag(pod.annotations.get(ANYWHERE))


def _working(names: Iterable[str], down: Mask, cluster: Cluster) -> list[int]:
    row_of = cluster.columns.row_of
    ready = (row_of[name] for name in dict.fromkeys(names) if (node := cluster.nodes.get(name)) and node.ready)
    return [row for row in ready if not down[row]]


def _codes(values: Sequence[Hashable]) -> list[int]:
    code_of: dict[Hashable, int] = {None: 0}
    return [code_of.setdefault(value, len(code_of)) for value in values]
