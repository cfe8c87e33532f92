from datetime import UTC, datetime
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tests.descheduling.cycle.world import refusals
from tests.descheduling.plans import accepting_outages as plan
from tests.descheduling.plans import commands, planned
from tests.extensions.configs import policy_with
from trimtab import load_dump
from trimtab.descheduling.cycle.review import judge
from trimtab.descheduling.landing.holds import HOLD
from trimtab.descheduling.landing.outcome import apply_plan
from trimtab.scheduling.engine import Engine
from trimtab.testing import budget, cluster, node, pod, workload

CASE = Path(__file__).parents[2] / "data" / "cases" / "make-room"
NOW = datetime(2026, 1, 1, 0, 1, tzinfo=UTC)


def make_room(state, **args):
    return plan(state, policy_with(balance={"MakeRoom": args}), now=NOW)


def moved(made):
    return [(move.pod.removeprefix("default/"), move.to) for move in made.moves]


def in_pieces(*more, waiting=None, **api):
    """Only moving `api` to b makes room: `web` is a bare pod."""
    pods = [workload("api", ["a"], cpu=2.5, **api), pod("web", on="b", cpu=1.5), pod("job", cpu=3, **(waiting or {}))]
    return cluster(node("a"), node("b"), pods, *more)


@pytest.mark.filterwarnings("ignore:The dump has no")
def test_the_recorded_case():
    expected = yaml.safe_load((CASE / "expect.yaml").read_text())
    made = plan(load_dump(CASE / "cluster.yaml"), CASE / "policy.yaml")
    assert moved(made) == [(f"{expected['apps'][0]}-0", expected["to"][0])]


def test_the_fewest_moves_win():
    small = [workload(f"small-{n}", ["a"], cpu=1) for n in range(3)]
    others = workload("large", ["b"], cpu=3), pod("fixed", on="c", cpu=4.5)
    state = cluster(node("a"), node("b"), node("c", cpu=8), small, others, pod("job", cpu=4))
    assert moved(make_room(state)) == [("large-0", "c")]


def scattered():
    others = [[node(name), pod(f"fixed-{name}", on=name, cpu=3)] for name in "bcd"]
    return cluster(node("a"), [workload(name, ["a"], cpu=1) for name in "xyz"], others, pod("job", cpu=3))


def test_several_moves_are_one_group_within_max_moves():
    made = make_room(scattered())
    assert [(move.source, move.group) for move in made.moves] == [("a", 0), ("a", 0)]
    refused = make_room(scattered(), maxMoves=1)
    assert not refused.moves and "nothing moves for default/job" in refused.notes[0]


def test_a_move_that_needs_no_hold_is_preferred():
    roomy = node("c", cpu=64, memory="256Gi", taints=["for=y:NoSchedule"])
    x = workload("x", ["a"], cpu=2)
    y = workload("y", ["b"], cpu=2, tolerations=[{"key": "for", "operator": "Exists"}])
    made = make_room(cluster(node("a"), node("b"), roomy, x, y, pod("job", cpu=3)))
    assert moved(made) == [("y-0", "c")] and "holding" not in made.moves[0].reason


def test_a_hold_is_announced_optional_and_not_left_in_the_cluster():
    state = in_pieces()
    assert [move.reason for move in make_room(state).moves] == ["makes room for default/job, holding a meanwhile"]
    assert not state.nodes["a"].taints
    assert [skip.code for skip in make_room(state, hold=False).skipped] == ["WouldReturn"]


def test_a_replacement_that_would_ignore_the_hold_stays():
    assert not make_room(in_pieces(tolerations=[{"operator": "Exists"}])).moves


def test_a_hold_triggers_no_other_strategy():
    state = cluster(node("a", taints=[f"{HOLD.key}=x:{HOLD.effect}"]), node("b"), workload("api", ["a"]))
    made = plan(state, policy_with(deschedule={"RemovePodsViolatingNodeTaints": {"includePreferNoSchedule": True}}))
    assert (made.moves, made.skipped) == ((), ())


@pytest.mark.parametrize(
    ("state", "args"),
    [
        (lambda: in_pieces(budget("api", allowed=0)), {}),
        (lambda: in_pieces(priority=10), {}),
        (lambda: in_pieces(waiting={"schedulerName": "other"}), {}),
        (lambda: in_pieces(waiting={"schedulingGates": [{"name": "later"}]}), {}),
        (lambda: in_pieces(waiting={"nodeSelector": {"no": "where"}}), {}),
        (lambda: in_pieces(waiting={"priority": 10}), {}),  # the scheduler will preempt
        (lambda: in_pieces(pod("more", on="b", cpu=0.5)), {}),
        (in_pieces, {"namespaces": {"exclude": ["default"]}}),
        (in_pieces, {"evictableNamespaces": {"exclude": ["default"]}}),
        (in_pieces, {"minPendingTime": "2m"}),
    ],
)
def test_nothing_moves(state, args):
    assert not make_room(state(), **args).moves


def test_the_limits_above_can_be_met():
    assert "moveHigherPriority" in make_room(in_pieces(priority=10)).notes[0]
    assert make_room(in_pieces(priority=10), moveHigherPriority=True, minPendingTime="30s").moves


def test_room_that_a_terminating_pod_will_free_is_waited_for():
    leaving = pod("old", on="c", cpu=4)
    leaving["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:30Z"
    made = make_room(in_pieces(node("c"), leaving))
    assert not made.moves and "will fit on c" in made.notes[0]


def shunning(app, key):
    term = {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key}
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


@pytest.mark.parametrize(("key", "moves"), [("kubernetes.io/hostname", 1), ("topology.kubernetes.io/zone", 0)])
def test_anti_affinity_is_cleared_only_if_the_replacement_is_out_of_the_way(key, moves):
    job = pod("job", cpu=3, affinity=shunning("api", key))
    state = cluster(node("a", zone="z"), node("b", zone="z", cpu=2), workload("api", ["a"], cpu=0.5), job)
    assert len(make_room(state).moves) == moves


@pytest.mark.parametrize("change", [("Pod", "default/job"), pod("new", on="a", cpu=1.5), node("c")])
def test_a_move_that_has_lost_its_point_is_not_made(change):
    state = in_pieces()
    made = commands(state, {"MakeRoom": {}})
    assert made and not refusals(made, state)
    state.remove(*change) if isinstance(change, tuple) else state.put(cluster(change).objects()[0])
    assert refusals(made, state) == ["NoGain"]


def test_only_coming_back_is_a_miss():
    state = scattered()
    made, (first, *_) = planned(state, {"MakeRoom": {}})
    replacement = apply_plan(made, state, Engine(), NOW)[made.moves[0].pod]
    misses = [name for name in "abcd" if judge(first, replacement.changed(node_name=name), state)]
    assert misses == ["a"]


@given(
    st.lists(st.lists(st.sampled_from([0.5, 1, 1.5]), min_size=2, max_size=2), min_size=2, max_size=5),
    st.integers(1, 3),
)
def test_moves_always_seat_a_pending_pod_and_strand_none(sizes, waiting):
    nodes = [node(f"n{n}") for n in range(len(sizes))]
    apps = [workload(f"app-{n}-{m}", [f"n{n}"], cpu=cpu) for n, each in enumerate(sizes) for m, cpu in enumerate(each)]
    state = cluster(nodes, apps, workload("job", [None] * waiting, cpu=3.5))
    made = make_room(state)
    apply_plan(made, state, Engine(), NOW)
    assert len(state.waiting) == waiting - len({move.source for move in made.moves})
    assert all(key.startswith("default/job") for key in state.waiting)
