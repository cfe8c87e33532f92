from tests.scheduling.plugins.rows import (
    HOSTNAME,
    PREFERRED,
    REQUIRED,
    ZONE,
    Row,
    expression,
    new,
    nominated,
    table,
    terminating,
)
from trimtab.testing import node, pod

WEB = {"app": "web"}
NODES = [node("a", zone="1"), node("b", zone="1"), node("c", zone="2"), node("d")]
OLD = pod("old", on="a", labels=WEB)
TEAM = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "other", "labels": {"team": "x"}}}
ELSEWHERE = [NODES, TEAM, pod("old", on="a", labels=WEB, namespace="other")]
TEAMLESS = {"matchExpressions": [expression("team", "DoesNotExist")]}


def term(**fields):
    return {"topologyKey": ZONE, "labelSelector": {"matchLabels": WEB}} | fields


def near(*terms):
    return {"podAffinity": {REQUIRED: list(terms or [term()])}}


def apart(**fields):
    return {"podAntiAffinity": {REQUIRED: [term(**fields)]}}


def preferring(kind, weight, **fields):
    return {kind: {PREFERRED: [{"weight": weight, "podAffinityTerm": term(**fields)}]}}


OBJECTOR = nominated(pod("waiting", affinity=apart(topologyKey=HOSTNAME)), "a")
DRAWING = [NODES, pod("old", on="a", affinity=near())]


@table(
    Row("affinity keeps to the zone", [NODES, OLD], new(affinity=near()), fits="a b"),
    Row("a terminating pod still attracts", [NODES, terminating(OLD)], new(affinity=near()), fits="a b"),
    Row("the first of a group may go to any zone", NODES, new(labels=WEB, affinity=near()), fits="a b c"),
    Row(
        "one pod must match all the terms",
        [NODES, OLD, pod("db", on="a", labels={"app": "db"})],
        new(affinity=near(term(), term(labelSelector={"matchLabels": {"app": "db"}}))),
        says="4 node(s) didn't match pod affinity rules.",
    ),
    Row("anti-affinity allows a node without the label", [NODES, OLD], new(affinity=apart()), fits="c d"),
    Row("a null selector matches no pod", [NODES, OLD], new(affinity=apart(labelSelector=None)), fits="a b c d"),
    Row("an empty one matches all", [NODES, OLD], new(affinity=apart(labelSelector={})), fits="c d"),
    Row(
        "a bound pod's anti-affinity applies",
        [NODES[:2], pod("old", on="a", affinity=apart())],
        new(labels=WEB),
        says="2 node(s) didn't satisfy existing pods anti-affinity rules.",
    ),
    Row("a nominated pod's is overlooked", [NODES, OBJECTOR], new(labels=WEB), fits="a b c d"),
    Row(
        "unless a bound pod objects too",
        [NODES, OBJECTOR, pod("old", on="c", affinity=apart())],
        new(labels=WEB),
        fits="b d",
    ),
    Row("other namespaces are not searched", ELSEWHERE, new(affinity=apart()), fits="a b c d"),
    Row(
        "unless they are selected",
        ELSEWHERE,
        new(affinity=apart(namespaceSelector={"matchLabels": {"team": "x"}})),
        fits="c d",
    ),
    Row(
        "on 1.34 a negative selector takes every namespace",
        ELSEWHERE,
        new(affinity=apart(namespaceSelector=TEAMLESS)),
        fits="c d",
    ),
    Row(
        "also in a preference",
        ELSEWHERE,
        new(affinity=preferring("podAffinity", 1, namespaceSelector=TEAMLESS)),
        scores={"a": 200, "b": 200, "c": 0, "d": 0},
    ),
    Row(
        "1.33 reads it as written",
        ELSEWHERE,
        new(affinity=apart(namespaceSelector=TEAMLESS)),
        fits="a b c d",
        version="1.33.4",
    ),
    Row(
        "preferences add up, and are scaled in floating point",
        [NODES, OLD],
        new(affinity=preferring("podAffinity", 100, topologyKey=HOSTNAME) | preferring("podAntiAffinity", 29)),
        scores={"a": 200, "b": 0, "c": 56, "d": 56},
    ),
    Row(
        "a bound pod's required affinity attracts",
        DRAWING,
        new(labels=WEB),
        scores={"a": 200, "b": 200, "c": 0, "d": 0},
    ),
    Row("unless its weight is 0", DRAWING, new(labels=WEB), args={"hardPodAffinityWeight": 0}, scores={}),
    Row(
        "or bound pods' terms are ignored",
        DRAWING,
        new(labels=WEB),
        args={"ignorePreferredTermsOfExistingPods": True},
        scores={},
    ),
)
def test_inter_pod_affinity(check, row):
    check("InterPodAffinity", row)
