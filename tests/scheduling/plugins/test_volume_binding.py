from tests.scheduling.plugins.rows import (
    ZONE,
    Row,
    claim,
    ephemeral,
    in_tree,
    new,
    storage,
    storage_class,
    table,
    terminating,
    with_metadata,
    with_status,
)
from trimtab.testing import node, volume

NODES = [node("a", zone="1"), node("b", zone="2")]
USER = new(claims=["data"])
LOCAL = storage_class("local", "kubernetes.io/no-provisioner")
DELAYED = [NODES, storage_class("disk"), claim("data", "disk", "5Gi")]
NO_VOLUME = "2 node(s) didn't find available persistent volumes to bind."
MIGRATED = with_metadata(
    storage("CSINode", "a", spec={"drivers": []}),
    annotations={"storage.alpha.kubernetes.io/migrated-plugins": "kubernetes.io/aws-ebs"},
)
DRIVER_ZONE = node("a", labels={"topology.ebs.csi.aws.com/zone": "1"})
OWNER = {"apiVersion": "v1", "kind": "Pod", "name": "new", "uid": "pod-default-new", "controller": True}


def free(name, zone, size="1Gi", **spec):
    disk = volume(name, zone=zone, storageClassName="local", capacity={"storage": size}, **{"claimRef": None} | spec)[0]
    return with_status(disk, phase="Available")


def capacity(zone, size):
    fields = {"storageClassName": "disk", "nodeTopology": {"matchLabels": {ZONE: zone}}, "capacity": size}
    return with_metadata(storage("CSIStorageCapacity", f"zone-{zone}", **fields), namespace="default")


REPORTING = storage("CSIDriver", "disk.example", spec={"storageCapacity": True})
ROOM = [DELAYED, REPORTING, capacity("1", "10Gi"), capacity("2", "50Gi")]
FULLEST_FIRST = {"shape": [{"utilization": 0, "score": 0}, {"utilization": 100, "score": 10}]}


@table(
    Row("1.36 does not score storage", ROOM, USER, scores={}, version="1.36.2"),
    Row("1.37 prefers the most room", ROOM, USER, scores={"a": 50, "b": 90}, version="1.37"),
    Row("or what the shape says", ROOM, USER, scores={"a": 50, "b": 10}, args=FULLEST_FIRST, version="1.37"),
    Row(
        "claims of one class share its room",
        [ROOM, claim("more", "disk", "5Gi")],
        new(claims=["data", "more"]),
        scores={"a": 0, "b": 80},
        version="1.37",
    ),
    Row(
        "a free volume is scored by its size",
        [NODES, LOCAL, claim("data", "local"), free("small", "1", "2Gi"), free("large", "2", "4Gi")],
        USER,
        scores={"a": 50, "b": 75},
        version="1.37",
    ),
    Row("a driver that reports nothing scores 0", DELAYED, USER, scores={"a": 0, "b": 0}, version="1.37"),
    Row("a bound volume keeps the pod in its zone", [NODES, volume("data", zone="2")], USER, fits="b"),
    Row(
        "the message names the volume's affinity",
        [NODES, volume("data", zone="3")],
        USER,
        says="2 node(s) didn't match PersistentVolume's node affinity.",
    ),
    Row(
        "1.32 has other words for it",
        [NODES, volume("data", zone="3")],
        USER,
        says="2 node(s) had volume node affinity conflict.",
        version="1.32.3",
    ),
    Row(
        "a migrated disk needs its driver's zone label",
        [NODES, node("c", zone="1"), MIGRATED, in_tree(volume("data", zone="1"))],
        USER,
        fits="c",
    ),
    Row("and needs no other", [DRIVER_ZONE, MIGRATED, in_tree(volume("data", zone="1"))], USER, fits="a"),
    Row(
        "an immediate claim must be bound first",
        [NODES, storage_class("disk", mode="Immediate"), claim("data", "disk")],
        USER,
        says="pod has unbound immediate PersistentVolumeClaims.",
    ),
    Row(
        "a free volume must be large enough",
        [NODES, LOCAL, claim("data", "local", "2Gi"), free("x", "1"), free("y", "2", "2Gi")],
        USER,
        fits="b",
    ),
    Row(
        "two claims need two volumes",
        [NODES, LOCAL, claim("data", "local"), claim("logs", "local"), free("x", "1")],
        new(claims=["data", "logs"]),
        says=NO_VOLUME,
    ),
    Row(
        "a promised volume is the only choice",
        [
            NODES,
            LOCAL,
            claim("data", "local"),
            free("x", "1"),
            free("y", "2", claimRef={"namespace": "default", "name": "data"}),
        ],
        USER,
        fits="b",
    ),
    Row(
        "provisioning keeps to the allowed topologies",
        [
            NODES,
            claim("data", "disk"),
            storage_class("disk", allowedTopologies=[{"matchLabelExpressions": [{"key": ZONE, "values": ["2"]}]}]),
        ],
        USER,
        fits="b",
    ),
    Row(
        "and to the node that was selected",
        [DELAYED[:2], with_metadata(claim("data", "disk"), annotations={"volume.kubernetes.io/selected-node": "b"})],
        USER,
        fits="b",
    ),
    Row(
        "and to where the driver reports room",
        [DELAYED, REPORTING, capacity("1", "4Gi"), capacity("2", "5Gi")],
        USER,
        fits="b",
    ),
    Row("no report means no room", [DELAYED, REPORTING], USER, says="2 node(s) did not have enough free storage."),
    Row(
        "an ephemeral volume uses the pod's own claim",
        [DELAYED, with_metadata(claim("new-tmp", "disk"), ownerReferences=[OWNER])],
        new(volumes=[ephemeral("tmp")]),
        fits="a b",
    ),
    Row(
        "claims are checked in the order of the volumes",
        [DELAYED[:2], terminating(claim("data", "disk"))],
        new(volumes=[ephemeral("tmp")], claims=["data"]),
        says="waiting for ephemeral volume controller",
    ),
    Row(
        "a claim that is being deleted is refused",
        [DELAYED[:2], terminating(claim("data", "disk"))],
        USER,
        says='persistentvolumeclaim "data" is being deleted.',
    ),
)
def test_volume_binding(check, row):
    check("VolumeBinding", row)
