"""Only what an autoscaler will remove is emptied, or counted as a saving."""

from datetime import timedelta

import pytest
import yaml
from typer.testing import CliRunner

from tests.descheduling.plans import DATA, HIGH, NOW, moves, packing_engine, plan, policy
from trimtab.cli.app import app
from trimtab.descheduling.cycle.preview import preview
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.cycle.state import State
from trimtab.descheduling.emptied import Emptied, Entry
from trimtab.descheduling.landing.closing import closure, to_reopen
from trimtab.descheduling.options import PlanOptions
from trimtab.scheduling.engine import Engine
from trimtab.testing import cluster, node, pod, workload

CONSOLIDATE = {"Consolidate": {}}
KARPENTERS = {"karpenter.sh/nodepool": "general"}
PINS = {"karpenter.sh/do-not-disrupt": "true"}
SOFT = {"spec": {"taints": [{"key": "trimtab.io/soft", "effect": "PreferNoSchedule"}]}}
each_way = pytest.mark.parametrize(
    ("strategy", "steer"), [(CONSOLIDATE, True), (CONSOLIDATE, False), (HIGH, False)], ids=["steered", "plain", "high"]
)


def node_pool(name="general", template=None, replicas=None, **disruption):
    spec = {"template": template, "replicas": replicas, "disruption": disruption}
    return {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": name}, "spec": spec}


def scene(light, *more, other=None):
    full = other or node("b", labels=KARPENTERS)
    return cluster(light, full, workload("web", ["a"], cpu=0.5), pod("filler", on="b", cpu=2.5), more)


def joined(name, ago):
    made = node(name)
    made["metadata"]["creationTimestamp"] = (NOW - ago).isoformat()
    return made


@each_way
@pytest.mark.parametrize(
    ("labels", "more", "why"),
    [
        (KARPENTERS, [], None),
        (KARPENTERS | {"node-role.kubernetes.io/control-plane": ""}, [], "control-plane"),
        (KARPENTERS | {"trimtab.io/removable": "false"}, [], "labelled"),
        ({}, [], "only its own"),
        ({"trimtab.io/removable": "true"}, [], None),
        (KARPENTERS, workload("agent", ["a"], kind="DaemonSet", annotations=PINS), "default/agent"),
        (KARPENTERS, workload("agent", ["a"], kind="DaemonSet", annotations=dict.fromkeys(PINS, "1h")), None),
        (KARPENTERS, [node_pool(consolidateAfter="Never")], "Never"),
        (KARPENTERS, [node_pool(replicas=2)], "replicas"),
        (KARPENTERS, [node_pool(budgets=[{"nodes": "0"}])], "budget of 0"),
        (KARPENTERS, [node_pool(budgets=[{"nodes": "0", "reasons": ["Underutilized"]}])], None),
        (KARPENTERS, [node_pool(budgets=[{"nodes": "0", "schedule": "0 9 * * *", "duration": "8h"}])], None),
    ],
)
def test_a_node_that_would_stay_is_not_emptied(labels, more, why, strategy, steer):
    made = plan(scene(node("a", labels=labels), more), strategy, engine=packing_engine(), steer=steer)
    assert moves(made) == ([] if why else [("web-0", "b")])
    assert not why or why in made.skipped[0].detail


def test_cluster_autoscaler_removes_other_nodes_whatever_a_daemon_says():
    pinned = workload("agent", ["a"], kind="DaemonSet", annotations=PINS)
    assert plan(scene(node("a"), pinned, other=node("b")), CONSOLIDATE, steer=True).moves
    candidate = node("a", taints=["DeletionCandidateOfClusterAutoscaler=1:PreferNoSchedule"])
    assert plan(scene(candidate), CONSOLIDATE, steer=True).moves


def test_an_empty_fixed_node_is_filled_for_nothing_and_a_control_plane_node_never():
    apps = node("a", labels=KARPENTERS), workload("web", ["a"], cpu=0.5)
    made = plan(cluster(apps, node("fixed")), CONSOLIDATE, steer=True)
    assert (moves(made), made.freed.before, made.freed.after) == ([("web-0", "fixed")], 12, 6)
    made = plan(cluster(apps, node("cp", labels={"node-role.kubernetes.io/master": ""})), CONSOLIDATE, steer=True)
    assert not made.moves and not made.freed.empty


@pytest.mark.parametrize("steer", [True, False])
def test_a_node_that_has_just_joined_is_left_alone(steer):
    def emptied(ago, now=NOW, **args):
        state = scene(joined("a", ago), other=node("b"))
        request = Request(policy({"Consolidate": args}), packing_engine(), PlanOptions(steer=steer, allow_outage=True))
        return bool(preview(request, state, now).moves)

    assert not emptied(timedelta(minutes=9))
    assert emptied(timedelta(minutes=10)) and emptied(timedelta(minutes=9), minNodeAge="0s")
    assert emptied(timedelta(days=1), now=NOW - timedelta(hours=23, minutes=59)), "it was there before every pod"


def test_a_node_that_was_not_removed_saves_nothing_and_is_not_emptied_again():
    def cycle(state, ago, overdue=False):
        stored = State(emptied=Emptied(nodes={"a": Entry(NOW - ago, 6, overdue)}))
        request = Request(policy(CONSOLIDATE), Engine(), PlanOptions(steer=True, allow_outage=True), stored)
        return preview(request, state, NOW)

    idle, refilled = cluster(node("a"), node("b"), pod("filler", on="b", cpu=3)), scene(node("a"), other=node("b"))
    fresh, late = cycle(idle, timedelta(minutes=59)), cycle(idle, timedelta(hours=1))
    assert (fresh.freed.to_document()["empty"]["price"], fresh.warnings) == (6, ())
    assert (late.freed.empty, late.freed.not_removed[0].name) == ((), "a") and "removed a" in late.warnings[0]
    assert not cycle(refilled, timedelta(hours=2), overdue=True).moves
    assert cycle(refilled, timedelta(hours=2)).moves and cycle(refilled, timedelta(days=1), overdue=True).moves


@pytest.mark.parametrize(
    ("pools", "tainting"),
    [
        ([], False),
        ([node_pool()], False),
        ([node_pool(template=SOFT), node_pool("gpu")], False),
        ([node_pool(template=SOFT)], True),
    ],
)
def test_no_node_is_closed_or_held_where_karpenter_would_buy_another(pools, tainting):
    closed = node("c", labels=KARPENTERS, taints=[str(closure(NOW + timedelta(minutes=5)))])
    state = scene(node("a", labels=KARPENTERS), closed, pools)
    assert bool(to_reopen(state, Engine(), NOW)) != tainting
    forced = plan(state, {"Consolidate": {"hold": "Always"}})
    assert forced.moves and any("may buy" in warning for warning in forced.warnings) != tainting
    fuller = workload("big", ["a"], cpu=0.9), workload("small", ["d"], cpu=0.1), pod("bare", on="d")
    state = cluster([node(name, labels=KARPENTERS) for name in "ad"], fuller, workload("mid", ["a"], cpu=0.9), pools)
    made = plan(state, CONSOLIDATE, engine=packing_engine())
    assert any("holding" in move.reason for move in made.moves) == tainting
    assert any("trimtab.io/soft" in warning for warning in made.warnings) != tainting


@pytest.mark.parametrize("command", [["plan", "--steer", "--policy-config-file"], ["check"]], ids=lambda c: c[0])
@pytest.mark.parametrize(
    ("disruption", "warns"),
    [({}, True), ({"consolidationPolicy": "WhenEmpty"}, False), ({"consolidateAfter": "Never"}, False)],
)
def test_plan_and_check_name_the_setting_with_which_karpenter_consolidates_too(command, disruption, warns, tmp_path):
    case, pools = DATA / "answers/daemon-pins-node", tmp_path / "pools.yaml"
    pools.write_text(yaml.safe_dump(node_pool(**disruption)))
    result = CliRunner().invoke(app, [*command, f"{case}/policy.yaml", f"-f={case}/cluster.yaml", f"-f={pools}"])
    assert result.exit_code == 0
    assert ("consolidationPolicy to WhenEmpty" in " ".join(result.output.split())) == warns
