from tests.scheduling.plugins.rows import (
    Row,
    container,
    new,
    table,
)
from trimtab.testing import node, pod


def listening(**port):
    return {"containers": [container("main", ports=[{"containerPort": 80, "hostPort": 80, **port}])]}


def holder(**spec):
    return [node("a"), pod("old", on="a", **spec)]


PORT = [{"containerPort": 80, "hostPort": 80}]
SIDECAR = {"initContainers": [container("side", ports=PORT, restartPolicy="Always")]}
TAKEN = "1 node(s) didn't have free ports for the requested pod ports."


@table(
    Row("a taken port is refused", holder(**listening()), new(**listening()), says=TAKEN),
    Row("another protocol is free", holder(**listening()), new(**listening(protocol="UDP")), fits="a"),
    Row(
        "another address is free",
        holder(**listening(hostIP="192.0.2.1")),
        new(**listening(hostIP="192.0.2.2")),
        fits="a",
    ),
    Row("no address means every address", holder(**listening(hostIP="192.0.2.1")), new(**listening()), says=TAKEN),
    Row(
        "the host's network takes container ports",
        holder(**listening()),
        new(hostNetwork=True, containers=[container("main", ports=[{"containerPort": 80}])]),
        says=TAKEN,
    ),
    Row(
        "an init container holds no port",
        holder(initContainers=[container("init", ports=PORT)]),
        new(**listening()),
        fits="a",
    ),
    Row("a sidecar holds its port", holder(**SIDECAR), new(**listening()), says=TAKEN),
    Row("1.33 overlooks a bound sidecar's port", holder(**SIDECAR), new(**listening()), fits="a", version="1.33.4"),
    Row(
        "1.33 overlooks the pod's own sidecar's port", holder(**listening()), new(**SIDECAR), fits="a", version="1.33.4"
    ),
    Row("1.33 refuses a taken port", holder(**listening()), new(**listening()), says=TAKEN, version="1.33.4"),
)
def test_node_ports(check, row):
    check("NodePorts", row)
