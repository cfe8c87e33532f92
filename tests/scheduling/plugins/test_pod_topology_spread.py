from tests.scheduling.plugins.rows import (
    ZONE,
    Row,
    new,
    nominated,
    spread,
    table,
    terminating,
    with_metadata,
)
from trimtab.testing import node, pod, workload

WEB = {"app": "web"}
NODES = [node("a", zone="1"), node("b", zone="2")]
OLD = pod("old", on="a", labels=WEB)
TAINTED = [node("a", zone="1"), node("b", zone="2", taints=["x:NoSchedule"]), OLD]
SERVICE = {
    "apiVersion": "v1",
    "kind": "Service",
    "metadata": {"name": "web", "namespace": "default"},
    "spec": {"clusterIP": "None", "selector": WEB},
}
SKEWED = "didn't match pod topology spread constraints"
DEFAULTS = {
    "defaultingType": "List",
    "defaultConstraints": [{"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}],
}


def spreading(labels=WEB, priority=0, **fields):
    return new(labels=labels, priority=priority, topologySpreadConstraints=spread(**fields))


def owned(kind, labels=WEB, app="web"):
    """A controller that selects `app`, with two pods on node a, and its new pod."""
    controller, *pods = workload(app, ["a", "a"], kind=kind)
    owner = pods[0]["metadata"]["ownerReferences"][0]
    if kind == "ReplicationController":
        controller["apiVersion"] = owner["apiVersion"] = "v1"
        controller["spec"]["selector"] = {"app": app}
    return [NODES, SERVICE if app != "web" else [], controller, pods], with_metadata(
        new(labels=labels), ownerReferences=[owner]
    )


@table(
    Row("the fuller zone is refused", [NODES, OLD], spreading(), fits="b"),
    Row("a pod that is not selected adds no skew", [NODES, OLD], spreading(labels={}), fits="a b"),
    Row("a terminating pod does not count", [NODES, terminating(OLD)], spreading(), fits="a b"),
    Row(
        "nor does another namespace's",
        [NODES, pod("old", on="a", labels=WEB, namespace="other")],
        spreading(),
        fits="a b",
    ),
    Row("an empty selector counts no pod", [NODES, OLD], spreading(labelSelector={}), fits="a b"),
    Row(
        "but it does count a nominated one", [NODES, nominated(pod("old"), "a")], spreading(labelSelector={}), fits="b"
    ),
    Row("a node needs the label", [node("a")], spreading(), says=f"{SKEWED} (missing required label)."),
    Row("too few domains make the minimum 0", [NODES[0], OLD], spreading(minDomains=2), says=f"{SKEWED}."),
    Row("a tainted zone counts", TAINTED, spreading(), says=SKEWED),
    Row("unless taints are honoured", TAINTED, spreading(nodeTaintsPolicy="Honor"), fits="a"),
    Row(
        "matchLabelKeys leaves other revisions out",
        [NODES, OLD],
        spreading(labels=WEB | {"revision": "2"}, matchLabelKeys=["revision"]),
        fits="a b",
    ),
    Row(
        "a terminating victim lowers a count that it was never in",
        [TAINTED[:2], pod("old", on="a", labels=WEB, priority=9), terminating(pod("leaving", on="a", labels=WEB))],
        spreading(priority=5),
        preempts="a: leaving",
    ),
    Row(
        "a soft constraint scores 0 without the label",
        [NODES, node("c"), OLD],
        spreading(when="ScheduleAnyway", skew=2),
        scores={"a": 100, "b": 200, "c": 0},
    ),
    Row(
        "a pod whose node has gone is not in the zone with no name",
        [node("a", labels={ZONE: ""}), node("b", zone="2"), pod("old", on="gone", labels=WEB)],
        spreading(when="ScheduleAnyway"),
        scores={"a": 200, "b": 200},
    ),
    Row("a pod with no Service or controller is not scored", [NODES, OLD], new(labels=WEB), scores={}),
    Row("a Service spreads its pods", [NODES, OLD, SERVICE], new(labels=WEB), scores={"a": 132, "b": 200}),
    Row("so does a ReplicaSet", *owned("ReplicaSet"), scores={"a": 100, "b": 200}),
    Row("so does a StatefulSet", *owned("StatefulSet"), scores={"a": 100, "b": 200}),
    Row(
        "a ReplicationController's label replaces a Service's",
        *owned("ReplicationController", app="db"),
        scores={"a": 100, "b": 200},
    ),
    Row("a ReplicaSet's label is added to a Service's", *owned("ReplicaSet", app="db"), scores={"a": 200, "b": 200}),
    Row("a profile's default can be hard", [NODES, OLD, SERVICE], new(labels=WEB), args=DEFAULTS, fits="b"),
)
def test_pod_topology_spread(check, row):
    check("PodTopologySpread", row)
