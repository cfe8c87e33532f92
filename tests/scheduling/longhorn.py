"""Longhorn's objects, with the fields that matter here."""

from trimtab import testing

ABOUT = {"apiVersion": "longhorn.io/v1beta2"}
EARLIER = "2026-01-01T00:00:00Z"


def volume(claim):
    return testing.volume(claim, csi={"driver": "driver.longhorn.io", "volumeHandle": f"lh-{claim}"})


def replica(claim, node, **spec):
    healthy = {"volumeName": f"lh-{claim}", "nodeID": node, "healthyAt": EARLIER, "failedAt": "", "active": True}
    metadata = {"name": f"lh-{claim}-r-{node}", "namespace": "longhorn-system"}
    return ABOUT | {"kind": "Replica", "metadata": metadata, "spec": healthy | spec}


def node(name, ready=True):
    status = {"conditions": [{"type": "Ready", "status": str(ready)}]}
    return ABOUT | {"kind": "Node", "metadata": {"name": name, "namespace": "longhorn-system"}, "status": status}
