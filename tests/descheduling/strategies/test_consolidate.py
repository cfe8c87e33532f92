from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.descheduling.cycle.world import World
from tests.descheduling.plans import accepting_outages as plan
from tests.descheduling.plans import commands
from tests.extensions.configs import PACKING, policy_with
from trimtab import InputError
from trimtab.descheduling.landing.outcome import apply_plan
from trimtab.scheduling.config import parse_scheduler_config
from trimtab.scheduling.engine import Engine
from trimtab.testing import budget, cluster, node, pod, workload

NOW = datetime(2026, 2, 1, tzinfo=UTC)
ENGINE = Engine(parse_scheduler_config(PACKING))


def consolidate(state, scheduler=PACKING, **args):
    return plan(state, policy_with(balance={"Consolidate": args}), scheduler_config=scheduler)


def loaded(*sizes, more=()):
    """A node of 4 CPUs for each list of pods' CPUs."""
    apps = [
        workload(f"app-{n}-{m}", [f"n{n}"], cpu=cpu, memory=f"{4 * cpu}Gi")
        for n, each in enumerate(sizes)
        for m, cpu in enumerate(each)
    ]
    return cluster([node(f"n{n}") for n in range(len(sizes))], apps, more)


def emptied(made):
    return sorted({move.source for move in made.moves})


def test_it_works_where_every_node_is_underused_and_reports_what_is_freed():
    state = loaded([1], [1], [1], [1])
    high = policy_with(balance={"HighNodeUtilization": {"thresholds": {"cpu": 50}}})
    assert not plan(state, high, scheduler_config=PACKING).moves
    made = consolidate(state)
    assert {move.to for move in made.moves} == {"n3"}
    assert any("frees 3 nodes (12 CPUs, 48 GiB of memory): n0, n1, n2" in note for note in made.notes)


def test_no_hold_is_used_where_none_is_needed():
    assert [move.reason for move in consolidate(loaded([0.5], [3])).moves] == ["empties n0"]


@pytest.mark.parametrize(
    "obstacle", [pod("bare", on="n0"), budget("app-0-1", allowed=0), pod("fill", on="n1", cpu=0.5)]
)
def test_all_or_nothing(obstacle):
    assert len(consolidate(loaded([0.5, 0.5], [3])).moves) == 2
    made = consolidate(loaded([0.5, 0.5], [3], more=obstacle))
    assert not made.moves and "GroupRefused" in {skip.code for skip in made.skipped}


def test_daemons_neither_hold_a_node_nor_put_one_in_use():
    agents = workload("agent", ["n0", "n1", "n2"], kind="DaemonSet")
    assert emptied(consolidate(loaded([0.5], [3], [], more=agents))) == ["n0"]
    assert not consolidate(loaded([1.5], [3], [], more=agents)).moves


@pytest.mark.parametrize(
    ("args", "nodes"),
    [
        ({"maxNodes": 1}, 1),
        ({"minNodes": 2}, 2),
        ({"minNodes": 4}, 0),
        ({"targetThresholds": {"cpu": 50}}, 1),
        ({"targetThresholds": {"cpu": 49}}, 0),
        ({"thresholds": {"cpu": 20}}, 0),
        ({"hold": "Never"}, 0),
        ({"evictableNamespaces": {"exclude": ["default"]}}, 0),
    ],
)
def test_limits(args, nodes):
    assert len(emptied(consolidate(loaded([1], [1], [1], [1]), **args))) == nodes


def test_a_scheduler_that_spreads_is_overruled_only_on_request():
    state = loaded([1], [1], [1], [])
    made = consolidate(state, None)
    assert not made.moves and "MostAllocated" in made.warnings[0]
    assert emptied(consolidate(state, None, hold="Always")) == ["n0", "n1"]


def test_nodes_are_emptied_one_at_a_time_and_not_once_a_pod_has_arrived():
    state = loaded([0.25, 0.25], [0.75], [2.5])
    made = commands(state, {"Consolidate": {}}, engine=ENGINE)
    with state.trial():
        assert {each.move.source for each in World(state, made, ENGINE, slots=16).start()} == {"n0"}
    state.put(cluster(pod("late", on="n0")).pods["default/late"])
    assert {each.move.source for each in World(state, made, ENGINE, slots=16).start()} == {"n1"}


def test_bad_thresholds_are_refused():
    with pytest.raises(InputError, match="between 0 and 100"):
        consolidate(loaded([1], [1]), targetThresholds={"cpu": 120})


@settings(max_examples=25)
@given(st.lists(st.lists(st.sampled_from([0.25, 0.5, 1]), max_size=3), min_size=2, max_size=6))
def test_every_plan_leaves_its_nodes_empty_and_planning_again_comes_to_an_end(sizes):
    state = loaded(*sizes)
    for _ in sizes:
        made, in_use = consolidate(state), {each.node_name for each in state.pods.values()}
        apply_plan(made, state, ENGINE, NOW)
        assert {each.node_name for each in state.pods.values()} == in_use - set(emptied(made))
        if not made.moves:
            break
    assert not made.moves
