from datetime import UTC, datetime

import pytest

from trimtab.analysis.simulation.controllers import settle
from trimtab.analysis.simulation.what_if import WhatIf
from trimtab.errors import InputError
from trimtab.scheduling.engine import Engine
from trimtab.testing import cluster, node, pod, volume, workload

NOW = datetime(2027, 1, 1, tzinfo=UTC)


@pytest.fixture
def state():
    nodes = [node("a1", zone="a"), node("a2", zone="a"), node("b1", zone="b")]
    agents = workload("agent", ["a1", "a2", "b1"], kind="DaemonSet", tolerations=[{"operator": "Exists"}])
    return cluster(nodes, agents, workload("web", ["a1", "a2"], cpu=1), pod("bare", on="a1"))


def after(state, change, text):
    getattr(WhatIf(state, NOW), change)(text)
    settle(state, Engine(), NOW)
    return {name: sorted(each.labels.get("app", each.name) for each in state.pods_on(name)) for name in state.nodes}


def test_new_nodes_get_the_daemons(state):
    placed = after(state, "add_nodes", "b1=2")
    assert placed["b1-new-1"] == placed["b1-new-2"] == ["agent"]
    assert state.nodes["b1-new-2"].labels["kubernetes.io/hostname"] == "b1-new-2"


def test_only_pods_with_a_controller_survive_their_node(state):
    assert after(state, "remove_nodes", "a*") == {"b1": ["agent", "web", "web"]}


def test_removing_a_node_points_to_the_drain_check(state):
    said = WhatIf(state, NOW).remove_nodes("a1")
    assert "loses 1 pod" in said and "drain --check" in said


def test_a_lost_zones_nodes_stay_and_take_no_pod(state):
    assert after(state, "fail_zone", "a") == {"a1": ["agent"], "a2": ["agent"], "b1": ["agent", "web", "web"]}


def bearing(**seconds):
    return [{"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute", **seconds}]


def test_a_toleration_with_seconds_runs_out_and_the_replacement_does_not_come_back():
    timed = workload("web", ["a"], tolerations=bearing(tolerationSeconds=300))
    state = cluster(node("a", cpu=64), node("b", cpu=1), timed, workload("db", ["a"], tolerations=bearing()))
    assert after(state, "taint", "a=node.kubernetes.io/unreachable:NoExecute") == {"a": ["db"], "b": ["web"]}


def test_in_a_snapshot_that_dropped_the_seconds_admissions_toleration_still_runs_out():
    state = cluster(node("a", zone="a"), node("b"), workload("web", ["a"], tolerations=bearing()))
    assert after(state, "fail_zone", "a") == {"a": [], "b": ["web"]}


def test_a_no_execute_taint_displaces_the_pods_that_do_not_tolerate_it(state):
    assert after(state, "taint", "a1=fault=disk:NoExecute") == {
        "a1": ["agent"],
        "a2": ["agent", "web"],
        "b1": ["agent", "web"],
    }


def test_a_cordon_brings_its_taint_and_moves_nothing(state):
    assert after(state, "cordon", "a2")["a2"] == ["agent", "web"]
    assert state.nodes["a2"].unschedulable
    assert [str(each) for each in state.nodes["a2"].taints] == ["node.kubernetes.io/unschedulable:NoSchedule"]


@pytest.mark.parametrize("replicas", [0, 1, 5])
def test_scaling(state, replicas):
    placed = after(state, "scale", f"default/web={replicas}")
    assert sum(apps.count("web") for apps in placed.values()) == replicas
    assert state.get("ReplicaSet", "default/web").replicas == replicas


def test_a_stateful_sets_new_pod_gets_a_claim_of_its_own():
    state = cluster(node("a"), workload("db", ["a"], kind="StatefulSet", claims=["data-db-0"]), volume("data-db-0"))
    assert after(state, "scale", "default/db=2") == {"a": ["db", "db"]}
    assert state.pods["default/db-1"].claim_keys == ("default/data-db-1",)


@pytest.mark.parametrize(
    ("change", "text", "message"),
    [
        ("add_nodes", "a1=many", "--add-node: 'a1=many' is not NODE[=N]"),
        ("cordon", "z", "--cordon: no node matches 'z'"),
        ("taint", "a1=key", "is not NODE=KEY[=VALUE]:EFFECT"),
        ("fail_zone", "c", "no node is in the zone 'c' (zones: a, b)"),
        ("scale", "default/api=3", "no such workload"),
        ("scale", "default/web", "is not NAMESPACE/NAME=N"),
    ],
)
def test_bad_flags_name_their_cause(state, change, text, message):
    with pytest.raises(InputError) as raised:
        after(state, change, text)
    assert message in str(raised.value)
