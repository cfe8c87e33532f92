"""Finds a volume for each of a pod's claims that waits for its first consumer, on all nodes at once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.objects.migration import migrated_rules
from trimtab.objects.pod import Pod
from trimtab.objects.storage import CSIStorageCapacity, PersistentVolume, PersistentVolumeClaim
from trimtab.scheduling.framework import Unschedulable

_NO_PROVISIONER = ("", "kubernetes.io/no-provisioner")


class Supply(NamedTuple):
    """How a claim would be met on some nodes: by an existing volume, or by provisioning one if `volume` is None."""

    claim: PersistentVolumeClaim
    volume: PersistentVolume | None
    nodes: Mask


class Matching(NamedTuple):
    supplies: list[Supply]
    no_volume: Mask
    no_space: Mask


def claim_named(key: str, cluster: Cluster) -> PersistentVolumeClaim:
    if claim := cluster.claims.get(key):
        return claim
    raise Unschedulable(f'persistentvolumeclaim "{key.partition("/")[2]}" not found')


def not_owner(claim: PersistentVolumeClaim, pod: Pod) -> str:
    return f"PVC {claim.key} was not created for pod {pod.key} (pod is not owner)"


def waits_for_consumer(claim: PersistentVolumeClaim, cluster: Cluster) -> bool:
    storage_class = cluster.storage_classes.get(claim.storage_class)
    return not claim.volume and storage_class is not None and storage_class.waits_for_consumer


def reach_of(volume: PersistentVolume, cluster: Cluster) -> Mask:
    """The nodes that can use a bound volume."""
    labels, plugin = cluster.node_labels, volume.in_tree
    reach = labels.accepted_by(volume.node_rules)
    if not plugin:
        return reach
    csi_nodes = cluster.all("CSINode")
    through_driver = labels.where(
        ("migrated", plugin, cluster.revision("CSINode")),
        lambda node: node.key in csi_nodes and plugin in csi_nodes[node.key].migrated,
    )
    return np.where(through_driver, labels.accepted_by(migrated_rules(plugin, volume.node_rules, volume.labels)), reach)


def match_claims(claims: Sequence[PersistentVolumeClaim], cluster: Cluster, nodes: Mask) -> Matching:
    """Small claims choose first, each the smallest volume that will do. The rest must be provisioned."""
    supplies: list[Supply] = []
    no_volume, no_space = np.zeros_like(nodes), np.zeros_like(nodes)
    selected = [claim for claim in claims if claim.selected_node]  # already being provisioned for that node
    for claim in selected:
        no_volume |= nodes & ~cluster.node_labels.named([claim.selected_node])
    unmet = [(claim, nodes) for claim in selected]
    taken: dict[str, Mask] = {}
    for claim in sorted((each for each in claims if not each.selected_node), key=lambda each: each.size):
        lacking = nodes.copy()
        for volume in _suitable(claim, cluster):
            reach = lacking & cluster.node_labels.accepted_by(volume.node_rules)
            if volume.key in taken:
                reach &= ~taken[volume.key]
            if reach.any():
                supplies.append(Supply(claim, volume, reach))
                taken[volume.key] = reach | taken.get(volume.key, False)
                lacking &= ~reach
                if not lacking.any():
                    break
        unmet.append((claim, lacking))
    for claim, lacking in unmet:
        undecided = lacking & ~(no_volume | no_space)
        possible, roomy = _provisionable(claim, cluster)
        no_volume |= undecided & ~possible
        no_space |= undecided & possible & ~roomy
        supplies.append(Supply(claim, None, lacking))
    return Matching(supplies, no_volume, no_space)


def _suitable(claim: PersistentVolumeClaim, cluster: Cluster) -> list[PersistentVolume]:
    """A volume that is promised to the claim is the only choice."""

    def fitting(claimed_by: str) -> Iterator[PersistentVolume]:
        wanted = (claim.storage_class, claim.mode, claim.attributes_class, False)
        for volume in cluster.relations.volumes_for(claimed_by):
            offered = (volume.storage_class, volume.mode, volume.attributes_class, volume.deleted)
            if offered == wanted and volume.size >= claim.size:
                yield volume

    if promised := [volume for volume in fitting(claim.key) if volume.claim_uid in ("", claim.uid)]:
        return [min(promised, key=lambda volume: volume.key)]
    free = (
        volume
        for volume in fitting("")
        if volume.phase == "Available"
        and claim.access_modes <= volume.access_modes
        and claim.selector.matches(volume.labels)
    )
    return sorted(free, key=lambda volume: (volume.size, volume.key))


def _provisionable(claim: PersistentVolumeClaim, cluster: Cluster) -> tuple[Mask, Mask]:
    """Where the claim's class can make a volume at all, and where its driver reports room for this one."""
    storage_class = cluster.storage_classes[claim.storage_class]
    nowhere = np.zeros(cluster.columns.size, np.bool_)
    if storage_class.provisioner in _NO_PROVISIONER:
        return nowhere, nowhere
    possible = cluster.node_labels.accepted_by(storage_class.node_rules)
    if (capacities := capacities_for(claim, cluster)) is None:
        return possible, possible
    roomy = nowhere
    for capacity in capacities:
        roomy |= cluster.node_labels.matching(capacity.nodes)
    return possible, roomy


def capacities_for(claim: PersistentVolumeClaim, cluster: Cluster) -> list[CSIStorageCapacity] | None:
    """The reports of room that is enough for the claim. None if its driver makes no reports."""
    driver = cluster.get("CSIDriver", cluster.storage_classes[claim.storage_class].provisioner)
    if driver is None or not driver.reports_capacity:
        return None
    reports = cluster.relations.capacities_of(claim.storage_class)
    return [each for each in reports if each.largest_volume is not None and each.largest_volume >= claim.size]
