"""However a cluster got to its state, it answers as one built afresh from the same objects."""

from random import Random

import pytest

from lab.generate import generate
from trimtab import testing
from trimtab.cluster import memo, pod_counts
from trimtab.cluster.state import Cluster
from trimtab.objects.decoder import Decoder
from trimtab.objects.meta import labels_of
from trimtab.objects.selectors import EVERYTHING, parse_selector
from trimtab.scheduling.engine import Engine

ENGINE = Engine()


@pytest.fixture(scope="module")
def objects():
    return generate(nodes=14, pods_per_node=9, seed=3).cluster().objects()


@pytest.fixture(autouse=True)
def eager_caches(monkeypatch):
    """Small clusters would otherwise never reach the running totals, or outgrow a cache."""
    monkeypatch.setattr(pod_counts, "_WORTH_A_RUNNING_TOTAL", 4)
    monkeypatch.setattr(pod_counts, "_RUNNING_TOTALS_KEPT", 12)
    monkeypatch.setattr(memo, "_MOST_ENTRIES", 1)


def change_at_random(cluster, objects, random):
    pods, nodes = ([each for each in objects if each.kind == kind] for kind in ("Pod", "Node"))
    pod, node, anything = random.choice(pods), random.choice(nodes), random.choice(objects)
    extra = f"extra-{random.randrange(12)}"
    changed = random.choice(
        [
            anything,
            pod.changed(node_name=node.key),
            pod.changed(node_name=extra),
            pod.changed(node_name="", nominated_node=random.choice([node.key, ""]), phase="Pending"),
            pod.changed(deleted=pod.created),
            pod.changed(phase="Succeeded"),
            pod.changed(labels=labels_of({**random.choice(pods).labels, "tier": random.choice("ab")})),
            Decoder().convert(testing.node(random.choice([node.key, extra]), zone=random.choice(["zone-a", "zone-d"]))),
            None,
            None,
        ]
    )
    if changed:
        cluster.put(changed)
    else:
        cluster.remove(*random.choice([(anything.kind, anything.key), ("Node", node.key), ("Node", extra)]))


def answers(cluster, objects):
    """Everything that the cluster can be asked, by name and not by row."""
    columns, pods = cluster.columns, [each for each in objects if each.kind == "Pod"]
    probes = [pod.renewed("probe", "probe", None).changed(preempts=True) for pod in pods[14::9]]

    def by_name(column):
        return {name: int(column[row]) for name, row in columns.row_of.items()}

    return {
        "objects": {(each.kind, each.key): each for each in cluster.objects()},
        "columns": [
            {resource: by_name(amounts[resource]) for resource in amounts.resources()}
            for amounts in (columns.allocatable, columns.requested, columns.requested_for_scoring)
        ],
        "residents": {name: {pod.key for pod in cluster.pods_on(name)} for name in columns.row_of},
        "waiting": (dict(cluster.waiting), {node: dict(pods) for node, pods in cluster.nominated.items()}),
        "owned": [{each.key for each in cluster.pods_of(pod.controller.uid)} for pod in probes],
        "budgets": [cluster.budgets_for(pod) for pod in probes],
        "counts": [
            by_name(cluster.count(selector, ("batch", "shop"), terminating=terminating).dense(columns.size))
            for selector in (EVERYTHING, parse_selector("tier=a"), parse_selector("tier notin (a),app"))
            for terminating in (True, False)
        ],
        "decisions": [ENGINE.decide(pod, cluster).to_document() for pod in probes],
    }


@pytest.mark.parametrize("seed", range(8))
def test_incremental_state_equals_a_rebuild_in_any_order(objects, seed):
    random, cluster = Random(seed), Cluster(objects)
    for _ in range(8):
        for _ in range(random.randint(1, 25)):
            change_at_random(cluster, objects, random)
        shuffled = random.sample(cluster.objects(), len(cluster.objects()))
        assert answers(cluster, objects) == answers(Cluster(shuffled), objects)


@pytest.mark.parametrize("seed", range(8))
def test_a_trial_restores_the_state_exactly(objects, seed):
    random, cluster = Random(seed), Cluster(objects)
    before = answers(cluster, objects)
    with cluster.trial():
        for _ in range(4):
            with cluster.trial() as inner:
                for _ in range(15):
                    change_at_random(cluster, objects, random)
                assert answers(cluster, objects) != before
                if random.random() < 0.5:
                    inner.keep()
    assert answers(cluster, objects) == before


def test_a_kept_trial_stays_unless_it_raises():
    cluster = testing.cluster(testing.node("a"), testing.node("b"))
    with cluster.trial() as trial:
        cluster.remove("Node", "a")
        trial.keep()
    with pytest.raises(ZeroDivisionError), cluster.trial() as trial:
        cluster.remove("Node", "b")
        trial.keep()
        raise ZeroDivisionError
    assert list(cluster.nodes) == ["b"]


def test_a_snapshot_is_private(objects):
    cluster = Cluster(objects)
    before, copy = answers(cluster, objects), cluster.snapshot()
    for seed in range(30):
        change_at_random(copy, objects, Random(seed))
    assert answers(cluster, objects) == before


def test_counts_are_those_of_a_scan(objects):
    cluster, random = Cluster(objects), Random(1)
    selectors = [parse_selector(text) for text in ("", "tier", "tier in (a,b)", "!tier", "app=app-00003,tier!=b")]
    for _ in range(40):
        change_at_random(cluster, objects, random)
        for selector in selectors:
            counts = cluster.count(selector, ("shop", "tools"), terminating=False).dense(cluster.columns.size)
            for name, row in cluster.columns.row_of.items():
                live = [pod for pod in cluster.pods_on(name) if pod.namespace in ("shop", "tools") and not pod.deleted]
                assert counts[row] == sum(selector.matches(pod.labels) for pod in live)


def test_a_row_is_reused_only_when_its_node_and_its_pods_have_gone():
    cluster = testing.cluster(testing.node("a"), testing.pod("p", on="a", cpu=1))
    row = cluster.columns.row_of["a"]
    cluster.remove("Node", "a")
    cluster.put(Decoder().convert(testing.node("b")))
    assert cluster.columns.row_of["b"] != row
    cluster.remove("Pod", "default/p")
    cluster.put(Decoder().convert(testing.node("c")))
    assert cluster.columns.row_of["c"] == row
    assert cluster.columns.requested["cpu"][row] == 0


def test_a_heartbeat_keeps_the_caches():
    manifest = testing.node("a")
    cluster = testing.cluster(manifest)
    epoch = cluster.columns.epoch
    manifest["metadata"]["resourceVersion"] = "99"
    manifest["status"]["conditions"][0]["lastHeartbeatTime"] = "2026-02-01T00:00:00Z"
    cluster.put(Decoder().convert(manifest))
    assert cluster.columns.epoch == epoch


def test_the_memo_is_bounded():
    cluster = testing.cluster(testing.node("a"))
    for number in range(1000):
        assert cluster.memo.of_nodes(number, lambda number=number: number) == number
    assert len(cluster.memo) <= 128
