"""Whole plans, on clusters that are odd but legal."""

import pytest

from tests.descheduling.plans import (
    ANTI_AFFINITY,
    DUPLICATES,
    HIGH,
    LOW,
    NOW,
    RESTART,
    SPREAD,
    TAINTS,
    one_round,
    packing_engine,
    plan,
    pod_rule,
    policy,
    prefers,
    retiring,
    skips,
    spread,
)
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.cycle.rounds import plan_round
from trimtab.descheduling.options import SoFar
from trimtab.descheduling.policy.reading import Policy
from trimtab.scheduling.engine import Engine
from trimtab.testing import budget, cluster, node, pod, workload

PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
EVERY_STRATEGY = (
    TAINTS
    | ANTI_AFFINITY
    | SPREAD
    | DUPLICATES
    | LOW
    | HIGH
    | {
        "RemovePodsViolatingNodeAffinity": {"nodeAffinityType": [PREFERRED]},
        "RemoveFailedPods": {},
        "RemovePodsHavingTooManyRestarts": {"podRestartThreshold": 1},
    }
)


def without(manifests, *path):
    for each in manifests:
        parent = each
        for key in path[:-1]:
            parent = parent[key]
        parent.pop(path[-1], None)
    return manifests


def apps(on, **fields):
    affinity = pod_rule("podAntiAffinity", "db") | prefers("disk", "ssd")
    return [
        *workload("web", on, cpu=1, topologySpreadConstraints=[spread("web")], **fields),
        *workload("db", on, kind="StatefulSet", cpu="100m", affinity=affinity, **fields),
    ]


def unready(name):
    return node(name) | {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}


def zoned():
    return [node("a", zone="x"), node("b", zone="y")]


ODD = {
    "no pods": zoned(),
    "no node is Ready": [unready("a"), unready("b"), apps(["a"] * 3)],
    "some node is not Ready": [zoned(), unready("c"), apps(["a", "a", "c", "c"])],
    "every node is cordoned": [node("a", unschedulable=True), node("b", unschedulable=True), apps(["a"] * 3)],
    "nothing is allocatable": [[node(name, cpu=0, memory=0, pods=0) for name in "ab"], apps(["a"] * 3)],
    "a node has no status": [zoned(), without([retiring("c"), node("d")], "status"), apps(["a", "a", "c", "c"])],
    "nodes have no labels": [without(zoned(), "metadata", "labels"), apps(["a"] * 3)],
    "pods are on unknown nodes": [zoned(), apps(["a", "a", "gone", "gone", None])],
    "pods have no status": [zoned(), without(apps(["a"] * 3), "status"), without([budget("web", allowed=1)], "status")],
    "nothing has an age or a UID": [
        zoned(),
        without(without(apps(["a"] * 3), "metadata", "uid"), "metadata", "creationTimestamp"),
    ],
    "owners are missing": [zoned(), [each for each in apps(["a"] * 3) if each["kind"] == "Pod"]],
    "claims are missing": [zoned(), apps(["a"] * 3, claims=["data"])],
    "the scheduler is unknown": [zoned(), apps(["a", "a", "a", None], schedulerName="other")],
    "pods have no containers": [zoned(), apps(["a"] * 3, containers=[])],
}


@pytest.mark.parametrize("options", [{}, {"verify": False}, {"allow_pending": True, "allow_unverified": True}])
@pytest.mark.parametrize("oddity", ODD)
def test_a_plan_names_only_real_pods_and_ready_nodes(oddity, options):
    state = cluster(ODD[oddity])
    made = plan(state, EVERY_STRATEGY, **options)
    assert made.moves or made.notes
    assert all(state.pods[each.pod].node_name for each in (*made.moves, *made.skipped))
    assert all(state.nodes[name].ready for move in made.moves for name in (move.source, move.to) if name)
    restarted = [move.pod for move in plan(state, EVERY_STRATEGY | RESTART, **options).moves]
    assert len(set(restarted)) == len(restarted)


def test_a_node_that_is_about_to_get_a_pod_is_not_emptied_and_the_reason_says_so():
    state = cluster(
        node("a", labels={"disk": "ssd"}),
        node("b"),
        retiring("c"),
        pod("bare", on="b", cpu=2),
        workload("web", ["a"], cpu="100m"),
        workload("db", ["c"], cpu="100m", nodeSelector={"disk": "ssd"}),
    )
    made = plan(state, TAINTS | HIGH, engine=packing_engine())
    assert skips(made) == {"web-0": "NoGain"}
    assert "gets a pod of default/ReplicaSet/db" in made.skipped[0].detail


def test_low_node_utilization_says_why_a_protected_or_excluded_pod_stays():
    args = LOW["LowNodeUtilization"] | {"evictableNamespaces": {"exclude": ["vault"]}, "evictionLimits": {"node": 0}}
    pods = [
        workload("keys", ["a"], cpu=1, namespace="vault"),
        workload("web", ["a"], cpu=1),
        pod("bare", on="a", cpu=1),
    ]
    made = plan(cluster(zoned(), pods), {"LowNodeUtilization": args})
    assert skips(made) == {"keys-0": "Protected", "bare": "Protected", "web-0": "LimitReached"}


def test_profiles_that_share_a_name_keep_their_own_thresholds_in_a_later_plan():
    configured = ({"LowNodeUtilization": {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": n}}} for n in (30, 90))
    both = Policy(profiles=tuple(policy(each).profiles[0] for each in configured))
    state = cluster(zoned(), workload("web", ["a"] * 3, cpu=1))
    first = one_round(state, both, Engine(), NOW)
    later = plan_round(Request(both, Engine()), state, NOW, SoFar(classes=first.classes)).plan
    assert [each.targets for each in later.classes] == [{"cpu": 30}, {"cpu": 90}]
