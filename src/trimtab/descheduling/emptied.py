"""The nodes that Consolidate has emptied, for as long as no autoscaler has removed them."""

from datetime import datetime, timedelta

import msgspec

from trimtab.cluster.state import Cluster
from trimtab.descheduling.workloads import tenants
from trimtab.objects.meta import Time

LONG = timedelta(hours=1)
_LEFT_ALONE = timedelta(days=1)
_MOST_ENTRIES = 1500  # A ConfigMap holds 1 MiB.


class Entry(msgspec.Struct, frozen=True):
    at: Time
    price: float
    overdue: bool = False
    """It was seen empty long after."""


class Emptied(msgspec.Struct):
    version: int = 1
    nodes: dict[str, Entry] = {}

    def add(self, node: str, entry: Entry) -> None:
        self.nodes = dict(list({**self.nodes, node: entry}.items())[-_MOST_ENTRIES:])

    def reviewed(self, cluster: Cluster, now: datetime) -> dict[str, Entry]:
        """Without those that are gone or in use again. An overdue one is remembered, or it would be emptied anew."""
        entries = {}
        for name, entry in self.nodes.items():
            node = cluster.nodes.get(name)
            if node is None or (node.created and node.created > entry.at):
                continue
            if not any(tenants(cluster.pods_on(name))):
                entries[name] = Entry(entry.at, entry.price, now - entry.at >= LONG)
            elif entry.overdue and now - entry.at < _LEFT_ALONE:
                entries[name] = entry
        return entries

    def overdue(self, cluster: Cluster, now: datetime) -> dict[str, datetime]:
        """Each with the time at which it was emptied."""
        return {name: entry.at for name, entry in self.reviewed(cluster, now).items() if entry.overdue}
