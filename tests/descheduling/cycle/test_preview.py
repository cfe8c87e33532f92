from dataclasses import replace

from tests.descheduling.plans import DATA, LOW, NOW, TAINTS, engine_with, moved, policy, retiring, skips
from trimtab import Goal, Strategy
from trimtab.cluster.loading import load_dumps
from trimtab.descheduling.cycle.preview import play_rounds, preview_cycle
from trimtab.descheduling.cycle.rounds import make_plan
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.plan import Code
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
    made = preview_cycle(state, policy(TAINTS), Engine(), NOW, EVICTING)
    assert [(move.pod, move.round) for move in made.all_moves] == [(f"default/web-{n}", n + 1) for n in range(3)]
    assert [(each.after["cpu"], each.final["cpu"]) for each in made.nodes] == [(50, 0), (25, 75)]
    assert (len(made.skipped), made.staying) == (2, ())
    assert sorted(map(repr, state.objects())) == sorted(map(repr, before))


def test_the_first_round_is_the_plain_plan():
    made, first = (each(budgeted(), policy(TAINTS), Engine(), NOW) for each in (preview_cycle, make_plan))
    assert (made.moves, made.skipped) == (first.moves, first.skipped)


def test_limits_hold_for_the_whole_cycle():
    made = preview_cycle(budgeted(), policy(TAINTS, maxNoOfPodsToEvictTotal=2), Engine(), NOW)
    assert (len(made.all_moves), [skip.code for skip in made.staying]) == (2, [Code.LIMIT])


def test_a_budget_does_not_refill_for_a_pod_that_nothing_replaces():
    marked = {"labels": {"app": "web"}, "annotations": {"descheduler.alpha.kubernetes.io/evict": "true"}}
    state = cluster(retiring("a"), node("b"), [pod(name, on="a", **marked) for name in "xy"], budget("web", allowed=1))
    made = preview_cycle(state, policy(TAINTS), Engine(), NOW, EVICTING)
    assert (len(made.all_moves), [skip.code for skip in made.staying]) == (1, [Code.BUDGET])


def test_a_plugin_that_fails_in_a_later_round_ends_the_cycle_there():
    class Once(Strategy):
        def deschedule(self, planner):
            planner.try_move(planner.cluster.pods["default/web-0"], Goal("by name"))

    made = preview_cycle(budgeted(), policy({"Once": {}}, PLUGINS | {"Once": Once}), Engine(), NOW)
    assert len(made.all_moves) == 1 and "plugin Once: KeyError" in made.warnings[0]


def test_upstream_plans_once():
    assert not preview_cycle(budgeted(), policy(TAINTS), Engine(), NOW, replace(PlanOptions(), verify=False)).later


def test_on_the_fleet_it_comes_close_to_the_52_moves_that_a_real_cycle_made():
    state = load_dumps([str(DATA / "fleet/spare.json.gz")])
    for each in list(state.pods.values()):  # that cycle knew no other tool's marks
        state.put(each.changed(annotations=NO_LABELS))
    made = preview_cycle(state, load_policy(str(DATA / "fleet/consolidate.yaml")), Engine(), NOW, EVICTING)
    assert abs(len(made.all_moves) - 52) <= 52 * 0.15


def test_a_doubt_from_sampling_stands_for_the_rest_of_the_cycle():
    load = [[node(f"n{n:03}"), pod(f"filler-{n}", on=f"n{n:03}", cpu=2)] for n in range(1, 299)]
    hot = [node("n000"), workload("web", ["n000"] * 3, cpu=1)]
    state = cluster(hot, load, node("new"), retiring("old"), workload("api", ["old"], cpu="10m"))
    chosen, whole = policy(TAINTS | LOW), engine_with(percentageOfNodesToScore=100)

    def planning(cycle):  # judged afresh, no landing of a later round would be in doubt
        return make_plan(state, chosen, whole if cycle.evicted else Engine(), NOW, EVICTING, cycle)

    first, last = (played.plan for played in play_rounds(planning, state, Engine(), NOW))
    assert (moved(first), moved(last), last.skipped) == (["api-0"], [], first.skipped)
    assert set(skips(last).values()) == {Code.UNCERTAIN}
    assert moved(make_plan(state, chosen, whole, NOW, EVICTING)) == ["web-0"]
