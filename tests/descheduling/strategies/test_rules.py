"""Taints, node affinity, anti-affinity, topology spread and duplicates."""

import pytest

from tests.descheduling.plans import (
    ANTI_AFFINITY,
    DUPLICATES,
    SPREAD,
    moved,
    moves,
    plan,
    pod_rule,
    prefers,
    requires,
    skips,
    spread,
)
from trimtab.testing import cluster, node, pod, workload

REQUIRED, PREFERRED = (f"{kind}DuringSchedulingIgnoredDuringExecution" for kind in ("required", "preferred"))


@pytest.mark.parametrize(
    ("taint", "args", "evicted"),
    [
        ("k=v:NoSchedule", {}, True),
        ("k=v:NoExecute", {}, False),
        ("k=v:PreferNoSchedule", {}, False),
        ("k=v:PreferNoSchedule", {"includePreferNoSchedule": True}, True),
        ("k=v:NoSchedule", {"excludedTaints": ["k"]}, False),
        ("k=v:NoSchedule", {"excludedTaints": ["k=v"]}, False),
        ("k=v:NoSchedule", {"excludedTaints": ["k=w"]}, True),
        ("k=v:NoSchedule", {"includedTaints": ["k=v"]}, True),
        ("k=v:NoSchedule", {"includedTaints": ["other"]}, False),
        ("k=v:NoSchedule", {"namespaces": {"exclude": ["default"]}}, False),
        ("k=v:NoSchedule", {"namespaces": {"include": ["other"]}}, False),
        ("k=v:NoSchedule", {"labelSelector": {"matchLabels": {"app": "api"}}}, False),
    ],
)
def test_which_taints_count(taint, args, evicted):
    state = cluster(node("a", taints=[taint]), node("b"), workload("web", ["a"]))
    assert moves(plan(state, {"RemovePodsViolatingNodeTaints": args})) == [("web-0", "b")] * evicted


@pytest.mark.parametrize(("kind", "expected"), [(REQUIRED, "must-0"), (PREFERRED, "likes-0")])
def test_node_affinity(kind, expected):
    state = cluster(
        node("a"),
        node("b", labels={"disk": "ssd"}),
        workload("must", ["a"], affinity=requires("disk", "ssd")),
        workload("likes", ["a"], affinity=prefers("disk", "ssd")),
        workload("selects", ["a"], nodeSelector={"disk": "ssd"}),
    )
    assert moves(plan(state, {"RemovePodsViolatingNodeAffinity": {"nodeAffinityType": [kind]}})) == [(expected, "b")]


@pytest.mark.parametrize("verify", [True, False])
def test_anti_affinity_moves_only_one_of_a_pair(verify):
    apart = pod_rule("podAntiAffinity", "web", "topology.kubernetes.io/zone")
    nodes = [node("a", zone="x"), node("b", zone="x"), node("c", zone="y"), node("d", zone="z")]
    state = cluster(nodes, workload("web", ["a", "b"], affinity=apart))
    assert moved(plan(state, ANTI_AFFINITY, verify=verify)) == ["web-0"]


def test_spread_counts_the_pods_that_it_may_not_evict():
    web = workload("web", ["a", "a"], topologySpreadConstraints=[spread("web")])
    kept = [pod(f"bare-{n}", on="b", labels={"app": "web"}) for n in range(2)]
    state = cluster(node("a", zone="x"), node("b", zone="y"), web, kept)
    assert "0 of 1 DoNotSchedule constraint" in plan(state, SPREAD).notes[0]
    assert len(plan(state, SPREAD, verify=False).moves) == 1


def test_spread_stops_at_max_skew():
    web = workload("web", ["a"] * 6, topologySpreadConstraints=[spread("web", skew=2)])
    assert len(plan(cluster(node("a", zone="x"), node("b", zone="y"), web), SPREAD).moves) == 2


def test_duplicates_stop_at_an_even_share():
    state = cluster(node("a"), node("b"), workload("web", ["a"] * 5, cpu="500m"))
    assert moves(plan(state, DUPLICATES)) == [("web-0", "b"), ("web-1", "b")]
    assert moves(plan(state, {"RemoveDuplicates": {"excludeOwnerKinds": ["ReplicaSet"]}})) == []


def test_pods_with_other_images_are_no_duplicates():
    web = workload("web", ["a", "a"])
    web[2]["spec"]["containers"] = [{"name": "main", "image": "registry.example/app:2"}]
    made = plan(cluster(node("a"), node("b"), web), DUPLICATES)
    assert (moves(made), skips(made)) == ([], {})


def test_a_sideways_move_is_made_only_together_with_the_gain_that_it_opens():
    # c draws every replacement until it is full; only then does one go to an empty node.
    nodes = [node("a"), node("b"), node("c", cpu=2, labels={"disk": "ssd"}), node("d"), node("e")]
    web = workload("web", ["a", "a", "b", "b", "c"], cpu=1, affinity=prefers("disk", "ssd"))
    made = plan(cluster(nodes, web), DUPLICATES)
    assert [move.to in "de" for move in made.moves] == [False, True]
    assert made.moves[0].group == made.moves[1].group is not None
    alone = workload("web", ["a", "a", "c"], cpu=1, affinity=prefers("disk", "ssd"))
    assert plan(cluster(nodes, alone), DUPLICATES).moves == ()


def test_within_an_even_share_a_duplicate_moves_only_to_a_node_that_has_none():
    assert moves(plan(cluster(map(node, "abc"), workload("web", "aabb", cpu=1)), DUPLICATES)) == [("web-0", "c")]
    assert not plan(cluster(map(node, "abc"), workload("web", "aaabbbc", cpu=1)), DUPLICATES).moves


def test_small_duplicates_go_first():
    state = cluster(map(node, "ab"), workload("big", "aa", cpu=1), workload("small", "aa", cpu=0.1))
    assert moved(plan(state, DUPLICATES)) == ["small-0", "big-0"]
