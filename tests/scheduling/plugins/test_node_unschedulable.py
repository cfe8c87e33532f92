from tests.scheduling.plugins.rows import (
    Row,
    new,
    table,
)
from trimtab.testing import node

CORDONED = node("a", unschedulable=True)
TOLERATION = {"key": "node.kubernetes.io/unschedulable", "operator": "Exists"}


@table(
    Row("a cordoned node is passed over", [CORDONED, node("b")], new(), fits="b"),
    Row("the message names the cordon", [CORDONED], new(), says="1 node(s) were unschedulable."),
    Row("a toleration lifts the cordon", [CORDONED], new(tolerations=[TOLERATION]), fits="a"),
)
def test_node_unschedulable(check, row):
    check("NodeUnschedulable", row)
