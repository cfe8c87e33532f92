"""Extended resources that a DeviceClass serves: on a node with no `example.com/gpu` of its own, devices stand in."""

from collections.abc import Mapping, Sequence

import numpy as np

from trimtab.cluster.arrays import Ints, Mask
from trimtab.cluster.state import Cluster
from trimtab.objects.device_claims import ClaimSpec, Option, ResourceClaim
from trimtab.objects.pod import Pod
from trimtab.objects.quantity import LARGEST
from trimtab.scheduling.versions import Version

_BY_CLASS_NAME = "deviceclass.resource.kubernetes.io/"


def served(cluster: Cluster, version: Version) -> Mapping[str, str]:
    """The class for each resource. Of two that name one resource the newer has it, else the first by name."""
    if not (cluster.device_classes and version.serves_extended_resources_from_devices):
        return {}

    def compute() -> dict[str, str]:
        classes = sorted(cluster.device_classes.values(), key=lambda each: each.key, reverse=True)
        classes.sort(key=lambda each: each.created.timestamp() if each.created else 0)
        named = {each.extended_resource: each.key for each in classes if each.extended_resource}
        return named | {_BY_CLASS_NAME + each.key: each.key for each in classes}

    return cluster.memo.of_nodes(("served", cluster.revision("DeviceClass")), compute)


def countable(resource: str, cluster: Cluster, version: Version) -> Ints:
    """What each node has of a resource, with no bound where its devices decide."""
    allocatable = cluster.columns.allocatable[resource]
    return np.where(allocatable > 0, allocatable, LARGEST) if resource in served(cluster, version) else allocatable


def extended_claims(pod: Pod, cluster: Cluster, version: Version) -> Sequence[tuple[Mask, ResourceClaim | None]]:
    """The nodes in groups, each with the claim that the pod would need there. Empty if it asks for nothing served."""
    if not (classes := served(cluster, version)):
        return ()
    wanted = pod.requests.wanted
    if not (names := sorted(name for name, amount in wanted.items() if amount and name in classes)):
        return ()
    groups: list[tuple[Mask, tuple[str, ...]]] = [(cluster.columns.alive, ())]
    for name in names:
        own = cluster.columns.allocatable[name] > 0
        split = (((rows & own, lacking), (rows & ~own, (*lacking, name))) for rows, lacking in groups)
        groups = [group for pair in split for group in pair if group[0].any()]
    return [(rows, _claim(pod, lacking, classes) if lacking else None) for rows, lacking in groups]


def leftover_claim(pod: Pod, cluster: Cluster) -> ResourceClaim | None:
    owned = (each for each in cluster.devices.claims_of(pod.uid) if each.owner_uid == pod.uid)
    return next((each for each in owned if each.for_extended_resources), None)


def _claim(pod: Pod, resources: Sequence[str], classes: Mapping[str, str]) -> ResourceClaim:
    """A request for each resource, named after it. A slash there would mean an option in a prioritized list."""
    wanted = pod.requests.wanted
    requests = tuple((Option(name.replace("/", ":"), classes[name], count=wanted[name]),) for name in resources)
    key = f"{pod.key[: len(pod.namespace) + 200].rstrip('.-')}-extended-resources-{pod.uid[-5:]}"
    return ResourceClaim(key, ClaimSpec(requests), owner_uid=pod.uid, for_extended_resources=True)


def resource_of(option: Option) -> str:
    return option.name.replace(":", "/")
