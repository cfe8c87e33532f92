"""Tells the API server how a pod's delayed claims are to be met, and waits until the volume controller has done it.

It works from the cluster as `VolumeBinding.reserve` left it. Every write names the version that the choice was made
on, so a volume that somebody else took meanwhile is refused, not stolen.
"""

import asyncio
from collections.abc import Sequence

from trimtab.cluster.state import Cluster
from trimtab.errors import TrimtabError
from trimtab.objects.pod import Pod
from trimtab.objects.storage import SELECTED_NODE, PersistentVolume, PersistentVolumeClaim
from trimtab.scheduling.claim_binding import BOUND_BY_CONTROLLER, is_bound, promised
from trimtab.scheduling.framework import Api
from trimtab.scheduling.plugins.volume_binding import VolumeBinding


async def bind_volumes(plugin: VolumeBinding, pod: Pod, node: str, cluster: Cluster, api: Api) -> None:
    claims = filter(None, map(cluster.claims.get, pod.claim_keys))
    if unbound := [claim for claim in claims if not claim.bound]:
        await bind_claims(unbound, node, cluster, api, plugin.args.bind_timeout_seconds)


async def bind_claims(
    claims: Sequence[PersistentVolumeClaim], node: str, cluster: Cluster, api: Api, timeout: float
) -> None:
    try:
        for claim, volume in [(claim, promised(claim, node, cluster)) for claim in claims if not claim.volume]:
            await (_give(volume, claim, api) if volume else _provision(claim, node, api))
        async with asyncio.timeout(timeout):
            pause = 0.02
            while claims := [claim for claim in claims if not is_bound(claim, node, cluster)]:
                await asyncio.sleep(pause := min(pause * 1.5, 1))
    except TimeoutError:
        raise TrimtabError("binding volumes: context deadline exceeded") from None
    except TrimtabError as error:
        raise TrimtabError(f"binding volumes: {error}") from error


async def _give(volume: PersistentVolume, claim: PersistentVolumeClaim, api: Api) -> None:
    reference = {"apiVersion": "v1", "kind": claim.kind, "namespace": claim.namespace, "name": claim.name}
    ours = {BOUND_BY_CONTROLLER: volume.annotations.get(BOUND_BY_CONTROLLER)}
    metadata = {"resourceVersion": volume.resource_version, "annotations": ours}
    patch = {"metadata": metadata, "spec": {"claimRef": reference | {"uid": claim.uid}}}
    await api.call("PATCH", f"/api/v1/persistentvolumes/{volume.key}", patch)


async def _provision(claim: PersistentVolumeClaim, node: str, api: Api) -> None:
    patch = {"metadata": {"resourceVersion": claim.resource_version, "annotations": {SELECTED_NODE: node}}}
    await api.call("PATCH", f"/api/v1/namespaces/{claim.namespace}/persistentvolumeclaims/{claim.name}", patch)
