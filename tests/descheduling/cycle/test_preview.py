from dataclasses import replace

import pytest

from tests.descheduling.plans import (
    DATA,
    NOW,
    TAINTS,
    one_round,
    policy,
    retiring,
    whole_cycle,
)
from trimtab import Goal, Strategy
from trimtab.analysis.drain.check import check_drain
from trimtab.analysis.drain.policies import Consent, Emptied
from trimtab.cluster.loading import load_dumps
from trimtab.descheduling.cycle.backoff import Backoff
from trimtab.descheduling.cycle.brake import Brake, Suspect
from trimtab.descheduling.cycle.preview import preview
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.cycle.state import State
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.plan import Code
from trimtab.descheduling.policy.builtin import builtin_policy
from trimtab.descheduling.policy.reading import load_policy
from trimtab.descheduling.registry import PLUGINS
from trimtab.objects.meta import NO_LABELS
from trimtab.scheduling.engine import Engine
from trimtab.testing import budget, cluster, node, pod, workload

EVICTING = PlanOptions(allow_outage=True, surge=False)


def budgeted():
    return cluster(retiring("a"), node("b"), workload("web", ["a"] * 3, cpu=1), budget("web", allowed=1))


def test_a_budget_of_one_makes_a_round_for_each_pod_and_the_cluster_is_left_as_it_was():
    state = budgeted()
    before = state.objects()
    made = whole_cycle(state, policy(TAINTS), Engine(), NOW, EVICTING)
    assert [(move.pod, move.round) for move in made.all_moves] == [(f"default/web-{n}", n + 1) for n in range(3)]
    assert [(each.after["cpu"], each.final["cpu"]) for each in made.nodes] == [(50, 0), (25, 75)]
    assert (len(made.skipped), made.staying) == (2, ())
    assert sorted(map(repr, state.objects())) == sorted(map(repr, before))


def test_the_first_round_is_the_plain_plan():
    made, first = (each(budgeted(), policy(TAINTS), Engine(), NOW) for each in (whole_cycle, one_round))
    assert (made.moves, made.skipped) == (first.moves, first.skipped)


def test_limits_hold_for_the_whole_cycle():
    made = whole_cycle(budgeted(), policy(TAINTS, maxNoOfPodsToEvictTotal=2), Engine(), NOW)
    assert (len(made.all_moves), [skip.code for skip in made.staying]) == (2, [Code.LIMIT])


def test_a_budget_does_not_refill_for_a_pod_that_nothing_replaces():
    marked = {"labels": {"app": "web"}, "annotations": {"descheduler.alpha.kubernetes.io/evict": "true"}}
    state = cluster(retiring("a"), node("b"), [pod(name, on="a", **marked) for name in "xy"], budget("web", allowed=1))
    made = whole_cycle(state, policy(TAINTS), Engine(), NOW, EVICTING)
    assert (len(made.all_moves), [skip.code for skip in made.staying]) == (1, [Code.BUDGET])


def test_a_plugin_that_fails_in_a_later_round_ends_the_cycle_there():
    class Once(Strategy):
        def deschedule(self, planner):
            planner.try_move(planner.cluster.pods["default/web-0"], Goal("by name"))

    made = whole_cycle(budgeted(), policy({"Once": {}}, PLUGINS | {"Once": Once}), Engine(), NOW)
    assert len(made.all_moves) == 1 and "plugin Once: KeyError" in made.warnings[0]


def test_upstream_plans_once():
    assert not whole_cycle(budgeted(), policy(TAINTS), Engine(), NOW, replace(PlanOptions(), verify=False)).later


def test_on_the_fleet_it_comes_close_to_the_52_moves_that_a_real_cycle_made():
    state = load_dumps([str(DATA / "fleet/spare.json.gz")])
    for each in list(state.pods.values()):  # that cycle knew no other tool's marks
        state.put(each.changed(annotations=NO_LABELS))
    made = whole_cycle(state, load_policy(str(DATA / "fleet/consolidate.yaml")), Engine(), NOW, EVICTING)
    assert abs(len(made.all_moves) - 52) <= 52 * 0.15


def test_a_pod_keeps_the_reason_for_which_any_round_refused_it():
    made = whole_cycle(load_dumps([str(DATA / "fleet/new-nodes.json.gz")]), builtin_policy(), Engine(), NOW)
    refused = {skip.pod for skip in made.skipped} - {move.pod for move in made.all_moves}
    assert made.later and refused and refused <= {skip.pod for skip in made.staying}


def stored(**fields):
    backoff = Backoff()
    for workload_name in fields.pop("backing_off", ()):
        backoff.add(workload_name, "it failed", NOW)
    return State(backoff, Brake(**fields))


@pytest.mark.parametrize(
    ("state", "moves"),
    [
        pytest.param(stored(), 2, id="nothing stored"),
        pytest.param(stored(backing_off=["default/ReplicaSet/web"]), 0, id="a back-off"),
        pytest.param(stored(suspects={"b": Suspect("default/x", "x", NOW)}), 2, id="a node that is probed"),
        pytest.param(stored(suspects={"b": Suspect("default/x", "x", NOW, True)}), 0, id="one that failed twice"),
    ],
)
def test_a_plan_and_a_drain_make_the_same_of_the_stored_state(state, moves):
    objects = cluster(retiring("a"), node("b"), workload("web", ["a", "a"]))
    request = Request(policy(TAINTS), Engine(), stored=state)
    planned, drained = preview(request, objects, NOW), check_drain(request, objects, Emptied(("a",)), Consent(), NOW)
    assert len(planned.moves) == len(planned.all_moves) == len(drained.moves) == moves
