"""Nodes and zones that are gone, and domains that hold a spread back."""

import pytest

from tests.analysis.remedies.test_search import advice
from tests.descheduling.plans import requires
from trimtab.objects.node import BETA_ZONE, HOSTNAME, ZONE
from trimtab.testing import node, pod, volume


def down(name, **fields):
    made = node(name, taints=["node.kubernetes.io/unreachable:NoSchedule"], **fields)
    made["status"]["conditions"][0]["status"] = "Unknown"
    return made


def remedies(*manifests):
    return [str(each) for each in advice(*manifests).remedies]


def blockers(*manifests):
    return [blocker.detail for near in advice(*manifests).nearest for blocker in near.blockers]


@pytest.mark.parametrize(
    ("key", "typed", "there", "misspelt"),
    [
        (HOSTNAME, "worker-3", "worker-1", False),
        (HOSTNAME, "worker-1", "worker-12", False),
        (HOSTNAME, "ip-10-0-1-15.ec2.internal", "ip-10-0-11-5.ec2.internal", False),
        (HOSTNAME, "gke-prod-pool-4f2a-xk3f", "gke-prod-pool-4f2a-xk7b", False),
        (HOSTNAME, "storage-one", "storage-two", False),
        (HOSTNAME, "wroker-3", "worker-1", False),
        (HOSTNAME, "wroker-1", "worker-1", True),
        (HOSTNAME, "workr-1", "worker-1", True),
        (HOSTNAME, "Worker1", "worker-1", True),
        (HOSTNAME, "worker-1", "worker-1.example.com", True),
        (ZONE, "us-east-1b", "us-east-1a", False),
        (ZONE, "us-west-1a", "us-east-1a", False),
        (ZONE, "us-east1a", "us-east-1a", True),
        ("topology.ebs.csi.aws.com/zone", "zone-b", "zone-a", False),
        ("pool", "batch-2", "batch-1", False),
        ("pool", "bacth-1", "batch-1", True),
    ],
)
def test_a_sibling_is_no_misspelling(key, typed, there, misspelt):
    found = remedies(node("a", labels={key: there}), pod("p", nodeSelector={key: typed}))
    assert any(f"did you mean {there}?" in each for each in found) == misspelt
    assert not (misspelt and any("add a node" in each or "bring back" in each for each in found))


def test_a_node_that_is_gone_is_named_and_what_stays_on_it():
    stored = [{"name": "d", "hostPath": {"path": "/data"}}]
    manifests = node("n-1"), node("n-2", labels={"pool": "x"}), pod("p", nodeSelector={HOSTNAME: "n-3"}, volumes=stored)
    assert blockers(*manifests) == [f"needs {HOSTNAME}=n-3, but there is no node n-3"]
    back, drop = advice(*manifests).remedies
    assert (str(back), back.nodes) == ("bring back the node n-3", ("n-3",))
    assert str(drop).endswith("(what its hostPath volumes hold stays behind)")


def test_a_pin_by_name_to_a_node_that_is_gone():
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n-3"]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    assert "there is no node n-3" in blockers(node("n-1"), pod("p", affinity=affinity))[0]


def test_a_zone_that_is_gone_can_get_a_node():
    manifests = node("a", zone="zone-a"), pod("p", affinity=requires(ZONE, "zone-b"))
    assert blockers(*manifests) == [f"needs {ZONE}=zone-b, but no node is in zone-b"]
    assert remedies(*manifests)[0] == "add a node in zone-b, like a"


def volume_at(key, value):
    term = {"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}
    return volume("data", nodeAffinity={"required": {"nodeSelectorTerms": [term]}})


def labelled_volume(key, value):
    made = volume("data")
    made[0]["metadata"]["labels"] = {key: value}
    return made


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        ([volume("data", zone="b")], ["add a node in b, like a"]),
        ([volume_at("topology.gke.io/zone", "b")], ["add a node in b, like a"]),
        ([labelled_volume(ZONE, "b__c")], ["add a node in b, like a"]),
        ([labelled_volume(BETA_ZONE, "b")], ["add a node in b, like a"]),
        ([volume("data", zone="b"), down("down", zone="b")], ["add a node in b, like a"]),
        (
            [volume("data", zone="b"), node("full", zone="b", pods=1), pod("q", on="full")],
            ["add a node in b, like full"],
        ),
        ([volume_at(HOSTNAME, "lost")], ["bring back the node lost"]),
        ([volume_at(HOSTNAME, "down"), down("down")], []),
        ([volume_at(HOSTNAME, "full"), node("full", pods=1), pod("q", on="full")], []),
    ],
)
def test_a_node_is_offered_where_the_volume_is(others, expected):
    assert remedies(node("a", zone="a"), *others, pod("p", claims=["data"])) == expected


def spread(*nodes, own=(), **rule):
    labels = {"app": "x"}
    rule = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule", **rule}
    constraints = [rule | {"labelSelector": {"matchLabels": labels}}]
    waiting = pod("p", labels=labels, topologySpreadConstraints=constraints, **dict(own))
    return node("a", zone="one", labels={"pool": "x"}), pod("q", on="a", labels=labels), *nodes, waiting


USELESS = "two has none, and counts although the pod cannot run there"


@pytest.mark.parametrize(
    ("manifests", "cause", "mends"),
    [
        (spread(node("b", zone="two", taints=["x:NoSchedule"])), USELESS, {"nodeTaintsPolicy": "Honor"}),
        (
            spread(node("b", zone="two"), own={"nodeSelector": {"pool": "x"}}, nodeAffinityPolicy="Ignore"),
            USELESS,
            {"nodeAffinityPolicy": "Honor"},
        ),
        (spread(minDomains=3), "minDomains is 3 and there is only 1", {"minDomains": 1}),
        (spread(node("b", zone="two", pods=1), pod("other", on="b")), "two has none", None),
    ],
)
def test_the_domain_that_holds_a_spread_back_is_named(manifests, cause, mends):
    assert f"would exceed maxSkew 1 over {ZONE}: {cause}" in blockers(*manifests)
    steps = [step for each in advice(*manifests).remedies for step in each.to_document()["steps"]]
    assert [each["set"] for each in steps if each["kind"] == "spread"] == ([mends] if mends else [])


def test_a_node_without_the_topology_key_says_so():
    assert f"has no label {ZONE}, over which the pod must spread" in blockers(*spread(node("b"), minDomains=2))
