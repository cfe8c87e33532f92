from tests.scheduling.plugins.rows import (
    Row,
    new,
    table,
)
from trimtab.testing import node

NODES = [node("a")]


@table(
    Row(
        "it remarks on every pod that fits nowhere",
        NODES,
        new(cpu=5),
        says="cpu. no new claims to deallocate, preemption: 0/1",
    ),
    Row("not on 1.33", NODES, new(cpu=5), says="cpu. preemption: 0/1", version="1.33.4"),
    Row(
        "after an earlier pre-filter's refusal it ends the message",
        NODES,
        new(claims=["data"]),
        says='"data" not found. not found',
    ),
    Row(
        "without it, preemption has its say",
        NODES,
        new(claims=["data"]),
        plugins={"multiPoint": {"disabled": [{"name": "DynamicResources"}]}},
        says='"data" not found. preemption: 0/1',
    ),
)
def test_dynamic_resources(check, row):
    check("DynamicResources", row)
