"""Replica locations from Longhorn's own objects."""

from typing import Any

import numpy as np

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.objects.kinds import Custom, Kind
from trimtab.objects.storage import PersistentVolume

DRIVER = "driver.longhorn.io"
REPLICA = Kind("Replica", "longhorn.io/v1beta2", "replicas")
NODE = Kind("Node", "longhorn.io/v1beta2", "nodes")
_REPLICA_ID, _NODE_ID = REPLICA.id, NODE.id


class Longhorn:
    kinds = (REPLICA, NODE)

    def serves(self, volume: PersistentVolume) -> bool:
        return volume.attachment is not None and volume.attachment.driver == DRIVER

    def replicas(self, volume: PersistentVolume, cluster: Cluster) -> list[str] | None:
        """Without `healthyAt` a replica is still being rebuilt, unless the volume is so new that none has it."""
        found = cluster.find(_REPLICA_ID, "spec.volumeName", volume.attachment.handle if volume.attachment else "")
        placed = [each.body for each in found if each.body["spec"].get("nodeID")]
        if not placed:
            return None
        is_new = not any(each["spec"].get("healthyAt") or each["spec"].get("failedAt") for each in placed)
        return [str(each["spec"]["nodeID"]) for each in placed if _is_sound(each, is_new)]

    def down(self, cluster: Cluster) -> Mask:
        """Also the nodes that Longhorn does not run on. With none of its Nodes in sight, nothing is known."""

        def compute() -> Mask:
            nodes = cluster.all(_NODE_ID).values()
            if not nodes:
                return np.zeros(cluster.columns.size, np.bool_)
            return ~cluster.node_labels.named(each.name for each in nodes if _is_ready(each))

        return cluster.memo.of_nodes((_NODE_ID, cluster.revision(_NODE_ID)), compute)


def _is_sound(replica: dict[str, Any], is_new: bool) -> bool:
    spec = replica["spec"]
    if spec.get("failedAt") or spec.get("active") is False or replica["metadata"].get("deletionTimestamp"):
        return False
    return is_new or bool(spec.get("healthyAt"))


def _is_ready(node: Custom) -> bool:
    status = node.body.get("status")
    conditions = status.get("conditions") if isinstance(status, dict) else None
    listed = conditions if isinstance(conditions, list) else []
    return any(
        isinstance(each, dict) and (each.get("type"), each.get("status")) == ("Ready", "True") for each in listed
    )
