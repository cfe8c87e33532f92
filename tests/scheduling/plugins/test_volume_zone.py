from tests.scheduling.plugins.rows import (
    ZONE,
    Row,
    new,
    table,
    with_metadata,
)
from trimtab.testing import node, volume

BETA = "failure-domain.beta.kubernetes.io/zone"
NODES = [node("a", zone="1"), node("b", zone="2"), node("c", zone="3")]
USER = new(claims=["data"])


def labelled(labels):
    disk, bound = volume("data")
    return [with_metadata(disk, labels=labels), bound]


@table(
    Row("a volume's label may list zones", [NODES, labelled({ZONE: "1__2"})], USER, fits="a b"),
    Row("the beta label matches the current one", [NODES, labelled({BETA: "3"})], USER, fits="c"),
    Row("a node with no topology is accepted", [NODES, node("d"), labelled({ZONE: "1"})], USER, fits="a d"),
    Row(
        "the message names the zone",
        [NODES, labelled({ZONE: "4"})],
        USER,
        says="3 node(s) had no available volume zone.",
    ),
    Row(
        "a missing volume refuses the pod",
        [NODES, volume("data")[1]],
        USER,
        says='persistentvolume "pv-data" not found.',
    ),
)
def test_volume_zone(check, row):
    check("VolumeZone", row)
