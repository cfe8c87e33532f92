"""Which nodes can trade pods. Balance is judged among those alone, since no eviction could even out the others."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from trimtab.cluster.state import Cluster
from trimtab.descheduling.eligibility.marks import is_leaving
from trimtab.descheduling.measures.nodes import names_in
from trimtab.descheduling.measures.pools import trading_groups
from trimtab.objects.node import Node

CONTROL_PLANE = {"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"}
# Each is sized to one pod, or has no size.
_VIRTUAL = {"eks.amazonaws.com/compute-type": "fargate", "type": "virtual-kubelet"}


class Group(NamedTuple):
    """The default is the ordinary nodes."""

    place: int = 0  # in `trading_groups`
    taints: tuple[str, ...] = ()


def groups_of_traders(cluster: Cluster, among: Iterable[Node]) -> dict[str, Group]:
    """The descheduler's groups, divided by taints: a tainted node is meant to differ, even if its pods could leave.

    A node that admits no pod is in none of the descheduler's. Here it joins the first, so that its idleness shows.
    """
    judged = {node.name: node for node in among if not _stands_apart(node)}
    groups = trading_groups(cluster, cluster.node_labels.named(list(judged)))
    places = {name: place for place, group in enumerate(groups) for name in names_in(group, cluster)}
    return {name: Group(places.get(name, 0), _barriers(judged[name])) for name in sorted(judged)}


def _barriers(node: Node) -> tuple[str, ...]:
    return tuple(sorted(str(taint) for taint in node.taints if taint.effect != "PreferNoSchedule"))


def _stands_apart(node: Node) -> bool:
    return (
        any(node.labels.get(key) == value for key, value in _VIRTUAL.items())
        or is_leaving(node)
        or bool(CONTROL_PLANE & node.labels.keys() and _barriers(node))
    )


def newcomers(cluster: Cluster, joined: Mapping[str, datetime], now: datetime, grace: timedelta) -> set[str]:
    """The nodes that have had no time to fill. One that was there before every pod has had its chance."""
    first_pod = min((pod.created for pod in cluster.pods.values() if pod.created), default=now)
    return {name for name, time in joined.items() if grace and time > max(now - grace, first_pod)}
