from dataclasses import replace

import pytest

from tests.descheduling.plans import (
    DUPLICATES,
    LOW,
    NOW,
    RESTART,
    TAINTS,
    commands,
    leaving,
    moves,
    plan,
    pod_rule,
    prefers,
    retiring,
    skips,
)
from trimtab.descheduling.landing.pending import fits_on
from trimtab.descheduling.plan import Code
from trimtab.descheduling.planner.validator import Validator
from trimtab.scheduling.engine import Engine
from trimtab.testing import cluster, node, pod, workload

GPU = "nvidia.com/gpu"
ZONE = "topology.kubernetes.io/zone"


def test_a_pod_that_would_come_back_is_steered_and_the_refusal_points_to_that():
    state = cluster(
        node("a", cpu=64), node("b"), workload("web", ["a", "a"], cpu=1), pod("filler", on="b", cpu="2900m")
    )
    state.put(state.pods["default/web-0"].changed(node_rules=(rules := preferring("a"))))
    state.put(state.pods["default/web-1"].changed(node_rules=rules))
    refused = plan(state, DUPLICATES)
    assert not refused.moves and all(skip.detail.endswith("(see --steer)") for skip in refused.skipped)
    (move,) = plan(state, DUPLICATES, steer=True).moves
    assert (move.to, move.confidence, move.method) == ("b", "steered", "evict")


def preferring(name):
    return cluster(pod("x", affinity=prefers("kubernetes.io/hostname", name))).pods["default/x"].node_rules


def test_a_refusal_that_steering_would_not_cure_does_not_point_to_it():
    state = cluster(node("a"), node("b", cpu="500m"), workload("web", ["a", "a"], cpu=1))
    assert not any("--steer" in skip.detail for skip in plan(state, DUPLICATES).skipped)
    steered = plan(state, DUPLICATES, steer=True)
    assert not steered.moves and "1 Insufficient cpu" in steered.skipped[0].detail


def test_sampling_is_no_doubt_for_a_steered_landing():
    nodes = [node(f"n{n:03}") for n in range(300)]
    load = [pod(f"filler-{n}", on=f"n{n:03}", cpu=2) for n in range(1, 299)]
    state = cluster(nodes, load, workload("web", ["n000"] * 3, cpu=1))
    refused = plan(state, LOW)
    assert set(skips(refused).values()) == {"LandingUncertain"} and any("--steer" in note for note in refused.notes)
    assert moves(plan(state, LOW, steer=True)) == [("web-0", "n299")]


@pytest.mark.parametrize(
    ("fields", "b"),
    [({"affinity": prefers("disk", "ssd", weight=1)}, node("b")), ({}, node("b", taints=["soon:PreferNoSchedule"]))],
    ids=["preferred affinity", "soft taint"],
)
def test_where_the_goal_leaves_a_choice_the_author_decides(fields, b):
    c = node("c", labels={"disk": "ssd"}), pod("filler", on="c", cpu=3)
    state = cluster(retiring("a"), b, c, workload("web", ["a"], cpu=1, **fields))
    assert moves(plan(state, TAINTS, steer=True)) == [("web-0", "c")]


def test_a_steered_landing_worsens_no_other_measure():
    web = workload("web", ["a", "b"], cpu=1)
    soft = {"RemovePodsViolatingNodeTaints": {}, **DUPLICATES}
    state = cluster(node("a"), retiring("c"), node("b", cpu=16), web, pod("filler", on="a", cpu=2))
    made = plan(state, soft | LOW, steer=True)
    assert not made.moves and skips(made)["web-0"] == Code.WOULD_WORSEN


def test_the_landing_that_serves_the_goal_best_comes_first():
    small = node("b", cpu="1500m", labels={"disk": "ssd"})
    state = cluster(node("a"), small, node("c"), workload("web", ["a"] * 3, cpu=1, affinity=prefers("disk", "ssd")))
    assert moves(plan(state, LOW, steer=True)) == [("web-0", "c")]


def test_a_move_that_is_validated_again_keeps_its_node_while_that_is_good():
    state = cluster(retiring("a"), node("b"), node("c"), pod("filler", on="c", cpu=1), workload("web", ["a"], cpu=1))
    (command,) = commands(state, TAINTS, steer=True)
    assert command.candidate.to == "b"

    def again(candidate):
        with state.trial():
            return Validator(state, Engine(), NOW, candidate.terms.options).carry_out(candidate).node

    state.put(cluster(pod("late", on="b", cpu=3)).pods["default/late"])
    assert (again(command.candidate), again(replace(command.candidate, to=""))) == ("b", "c")
    state.put(cluster(pod("later", on="b", cpu=1)).pods["default/later"])
    assert again(command.candidate) == "c"


def test_the_node_must_take_the_replacement_while_the_old_pod_terminates():
    nodes = retiring("a", zone="1"), node("b", zone="1"), node("c", zone="2"), pod("filler", on="c", cpu=2)
    web = workload("web", ["a"], cpu=1, affinity=pod_rule("podAntiAffinity", "web", ZONE))
    assert moves(plan(cluster(nodes, web), TAINTS, steer=True)) == [("web-0", "c")]
    (waiting,) = plan(cluster(nodes[:2], web), TAINTS, steer=True).moves
    assert (waiting.to, waiting.confidence) == ("b", "exact")


def test_a_pod_is_not_steered_to_company_that_is_terminating():
    friends = leaving(pod("going", on="b", labels={"app": "db"})), pod("staying", on="c", cpu=2, labels={"app": "db"})
    web = workload("web", ["a"], cpu=1, affinity=pod_rule("podAffinity", "db"))
    assert moves(plan(cluster(retiring("a"), node("b"), node("c"), friends, web), TAINTS, steer=True)) == [
        ("web-0", "c")
    ]


def test_only_a_replacement_that_the_webhook_gets_and_a_known_scheduler_places_is_steered():
    foreign = workload("web", ["a"], schedulerName="volcano")
    bare = pod("bare", on="a", annotations={"descheduler.alpha.kubernetes.io/evict": "true"})
    made = plan(cluster(node("a"), node("b"), foreign, bare), RESTART, steer=True, allow_unverified=True)
    assert {(move.confidence, move.method) for move in made.moves} == {("unverified", "evict"), ("exact", "delete")}


def test_fits_on_asks_every_filter():
    state = cluster(retiring("a"), node("b"), node("c", cpu=1), pod("new", cpu=2))
    assert [name for name in "abcd" if fits_on(state.pods["default/new"], name, state, Engine())] == ["b"]


def test_a_pod_that_the_webhook_leaves_out_is_only_predicted():
    state = cluster(node("a"), node("b"), workload("web", ["a", "a"], cpu=1, labels={"trimtab.io/steer": "false"}))
    (move,) = plan(state, DUPLICATES, steer=True).moves
    assert move.to == "b" and move.confidence != "steered"


def test_make_room_needs_no_hold():
    state = cluster(node("a", cpu=8), node("b", cpu=2.5), workload("web", ["a", "a"], cpu=1), pod("job", cpu=8))
    assert all("holding" in move.reason for move in plan(state, {"MakeRoom": {}}).moves)
    made = plan(state, {"MakeRoom": {}}, steer=True)
    assert [(move.to, move.reason) for move in made.moves] == [("b", "makes room for default/job")] * 2


def test_make_room_keeps_replacements_off_the_node_that_the_next_pod_needs():
    nodes = [node(name, cpu=64, allocatable={GPU: 8}) for name in "abc"]
    tasks = workload("task", ["a", "b", *["c"] * 6], cpu=4, requests={GPU: 1})
    jobs = [pod(f"job-{n}", requests={GPU: 8}) for n in range(2)]
    assert moves(plan(cluster(nodes, tasks, jobs), {"MakeRoom": {}}, steer=True)) == [("task-0", "c"), ("task-1", "c")]


def test_of_two_pods_that_would_relieve_a_node_the_smaller_is_steered():
    state = cluster(node("a"), node("b"), workload("big", ["a"], cpu="1800m"), workload("small", ["a"], cpu="500m"))
    assert moves(plan(state, LOW, steer=True)) == [("small-0", "b")]


def test_twins_of_a_pod_that_no_better_node_takes_are_not_tried_one_by_one():
    state = cluster(node("a", cpu=64), node("b", cpu="500m"), workload("web", ["a"] * 40, cpu=1))
    before = state.writes
    assert list(skips(plan(state, DUPLICATES, steer=True)).values()) == ["NoGain"] * 40
    assert state.writes - before < 40


def test_a_steered_landing_spares_the_measures_that_its_goal_may_override():
    web = workload("web", ["a", "b"], cpu=1, affinity=prefers("disk", "ssd"))
    state = cluster(retiring("a"), node("b", labels={"disk": "ssd"}), node("c"), web)
    assert moves(plan(state, TAINTS, steer=True)) == [("web-0", "b")]
    assert moves(plan(state, TAINTS | DUPLICATES, steer=True)) == [("web-0", "c")]
