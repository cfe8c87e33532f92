from tests.scheduling.plugins.rows import (
    Row,
    new,
    nominated,
    table,
)
from trimtab.testing import node, pod, volume

NODES = [node("a"), node("b")]
EXCLUSIVE = [NODES, volume("data", accessModes=["ReadWriteOncePod"])]
USER = pod("old", on="a", claims=["data"])


def disk(kind, read_only):
    source = {"pdName": "one"} if kind == "gcePersistentDisk" else {"volumeID": "vol-1"}
    return [{"name": "disk", kind: source | {"readOnly": read_only}}]


def sharing(kind, first, second):
    return [NODES, pod("old", on="a", volumes=disk(kind, first))], new(volumes=disk(kind, second))


@table(
    Row("readers share a GCE disk", *sharing("gcePersistentDisk", True, True), fits="a b"),
    Row("a writer does not", *sharing("gcePersistentDisk", False, True), fits="b"),
    Row("nobody shares an EBS disk", *sharing("awsElasticBlockStore", True, True), fits="b"),
    Row(
        "a ReadWriteOncePod claim in use closes every node",
        [EXCLUSIVE, USER],
        new(claims=["data"]),
        says="2 node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod",
    ),
    Row(
        "1.33 has other words for it",
        [EXCLUSIVE, USER],
        new(claims=["data"]),
        says="2 node has pod using PersistentVolumeClaim with the same name",
        version="1.33.4",
    ),
    Row("its user can be preempted", [EXCLUSIVE, USER], new(claims=["data"], priority=1), preempts="a: old"),
    Row(
        "a nominated user is overlooked",
        [EXCLUSIVE, nominated(pod("old", claims=["data"]), "a")],
        new(claims=["data"]),
        fits="a b",
    ),
    Row(
        "a missing claim refuses the pod",
        NODES,
        new(claims=["data"]),
        says='available: persistentvolumeclaim "data" not found.',
    ),
)
def test_volume_restrictions(check, row):
    check("VolumeRestrictions", row)
