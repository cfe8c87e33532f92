from tests.scheduling.plugins.rows import (
    PREFERRED,
    REQUIRED,
    Row,
    expression,
    new,
    nominated,
    table,
)
from trimtab.testing import node

NODES = [node("a", labels={"disk": "ssd", "cores": "4"}), node("b", labels={"disk": "", "cores": "16"}), node("c")]
SSD = {"matchExpressions": [expression("disk", "In", "ssd")]}
BIG = {"matchExpressions": [expression("cores", "Gt", "08")]}


def requiring(*terms, **fields):
    return new(affinity={"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": list(terms)}}}, **fields)


def named(*names):
    return {"matchFields": [expression("metadata.name", "In", name) for name in names]}


@table(
    Row("an empty value is not a missing label", NODES, new(nodeSelector={"disk": ""}), fits="b"),
    Row("any one term will do, and Gt compares numbers", NODES, requiring(SSD, BIG), fits="a b"),
    Row(
        "NotIn accepts a missing label",
        NODES,
        requiring({"matchExpressions": [expression("disk", "NotIn", "ssd")]}),
        fits="b c",
    ),
    Row(
        "an empty term matches nothing",
        NODES,
        requiring({}),
        says="3 node(s) didn't match Pod's node affinity/selector.",
    ),
    Row(
        "a term that names a node leaves the others unfiltered",
        NODES,
        requiring(named("a"), cpu=5),
        says="1 Insufficient cpu, 2 node(s) didn't satisfy plugin(s) [NodeAffinity].",
    ),
    Row(
        "the nominated node is filtered even if no term names it",
        NODES,
        nominated(requiring(named("gone")), "b"),
        says="1 node(s) didn't match Pod's node affinity/selector, 2 node(s) didn't satisfy plugin(s)",
    ),
    Row(
        "the plugin that refuses the nominated node is blamed too",
        NODES,
        nominated(requiring(named("a"), cpu=5), "a"),
        says="2 node(s) didn't satisfy plugin(s) [NodeAffinity NodeResourcesFit].",
    ),
    Row("two names in one term conflict", NODES, requiring(named("a", "b")), says="pod affinity terms conflict."),
    Row(
        "added affinity has a reason of its own",
        NODES[2:],
        new(),
        args={"addedAffinity": {REQUIRED: {"nodeSelectorTerms": [SSD]}}},
        says="didn't match scheduler-enforced node affinity",
    ),
    Row(
        "added preferences and the pod's are summed, then scaled",
        NODES,
        new(affinity={"nodeAffinity": {PREFERRED: [{"weight": 30, "preference": SSD}]}}),
        args={"addedAffinity": {PREFERRED: [{"weight": 10, "preference": BIG}]}},
        scores={"a": 200, "b": 66, "c": 0},
    ),
    Row("a pod with no preference is not scored", NODES, new(), scores={}),
)
def test_node_affinity(check, row):
    check("NodeAffinity", row)
