"""Owners, budgets and limits."""

import pytest

from tests.descheduling.plans import DUPLICATES, LOW, RESTART, TAINTS, moved, moves, plan, retiring, skips
from trimtab.descheduling.options import SoFar
from trimtab.testing import budget, cluster, node, pod, workload

NODES = [retiring("a"), node("b")]
DEPLOYMENT = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "site", "uid": "site", "controller": True}


@pytest.mark.parametrize(
    ("change", "detail"),
    [
        (lambda owner: owner["metadata"].update(deletionTimestamp="2026-01-01T00:00:00Z"), "being deleted"),
        (lambda owner: owner["spec"].update(replicas=1), "shrinking from 2 pods to 1"),
        (
            lambda owner: (owner["metadata"].update(generation=2), owner.update(status={"observedGeneration": 1})),
            "seen",
        ),
        (lambda owner: owner.update(status={"replicas": 2, "currentRevision": "1", "updateRevision": "2"}), "rolling"),
    ],
)
def test_a_workload_in_flux_is_left_alone(change, detail):
    web = workload("web", ["a", "a"], kind="StatefulSet")
    change(web[0])
    made = plan(cluster(NODES, web), TAINTS)
    assert skips(made) == {"web-0": "WorkloadUnsettled", "web-1": "WorkloadUnsettled"}
    assert detail in made.skipped[0].detail


@pytest.mark.parametrize(("others", "expected"), [([], ["old-0"]), (["b"], [])])
def test_a_deployment_is_left_alone_while_two_revisions_have_pods(others, expected):
    old, new = workload("old", ["a"]), workload("new", others)
    old[0]["metadata"]["ownerReferences"] = new[0]["metadata"]["ownerReferences"] = [DEPLOYMENT]
    made = plan(cluster(NODES, old, new), TAINTS)
    assert moved(made) == expected
    assert {each.workload for each in (*made.moves, *made.skipped)} == {"default/Deployment/site"}


@pytest.mark.parametrize(("management", "expected"), [("OrderedReady", []), ("Parallel", ["db-1"])])
def test_an_ordered_stateful_set_needs_its_lower_ordinals_ready(management, expected):
    db = workload("db", ["b", "a"], kind="StatefulSet")
    db[0]["spec"]["podManagementPolicy"] = management
    db[1]["status"] = {"phase": "Running"}
    assert moved(plan(cluster(NODES, db), TAINTS)) == expected


def test_a_job_moves_for_balance_only_if_that_is_allowed():
    job = workload("job", ["a", "a"], kind="Job", cpu=1)
    state = cluster(node("a"), node("b"), job)
    assert set(skips(plan(state, DUPLICATES)).values()) == {"JobWouldRestart"}
    assert moves(plan(state, DUPLICATES, move_jobs=True)) == [("job-0", "b")]
    assert len(plan(cluster(NODES, job), TAINTS).moves) == 2
    job[0]["spec"]["podFailurePolicy"] = {
        "rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]
    }
    assert moves(plan(cluster(node("a"), node("b"), job), DUPLICATES)) == [("job-0", "b")]


def test_a_daemon_pod_is_deleted_for_a_rule_but_never_for_balance():
    daemons = {"DefaultEvictor": {"evictDaemonSetPods": True}}
    agent = workload("agent", ["a"], kind="DaemonSet", cpu=3)[1:]
    (move,) = plan(cluster(NODES, agent), daemons | TAINTS).moves
    assert (move.to, move.replaced) == (None, False)
    assert skips(plan(cluster(NODES, agent), daemons | LOW)) == {"agent-0": "WouldReturn"}


def test_a_pod_that_nothing_would_replace_is_not_evicted_for_balance():
    owned = pod("owned", on="a", cpu=3)
    owned["metadata"]["ownerReferences"] = [{"apiVersion": "v1", "kind": "ConfigMap", "name": "x", "uid": "x"}]
    assert skips(plan(cluster(NODES, owned), LOW)) == {"owned": "NotReplaced"}


def test_a_budget_is_spent_inside_the_plan_and_ignored_by_no_verify():
    state = cluster(NODES, workload("web", ["a"] * 3), budget("web", allowed=2))
    assert skips(plan(state, TAINTS)) == {"web-2": "DisruptionBudget"}
    assert len(plan(state, TAINTS, verify=False).moves) == 3


def test_two_budgets_or_a_stale_one_keep_a_pod():
    two = cluster(NODES, workload("web", ["a"]), budget("web", allowed=1), budget("web", allowed=1, name="other"))
    assert "several budgets" in plan(two, TAINTS).skipped[0].detail
    stale = budget("web", allowed=1)
    stale["metadata"]["generation"] = 2
    assert "up-to-date" in plan(cluster(NODES, workload("web", ["a"]), stale), TAINTS).skipped[0].detail


@pytest.mark.parametrize(
    ("healthy", "always", "expected"), [(2, False, ["web-0"]), (1, False, []), (1, True, ["web-0"])]
)
def test_an_unready_pod_costs_no_budget_where_the_api_server_says_so(healthy, always, expected):
    web, pdb = workload("web", ["a"]), budget("web", allowed=0)
    web[1]["status"] = {"phase": "Running"}
    pdb["status"].update(currentHealthy=healthy, desiredHealthy=2)
    pdb["spec"]["unhealthyPodEvictionPolicy"] = "AlwaysAllow" if always else "IfHealthyBudget"
    assert moved(plan(cluster(NODES, web, pdb), TAINTS)) == expected


def test_a_later_plan_in_a_cycle_heeds_what_has_happened():
    state, top = cluster(NODES, workload("web", ["a"] * 3), workload("api", ["b"])), {"maxNoOfPodsToEvictTotal": 2}
    first = plan(state, TAINTS, top=top)
    again = plan(state, TAINTS, top=top, so_far=SoFar(evicted=first.moves[:1]))
    assert (moved(again), skips(again)) == (["web-1"], {"web-2": "LimitReached"})
    cycle = SoFar(leave_alone={"default/ReplicaSet/web": "it missed"}, replacements=frozenset({"pod-default-api-0"}))
    resting = plan(state, RESTART, so_far=cycle)
    assert not resting.moves
    assert {(skip.code, skip.detail) for skip in resting.skipped} == {("BackingOff", "it missed")}


def test_the_node_selector_narrows_the_sources():
    nodes = [retiring("a", labels={"pool": "x"}), node("b", labels={"pool": "x"}), retiring("c")]
    state = cluster(nodes, workload("web", ["a", "c"]))
    assert moved(plan(state, TAINTS, top={"nodeSelector": "pool=x"})) == ["web-0"]
    assert "0 Ready nodes" in plan(state, TAINTS, top={"nodeSelector": "pool=y"}).notes[0]


def test_a_soft_taint_deletes_no_pod_that_would_come_back_or_never_return():
    owned = workload("web", ["a"])[1]
    owned["metadata"]["ownerReferences"][0]["controller"] = False
    nodes = [node("a", taints=["busy:PreferNoSchedule"]), node("b")]
    configured = {
        "DefaultEvictor": {"evictDaemonSetPods": True},
        "RemovePodsViolatingNodeTaints": {"includePreferNoSchedule": True},
    }
    made = plan(cluster(nodes, owned, workload("agent", ["a"], kind="DaemonSet")), configured)
    assert skips(made) == {"agent-0": "WouldReturn", "web-0": "NotReplaced"}


@pytest.mark.parametrize(("status", "expected"), [("True", []), ("False", ["web-0"])])
def test_a_workload_that_cannot_create_pods_loses_none(status, expected):
    web = workload("web", ["a"])
    web[0]["status"] = {"conditions": [{"type": "ReplicaFailure", "status": status, "reason": "FailedCreate"}]}
    assert moved(plan(cluster(NODES, web), TAINTS)) == expected


def test_the_victims_of_a_pending_pod_come_out_of_their_budget():
    nodes = [*NODES, node("c", labels={"disk": "ssd"})]
    urgent = pod("urgent", cpu=4, priority=10, nodeSelector={"disk": "ssd"})
    state = cluster(nodes, workload("web", ["a", "c"], cpu=1), budget("web", allowed=1), urgent)
    assert skips(plan(state, TAINTS)) == {"web-0": "DisruptionBudget"}


@pytest.mark.parametrize(("revision", "expected"), [("bad", []), ("good", ["db-0"])])
def test_a_stateful_set_is_left_alone_while_it_rolls_back(revision, expected):
    db = workload("db", ["a", "b"], kind="StatefulSet")
    db[0]["status"] = {"replicas": 2, "currentRevision": "good", "updateRevision": "good"}
    for each, name in zip(db[1:], ("good", revision), strict=True):
        each["metadata"]["labels"]["controller-revision-hash"] = name
    assert moved(plan(cluster(NODES, db), TAINTS)) == expected


@pytest.mark.parametrize("kind", ["DaemonSet", "ReplicaSet"])
def test_a_pod_that_is_recreated_in_place_is_evicted_once_in_a_cycle(kind):
    policy = {"PodLifeTime": {"states": ["Running"]}, "DefaultEvictor": {"evictDaemonSetPods": True}}
    owner, old = workload("agent", ["a"], kind=kind)
    owner["spec"]["template"]["spec"]["nodeName"] = "a"
    first = plan(cluster(NODES, owner, old), policy)
    new = old | {"metadata": old["metadata"] | {"name": "agent-new", "uid": "new"}}
    assert moves(first) == [("agent-0", None)]
    assert moves(plan(cluster(NODES, owner, new), policy, so_far=SoFar(evicted=first.moves))) == []
