from tests.scheduling.plugins.rows import (
    Row,
    claim,
    ephemeral,
    in_tree,
    new,
    storage,
    storage_class,
    table,
)
from trimtab.testing import node, pod, volume

EBS, FULL = "ebs.csi.aws.com", "1 node(s) exceed max volume count."
OTHER = [volume("other"), pod("old", on="a", claims=["other"])]
USER = new(claims=["data"])
UNCHECKED = {"multiPoint": {"disabled": [{"name": "VolumeBinding"}]}}


def limited(count, driver="disk.example"):
    return [
        node("a"),
        storage("CSINode", "a", spec={"drivers": [{"name": driver, "nodeID": "a", "allocatable": {"count": count}}]}),
    ]


def attached(driver="disk.example"):
    return storage(
        "VolumeAttachment",
        "x",
        spec={"attacher": driver, "nodeName": "a", "source": {"persistentVolumeName": "pv-other"}},
    )


INLINE = new(volumes=[{"name": "disk", "awsElasticBlockStore": {"volumeID": "vol-2"}}])
INSTALLED = [limited(9), node("b"), storage("CSINode", "b", spec={"drivers": []}), node("c"), volume("data")]
INSISTING = storage("CSIDriver", "disk.example", spec={"preventPodSchedulingIfMissing": True})


@table(
    Row("a driver can insist on being installed", [INSTALLED, INSISTING], USER, fits="a", version="1.37"),
    Row("which 1.36 does not heed", [INSTALLED, INSISTING], USER, fits="a b c", version="1.36.2"),
    Row("it must ask", [INSTALLED, INSISTING | {"spec": {}}], USER, fits="a b c", version="1.37"),
    Row(
        "the message names the driver",
        [node("c"), volume("data"), INSISTING],
        USER,
        says="1 disk.example CSI driver is not installed on the node.",
        version="1.37",
    ),
    Row("the last slot can be taken", [limited(2), OTHER, volume("data")], USER, fits="a"),
    Row("one more cannot", [limited(1), OTHER, volume("data")], USER, says=FULL),
    Row("a volume that is there needs no slot", [limited(1), OTHER], new(claims=["other"]), fits="a"),
    Row(
        "an attachment with no pod holds a slot",
        [limited(1), volume("other"), attached(), volume("data")],
        USER,
        says=FULL,
    ),
    Row(
        "an in-tree volume's attachment does not",
        [limited(1, EBS), in_tree(volume("other")), attached(EBS)],
        INLINE,
        fits="a",
    ),
    Row(
        "an unbound claim counts for its provisioner",
        [limited(0), storage_class("disk"), claim("data", "disk")],
        USER,
        says=FULL,
    ),
    Row("an inline disk counts for its driver", limited(0, EBS), INLINE, says=FULL),
    Row(
        "but not vSphere's",
        limited(0, "csi.vsphere.vmware.com"),
        new(volumes=[{"name": "disk", "vsphereVolume": {"volumePath": "[store] one.vmdk"}}]),
        fits="a",
    ),
    Row(
        "preemption frees a slot",
        [limited(1), OTHER, volume("data")],
        new(claims=["data"], priority=1),
        preempts="a: old",
    ),
    Row(
        "a missing claim that no pre-filter caught is refused",
        limited(1),
        new(volumes=[ephemeral("tmp")]),
        plugins=UNCHECKED,
        says="1 looking up PVC default/new-tmp",
    ),
    Row(
        "so is another pod's ephemeral claim",
        [limited(1), claim("new-tmp", "disk")],
        new(volumes=[ephemeral("tmp")]),
        plugins=UNCHECKED,
        fits="",
    ),
)
def test_node_volume_limits(check, row):
    check("NodeVolumeLimits", row)
