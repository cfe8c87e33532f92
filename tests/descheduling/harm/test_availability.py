from random import Random

import pytest

from tests.descheduling.plans import (
    DUPLICATES,
    LOW,
    NOW,
    RESTART,
    TAINTS,
    moved,
    plan,
    policy,
    retiring,
    skips,
    unready,
    whole_cycle,
)
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.plan import Code
from trimtab.scheduling.engine import Engine
from trimtab.testing import budget, cluster, node, pod, workload


def crowded(size, down, *more, missing=0):
    """One Ready pod on an overused node, and the rest of its workload elsewhere."""
    controller, *pods = workload("web", ["a"] + ["c"] * (size - 1), cpu=1)
    for each in pods[1 : 1 + down]:
        unready(each)
    nodes = node("a"), node("b"), node("c", cpu=2 * size)
    return cluster(nodes, controller, pods[: size - missing], pod("filler", on="a", cpu=2), *more)


@pytest.mark.parametrize(("size", "down", "moves"), [(4, 1, True), (4, 2, False), (3, 1, False), (8, 2, True)])
def test_balance_stops_above_a_quarter_not_ready(size, down, moves):
    made = plan(crowded(size, down), LOW)
    assert (moved(made), skips(made).get("web-0")) == ((["web-0"], None) if moves else ([], Code.UNAVAILABLE))


def test_missing_pods_are_not_ready():
    assert skips(plan(crowded(4, 0, missing=2), LOW))["web-0"] == Code.UNAVAILABLE


def test_a_budget_decides():
    assert moved(plan(crowded(4, 2, budget("web", allowed=1)), LOW)) == ["web-0"]


def test_a_broken_rule_moves_a_degraded_workloads_pod_and_marks_the_outage():
    controller, first, second = workload("web", ["a", "a"])
    made = plan(cluster(retiring("a"), node("b"), controller, first, unready(second)), TAINTS)
    assert [(move.pod, move.outage) for move in made.moves] == [("default/web-1", False), ("default/web-0", True)]
    assert made.to_document()["moves"][1]["outage"] is True


@pytest.mark.parametrize("strategy", [TAINTS, RESTART], ids=["move", "restart"])
@pytest.mark.parametrize(
    ("flag", "no_outage", "accepted"),
    [
        (None, None, False),
        (True, None, True),
        (None, False, True),
        (False, False, False),
        (True, True, False),
    ],
)
def test_the_only_ready_pod_stays_unless_an_outage_is_asked_for(strategy, flag, no_outage, accepted):
    state = cluster(retiring("a"), node("b"), workload("one", ["a"]), workload("two", ["a", "a"]))
    evictor = {"DefaultEvictor": {} if no_outage is None else {"noOutage": no_outage}}
    made = plan(state, strategy | evictor, allow_outage=flag)
    assert moved(made) == ["two-0", "two-1", *["one-0"] * accepted]
    assert [(skip.code, "--allow-outage" in skip.detail) for skip in made.skipped] == [(Code.OUTAGE, True)] * (
        not accepted
    )


def test_no_verify_marks_an_outage_and_refuses_none():
    made = plan(cluster(retiring("a"), node("b"), workload("one", ["a"])), TAINTS, verify=False, allow_outage=None)
    assert [move.outage for move in made.moves] == [True]


def test_an_only_ready_pod_goes_last_although_it_would_help_most():
    state = cluster(node("a"), node("b"), workload("big", ["a"], cpu=1.5), workload("web", ["a", "a"], cpu=0.5))
    assert moved(plan(state, LOW)) == ["web-0"]


def test_under_a_limit_the_unready_pod_goes():
    controller, first, second = workload("web", ["a", "a"])
    state = cluster(retiring("a"), node("b"), controller, first, unready(second))
    assert moved(plan(state, TAINTS, top={"maxNoOfPodsToEvictTotal": 1})) == ["web-1"]


def test_min_replicas_counts_ready_pods_for_a_ready_pod():
    controller, first, second = workload("web", ["a", "a"])
    state = cluster(retiring("a"), node("b"), controller, first, unready(second))
    made = plan(state, TAINTS | {"DefaultEvictor": {"minReplicas": 2}})
    assert moved(made) == ["web-1"]
    assert made.skipped[0].detail == "its owner has 1 Ready pod, and minReplicas is 2"


@pytest.mark.parametrize("seed", range(40))
def test_in_a_whole_cycle_outages_are_marked_and_balance_spares_degraded_workloads(seed):
    random, manifests, strict = Random(seed), [], seed % 2 == 0
    for app in range(5):
        controller, *pods = workload(f"app{app}", random.choices("abc", k=random.randint(1, 5)), cpu=0.5)
        manifests += [controller, *(unready(each) if random.random() < 0.3 else each for each in pods)]
    state = cluster(retiring("a"), map(node, "bcde"), manifests)
    made = whole_cycle(
        state, policy(TAINTS | DUPLICATES | LOW), Engine(), NOW, PlanOptions(allow_outage=None if strict else True)
    )
    assert made.all_moves
    for move in made.all_moves:
        siblings, was_ready = state.pods_of(move.owner_uid), state.pods[move.pod].ready
        ready = sum(each.ready for each in siblings)
        assert move.outage == (was_ready and ready == 1)
        assert not (strict and move.outage)
        if was_ready and move.strategy not in TAINTS:
            assert ready >= 0.75 * len(siblings)
