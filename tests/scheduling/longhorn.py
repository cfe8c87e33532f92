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


def definition(kind):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": kind.api_version.partition("/")[2], "served": True, "storage": True, "schema": schema}
    names = {"kind": kind.name, "plural": kind.plural}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{kind.group}"},
        "spec": {"group": kind.group, "scope": "Namespaced", "names": names, "versions": [version]},
    }
