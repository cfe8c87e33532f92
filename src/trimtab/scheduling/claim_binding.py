"""Tells the API server how a pod's delayed claims are to be met, and waits until the volume controller has done it.

It works from the cluster as `VolumeBinding.reserve` left it. Every write names the version that the choice was made
on, so a volume that somebody else took meanwhile is refused, not stolen.
"""

import asyncio
from collections.abc import Sequence

from trimtab.cluster.state import Cluster
from trimtab.errors import TrimtabError
from trimtab.objects.storage import SELECTED_NODE, PersistentVolume, PersistentVolumeClaim
from trimtab.scheduling.claims import reach_of
from trimtab.scheduling.framework import Api

BOUND_BY_CONTROLLER = "pv.kubernetes.io/bound-by-controller"


async def bind_claims(
    claims: Sequence[PersistentVolumeClaim], node: str, cluster: Cluster, api: Api, timeout: float
) -> None:
    try:
        for claim, volume in [(claim, _promised(claim, node, cluster)) for claim in claims if not claim.volume]:
            await (_give(volume, claim, api) if volume else _provision(claim, node, api))
        async with asyncio.timeout(timeout):
            pause = 0.02
            while claims := [claim for claim in claims if not _is_bound(claim, node, cluster)]:
                await asyncio.sleep(pause := min(pause * 1.5, 1))
    except TimeoutError:
        raise TrimtabError("binding volumes: context deadline exceeded") from None
    except TrimtabError as error:
        raise TrimtabError(f"binding volumes: {error}") from error


def _promised(claim: PersistentVolumeClaim, node: str, cluster: Cluster) -> PersistentVolume | None:
    """The volume that is set aside for the claim, or None if one is to be provisioned on the node."""
    if claim.selected_node == node:
        return None
    if claim.selected_node:
        raise TrimtabError(f'PVC "{claim.name}" is being provisioned on another node')
    volumes = (volume for volume in cluster.relations.volumes_for(claim.key) if volume.claim_uid == claim.uid)
    if volume := min(volumes, key=lambda volume: volume.key, default=None):
        return volume
    raise TrimtabError(f'the volume chosen for PVC "{claim.name}" has changed')


async def _give(volume: PersistentVolume, claim: PersistentVolumeClaim, api: Api) -> None:
    reference = {"apiVersion": "v1", "kind": claim.kind, "namespace": claim.namespace, "name": claim.name}
    ours = {BOUND_BY_CONTROLLER: volume.annotations.get(BOUND_BY_CONTROLLER)}
    metadata = {"resourceVersion": volume.resource_version, "annotations": ours}
    patch = {"metadata": metadata, "spec": {"claimRef": reference | {"uid": claim.uid}}}
    await api.call("PATCH", f"/api/v1/persistentvolumes/{volume.key}", patch)


async def _provision(claim: PersistentVolumeClaim, node: str, api: Api) -> None:
    patch = {"metadata": {"resourceVersion": claim.resource_version, "annotations": {SELECTED_NODE: node}}}
    await api.call("PATCH", f"/api/v1/namespaces/{claim.namespace}/persistentvolumeclaims/{claim.name}", patch)


def _is_bound(reserved: PersistentVolumeClaim, node: str, cluster: Cluster) -> bool:
    """Raises if it never will be."""
    claim = cluster.claims.get(reserved.key)
    if claim is None or claim.uid != reserved.uid:
        raise TrimtabError(f'PVC "{reserved.name}" was deleted')
    if reserved.selected_node and claim.selected_node != node:  # how a provisioner asks for another node
        raise TrimtabError(f'provisioning failed for PVC "{claim.name}"')
    if not claim.volume:
        _promised(claim, node, cluster)
    if (volume := cluster.volumes.get(claim.volume)) is None:
        return False
    if not (reach_of(volume, cluster) & cluster.node_labels.named([node])).any():
        raise TrimtabError(f'pv "{volume.key}" node affinity doesn\'t match node "{node}"')
    return claim.bound
