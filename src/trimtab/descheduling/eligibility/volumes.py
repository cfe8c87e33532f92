"""What a pod's volumes mean for its replacement, beyond what a scheduler checks."""

import numpy as np

from trimtab.cluster.state import Cluster
from trimtab.objects.node import BETA_REGION, BETA_ZONE, REGION, ZONE
from trimtab.objects.pod import Pod

_MANY_NODES = frozenset({"ReadWriteMany", "ReadOnlyMany"})
_PLACES = frozenset({ZONE, REGION, BETA_ZONE, BETA_REGION})


def shared_claim(pod: Pod, cluster: Cluster) -> str | None:
    """Why another pod would keep the replacement from starting on any other node.

    A scheduler places it there all the same, and the volume then cannot be attached.
    """
    for name in pod.volumes.claims:
        claim = cluster.claims.get(f"{pod.namespace}/{name}")
        volume = cluster.volumes.get(claim.volume) if claim else None
        if claim is None or (volume or claim).access_modes & _MANY_NODES:
            continue
        if volume and np.count_nonzero(cluster.node_labels.accepted_by(volume.node_rules)) == 1:
            continue  # a local volume, which the scheduler does follow
        others = (each for each in cluster.pods_on(pod.node_name) if each.key != pod.key and not each.terminating)
        if users := [each.key for each in others if each.namespace == pod.namespace and name in each.volumes.claims]:
            return f"it shares the ReadWriteOnce claim {name} with {min(users)}, so no other node could attach it"
    return None


def unplaceable_volume(pod: Pod, cluster: Cluster) -> str | None:
    """An ephemeral volume that will be made anew, in a place that its provisioner picks before any node is chosen."""
    for name in pod.volumes.ephemeral:
        claim = cluster.claims.get(f"{pod.key}-{name}")
        if claim and (volume := cluster.volumes.get(claim.volume)):
            storage_class = cluster.storage_classes.get(claim.storage_class)
            has_place = volume.node_rules.restricts or not _PLACES.isdisjoint(volume.labels)
            if has_place and not (storage_class and storage_class.waits_for_consumer):
                return name
    return None
