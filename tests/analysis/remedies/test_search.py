"""Each remedy is applied to the manifests, from its JSON alone, and the pod is decided again."""

import copy
import gzip
import json

import pytest
from typer.testing import CliRunner

from tests.descheduling.plans import DATA, NOW, pod_rule, requires
from trimtab.analysis.remedies.search import Adviser
from trimtab.cli.app import app
from trimtab.scheduling.engine import Engine
from trimtab.testing import budget, cluster, node, pod, volume, workload

PENDING = DATA / "fleet/pending.json.gz"


def advice(*manifests, key="default/p"):
    state = cluster(*manifests)
    before = set(map(repr, state.objects()))
    given = Adviser(state, Engine(), NOW).advise(Engine().explain(state.pods[key], state))
    assert set(map(repr, state.objects())) == before
    return given


def find(items, kind, key):
    def key_of(metadata):
        return "/".join(filter(None, (metadata.get("namespace"), metadata["name"])))

    return next(each for each in items if each["kind"] == kind and key_of(each["metadata"]) == key)


def apply(step, spec, items):
    if step["kind"] == "select":
        del spec["nodeSelector"][step["from"].partition("=")[0]]
        spec["nodeSelector"].update([step["to"].split("=")] if step["to"] else [])
    elif step["kind"] == "tolerate":
        spec.setdefault("tolerations", []).append({name: step[name] for name in ("key", "value", "effect")})
    elif step["kind"] == "request":
        (container,) = spec["containers"]
        container["resources"]["requests"][step["resource"]] = step["amount"]
    elif step["kind"] == "addNode":
        items.append(copy.deepcopy(find(items, "Node", step["like"])))
        items[-1]["metadata"]["name"] += "-new-1"
    else:
        for move in step["moves"]:
            find(items, "Pod", move["pod"])["spec"]["nodeName"] = move["to"]


def test_each_pending_pod_of_the_fleet_gets_remedies_and_every_one_works():
    pods = json.loads(CliRunner().invoke(app, ["explain", "-f", str(PENDING), "-o", "json"]).stdout)["pods"]
    assert len(pods) == 4
    kinds = set()
    for each in pods:
        assert each["remedies"] and each["message"].startswith("0/33 nodes are available")
        for remedy in each["remedies"]:
            items = json.loads(gzip.decompress(PENDING.read_bytes()))["items"]
            for step in remedy["steps"]:
                kinds.add(step["kind"])
                apply(step, find(items, "Pod", each["pod"])["spec"], items)
            state = cluster(items)
            assert Engine().decide(state.pods[each["pod"]], state).feasible_nodes == remedy["nodes"] != []
    assert kinds == {"select", "tolerate", "request", "addNode", "moves"}


GENERAL = {"pool": "general"}


@pytest.mark.parametrize(
    ("manifests", "first"),
    [
        (
            [node("a", labels=GENERAL), pod("p", nodeSelector={"pool": "genral"})],
            "nodeSelector pool=genral matches no node; did you mean general?",
        ),
        (
            [node("a", labels={"disktype": "ssd"}), pod("p", affinity=requires("disk-type", "ssd"))],
            "node affinity disk-type=ssd matches no node; did you mean disktype?",
        ),
        (
            [node("a", labels=GENERAL, taints=["team=x:NoSchedule"]), pod("p", nodeSelector={"pool": "General"})],
            "nodeSelector pool=General matches no node; did you mean general? "
            "Also add a toleration for team=x:NoSchedule",
        ),
        (
            [node("a", unschedulable=True, taints=["node.kubernetes.io/unschedulable:NoSchedule"]), pod("p")],
            "uncordon a",
        ),
        ([node("a", memory="1000M"), pod("p", memory="1Gi")], "lower the pod's memory request from 1Gi to 953Mi"),
        ([node("a", labels=GENERAL, pods=1), pod("q", on="a"), pod("p")], "add a node to the pool general, like a"),
        ([node("a", taints=["node.kubernetes.io/disk-pressure:NoSchedule"]), pod("p")], "add a node, like a"),
        (
            [node("a"), node("b"), workload("web", ["a", "b"], cpu=2), pod("p", cpu=4)],
            "make room on a by moving default/web-0 to b, as the MakeRoom strategy would",
        ),
    ],
)
def test_the_smallest_change_comes_first(manifests, first):
    assert str(advice(*manifests).remedies[0]) == first


def test_no_move_is_offered_that_a_budget_forbids():
    given = advice(node("a"), node("b"), workload("web", ["a", "b"], cpu=2), budget("web", allowed=0), pod("p", cpu=4))
    assert [each.to_document()["steps"][0]["kind"] for each in given.remedies] == ["request", "addNode"]


def test_a_change_that_would_only_uncover_another_blocker_is_not_offered():
    """The node joins the spread's domains only once the selector is dropped."""
    rule = {"maxSkew": 1, "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule"}
    own = {"labels": {"app": "x"}, "nodeSelector": {"rack": "z"}}
    spread = [rule | {"labelSelector": {"matchLabels": {"app": "x"}}}]
    nodes = [
        node("a", zone="a"),
        node("b", zone="b", taints=["node.kubernetes.io/x:NoSchedule"]),
    ]
    given = advice(nodes, pod("q", on="a", labels={"app": "x"}), pod("p", topologySpreadConstraints=spread, **own))
    assert given.remedies and all(each.nodes == ("b-new-1",) for each in given.remedies)


def test_every_blocker_is_named_and_not_only_the_first():
    ports = {"containers": [{"name": "c", "ports": [{"hostPort": 80}], "resources": {"requests": {"cpu": "3"}}}]}
    given = advice(
        node("a", zone="a", taints=["x:NoSchedule", "y=1:NoExecute", "z:PreferNoSchedule"], unschedulable=True),
        pod("q", on="a", labels={"app": "q"}, **ports),
        volume("data", zone="b"),
        pod("p", claims=["data"], nodeSelector=GENERAL, affinity=pod_rule("podAntiAffinity", "q"), **ports),
    )
    assert [each.detail for each in given.nearest[0].blockers] == [
        "cordoned",
        "taint x:NoSchedule",
        "taint y=1:NoExecute",
        "needs pool=general, and has no such label",
        "didn't have free ports for the requested pod ports (default/q has 80/TCP)",
        "cpu is short by 2 (wants 3, 1 of 4 free)",
        "didn't match PersistentVolume's node affinity "
        "(claim default/data needs topology.kubernetes.io/zone=b, but no node is in b)",
        "didn't match pod anti-affinity rules (apart from app=q by kubernetes.io/hostname)",
    ]
    ((*others, addition),) = (each.changes for each in given.remedies)
    assert (len(others), str(addition)) == (3, "add a node in b, like a")


@pytest.mark.parametrize("fields", [{"claims": ["missing"]}, {"cpu": 8, "schedulingGates": [{"name": "wait"}]}])
def test_nothing_is_offered_where_no_node_is_the_trouble(fields):
    given = advice(node("a"), pod("p", **fields))
    assert given.nearest and not given.remedies


def test_a_running_pod_is_advised_as_if_it_were_gone():
    given = advice(node("a", taints=["x:NoSchedule"]), pod("p", on="a", cpu=4))
    assert [str(each) for each in given.remedies] == ["add a toleration for x:NoSchedule"]
