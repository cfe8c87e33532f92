"""Nodes that a scheduler would bind a pod to, although the pod would not run there."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trimtab.cluster.arrays import Mask, Rows
from trimtab.cluster.state import Cluster
from trimtab.descheduling.workloads import is_daemon, tenants
from trimtab.objects.node import Node
from trimtab.objects.pod import Pod

_PLATFORM = ("kubernetes.io/os", "kubernetes.io/arch")
_TIME_TO_START = timedelta(minutes=5)
_CREATING = frozenset({"ContainerCreating", "PodInitializing"})
_NODE_CRITICAL = 2_000_000_000


class Excluded(NamedTuple):
    nodes: Mask
    why: str
    """Completes "it would land on a, but ..."."""


def would_not_run(pod: Pod, cluster: Cluster, now: datetime) -> Iterator[Excluded]:
    """For the replacement of a pod that is still on its node. Each mask holds at least one node."""
    if (home := cluster.nodes.get(pod.node_name)) is not None:
        yield from _other_platforms(pod, home, cluster)
    yield from _lacking_drivers(pod, cluster)
    for node, why in _failing(pod, cluster, now):
        if pod.ready or node != pod.node_name:  # a pod that is down loses nothing by another try where it is
            yield Excluded(cluster.node_labels.named([node]), why)


def _other_platforms(pod: Pod, home: Node, cluster: Cluster) -> Iterator[Excluded]:
    """Nothing in the API says which platforms an image was built for, so it takes the author's word or an example."""
    platforms = cluster.memo.of_nodes("platforms", lambda: _platforms(cluster))
    for platform, nodes in platforms.items() if len(platforms) > 1 else ():
        foreign = [
            value
            for key, value in zip(_PLATFORM, platform, strict=True)
            if value and home.labels.get(key, value) != value and not _selects(pod, key, value)
        ]
        if foreign and (image := _unproven_image(pod, nodes, cluster)):
            name = "/".join(foreign)
            yield Excluded(nodes, f"that node is {name}, which the pod does not select and where {image} does not run")


def _platforms(cluster: Cluster) -> dict[tuple[str, ...], Mask]:
    names: dict[tuple[str, ...], list[str]] = {}
    for name, node in cluster.nodes.items():
        names.setdefault(tuple(node.labels.get(key, "") for key in _PLATFORM), []).append(name)
    return {platform: cluster.node_labels.named(names[platform]) for platform in sorted(names)}


def _selects(pod: Pod, key: str, value: str) -> bool:
    rules = pod.node_rules
    terms = (*(rules.required or ()), *(term for _, term in rules.preferred))
    wanted = (each for selector in (rules.selector, *(term.labels for term in terms)) for each in selector.requirements)
    if any(each.key == key and each.operator == "In" and value in each.values for each in wanted):
        return True
    return any((each.key, each.value) == (key, value) for each in pod.tolerations)  # GKE taints its Arm nodes so


def _unproven_image(pod: Pod, nodes: Mask, cluster: Cluster) -> str | None:
    residents = cluster.columns.residents

    def compute(rows: Rows) -> NDArray[np.object_]:
        ready = ((each for each in residents[row].values() if each.ready) for row in rows.tolist())
        return np.fromiter((frozenset(i for each in pods for i in _images(each)) for pods in ready), object, len(rows))

    running = cluster.memo.of_rows("running images", compute)[nodes].tolist()
    return next((image for image in _images(pod) if not any(image in images for images in running)), None)


def _images(pod: Pod) -> tuple[str, ...]:
    return pod.containers.images + pod.containers.init_images


def _lacking_drivers(pod: Pod, cluster: Cluster) -> Iterator[Excluded]:
    registered = cluster.all("CSINode")

    def lacks(driver: str, node: str) -> bool:
        return node in registered and driver not in registered[node].drivers

    def lacking(driver: str) -> Mask:
        key = ("lacks driver", driver, cluster.revision("CSINode"))
        return cluster.node_labels.where(key, lambda node: lacks(driver, node.key))

    for driver in sorted(set(_drivers(pod, cluster))) if registered else ():
        # Where the pod runs without the driver, an in-tree plugin serves the volume.
        if not (pod.ready and lacks(driver, pod.node_name)) and (nodes := lacking(driver)).any():
            yield Excluded(nodes, f"that node has not registered {driver}, the CSI driver of its volume")


def _drivers(pod: Pod, cluster: Cluster) -> Iterator[str]:
    yield from pod.volumes.drivers
    yield from (each.driver for each in pod.volumes.inline)
    for claim in filter(None, map(cluster.claims.get, pod.claim_keys)):
        if (volume := cluster.volumes.get(claim.volume)) and volume.attachment:
            yield volume.attachment.driver


def _failing(pod: Pod, cluster: Cluster, now: datetime) -> Iterator[tuple[str, str]]:
    """The nodes that start nobody's pods, and those that do not start this pod's siblings."""
    residents, names = cluster.columns.residents, cluster.columns.names
    overdue = now.replace(second=0, microsecond=0) - _TIME_TO_START  # whole minutes, so that the memo lasts

    def compute(rows: Rows) -> Mask:
        unready = ([each for each in residents[row].values() if not each.ready] for row in rows.tolist())
        return np.array([bool(pods) and any(_stuck(each, overdue) for each in pods) for pods in unready], bool)

    for row in cluster.memo.of_rows(("stuck pods", overdue), compute).nonzero()[0].tolist():
        if culprit := _witness(pod, list(residents[row].values()), overdue, cluster):
            yield names[row], f"pods are failing to start on that node ({culprit.key}: {_stuck(culprit, overdue)})"


def _witness(pod: Pod, residents: list[Pod], overdue: datetime, cluster: Cluster) -> Pod | None:
    """A stuck pod that shows the node to be at fault. One workload's trouble on a working node shows nothing."""
    stuck = [each for each in residents if (why := _stuck(each, overdue)) and _blames_node(each, why, cluster)]
    stuck.sort(key=lambda each: each.key)
    if pod.ready and (twin := next((each for each in stuck if each.controller == pod.controller), None)):
        return twin
    running = [each for each in tenants(residents) if each.ready]
    if last_start := max(filter(None, map(_since, running)), default=None):
        stuck = [each for each in stuck if (_since(each) or last_start) >= last_start]
    owners = {each.controller or each.key for each in stuck}
    return stuck[0] if len(owners) > (1 if running else 0) else None


def _stuck(pod: Pod, overdue: datetime) -> str | None:
    """Why the pod has not started. A container that crashes has, so that counts only for the node's own agents."""
    if pod.ready or pod.terminating:
        return None
    if pod.phase != "Pending" and not (is_daemon(pod) and pod.priority >= _NODE_CRITICAL):
        return None
    status = pod.status
    containers = status.init_containers + status.containers
    reasons = [each.state.waiting.reason or "" for each in containers if each.state and each.state.waiting]
    if error := next((reason for reason in reasons if reason and reason not in _CREATING), None):
        return error
    if len(reasons) < len(containers) or not reasons:  # an init container is at work, or the kubelet has yet to report
        return None
    return "ContainerCreating" if (_since(pod) or overdue) <= overdue else None


def _blames_node(pod: Pod, why: str, cluster: Cluster) -> bool:
    """A bad image or setting fails everywhere."""
    if why == "ContainerCreating":
        return True
    siblings = cluster.pods_of(pod.controller.uid) if pod.controller else ()
    return any(each.ready and each.node_name != pod.node_name and _images(each) == _images(pod) for each in siblings)


def _since(pod: Pod) -> datetime | None:
    return pod.started or pod.created
