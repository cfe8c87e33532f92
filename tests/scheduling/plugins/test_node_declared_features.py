from tests.scheduling.plugins.rows import Row, container, new, table, with_status
from trimtab.testing import node, pod

RESTARTS = "RestartAllContainersOnContainerExits"


def declaring(name, *features):
    return with_status(node(name), declaredFeatures=sorted(features))


def restarting(action):
    rule = {"action": action, "exitCodes": {"operator": "In", "values": [42]}}
    return container("c", restartPolicy="Always", restartPolicyRules=[rule])


NODES = [
    declaring("a", RESTARTS),
    node("b"),
    declaring("c", RESTARTS, "UserNamespacesHostNetworkSupport", "VolumeBindMountOptions"),
]
ALL = [restarting("RestartAllContainers")]
MOUNTING = container("c", volumeMounts=[{"name": "v", "mountPath": "/v", "bindMountOptions": ["noexec"]}])


@table(
    Row("restarting all containers needs the feature", NODES, new(containers=ALL), fits="a c", version="1.36.2"),
    Row("so does a sidecar's rule", NODES, new(initContainers=ALL), fits="a c", version="1.36.2"),
    Row("restarting one needs none", NODES, new(containers=[restarting("Restart")]), fits="a b c", version="1.36.2"),
    Row("1.35 does not check", NODES, new(containers=ALL), fits="a b c", version="1.35"),
    Row(
        "a node must have every feature",
        NODES,
        new(containers=ALL, hostNetwork=True, hostUsers=False),
        fits="c",
        version="1.36",
    ),
    Row("a user namespace alone needs none", NODES, new(hostUsers=False), fits="a b c", version="1.36.2"),
    Row("options of a bind mount need theirs", NODES, new(containers=[MOUNTING]), fits="c", version="1.37"),
    Row(
        "preemption cannot help",
        [node("b"), pod("low", on="b")],
        new(containers=ALL, priority=5),
        says="1 node(s) didn't match Pod's required features. no new claims to deallocate, preemption: "
        "0/1 nodes are available: 1 Preemption is not helpful for scheduling.",
        version="1.36.2",
    ),
)
def test_node_declared_features(check, row):
    check("NodeDeclaredFeatures", row)
