"""Balance is judged only among nodes that can trade pods."""

from pathlib import Path

import pytest

from tests.sentinel.commands import audit, firing
from tests.sentinel.policies import LOW_UTILIZATION, policy
from tests.sentinel.test_cluster_audits import eviction
from trimtab.testing import node, workload

FLEET = Path(__file__).parents[1] / "data" / "fleet" / "balanced.json.gz"
NOW = "2026-03-01T12:10:00Z"
CROWDED = [node("a"), *workload("web", ["a"] * 4, cpu="900m")]
CONTROL_PLANE = "node-role.kubernetes.io/control-plane"


def third_audit(dump, rules, *flags):
    return [audit("-f", dump, "--policy-config-file", rules, *flags) for _ in range(3)][-1]


def joined(name, created, ready=None):
    made = node(name)
    made["metadata"]["creationTimestamp"] = created
    made["status"]["conditions"][0]["lastTransitionTime"] = ready
    return made


def test_a_balanced_fleet_with_idle_gpu_nodes_is_nominal(save):
    points = {"cpu": 10, "memory": 10}
    deviations = {"useDeviationThresholds": True, "thresholds": points, "targetThresholds": points}
    manifest = third_audit(
        FLEET, save("policy", policy({"LowNodeUtilization": deviations})), "--now=2027-01-01T00:00:00Z"
    )
    assert firing(manifest) == {}


@pytest.mark.parametrize(
    "idle",
    [
        pytest.param(node("b", taints=["nvidia.com/gpu:NoSchedule"]), id="tainted"),
        pytest.param(node("b", labels={CONTROL_PLANE: ""}, taints=[f"{CONTROL_PLANE}:NoSchedule"]), id="control plane"),
        pytest.param(node("b", labels={"eks.amazonaws.com/compute-type": "fargate"}), id="Fargate"),
        pytest.param(node("b", taints=["DeletionCandidateOfClusterAutoscaler=1:PreferNoSchedule"]), id="leaving"),
        pytest.param(joined("b", "2026-03-01T12:05:00Z"), id="just joined"),
        pytest.param(joined("b", "2026-01-01T00:00:00Z", ready="2026-03-01T12:05:00Z"), id="just Ready again"),
    ],
)
def test_an_idle_node_that_cannot_take_the_pods_is_no_imbalance(save, idle):
    manifest = third_audit(save("dump", *CROWDED, idle), save("policy", policy(LOW_UTILIZATION)), "--now", NOW)
    assert (firing(manifest), manifest["underused_nodes"], manifest["overused_nodes"]) == ({}, 0, 1)


def test_a_new_node_that_stays_empty_is_judged_after_its_grace(save):
    dump = save("dump", *CROWDED, joined("b", "2026-03-01T11:41:00Z"))
    assert "just joined: b" in " ".join(audit("-f", dump, "--now", NOW)["notes"])
    assert list(firing(audit("-f", dump, "--now", NOW, "--node-grace=20m"))) == ["imbalance"]


def test_tainted_nodes_are_judged_among_themselves_and_not_against_the_others(save):
    def gpu(name):
        return node(name, taints=["gpu:NoSchedule"])

    busy = [gpu("a"), *workload("train", ["a"] * 4, cpu="900m", tolerations=[{"key": "gpu", "operator": "Exists"}])]
    rules = save("policy", policy(LOW_UTILIZATION))
    assert firing(third_audit(save("dump", *busy, node("b")), rules)) == {}
    assert "thresholds" in firing(third_audit(save("dump", *busy, gpu("b")), rules))


@pytest.mark.parametrize(
    ("strategy", "source", "churns"),
    [
        ("RemovePodsViolatingNodeTaints", "gone", False),
        ("RemovePodsViolatingNodeTaints", "leaving", False),
        ("RemovePodsViolatingNodeTaints", "a", True),
        ("HighNodeUtilization", "gone", True),
    ],
)
def test_draining_the_nodes_that_an_autoscaler_retires_is_no_churn(save, strategy, source, churns):
    events = [eviction(f"web-x{n}", reason=strategy, message=f"pod eviction from {source} node") for n in range(3)]
    nodes = [node("a"), node("leaving", taints=["karpenter.sh/disrupted:NoSchedule"])]
    manifest = audit("-f", save("dump", *nodes, *workload("web", ["a", "a"]), *events), "--now", NOW)
    assert ("churn" in firing(manifest)) == churns


def test_nodes_that_the_pods_do_not_select_are_apart_as_for_the_descheduler(save):
    def team(name, busy):
        nodes = [node(f"{name}-{n}", labels={"team": name}) for n in (1, 2)]
        return *nodes, *workload(name, [f"{name}-1", f"{name}-2"], cpu=busy, nodeSelector={"team": name})

    manifest = audit("-f", save("dump", *team("a", "3600m"), *team("b", "100m")))
    assert manifest["pool_spreads"] == {"nodes": 0, "nodes like b-1": 0}
