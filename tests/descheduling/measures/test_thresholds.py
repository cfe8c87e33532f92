import pytest

from tests.descheduling.plans import LOW, moves, plan
from trimtab.descheduling.measures.nodes import names_in
from trimtab.descheduling.measures.pools import trading_groups
from trimtab.testing import cluster, node, pod, workload

BY_TEN = {"useDeviationThresholds": True, "thresholds": {"cpu": 10}, "targetThresholds": {"cpu": 10}}
DEVIATION = {"LowNodeUtilization": BY_TEN}
ANYWHERE = [{"operator": "Exists"}]
WORKERS = [*map(node, "abc"), workload("web", "a" * 8 + "b" * 8 + "c" * 4, cpu=0.4)]


def apart(taint, **fields):
    return [node(name, taints=[f"{taint}:NoSchedule"], **fields) for name in "xyz"]


def groups(*manifests):
    state = cluster(*manifests)
    return ["".join(names_in(group, state)) for group in trading_groups(state, state.columns.alive)]


def test_groups():
    assert groups(WORKERS, apart("control-plane")) == ["abc"]
    assert groups(WORKERS, apart("control-plane"), workload("dns", "xy", tolerations=ANYWHERE)) == ["abc", "xyz"]
    assert groups(WORKERS, apart("spot"), workload("batch", "x" * 20, tolerations=ANYWHERE)) == ["abcxyz"]
    assert groups(node("a"), node("b", unschedulable=True), node("c")) == ["ac"]


@pytest.mark.parametrize(
    "others",
    [
        pytest.param(
            [apart("control-plane"), workload("dns", "xy", cpu=0.1, tolerations=ANYWHERE)], id="control plane"
        ),
        pytest.param([apart("gpu", allocatable={"example.com/gpu": 1})], id="gpu"),
        pytest.param([node(name, unschedulable=True) for name in "xyz"], id="cordoned"),
    ],
)
def test_nodes_that_trade_no_pods_neither_shift_the_mean_nor_are_underused(others):
    made = plan(cluster(WORKERS, others), DEVIATION)
    assert made.classes[0].targets == pytest.approx({"cpu": 200 / 3 + 10})
    assert (made.underused, [to for _, to in moves(made)]) == ({"c"}, ["c", "c"])
    assert not plan(cluster(WORKERS, others), LOW).underused
    assert plan(cluster(WORKERS, others), DEVIATION, verify=False).classes[0].targets["cpu"] < 50


def test_an_untainted_node_that_admits_no_pod_is_in_no_mean_and_the_refusal_says_why():
    nodes = node("a", labels={"kubernetes.io/os": "linux"}), node("b", labels={"kubernetes.io/os": "windows"})
    state = cluster(nodes, workload("web", "aaa", cpu=1))
    assert "windows" in plan(state, LOW).skipped[0].detail
    assert plan(state, DEVIATION).classes[0].targets == {"cpu": 85}


def test_a_dedicated_pool_is_evened_out_around_its_own_mean():
    own = {"tolerations": ANYWHERE, "nodeSelector": {"pool": "db"}}
    pool = apart("db", labels={"pool": "db"}), workload("db", "x" * 8 + "y" * 8 + "z" * 4, cpu=0.4, **own)
    made = plan(cluster(map(node, "abc"), workload("web", "abc" * 10, cpu=0.05), pool), DEVIATION)
    assert [to for _, to in moves(made)] == ["z", "z"]
    assert made.classes[0].to_document()["groups"] == [{"nodes": ["x", "y", "z"], "targets": {"cpu": 76.7}}]


def test_a_node_is_not_underused_by_a_resource_that_it_lacks():
    gpu = "example.com/gpu"
    state = cluster(node("a"), node("b", allocatable={gpu: 4}), pod("p", on="a", cpu=3))
    assert plan(state, {"LowNodeUtilization": {"thresholds": {gpu: 20}, "targetThresholds": {gpu: 50}}}).underused == {
        "b"
    }


def test_when_every_mean_is_below_the_deviation_the_mean_is_the_threshold():
    names = [f"n{number}" for number in range(9)]
    idle = [[node(name), pod(name, on=name, cpu=0.1)] for name in names]
    made = plan(cluster(idle, node("a"), workload("web", "aaaa", cpu=0.5)), DEVIATION)
    assert made.underused == set(names) and made.moves
