import pytest

from tests.descheduling.plans import HIGH, LOW, TAINTS, leaving, moved, moves, packing_engine, plan, retiring, skips
from trimtab.descheduling.options import SoFar, Usage
from trimtab.testing import cluster, node, pod, workload

CROWDED = [node("a"), node("b"), workload("web", ["a"] * 6, cpu="500m")]


def low(**args):
    return {"LowNodeUtilization": LOW["LowNodeUtilization"] | args}


def test_it_stops_at_the_target_and_reports_nodes_before_and_after():
    made = plan(cluster(CROWDED), LOW)
    assert moves(made) == [("web-0", "b"), ("web-1", "b")]
    assert [(each.before["cpu"], each.after["cpu"]) for each in made.nodes] == [(75, 50), (0, 25)]
    assert (made.underused, made.overused, made.classes[0].excess) == ({"b"}, {"a"}, 25)


def test_the_least_important_pod_goes_first_and_of_those_the_one_that_helps_most():
    apps = [
        workload("tiny", ["a"], cpu="100m"),
        workload("useful", ["a"], cpu=1),
        workload("vip", ["a"], cpu="1500m", priority=9),
    ]
    assert moved(plan(cluster(node("a"), node("b"), apps), LOW)) == ["useful-0"]


@pytest.mark.parametrize(
    ("args", "count"),
    [
        ({"numberOfNodes": 1}, 0),
        ({"evictableNamespaces": {"exclude": ["default"]}}, 0),
        ({"evictionLimits": {"node": 1}}, 1),
        ({"useDeviationThresholds": True, "thresholds": {"cpu": 5}, "targetThresholds": {"cpu": 5}}, 3),
    ],
)
@pytest.mark.parametrize("verify", [True, False])
def test_arguments(args, count, verify):
    assert len(plan(cluster(CROWDED), low(**args), verify=verify).moves) == count


def test_notes_say_in_numbers_why_nothing_happens():
    nodes = [node("a"), node("b", pods=9), workload("web", ["a"] * 6, cpu="500m"), pod("bare", on="b")]
    made = plan(cluster(nodes), low(thresholds={"cpu": 20, "pods": 10}, targetThresholds={"cpu": 50, "pods": 50}))
    assert "no node is underused: b misses only on pods, 11.1% against 10%" in made.notes[0]
    made = plan(cluster(CROWDED), low(targetThresholds={"cpu": 80}))
    assert "no node is overused: a is nearest on cpu, 75% against 80%" in made.notes[0]


def test_nodes_are_classed_once_before_other_strategies_fill_them():
    state = cluster(CROWDED, retiring("c"), pod("bare", on="c", cpu=1), workload("api", ["c"], cpu=1))
    first = plan(state, TAINTS | LOW)
    assert moved(first) == ["api-0", "web-0", "web-1"]
    later = cluster(CROWDED, workload("api", ["b"], cpu=1))
    assert moved(plan(later, LOW)) == []
    assert moved(plan(later, LOW, so_far=SoFar(classes=first.classes))) == ["web-0", "web-1"]


def test_measured_usage_picks_and_requests_predict():
    state, measured = (
        cluster(node("a"), node("b"), workload("web", ["a"] * 3, cpu="100m")),
        {"source": "KubernetesMetrics"},
    )
    nodes = {"a": {"cpu": 3000, "memory": 1}, "b": {"cpu": 0, "memory": 1}}
    pods = {"default/web-0": {"cpu": 100, "memory": 0}, "default/web-1": {"cpu": 1200, "memory": 0}}
    usage = Usage(nodes, pods)
    made = plan(state, low(metricsUtilization=measured), usage=usage)
    assert moves(made) == [("web-1", "b")]
    assert moves(plan(state, low(metricsUtilization=measured), so_far=SoFar(made.moves), usage=usage)) == []
    blind = plan(state, low(metricsUtilization=measured), usage=Usage(nodes))
    assert set(skips(blind).values()) == {"NoUsage"}


@pytest.mark.parametrize(
    ("shares", "count"), [({"a": 0.9, "b": 0.1}, 1), ({"a": 0.9}, 0), ({"a": 0.9, "b": float("nan")}, 0)]
)
def test_a_prometheus_query_moves_one_pod_a_node_and_none_on_missing_figures(shares, count):
    source = {"source": "Prometheus", "prometheus": {"query": "q"}}
    configured = low(
        metricsUtilization=source, thresholds={"MetricResource": 20}, targetThresholds={"MetricResource": 50}
    )
    made = plan(cluster(CROWDED), configured, usage=Usage(queries={"q": shares}))
    assert len(made.moves) == count
    assert any("missing or stale" in warning for warning in made.warnings) == (not count)


def test_a_node_is_emptied_whole_or_not_at_all():
    agent = workload("agent", ["a"], kind="DaemonSet")[1:]
    rest = [node("a"), node("b"), agent, workload("web", ["a", "a"], cpu="400m")]

    def planned(*more):
        return plan(cluster(rest, more), HIGH, engine=packing_engine())

    assert moves(planned(pod("big", on="b", cpu=2))) == []  # default spreading outweighs packing for the second pod
    rest[-1] = [workload("api", ["a"], cpu="400m"), workload("web", ["a"], cpu="400m")]
    assert moves(planned(pod("big", on="b", cpu=2))) == [("api-0", "b"), ("web-0", "b")]
    assert skips(planned(pod("big", on="b", cpu="3500m"))) == {"api-0": "GroupRefused", "web-0": "WouldReturn"}
    held = planned(pod("big", on="b", cpu=2), pod("bare", on="a"))
    assert skips(held) == {"api-0": "GroupRefused", "web-0": "GroupRefused", "bare": "Protected"}


def test_only_thresholding_resources_leaves_the_other_pods():
    gpus = [node(name, allocatable={"example.com/gpu": 4}) for name in "ab"]
    pods = [workload("train", ["a"], cpu=1, requests={"example.com/gpu": 1}), workload("web", ["a"])]
    state = cluster(gpus, pods, pod("big", on="b", cpu=2, requests={"example.com/gpu": 2}))
    args = {"thresholds": {"example.com/gpu": 30}, "evictionModes": ["OnlyThresholdingResources"]}
    assert moves(plan(state, {"HighNodeUtilization": args}, engine=packing_engine())) == [("train-0", "b")]


def test_a_node_that_is_overused_only_by_terminating_pods_loses_none():
    made = plan(cluster(node("a"), node("b"), workload("web", ["a"], cpu=1), leaving(pod("old", on="a", cpu=2))), LOW)
    assert (moves(made), skips(made)) == ([], {"web-0": "NoGain"})


def test_a_later_plan_takes_no_pod_from_a_node_that_has_failed_since():
    first, failed = plan(cluster(CROWDED, node("c")), LOW), node("a")
    failed["status"]["conditions"][0]["status"] = "Unknown"
    later = plan(cluster(CROWDED, node("c"), failed), LOW, so_far=SoFar(classes=first.classes))
    assert first.moves
    assert (moves(later), set(skips(later).values())) == ([], {"Protected"})
