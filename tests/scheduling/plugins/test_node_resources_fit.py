from tests.scheduling.plugins.rows import (
    Row,
    container,
    new,
    nominated,
    table,
    terminating,
    with_status,
)
from trimtab.testing import node, pod

GPU = "example.com/gpu"
SIZES = [node("a", cpu=2), node("b", cpu=3), node("c", cpu=4)]
HALF_FULL = [node("a"), node("b"), pod("old", on="b", cpu=2, memory="4Gi")]
INIT, SIDECAR = container("init", "2"), container("side", "1", restartPolicy="Always")
SHAPE = {"shape": [{"utilization": 0, "score": 10}, {"utilization": 70, "score": 0}]}


def resizing(wanted, actual, *conditions):
    status = {"name": "main", "image": "app", "imageID": "", "resources": {"requests": {"cpu": actual}}}
    return [
        node("a"),
        with_status(pod("old", on="a", cpu=wanted), containerStatuses=[status], conditions=list(conditions)),
    ]


@table(
    Row("an exact fit will do", SIZES, new(cpu=3), fits="b c"),
    Row(
        "every shortage is told",
        [node("a", pods=1), pod("old", on="a", cpu=4, memory="16Gi")],
        new(cpu=1, memory="1Gi"),
        says="1 Insufficient cpu, 1 Insufficient memory, 1 Too many pods.",
    ),
    Row("a pod that asks nothing fits an overfull node", [node("a"), pod("old", on="a", cpu=5)], new(cpu=0), fits="a"),
    Row("an init container runs alone", SIZES, new(cpu=1, initContainers=[INIT]), fits="a b c"),
    Row(
        "an init container runs beside earlier sidecars", SIZES, new(cpu=1, initContainers=[SIDECAR, INIT]), fits="b c"
    ),
    Row("overhead is added", SIZES, new(cpu=3, overhead={"cpu": "1m"}), fits="c"),
    Row(
        "pod-level requests replace the containers'", SIZES, new(cpu=1, resources={"requests": {"cpu": "4"}}), fits="c"
    ),
    Row("a terminating pod holds its room", [node("a"), terminating(pod("old", on="a", cpu=4))], new(cpu=1), fits=""),
    Row(
        "a finished pod holds none",
        [node("a"), with_status(pod("old", on="a", cpu=4), phase="Failed")],
        new(cpu=1),
        fits="a",
    ),
    Row("a shrinking pod holds what it still has", resizing("1", "4"), new(cpu=1), fits=""),
    Row(
        "a resize that cannot be done holds nothing more",
        resizing("4", "1", {"type": "PodResizePending", "status": "True", "reason": "Infeasible"}),
        new(cpu=1),
        fits="a",
    ),
    Row(
        "a nominated pod holds room against its equals",
        [SIZES, nominated(pod("old", cpu=4), "c")],
        new(cpu=3),
        fits="b",
    ),
    Row("but not against its betters", [SIZES, nominated(pod("old", cpu=4), "c")], new(cpu=3, priority=1), fits="b c"),
    Row("a nominated pod goes to its node", SIZES, nominated(new(cpu=1), "a"), fits="a"),
    Row("an extended resource must be there", SIZES, new(requests={GPU: 1}), says=f"3 Insufficient {GPU}."),
    Row(
        "unless its group is ignored",
        SIZES,
        new(requests={GPU: 1}),
        args={"ignoredResourceGroups": ["example.com"]},
        fits="a b c",
    ),
    Row("CPU cannot be ignored", SIZES, new(cpu=4), args={"ignoredResources": ["cpu"]}, fits="c"),
    Row("preemption skips a node that is too small", SIZES, new(cpu=5), says="3 Preemption is not helpful"),
    Row("1.33 looks for victims there", SIZES, new(cpu=5), says="3 No preemption victims found", version="1.33.4"),
    Row("the emptier node wins", HALF_FULL, new(cpu=1, memory="4Gi"), scores={"a": 75, "b": 37}),
    Row("no request scores as 100m and 200Mi", HALF_FULL, new(), scores={"a": 97, "b": 60}),
    Row(
        "MostAllocated weighs its resources",
        HALF_FULL,
        new(cpu=1, memory="4Gi"),
        args={
            "scoringStrategy": {
                "type": "MostAllocated",
                "resources": [{"name": "cpu", "weight": 3}, {"name": "memory", "weight": 1}],
            }
        },
        scores={"a": 25, "b": 68},
    ),
    Row(
        "a ratio leaves out a resource that scores 0",
        HALF_FULL,
        new(cpu=1, memory="4Gi"),
        args={"scoringStrategy": {"type": "RequestedToCapacityRatio", "requestedToCapacityRatio": SHAPE}},
        scores={"a": 65, "b": 29},
    ),
)
def test_node_resources_fit(check, row):
    check("NodeResourcesFit", row)
