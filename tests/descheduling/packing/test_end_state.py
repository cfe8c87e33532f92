"""Consolidate under --steer, over the whole cycle."""

from collections import defaultdict
from random import Random

import pytest

from lab.bench.packing import POLICY, best_fit
from lab.generate import generate
from tests.descheduling.plans import DATA, DUPLICATES, NOW, deployment, planned, pod_rule, policy, spread, whole_cycle
from trimtab.analysis.simulation.cycles import simulate
from trimtab.cluster.loading import load_dumps
from trimtab.cluster.state import Cluster
from trimtab.descheduling.landing.outcome import apply_plan
from trimtab.descheduling.measures.price import PriceRule, price_of, spending
from trimtab.descheduling.options import PlanOptions, SoFar
from trimtab.descheduling.packing.problem import Packing
from trimtab.descheduling.plan import NodeClasses, Plan
from trimtab.descheduling.policy.reading import load_policy
from trimtab.errors import InputError
from trimtab.scheduling.engine import Engine
from trimtab.testing import budget, cluster, node, pod, workload

ALL = {"thresholds": {"cpu": 100, "memory": 100}}
TYPE = "node.kubernetes.io/instance-type"


def cycle(state, others=None, top=None, flags=None, **args):
    rules = policy({"Consolidate": ALL | args} | (others or {}), **(top or {}))
    return whole_cycle(state, rules, Engine(), NOW, PlanOptions(steer=True, **{"allow_outage": True, **(flags or {})}))


def loaded(*sizes, more=()):
    """A node of 4 CPUs, at a price of 6, for each list of pods' CPUs."""
    apps = [workload(f"app-{n}-{m}", [f"n{n}"], cpu=cpu) for n, each in enumerate(sizes) for m, cpu in enumerate(each)]
    return cluster([node(f"n{n}") for n in range(len(sizes))], apps, more)


def freed(made):
    return [each.name for each in made.freed.nodes]


def held(made):
    underused = made.to_document()["freed"]["underused"]
    return {each["node"]: [(one["pod"], one["code"]) for one in each["heldBy"]] for each in underused}


def carried_out(made, state):
    apply_plan(Plan(made.all_moves), state, Engine(), NOW)
    return state


def test_it_frees_nodes_under_a_scheduler_that_spreads_and_says_what_that_saves():
    made = cycle(loaded([1], [1], [1], [1]))
    document = made.to_document()["freed"]
    assert (document["nodes"], document["price"], document["share"]) == (["n0", "n1", "n2"], 18, 75)
    assert (document["before"], document["after"], document["pools"][""]["price"]) == (24, 6, 18)
    assert {(move.to, move.confidence) for move in made.moves} == {("n3", "steered")}


def test_a_node_that_another_strategy_empties_counts_as_freed():
    state = loaded([1], [1], more=[node("old", taints=["retired=1:NoSchedule"]), workload("web", ["old"], cpu=1)])
    made = cycle(state, others={"RemovePodsViolatingNodeTaints": {}})
    document = made.to_document()["freed"]
    assert "old" in document["nodes"]
    assert (document["before"], document["after"]) == (18, 6)


def test_it_pushes_a_pod_aside_where_best_fit_is_stuck():
    state = loaded([2], [2, 1], [3], more=[pod("x", on="n1"), pod("y", on="n2"), easy()])
    made = cycle(state)
    assert freed(made) == ["easy", "n0"]
    assert [(move.source, move.to) for move in made.moves if move.source != "easy"] == [("n1", "n2"), ("n0", "n1")]


def easy():
    """Best-fit empties it, and so sets how many moves are reasonable."""
    return node("easy"), [workload(f"tiny-{n}", ["easy"], memory="1Mi") for n in range(8)]


def test_prices_come_from_the_policy_and_decide_which_node_goes():
    nodes = node("a", labels={TYPE: "x", "capacity": "spot"}), node("b", labels={TYPE: "x"})
    state = cluster(nodes, workload("one", ["a"], cpu=1), workload("two", ["b"], cpu=2))
    assert freed(cycle(state)) == ["a"]
    made = cycle(state, prices=[{"labels": {TYPE: "x"}, "price": 0.5}, {"labels": {"capacity": "spot"}, "factor": 0.2}])
    assert (freed(made), made.freed.price, made.freed.after, made.warnings) == (["b"], 0.5, 0.1, ())
    assert (
        "no price applies to 1 node" in cycle(state, prices=[{"labels": {"capacity": "spot"}, "price": 1}]).warnings[0]
    )


def test_the_formula_counts_cores_memory_and_gpus():
    (gpu,) = cluster(node("a", cpu=8, memory="32Gi", allocatable={"nvidia.com/gpu": 2})).nodes.values()
    assert (price_of(gpu), price_of(gpu, [PriceRule(factor=0.5)])) == (44, 22)


@pytest.mark.parametrize(
    "args",
    [{"prices": [{}]}, {"prices": [{"price": -1}]}, {"prices": [{"price": 1, "factor": 1}]}, {"closeFor": "-1m"}],
)
def test_bad_arguments_are_named(args):
    with pytest.raises(InputError, match=next(iter(args))):
        policy({"Consolidate": args})


def test_an_empty_node_takes_the_place_of_a_much_dearer_one_unless_it_is_being_removed():
    apps = node("big", cpu=64), workload("web", ["big"], cpu=1)
    made = cycle(cluster(apps, node("small")))
    assert (freed(made), [each.name for each in made.freed.filled], made.freed.after) == (["big"], ["small"], 6)
    assert not cycle(cluster(apps, node("small", taints=["trimtab.io/closed=1:PreferNoSchedule"]))).moves


def test_a_move_must_bring_the_least_saving():
    made = cycle(loaded([1], ["300m"] * 3, ["300m"] * 3), minSavingPerMove=3)
    assert freed(made) == ["n0"]
    assert any("minSavingPerMove" in skip.detail for skip in made.last_skipped)


def test_replicas_that_were_apart_never_end_up_all_on_one_node():
    nodes = [node(name) for name in "abc"]
    state = cluster(nodes, workload("web", ["a", "b", "c"], cpu="100m"))
    assert len({each.node_name for each in carried_out(cycle(state), state).pods.values()}) == 2
    together = cluster(nodes, workload("web", ["a", "a"], cpu="100m"), pod("bare", on="b"))
    assert freed(cycle(together)) == ["a"]


def test_the_last_look_before_an_eviction_keeps_replicas_apart_too():
    state = cluster(
        [node(name) for name in "abc"], workload("web", ["a", "b"], cpu=1), pod("x", on="b"), pod("y", on="c")
    )
    (command,) = planned(state, {"Consolidate": ALL}, steer=True).commands
    assert command.candidate.target(state, NOW).good.any()
    state.put(state.pods["default/web-1"].changed(node_name="c"))
    assert not command.candidate.target(state, NOW).good.any()


def test_a_budget_spreads_the_emptying_of_one_node_over_rounds():
    web = workload("web", ["a", "a", "a"], cpu="100m")
    made = cycle(cluster(node("a"), node("b"), web, pod("bare", on="b"), budget("web", allowed=1)))
    assert ([move.round for move in made.all_moves], freed(made)) == ([1, 2, 3], ["a"])


def test_a_node_with_a_pod_that_must_stay_loses_none_and_the_plan_names_that_pod():
    more = workload("locked", ["n0"], cpu="100m"), budget("locked", allowed=0), pod("bare", on="n1", cpu="100m")
    made = cycle(loaded([1], [1], ["3500m"], more=more))
    assert not made.moves
    assert held(made) == {
        "n0": [("default/locked-0", "DisruptionBudget")],
        "n1": [("default/bare", "Protected")],
        "n2": [("default/app-2-0-0", "NoGain")],
    }


@pytest.mark.parametrize(
    ("args", "top", "nodes"),
    [
        ({}, {}, 3),
        ({"maxNodes": 1}, {}, 1),
        ({"minNodes": 3}, {}, 1),
        ({"targetThresholds": {"cpu": 50}}, {}, 2),
        ({"thresholds": {"cpu": 10}}, {}, 0),
        ({"evictableNamespaces": {"exclude": ["default"]}}, {}, 0),
        ({}, {"maxNoOfPodsToEvictTotal": 3}, 1),
        ({}, {"maxNoOfPodsToEvictPerNamespace": 3}, 1),
        ({}, {"maxNoOfPodsToEvictPerNode": 1}, 0),
    ],
)
def test_limits_hold_and_no_node_is_left_half_emptied(args, top, nodes):
    made = cycle(loaded(*[["500m", "500m"]] * 4), top=top, **args)
    assert len(freed(made)) == nodes
    assert sorted({move.source for move in made.all_moves}) == freed(made)


def test_a_node_that_an_autoscaler_may_not_remove_is_not_emptied():
    state = loaded([1], [2])
    kept = node("n0")
    kept["metadata"]["annotations"] = {"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}
    state.put(cluster(kept).nodes["n0"])
    assert freed(cycle(state)) == ["n1"]


def test_without_outages_only_pods_that_surge_move():
    state = cluster(
        [*map(node, "abc")], deployment("web", ["a"], cpu=1), workload("x", ["b"], cpu=1), workload("y", ["c"], cpu=1)
    )
    assert not cycle(state, flags={"allow_outage": None, "surge": False}).moves
    assert [move.method for move in cycle(state, flags={"allow_outage": None, "surge": True}).moves] == ["surge"]


def test_rules_between_pods_and_other_strategies_measures_hold():
    nodes = [node(f"n{n}", zone=f"z{n % 2}") for n in range(8)]
    apps = (
        workload("apart", ["n0", "n1", "n2"], cpu="1m", affinity=pod_rule("podAntiAffinity", "apart")),
        workload("even", ["n2", "n3", "n4", "n5"], cpu="1m", topologySpreadConstraints=[spread("even")]),
        workload("plain", ["n4", "n5", "n6", "n7"], cpu="1m"),
    )
    assert len(freed(cycle(cluster(nodes, apps)))) == 5
    state = cluster(nodes, apps)
    made, by_app = cycle(state, DUPLICATES), defaultdict(set)
    for each in carried_out(made, state).pods.values():
        by_app[each.labels["app"]].add(each.node_name)
    assert {app: len(on) for app, on in by_app.items()} == {"apart": 3, "even": 4, "plain": 4}
    assert len(freed(made)) >= 3


def test_a_later_round_keeps_the_end_state_and_adapts_to_what_has_changed():
    state = loaded([1], ["2500m"], [2], more=[pod("x", on="n1"), pod("y", on="n2")])
    first = planned(state, {"Consolidate": ALL}, steer=True).plan

    def again(newcomer):
        with state.trial():
            state.put(cluster(newcomer).pods["default/new"])
            made = planned(state, {"Consolidate": ALL}, steer=True, so_far=SoFar(classes=first.classes))
        return [move.to for move in made.plan.moves]

    assert [move.to for move in first.moves] == again(pod("new", on="n2", cpu=1)) == ["n1"]
    assert again(pod("new", on="n1", cpu=1)) == ["n2"]
    assert again(pod("new", on="n0")) == []


def test_simulate_shows_the_price_and_takes_packing_for_no_disorder():
    result = simulate(
        loaded([1], [1], [1], [1]),
        policy({"Consolidate": ALL}),
        Engine(),
        NOW,
        2,
        PlanOptions(steer=True, allow_outage=True),
    )
    document = result.to_document()
    assert (document["inUse"], document["trimtab"]["inUse"]) == ({"nodes": 4, "price": 24}, {"nodes": 1, "price": 6})
    assert document["trimtab"]["disorder"] == document["before"]
    assert [len(each.evictions) for each in result.trimtab.cycles] == [3, 0]


@pytest.mark.parametrize(
    "make",
    [lambda: load_dumps([str(DATA / "conformance/cluster-1/cluster.json.gz")]), lambda: generate(20, 9, 3).cluster()],
    ids=["recorded", "generated"],
)
def test_it_beats_best_fit_in_few_more_moves_and_then_rests(make):
    state, rules = make(), load_policy(str(POLICY))
    price, moves = best_fit(state)
    made = whole_cycle(state, rules, Engine(), NOW, PlanOptions(steer=True, allow_outage=True))
    assert made.freed.after < price and len(made.all_moves) <= 1.3 * moves
    assert spending(carried_out(made, state)).price == made.freed.after
    assert not whole_cycle(state, rules, Engine(), NOW, PlanOptions(steer=True, allow_outage=True)).moves


def test_the_order_of_a_dump_decides_nothing():
    objects = generate(16, 9, 3).cluster().objects()
    first = cycle(Cluster(objects), {"DefaultEvictor": {"evictLocalStoragePods": True}})
    Random(1).shuffle(objects)
    assert first.moves and cycle(Cluster(objects), {"DefaultEvictor": {"evictLocalStoragePods": True}}) == first


def test_a_node_that_stays_may_be_empty_for_a_moment():
    state = loaded([3], [2], [2], more=[pod("x", on="n2")])
    uid = {each.node_name: each.uid for each in state.pods.values() if each.controller}
    packing = Packing(((uid["n1"], "n2"), (uid["n0"], "n1")), frozenset({"n0"}))
    earlier = SoFar(classes=[NodeClasses("Consolidate", "default", (), (), {}, 0, kept=packing)])
    made = planned(state, {"Consolidate": ALL}, steer=True, so_far=earlier).plan
    assert [(move.source, move.to) for move in made.moves] == [("n1", "n2"), ("n0", "n1")]


@pytest.mark.parametrize("fields", [{"labels": {"trimtab.io/steer": "false"}}, {"schedulerName": "volcano"}])
def test_a_pod_that_cannot_be_steered_holds_its_node(fields):
    state = cluster(node("a"), node("b"), workload("web", ["a"], **fields), pod("bare", on="b"))
    assert held(cycle(state, flags={"allow_unverified": True}))["a"] == [("default/web-0", "Unverified")]


def test_a_node_is_held_by_the_pods_that_the_last_round_refused():
    state, rules = load_dumps([str(DATA / "fleet/spare.json.gz")]), load_policy(str(DATA / "fleet/consolidate.yaml"))
    made = whole_cycle(state, rules, Engine(), NOW)
    holders = {pod for each in held(made).values() for pod, _ in each}
    ever = {skip.pod for skip in made.staying if skip.node in held(made) and skip.code != "GroupRefused"}
    assert holders and holders < ever
