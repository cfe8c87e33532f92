from datetime import UTC, datetime

import pytest

from tests.descheduling.plans import accepting_outages as plan
from tests.descheduling.plans import one_round
from tests.extensions.configs import policy_with, scheduler_with
from trimtab.descheduling.landing.outcome import apply_plan
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.policy.reading import parse_policy
from trimtab.scheduling.engine import Engine
from trimtab.testing import cluster, node, pod, volume, workload

NOW = datetime(2026, 2, 1, tzinfo=UTC)
POLICY = policy_with(deschedule={"MoveToData": {}})
LOCAL = scheduler_with("StorageLocality", weight=5)


def failed_over(*more, at="far", replicas="home", **fields):
    nodes = [node("home", zone="one"), node("near", zone="one"), node("far", zone="two")]
    data = volume("data", annotations={"trimtab.io/replica-nodes": replicas})
    return cluster(nodes, data, workload("db", [at], kind="StatefulSet", cpu=1, claims=["data"], **fields), *more)


def test_a_pod_returns_to_its_data_and_then_stays():
    state = failed_over()
    first = plan(state, POLICY, scheduler_config=LOCAL)
    assert [(m.pod, m.to, m.reason) for m in first.moves] == [("default/db-0", "home", "its volume pv-data is on home")]
    apply_plan(first, state, Engine(), NOW)
    again = plan(state, POLICY, scheduler_config=LOCAL)
    assert (again.moves, again.skipped) == ((), ())


def test_the_zone_will_do_if_the_node_is_full_but_only_once():
    full = pod("hog", on="home", cpu=4)
    assert [move.to for move in plan(failed_over(full), POLICY, scheduler_config=LOCAL).moves] == ["near"]
    assert not plan(failed_over(full, at="near"), POLICY, scheduler_config=LOCAL).moves


@pytest.mark.parametrize(
    ("fields", "args"),
    [
        ({"replicas": ""}, {}),
        ({"replicas": "home,far"}, {}),
        ({"annotations": {"stork.libopenstorage.org/disableHyperconvergence": "true"}}, {}),
        ({}, {"namespaces": {"exclude": ["default"]}}),
        ({}, {"labelSelector": {"matchLabels": {"app": "other"}}}),
        ({}, {"providers": ["longhorn"]}),
    ],
)
def test_nothing_to_move(fields, args):
    made = plan(failed_over(**fields), policy_with(deschedule={"MoveToData": args}), scheduler_config=LOCAL)
    assert (made.moves, made.skipped) == ((), ())


def test_a_scheduler_that_ignores_data_is_named_as_the_cause():
    made = plan(failed_over(pod("a", on="home", cpu=1), pod("b", on="near", cpu=1)), POLICY)
    assert [skip.code for skip in made.skipped] == ["WouldReturn"]
    assert "does not score with StorageLocality" in made.warnings[0]


def test_a_lower_rank_does_not_take_a_pod_from_its_data():
    term = {
        "weight": 100,
        "preference": {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["far"]}]},
    }
    preferred = "preferredDuringSchedulingIgnoredDuringExecution"
    state = failed_over(at="home", affinity={"nodeAffinity": {preferred: [term]}})
    affinity = {"RemovePodsViolatingNodeAffinity": {"nodeAffinityType": [preferred]}}
    assert [move.to for move in plan(state, policy_with(deschedule=affinity)).moves] == ["far"]
    both = plan(state, policy_with(deschedule=affinity | {"MoveToData": {}}))
    assert (both.moves, [skip.code for skip in both.skipped]) == ((), ["WouldWorsen"])


@pytest.mark.parametrize(
    "point", [{"deschedule": {"MoveToData": {}}}, {"balance": {"MakeRoom": {}, "Consolidate": {}}}]
)
def test_strategies_that_need_landings_evict_nothing_unverified(point):
    state = failed_over(pod("big", cpu=4), workload("web", ["home", "near"], cpu=1))
    made = one_round(state, parse_policy(policy_with(**point)), Engine(), NOW, PlanOptions(verify=False))
    assert not made.moves
    assert all("--no-verify" in note for note in made.notes) and made.notes


def test_a_volume_that_many_nodes_write_is_left_alone():
    data = volume("data", annotations={"trimtab.io/replica-nodes": "home"}, accessModes=["ReadWriteMany"])
    state = cluster(node("home"), node("far"), data, workload("db", ["far"], claims=["data"]))
    made = plan(state, POLICY, scheduler_config=LOCAL)
    assert (made.moves, made.skipped) == ((), ())
