"""What the loss of each node and each zone would take down."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal

from trimtab.analysis.report.record import Loss
from trimtab.analysis.report.room import Room
from trimtab.analysis.simulation.what_if import harm_of
from trimtab.cluster.state import Cluster
from trimtab.scheduling.engine import Engine


def zones_of(cluster: Cluster) -> dict[str, list[str]]:
    zones = defaultdict(list)
    for name, node in sorted(cluster.nodes.items()):
        if node.zone:
            zones[node.zone].append(name)
    return dict(sorted(zones.items()))


def losses(cluster: Cluster, engine: Engine, now: datetime) -> Iterator[Loss]:
    """The nodes, then the zones."""
    room = Room(cluster, engine, now)

    def loss(scope: Literal["node", "zone"], name: str, nodes: Sequence[str]) -> Loss:
        harm = harm_of([pod for node in nodes for pod in cluster.pods_on(node)], cluster)
        return Loss(scope, name, *harm, room.stranded(nodes))

    for name in sorted(cluster.nodes):
        yield loss("node", name, [name])
    for name, nodes in zones_of(cluster).items():
        yield loss("zone", name, nodes)
