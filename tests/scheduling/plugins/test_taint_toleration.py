from tests.scheduling.plugins.rows import (
    Row,
    new,
    table,
)
from trimtab.testing import node

TAINTED = [node("a", taints=["team=x:NoSchedule"])]
SOFT = [
    node("a"),
    node("b", taints=["p:PreferNoSchedule"]),
    node("c", taints=[f"{key}:PreferNoSchedule" for key in "pqr"]),
]
GRADED = [
    node(name, taints=[f"sla={value}:NoSchedule"])
    for name, value in {"a": "950", "b": "900", "c": "99", "d": "0950", "e": "high", "f": "9" * 19}.items()
]


def comparing(operator, value):
    return new(tolerations=[{"key": "sla", "operator": operator, "value": value}])


@table(
    Row("Gt tolerates a greater number, plainly written", GRADED, comparing("Gt", "900"), fits="a", version="1.36"),
    Row("Lt tolerates a lesser one", GRADED, comparing("Lt", "900"), fits="c", version="1.36"),
    Row("the bound may be negative", GRADED, comparing("Gt", "-1"), fits="a b c", version="1.36"),
    Row("a bound that is no number tolerates nothing", GRADED, comparing("Gt", "1e2"), fits="", version="1.36"),
    Row("the message keeps the taint secret", TAINTED, new(), says="1 node(s) had untolerated taint(s)."),
    Row("1.34.0 names the taint", TAINTED, new(), says="untolerated taint {team: x}.", version="1.34.0"),
    Row("1.33 names the taint", TAINTED, new(), says="untolerated taint {team: x}.", version="1.33.4"),
    Row("the value must be equal", TAINTED, new(tolerations=[{"key": "team", "value": "y"}]), fits=""),
    Row("the effect must be equal", TAINTED, new(tolerations=[{"operator": "Exists", "effect": "NoExecute"}]), fits=""),
    Row("Exists with no key tolerates all", TAINTED, new(tolerations=[{"operator": "Exists"}]), fits="a"),
    Row("soft taints count against the most tainted node", SOFT, new(), scores={"a": 300, "b": 201, "c": 0}),
    Row(
        "a tolerated soft taint does not count",
        SOFT,
        new(tolerations=[{"key": "p"}]),
        scores={"a": 300, "b": 300, "c": 0},
    ),
)
def test_taint_toleration(check, row):
    check("TaintToleration", row)
