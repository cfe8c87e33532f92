"""How a pod's delayed claims are to be met, and whether they have been, once `VolumeBinding.reserve` has chosen."""

from trimtab.cluster.state import Cluster
from trimtab.errors import TrimtabError
from trimtab.objects.storage import PersistentVolume, PersistentVolumeClaim
from trimtab.scheduling.claims import reach_of

BOUND_BY_CONTROLLER = "pv.kubernetes.io/bound-by-controller"


def promised(claim: PersistentVolumeClaim, node: str, cluster: Cluster) -> PersistentVolume | None:
    """The volume that is set aside for the claim, or None if one is to be provisioned on the node."""
    if claim.selected_node == node:
        return None
    if claim.selected_node:
        raise TrimtabError(f'PVC "{claim.name}" is being provisioned on another node')
    volumes = (volume for volume in cluster.relations.volumes_for(claim.key) if volume.claim_uid == claim.uid)
    if volume := min(volumes, key=lambda volume: volume.key, default=None):
        return volume
    raise TrimtabError(f'the volume chosen for PVC "{claim.name}" has changed')


def is_bound(reserved: PersistentVolumeClaim, node: str, cluster: Cluster) -> bool:
    """Raises if it never will be."""
    claim = cluster.claims.get(reserved.key)
    if claim is None or claim.uid != reserved.uid:
        raise TrimtabError(f'PVC "{reserved.name}" was deleted')
    if reserved.selected_node and claim.selected_node != node:  # how a provisioner asks for another node
        raise TrimtabError(f'provisioning failed for PVC "{claim.name}"')
    if not claim.volume:
        promised(claim, node, cluster)
    if (volume := cluster.volumes.get(claim.volume)) is None:
        return False
    if not (reach_of(volume, cluster) & cluster.node_labels.named([node])).any():
        raise TrimtabError(f'pv "{volume.key}" node affinity doesn\'t match node "{node}"')
    return claim.bound
