"""Audits of dumps: Events, pools, workloads, and the planner's reasons."""

from datetime import UTC, datetime

import pytest

from tests.descheduling.plans import prefers
from tests.sentinel.commands import audit, firing
from tests.sentinel.policies import LOW_UTILIZATION, policy
from trimtab.cli.commands.sentinel import cluster as reading
from trimtab.descheduling.cycle.state import State
from trimtab.testing import budget, node, pod, workload

NOW = "2026-03-01T12:10:00Z"
WHEN = "2026-03-01T12:00:00.000000Z"
NOTE = "pod eviction from a node by sigs.k8s.io/descheduler"


def event(name, api_version="v1", **fields):
    about = {"involvedObject" if api_version == "v1" else "regarding": {"namespace": "default", "name": name}}
    return {"apiVersion": api_version, "kind": "Event", "metadata": {"name": f"{name}.1"}, **about, **fields}


def eviction(name, **fields):
    return event(
        name, **{"action": "Descheduled", "reason": "PodLifeTime", "eventTime": WHEN, "message": NOTE} | fields
    )


def test_events_of_either_api_and_of_old_versions_are_counted(save):
    failed = {"type": "Warning", "reason": "EvictionFailed"}
    old = {"reason": "Descheduled", "lastTimestamp": WHEN, "eventTime": None, "count": 1}
    events = [
        eviction("a-1"),
        eviction("a-2", api_version="events.k8s.io/v1", note=NOTE),
        event("a-3", **old, message="pod evicted by sigs.k8s.io/descheduler (RemoveDuplicatePods)"),
        eviction("a-4", **failed, series={"count": 3, "lastObservedTime": WHEN}),
        eviction("a-5", **failed, message=f"{NOTE} failed: node eviction limit exceeded (2)"),
        event("a-6", reason="Killing", lastTimestamp=WHEN),
    ]
    manifest = audit("-f", save("dump", node("a"), *events), "-f", save("again", events[0]), "--now", NOW)
    assert manifest["evictions_by_strategy"] == {"PodLifeTime": 2, "RemoveDuplicatePods": 1}
    assert (manifest["eviction_errors"], manifest["limit_refusals"], manifest["strategy_runs"]) == (3, 1, None)


def test_a_dump_without_events_counts_nothing_and_a_missing_one_is_unknown(save):
    manifest = audit("-f", save("dump", node("a"), node("b")))
    assert (manifest["pods_evicted"], [check["name"] for check in manifest["checks"]]) == (None, ["imbalance"])
    assert "missing.json" in firing(audit("-f", "missing.json"))["blind"]


def test_imbalance_compares_only_like_nodes(save):
    def pool(name):
        return {"labels": {"karpenter.sh/nodepool": name, "team": "x"}}

    nodes = [node("a", **pool("web")), node("b", **pool("web")), node("c", **pool("batch")), node("d", **pool("batch"))]
    apart = [node("cordoned", **pool("web"), unschedulable=True), node("gpu", **pool("web"), taints=["gpu:NoSchedule"])]
    dump = save("dump", *nodes, *apart, pod("p", on="a", memory="12Gi"), pod("q", on="b", memory="8Gi"))
    assert audit("-f", dump)["pool_spreads"] == {"pool batch": 0, "pool web": 25}
    detail = firing(audit("-f", dump, "--pool-label", "team"))["imbalance"]
    assert "pool x: memory requests differ by 75 points, from 0% on c to 75% on a" in detail


def test_harm_finds_the_owner_of_a_pod_that_is_gone(save):
    never_replaced = workload("db", ["a"], kind="StatefulSet")[0]
    rolled_out = workload("old", [])
    pods = [*workload("web", ["a", None]), *workload("fine", ["a"]), *workload("agent", [None], kind="DaemonSet")]
    events = map(eviction, ["web-x7k2p", "db-0", "fine-9", "old-1", "agent-b2b2b"])
    manifest = audit("-f", save("dump", node("a"), never_replaced, *rolled_out, *pods, *events), "--now", NOW)
    assert [part.partition(" after")[0] for part in firing(manifest)["harm"].split("; ")] == [
        "default/DaemonSet/agent has 0 of 1 pod Ready and 1 Pending",
        "default/StatefulSet/db has 0 of 1 pod Ready and 0 Pending",
        "default/ReplicaSet/web has 1 of 2 pods Ready and 1 Pending",
    ]


def crowded(**fields):
    return workload("web", ["a"] * 4, cpu="900m", **fields)


@pytest.mark.parametrize(
    ("objects", "settings", "reason"),
    [
        ([*crowded(), budget("web", allowed=0)], {}, "nothing: disruption budgets"),
        (crowded(), {"maxNoOfPodsToEvictTotal": 0}, "nothing: the policy's limits"),
        ([pod("bare", on="a", cpu=3)], {}, "evictable"),
        (crowded(nodeSelector={"kubernetes.io/hostname": "a"}), {}, "no fit"),
        (crowded(), {}, "the planner can move 2 pods"),
    ],
    ids=["budgets", "limits", "nothing evictable", "no fit", "descheduler idle"],
)
def test_a_rebalancing_stall_comes_with_the_planners_reason(save, objects, settings, reason):
    dump, rules = save("dump", node("a"), node("b"), *objects), save("policy", policy(LOW_UTILIZATION, **settings))
    found = [firing(audit("-f", dump, "--policy-config-file", rules, "--max-imbalance=100")) for _ in range(3)]
    assert [list(each) for each in found] == [[], ["thresholds"], ["thresholds", "rebalancing_stall"]]
    assert reason in found[2]["rebalancing_stall"]


def stall(save, objects, *flags):
    dump, rules = save("dump", node("a"), node("b"), *objects), save("policy", policy(LOW_UTILIZATION))
    found = [firing(audit("-f", dump, "--policy-config-file", rules, "--max-imbalance=100", *flags)) for _ in range(3)]
    return found[-1]["rebalancing_stall"]


def test_a_stall_is_explained_with_the_deschedulers_steering(save):
    homesick = crowded(affinity=prefers("kubernetes.io/hostname", "a"))
    predicted = stall(save, homesick)
    assert "can move 1 pod," in predicted and "no fit on a node that the scheduler prefers" in predicted
    assert "can move 2 pods" in stall(save, homesick, "--steer")


def test_a_stall_is_explained_with_the_deschedulers_back_offs(save, monkeypatch):
    stored, read = State(), reading.read_files
    stored.backoff.add("default/ReplicaSet/web", "it came back", datetime.now(UTC))
    monkeypatch.setattr(reading, "read_files", lambda *given: read(*given)._replace(stored=stored))
    assert "can move nothing: back-offs (4 pods, as default/web-0: it came back" in stall(save, crowded())


def test_a_policy_without_thresholds_is_said_to_have_none(save):
    rules = save("policy", policy({"RemoveDuplicates": {}}))
    manifest = audit("-f", save("dump", node("a"), node("b")), "--policy-config-file", rules)
    assert any("does not enable LowNodeUtilization" in note for note in manifest["notes"])
