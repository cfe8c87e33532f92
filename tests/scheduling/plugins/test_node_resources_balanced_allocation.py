from tests.scheduling.plugins.rows import (
    Row,
    new,
    table,
)
from trimtab.testing import node, pod

NODES = [node("a"), node("b"), pod("old", on="b", cpu=2)]
THREE = {"resources": [{"name": name, "weight": 1} for name in ("cpu", "memory", "ephemeral-storage")]}
NO_PRE_SCORE = {"preScore": {"disabled": [{"name": "NodeResourcesBalancedAllocation"}]}}


@table(
    Row("equal shares score best", NODES, new(cpu=1, memory="4Gi"), scores={"a": 100, "b": 75}),
    Row(
        "a resource counts only where there is some",
        [node("a", allocatable={"ephemeral-storage": "1Gi"}), node("b")],
        new(cpu=2, memory="8Gi"),
        args=THREE,
        scores={"a": 76, "b": 100},
    ),
    Row("a pod that asks nothing is not scored", NODES, new(), scores={}),
    Row("without the pre-score it gets zeros", NODES, new(), plugins=NO_PRE_SCORE, scores={"a": 0, "b": 0}),
    Row("1.32 scores it", NODES, new(), scores={"a": 100, "b": 75}, version="1.32.3"),
    Row(
        "1.36 scores the change",
        NODES,
        new(memory="8Gi"),
        scores={"a": 62, "b": 87},
        version="1.36.2",
    ),
)
def test_node_resources_balanced_allocation(check, row):
    check("NodeResourcesBalancedAllocation", row)
