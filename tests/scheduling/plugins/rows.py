"""Table rows for the built-in plugins, and builders that `trimtab.testing` lacks."""

from dataclasses import dataclass, field

import pytest

from trimtab.testing import pod

HOSTNAME, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


@dataclass
class Row:
    sentence: str
    objects: list
    pod: dict
    fits: str | None = None  # the feasible nodes, separated by spaces
    says: str | None = None  # a part of the message, when nothing fits and nothing is preempted
    scores: dict | None = None  # the table's plugin's weighted score on each node; empty if it skips the pod
    preempts: str | None = None  # "node: victim victim"
    args: dict | None = None  # of the table's plugin
    plugins: dict = field(default_factory=dict)
    version: str = "1.34.3"


def table(*rows):
    return pytest.mark.parametrize("row", rows, ids=[row.sentence for row in rows])


def new(**fields):
    return pod("new", **fields)


def nominated(manifest, node):
    return manifest | {"status": {"phase": "Pending", "nominatedNodeName": node}}


def with_status(manifest, **status):
    return manifest | {"status": manifest["status"] | status}


def with_metadata(manifest, **metadata):
    return manifest | {"metadata": manifest["metadata"] | metadata}


def terminating(manifest):
    return with_metadata(manifest, deletionTimestamp="2026-01-02T00:00:00Z")


def container(name, cpu=None, **fields):
    return {"name": name, "image": "app", "resources": {"requests": {"cpu": cpu} if cpu else {}}, **fields}


def expression(key, operator, *values):
    return {"key": key, "operator": operator, **({"values": list(values)} if values else {})}


def spread(key=ZONE, when="DoNotSchedule", skew=1, **fields):
    constraint = {"topologyKey": key, "whenUnsatisfiable": when, "maxSkew": skew}
    return [constraint | {"labelSelector": {"matchLabels": {"app": "web"}}} | fields]


def storage(kind, name, **fields):
    return {"apiVersion": "storage.k8s.io/v1", "kind": kind, "metadata": {"name": name}, **fields}


def storage_class(name, provisioner="disk.example", mode="WaitForFirstConsumer", **fields):
    return storage("StorageClass", name, provisioner=provisioner, volumeBindingMode=mode, **fields)


def claim(name, of_class, size="1Gi", **spec):
    asked = {
        "storageClassName": of_class,
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": size}},
    }
    metadata = {"name": name, "namespace": "default"}
    return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": asked | spec}


def ephemeral(name):
    return {"name": name, "ephemeral": {"volumeClaimTemplate": {"spec": claim(name, "disk")["spec"]}}}


def in_tree(volume_and_claim):
    """Makes the volume of `trimtab.testing.volume` an in-tree EBS disk."""
    volume, bound = volume_and_claim
    spec = {name: value for name, value in volume["spec"].items() if name != "csi"}
    return [volume | {"spec": spec | {"awsElasticBlockStore": {"volumeID": "vol-1"}}}, bound]
