from datetime import UTC, datetime
from pathlib import Path

import pytest

from trimtab.analysis.simulation.cycles import simulate
from trimtab.cluster.loading import load_dumps
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.policy.reading import load_policy, parse_policy
from trimtab.scheduling.engine import Engine
from trimtab.testing import budget, cluster, node, pod, workload

DATA = Path(__file__).parents[2] / "data" / "conformance"
NOW = datetime(2027, 1, 1, tzinfo=UTC)


def run(state, point, strategy, cycles=3, options=None, **args):
    profile = {
        "name": "p",
        "pluginConfig": [{"name": strategy, "args": args}],
        "plugins": {point: {"enabled": [strategy]}},
    }
    policy = parse_policy({"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy", "profiles": [profile]})
    return simulate(state, policy, Engine(), NOW, cycles, options or PlanOptions(allow_outage=True))


@pytest.fixture(scope="module")
def recorded():
    policy = load_policy(str(DATA / "policies" / "usual-nodefit.yaml"))
    dumps = sorted(DATA.glob("cluster-*/cluster.json.gz"))
    return [simulate(load_dumps([str(dump)]), policy, Engine(), NOW) for dump in dumps]


def test_upstreams_evictions_are_predicted_within_a_quarter_of_the_510_measured(recorded):
    assert sum(len(each.upstream.evictions) for each in recorded) == pytest.approx(510, rel=0.25)


def test_on_the_same_clusters_upstream_never_stops_and_trimtab_does(recorded):
    for each in recorded:
        assert each.upstream.cycles[-1].returned > 0
        assert each.trimtab.returned == 0
        assert [len(cycle.evictions) for cycle in each.trimtab.cycles[3:]] == [0, 0]


def test_a_pod_that_always_comes_back_is_a_loop():
    state = cluster(node("a", cpu=8), node("b", cpu=1), workload("web", ["a", "a"], cpu=2))
    result = run(state, "balance", "RemoveDuplicates")
    assert [(len(cycle.evictions), cycle.returned) for cycle in result.upstream.cycles] == [(1, 1)] * 3
    assert [loop.workload for loop in result.upstream.loops] == ["default/ReplicaSet/web"]
    assert result.trimtab.evictions == []


def test_a_pod_with_nowhere_to_go_is_stranded_and_the_cluster_is_left_as_it_was():
    state = cluster(node("a", taints=["old:NoSchedule"]), node("b", cpu=1), workload("web", ["a"], cpu=2))
    before = dict(state.pods)
    result = run(state, "deschedule", "RemovePodsViolatingNodeTaints")
    assert (result.upstream.cycles[-1].stranded, result.trimtab.cycles[-1].stranded) == (1, 0)
    assert state.pods == before


def test_a_budget_slows_upstream_by_cycles_while_trimtab_waits_for_it_within_one():
    state = cluster(
        node("a", taints=["old:NoSchedule"]), node("b"), workload("web", ["a"] * 3), budget("web", allowed=1)
    )
    result = run(state, "deschedule", "RemovePodsViolatingNodeTaints")
    assert [(len(cycle.evictions), cycle.refused) for cycle in result.upstream.cycles] == [(1, 2), (1, 1), (1, 0)]
    assert [len(cycle.evictions) for cycle in result.trimtab.cycles] == [3, 0, 0]


def test_restarts_are_neither_returns_nor_loops():
    state = cluster(node("a"), node("b", cpu=1), workload("web", ["a"], cpu=2))
    result = run(state, "deschedule", "PodLifeTime", maxPodLifeTimeSeconds=60)
    for side in (result.upstream, result.trimtab):
        assert (len(side.evictions), side.returned, side.loops) == (3, 0, [])


def test_pods_with_no_node_at_the_start_are_counted_and_the_largest_workloads_named():
    sizes = {"api": 2, "db": 1, "queue": 2, "web": 4}
    large = [workload(name, [None] * size, cpu=8) for name, size in sizes.items()]
    result = run(cluster(node("a"), *large, pod("bare", cpu=8), pod("fits")), "balance", "RemoveDuplicates")
    assert result.pending == 10
    assert result.warnings[0].startswith(
        "The simulation starts with 10 pods Pending, with no node: 4 of default/ReplicaSet/web, "
        "2 of default/ReplicaSet/api, 2 of default/ReplicaSet/queue, and 2 of 2 more workloads."
    )


def test_a_pod_that_gets_a_node_at_the_start_brings_no_warning():
    result = run(cluster(node("a"), pod("fits")), "balance", "RemoveDuplicates")
    assert (result.pending, result.warnings) == (0, ())


@pytest.mark.parametrize(("steer", "start"), [(False, "Consolidate fights"), (True, "On upstream's side, which")])
def test_advice_to_steer_says_whose_side_it_is_about(steer, start):
    state = cluster(node("a"), node("b"), workload("web", ["a", "b"]))
    warnings = run(state, "balance", "Consolidate", 1, PlanOptions(steer=steer)).warnings
    assert [each.startswith(start) for each in warnings if "fights" in each] == [True]
