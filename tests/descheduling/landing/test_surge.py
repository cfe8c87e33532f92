import pytest

import trimtab
from tests.descheduling.plans import (
    RESTART,
    TAINTS,
    deployment,
    leaving,
    moves,
    plan,
    pod_rule,
    retiring,
    skips,
    spread,
)
from trimtab.descheduling.methods.surge import NOTES, released
from trimtab.descheduling.plan import Cause
from trimtab.descheduling.workloads import RELEASED
from trimtab.errors import InputError
from trimtab.objects.decoder import Decoder
from trimtab.objects.kinds import SURGE_KINDS, Kind
from trimtab.testing import budget, cluster, node, pod, volume, workload

NODES = retiring("a"), node("b")
REVISION = {"matchLabels": {"pod-template-hash": "abc"}}
ZONE = "topology.kubernetes.io/zone"


def web(**fields):
    return deployment("web", ["a"], cpu=1, **fields)


def exhausted(*, healthy=1, desired=1, **spec):
    manifest = budget("web", allowed=0)
    manifest["spec"] = {"selector": manifest["spec"]["selector"], **(spec or {"minAvailable": 1})}
    manifest["status"] |= {"currentHealthy": healthy, "desiredHealthy": desired}
    return manifest


def named(kind, api_version, spec, namespace="default"):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "x", "namespace": namespace}, "spec": spec}


def network_policy(namespace="default", **spec):
    return named("NetworkPolicy", "networking.k8s.io/v1", {"podSelector": {}} | spec, namespace)


def changed(manifests, at, part, **fields):
    manifests[at][part] = manifests[at].get(part, {}) | fields
    return manifests


@pytest.mark.parametrize("steer", [False, True])
def test_one_replica_under_a_budget_moves_only_by_a_surge(steer):
    state = cluster(NODES, web(), exhausted())
    assert skips(plan(state, TAINTS, surge=False, steer=steer)) == {"web-0": "DisruptionBudget"}
    (move,) = plan(state, TAINTS, steer=steer, allow_outage=None).moves
    assert (move.to, move.to_document()["method"], move.outage, move.no_surge) == ("b", "surge", False, "")


OBSTACLES = {
    "no Deployment": [workload("web", ["a"])],
    "is not known": [web()[1:], deployment("other", [])],
    "no Deployments were read": [web()[1:]],
    "Recreate": [web(strategy={"type": "Recreate"})],
    "maxSurge is 0": [web(strategy={"rollingUpdate": {"maxSurge": "0%"}})],
    "is changing": [changed(changed(web(), 0, "metadata", generation=2), 0, "status", observedGeneration=1)],
    "annotated": [web(annotations={"trimtab.io/surge": "false"})],
    "not Ready": [changed(web(), 2, "status", conditions=[])],
    "may mount its claim": [web(claims=["data"]), volume("data")],
    "attach its disk": [web(volumes=[{"name": "d", "awsElasticBlockStore": {"volumeID": "v"}}])],
    "Service default/x": [web(), named("Service", "v1", {"selector": REVISION["matchLabels"]})],
    "budget default/web selects": [web(), changed([budget("web", allowed=1)], 0, "spec", selector=REVISION)],
    "network policy default/x": [web(), network_policy(podSelector=REVISION)],
    "network policy other/x": [
        web(),
        network_policy("other", ingress=[{"from": [{"podSelector": REVISION, "namespaceSelector": {}}]}]),
    ],
    "ReplicaSet x would own it": [
        web(),
        named("ReplicaSet", "apps/v1", {"replicas": 0, "selector": {"matchLabels": {"app": "web"}}}),
    ],
}


@pytest.mark.parametrize("why", OBSTACLES)
def test_a_pod_that_cannot_surge_is_evicted_and_the_plan_says_why(why):
    (move,) = plan(cluster(NODES, OBSTACLES[why]), TAINTS, surge=True).moves
    assert move.method == "evict"
    assert why in move.to_document()["noSurge"]


def test_shared_volumes_and_other_namespaces_policies_are_no_obstacle():
    elsewhere = network_policy("other", podSelector=REVISION, egress=[{"to": [{"podSelector": REVISION}]}])
    state = cluster(NODES, web(claims=["data"]), volume("data", accessModes=["ReadWriteMany"]), elsewhere)
    assert [move.method for move in plan(state, TAINTS, surge=True).moves] == ["surge"]


@pytest.mark.parametrize("never", [{"maxUnavailable": 0}, {"maxUnavailable": "0%"}, {"minAvailable": "100%"}])
def test_a_budget_that_means_never_holds_unless_the_pod_lifts_it(never):
    (skip,) = plan(cluster(NODES, web(), exhausted(**never)), TAINTS, surge=True).skipped
    assert skip.code == "DisruptionBudget" and "means never" in skip.detail
    lifted = web(annotations={"trimtab.io/surge": "true"})
    assert moves(plan(cluster(NODES, lifted, exhausted(**never)), TAINTS, surge=True)) == [("web-0", "b")]


@pytest.mark.parametrize(
    "budgets",
    [
        [exhausted(desired=2, minAvailable=2)],
        [exhausted(), budget("web", allowed=1, name="second")],
        changed([exhausted()], 0, "metadata", generation=2),
    ],
    ids=["short of pods", "two budgets", "stale"],
)
def test_no_surge_starts_if_its_eviction_would_be_refused(budgets):
    assert skips(plan(cluster(NODES, web(), budgets), TAINTS, surge=True)) == {"web-0": "DisruptionBudget"}


@pytest.mark.parametrize("steer", [False, True])
def test_the_old_pod_counts_so_a_pod_that_fits_only_without_it_is_evicted_if_it_may_be(steer):
    nodes = retiring("a", zone="z"), node("b", zone="z")
    apart = web(affinity=pod_rule("podAntiAffinity", "web", ZONE))
    (move,) = plan(cluster(nodes, apart), TAINTS, surge=True, steer=steer).moves
    assert (move.method, move.to, move.outage) == ("evict", "b", True)
    assert move.no_surge.startswith("beside the old pod")
    assert skips(plan(cluster(nodes, apart, exhausted()), TAINTS, surge=True)) == {"web-0": "DisruptionBudget"}
    assert not plan(cluster(nodes, apart), TAINTS, surge=True, steer=steer, allow_outage=None).moves


@pytest.mark.parametrize("steer", [False, True])
def test_a_surge_does_not_break_a_spread_that_holds_only_while_the_old_pod_counts(steer):
    nodes = retiring("a", zone="1"), node("b", zone="2"), node("c", zone="1")
    filler = pod("filler", on="c", cpu=3)
    state = cluster(nodes, filler, deployment("web", ["a", "b"], cpu="100m", topologySpreadConstraints=[spread("web")]))
    assert moves(plan(state, TAINTS, surge=True, steer=steer)) == [("web-0", "c")]


@pytest.mark.parametrize(("steer", "landings"), [(False, []), (True, [("web-0", "c")])])
def test_a_surge_does_not_count_on_the_company_of_the_old_pod_and_one_that_terminates(steer, landings):
    nodes = retiring("a", zone="1"), node("b", zone="1"), node("c", zone="2")
    others = leaving(pod("going", on="b", labels={"app": "web"})), pod("far", on="c", cpu=2, labels={"app": "web"})
    state = cluster(nodes, others, web(affinity=pod_rule("podAffinity", "web", ZONE)))
    assert moves(plan(state, TAINTS, surge=True, steer=steer, allow_outage=False)) == landings


def test_a_surge_leaves_the_budget_to_an_eviction():
    pods = changed(deployment("web", ["a", "a"]), 3, "metadata", annotations={"trimtab.io/surge": "false"})
    made = plan(cluster(NODES, pods, budget("web", allowed=1)), TAINTS, surge=True)
    assert [move.method for move in made.moves] == ["surge", "evict"]


def test_a_released_pod_has_lost_its_revision_and_its_replica_set_and_is_never_picked():
    state = cluster(NODES, web(annotations={RELEASED: "{}"}))
    loose = released(state.pods["default/web-0"], state)
    assert (loose.labels, loose.controller.kind) == ({"app": "web"}, "Deployment")
    assert [(owner.kind, owner.uid) for owner in loose.owners] == [("Deployment", "deployment-web")]
    assert not plan(state, TAINTS | RESTART, surge=True).moves
    assert not plan(state, TAINTS | RESTART, verify=False).moves


def test_without_deployments_a_note_says_why_nothing_surges():
    assert NOTES[Cause.NO_DEPLOYMENTS] in trimtab.plan(cluster(NODES, web()[1:]), surge=True).notes
    assert NOTES[Cause.NO_DEPLOYMENTS] not in trimtab.plan(cluster(NODES, web()), surge=True).notes


def test_the_kinds_of_a_surge_are_read_from_a_live_cluster_only_when_asked_for():
    assert Decoder(SURGE_KINDS).kinds.keys() - Decoder().kinds.keys() == {"Deployment", "NetworkPolicy"}


def test_a_plugin_that_asks_for_deployments_gets_them_as_plain_data():
    state = cluster(web(), kinds=[Kind("Deployment", "apps/v1", "deployments")])
    assert state.get("Deployment.apps", "default/web").body["spec"]["replicas"] == 1


def test_min_ready_seconds_is_read_and_a_bad_max_surge_is_named():
    state = cluster(changed(web(), 1, "spec", minReadySeconds=7))
    assert state.workload_of(state.pods["default/web-0"]).min_ready_seconds == 7
    with pytest.raises(InputError, match=r"Deployment default/web: .*maxSurge: 'many'"):
        cluster(web(strategy={"rollingUpdate": {"maxSurge": "many"}}))
