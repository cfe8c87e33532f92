"""A saving costs no resilience, steered or not."""

from collections import Counter
from random import Random

import pytest

from tests.descheduling.plans import NOW, engine_with, moves, plan, policy, prefers, spread
from trimtab.descheduling.cycle.preview import play, preview
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.options import PlanOptions, Usage
from trimtab.errors import InputError
from trimtab.testing import cluster, node, pod, workload

ZONE, GI = "topology.kubernetes.io/zone", 2**30
WAYS = {"steered": ("Consolidate", True), "plain": ("Consolidate", False), "high": ("HighNodeUtilization", False)}
each_way = pytest.mark.parametrize("way", WAYS)
consolidating = pytest.mark.parametrize("way", ["steered", "plain"])


def only_packing():
    """Its own spreading would hide what the rules do."""
    fit = {"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}}
    off = [{"name": "NodeResourcesBalancedAllocation"}, {"name": "PodTopologySpread"}]
    return engine_with(profiles=[{"plugins": {"score": {"disabled": off}}, "pluginConfig": [fit]}])


def request(way, usage=None, **args):
    strategy, steer = WAYS[way]
    rules = policy({strategy: {"thresholds": {"cpu": 50}} | args})
    return Request(rules, only_packing(), PlanOptions(steer=steer, allow_outage=True), usage=usage or Usage())


def cycle(state, way, **more):
    return preview(request(way, **more), state, NOW)


def zoned(*names):
    """`a1` is in the zone `a`."""
    return [node(name, zone=name[0]) for name in names]


def full(*names):
    return [pod(f"filler-{name}", on=name, cpu=2.1) for name in names]


def why(made):
    return " ".join(skip.detail for skip in made.staying)


def freed(made):
    return [each.name for each in made.freed.nodes]


@each_way
def test_a_workload_stays_in_two_zones(way):
    state = cluster(zoned("a1", "a2", "b1", "c1"), full("a1", "a2"), workload("web", ["a1", "b1", "c1"], cpu=0.5))
    assert len(cycle(state, way).all_moves) == 1
    pair = cluster(
        zoned("a1", "a2", "b1"), node("nowhere"), full("a1", "a2", "nowhere"), workload("web", ["a1", "b1"], cpu=0.5)
    )
    assert not (made := cycle(pair, way)).moves and "in one zone" in why(made)


@each_way
@pytest.mark.parametrize("zones", ["abc", "aaa"], ids=["in a zone", "on a node"])
def test_a_sets_majority_is_not_gathered(way, zones):
    nodes = [node(f"n{n}", zone=zone) for n, zone in enumerate(zones)], full("n0", "n1")
    if zones == "abc":
        nodes += (zoned("a9"), full("a9"))
    assert cycle(cluster(nodes, workload("db", ["n0", "n1", "n2"], cpu=0.5)), way).moves
    assert not cycle(cluster(nodes, workload("db", ["n0", "n1", "n2"], kind="StatefulSet", cpu=0.5)), way).moves


@each_way
def test_pods_that_share_a_zone_may_follow_each_other_to_another(way):
    state = cluster(zoned("a1", "b1"), full("b1"), workload("web", ["a1", "a1"], cpu=0.5))
    assert [move.to for move in cycle(state, way).all_moves] == ["b1", "b1"]


@each_way
@pytest.mark.parametrize("seed", range(5))
def test_no_workload_of_a_random_cluster_is_gathered(way, seed):
    random = Random(seed)
    names = [f"{random.choice('aabc')}{n}" for n in range(7)]
    kinds = [random.choice(["ReplicaSet", "StatefulSet"]) for _ in range(6)]
    apps = [
        workload(f"w{n}", random.choices(names, k=random.randint(2, 5)), kind=k, cpu=0.2) for n, k in enumerate(kinds)
    ]
    state = cluster(zoned(*names), apps, full(*names[:2]))

    def zones():
        pods = [each for each in state.pods.values() if each.controller]
        return [Counter(each.node_name[0] for each in pods if each.labels["app"] == f"w{n}") for n in range(6)]

    before = zones()
    play(request(way), state, NOW)
    for kind, old, new in zip(kinds, before, zones(), strict=True):
        assert new.total() == old.total() and len(new) >= min(2, len(old))
        if kind == "StatefulSet" and old.total() >= 3 and 2 * max(old.values()) < old.total():
            assert 2 * max(new.values()) < new.total()


@each_way
@pytest.mark.parametrize(("limit", "goes"), [("4Gi", True), ("4097Mi", False)])
def test_no_pod_lands_on_a_node_with_less_memory_than_its_limit(way, limit, goes):
    containers = [
        {"name": "main", "resources": {"requests": {"cpu": "1", "memory": "1Gi"}, "limits": {"memory": limit}}}
    ]
    state = cluster(node("a"), node("b", memory="4Gi"), full("b"), workload("cache", ["a"], containers=containers))
    assert bool(cycle(state, way).moves) == goes


def used(**amounts):
    """In GiB, and as many tenths of a core. Names with a dash are pods."""
    figures = {name.replace("_", "-"): {"cpu": 100 * gi, "memory": gi * GI} for name, gi in amounts.items()}
    nodes = {name: each for name, each in figures.items() if "-" not in name}
    return Usage(nodes, {f"default/{name}": each for name, each in figures.items() if "-" in name})


@each_way
def test_a_pod_that_requests_nothing_is_packed_only_by_its_usage(way):
    state = cluster(node("a"), node("b"), full("b"), workload("web", ["a"]))
    assert "requests nothing" in why(cycle(state, way))
    assert not cycle(state, way, usage=used(a=2, b=2)).moves
    assert cycle(state, way, usage=used(a=2, b=2, web_0=2)).moves
    assert not cycle(state, way, usage=used(a=9, b=2, web_0=9), thresholds={"cpu": 50, "memory": 50}).moves


def test_upstreams_way_heeds_none_of_this():
    state = cluster(zoned("a1", "b1"), full("a1"), workload("web", ["a1", "b1"]))
    assert moves(plan(state, {"HighNodeUtilization": {"thresholds": {"cpu": 50}}}, verify=False)) == [("web-1", None)]


@each_way
@pytest.mark.parametrize(("busy", "moving"), [(8, 2), (9, 1), (13, 0)])
def test_landings_add_up_and_overload_no_node(way, busy, moving):
    state = cluster([*map(node, "abc")], full("c"), workload("x", ["a"], cpu=0.5), workload("y", ["b"], cpu=0.5))
    made = cycle(state, way, usage=used(a=4, b=4, c=busy, x_0=4, y_0=4))
    assert sum(move.to == "c" for move in made.all_moves) <= moving
    assert moving < 2 or len(made.all_moves) == 2


@consolidating
@pytest.mark.parametrize(("liked", "goes"), [("spot", "od"), ("od", "spot")])
def test_preferences_decide_which_node_goes_even_at_a_move_more(way, liked, goes):
    nodes = [node(name, labels={"type": name}) for name in ("od", "spot")]
    apps = workload("web", [liked], cpu=0.3, affinity=prefers("type", liked)), workload("api", [goes] * 2, cpu=0.5)
    assert freed(cycle(cluster(nodes, apps), way)) == [goes]
    assert freed(cycle(cluster(nodes, apps), "steered", prices=[{"labels": {"type": liked}, "factor": 2}])) == [liked]


def softly(kind, app):
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": app}}}
    return {
        "affinity": {
            kind: {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 9, "podAffinityTerm": term}]}
        }
    }


@pytest.mark.parametrize(
    ("wish", "landing"),
    [
        ({}, "a1"),
        ({"affinity": prefers(ZONE, "b")}, "b1"),
        (softly("podAffinity", "db"), "b1"),
        (softly("podAntiAffinity", "web"), "b1"),
        ({"topologySpreadConstraints": [spread("web", when="ScheduleAnyway")]}, "b1"),
    ],
)
def test_preferences_decide_where_a_steered_pod_lands(wish, landing):
    apps = workload("web", ["c1", "a1", "d1"], cpu=0.5, **wish), workload("db", ["b1"], cpu=0.1)
    state = cluster(zoned("a1", "b1", "c1", "d1"), full("a1", "b1"), pod("big", on="d1", cpu=3.5), apps)
    assert moves(cycle(state, "steered")) == [("web-0", landing)]


def six_nodes():
    """Two in each zone, with a CPU in use on each."""
    names = [f"{zone}{n}" for zone in "abc" for n in (1, 2)]
    return cluster(zoned(*names), [workload(f"on-{name}", [name], cpu=1) for name in names])


@consolidating
@pytest.mark.parametrize(("survive", "level"), [("Node", slice(2)), ("Zone", slice(1))])
def test_room_is_kept_for_a_loss(way, survive, level):
    assert len(freed(cycle(six_nodes(), way))) == 4
    made = cycle(six_nodes(), way, survive=survive)
    left = Counter(name[level] for name in six_nodes().nodes.keys() - set(freed(made)))
    assert left.total() - max(left.values()) == 2, "six CPUs take two nodes"
    assert any("stay for survive cost about" in note for note in made.notes)


@consolidating
def test_a_pool_or_zone_keeps_its_least_number_of_nodes(way):
    made = cycle(
        six_nodes(), way, minNodesIn=[{"labels": {ZONE: "a"}, "nodes": 5}, {"labels": {ZONE: "b"}, "nodes": 1}]
    )
    assert sorted(name[0] for name in freed(made)) == ["b", "c", "c"]
    assert any("stay for minNodesIn cost about 6" in note for note in made.notes)


@consolidating
def test_the_plan_says_what_higher_thresholds_would_save(way):
    state = cluster(node("a"), node("b"), full("b"), workload("web", ["a"], cpu=1.5))
    assert any("would save about 6 more" in note for note in cycle(state, way, thresholds={"cpu": 20}).notes)
    assert not any("would save" in note for note in cycle(state, way).notes)


@pytest.mark.parametrize(
    "args", [{"survive": "Rack"}, {"minNodeAge": "-1m"}, {"minNodesIn": [{"labels": {}, "nodes": 0}]}]
)
def test_bad_arguments(args):
    with pytest.raises(InputError, match=next(iter(args))):
        policy({"Consolidate": args})
