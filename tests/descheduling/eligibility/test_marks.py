import pytest

from tests.descheduling.plans import (
    DATA,
    DUPLICATES,
    HIGH,
    LOW,
    NOW,
    RESTART,
    TAINTS,
    deployment,
    drain_check,
    moved,
    moves,
    one_round,
    packing_engine,
    plan,
    retiring,
    skips,
    whole_cycle,
)
from trimtab.analysis.drain.policies import Consent, Emptied
from trimtab.cluster.loading import load_dumps
from trimtab.descheduling.eligibility.marks import CANDIDATE
from trimtab.descheduling.harm.data import MESH_VOLUMES, SAFE_VOLUMES
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.plan import Code, Method
from trimtab.descheduling.policy.builtin import builtin_policy
from trimtab.scheduling.engine import Engine
from trimtab.testing import cluster, node, pod, workload

OFF = {"DefaultEvictor": {"podProtections": {"defaultDisabled": ["MarksOfOtherTools"]}}}
DISRUPT, SAFE = "karpenter.sh/do-not-disrupt", "cluster-autoscaler.kubernetes.io/safe-to-evict"
EVICT = "descheduler.alpha.kubernetes.io/evict"


def on_tainted(**fields):
    return cluster(retiring("a"), node("b"), workload("web", ["a"], **fields))


@pytest.mark.parametrize(
    ("annotations", "stays"),
    [
        ({DISRUPT: "true"}, True),
        ({DISRUPT: "false"}, False),
        ({DISRUPT: "25h"}, True),
        ({DISRUPT: "23h30m"}, False),
        ({DISRUPT: "7d"}, True),
        ({"karpenter.sh/do-not-evict": "true"}, True),
        ({SAFE: "false"}, True),
        ({SAFE: "on-completion"}, True),
        ({SAFE: "true"}, False),
        ({EVICT: "false"}, True),
        ({EVICT: "true", DISRUPT: "true"}, False),
    ],
    ids=str,
)
def test_marks_on_pods(annotations, stays):
    state = on_tainted(annotations=annotations)
    made = plan(state, TAINTS)
    assert moved(made) == ([] if stays else ["web-0"])
    assert all(next(iter(annotations)) in skip.detail for skip in made.skipped)
    assert moved(plan(state, TAINTS | OFF)) == moved(plan(state, TAINTS, verify=False)) == ["web-0"]


def test_an_autoscalers_mark_ends_with_the_pod():
    controller, failed = workload("job", ["a"], kind="Job", annotations={DISRUPT: "true"})
    failed["status"] = {"phase": "Failed"}
    assert moved(plan(cluster(node("a"), node("b"), controller, failed), {"RemoveFailedPods": {}})) == ["job-0"]


@pytest.mark.parametrize(
    ("labels", "primary"),
    [
        ({"cnpg.io/instanceRole": "primary"}, True),
        ({"cnpg.io/instanceRole": "replica"}, False),
        ({"postgres-operator.crunchydata.com/role": "master"}, True),
        ({"spilo-role": "master"}, True),
        ({"role": "primary", "cluster-name": "db"}, True),
        ({"role": "master", "application": "patroni"}, True),
        ({"role": "primary"}, False),
    ],
    ids=str,
)
def test_a_primary_moves_for_a_rule_and_not_for_balance(labels, primary):
    state = cluster(node("a"), node("b"), workload("db", ["a", "a"], labels=labels))
    assert bool(plan(state, DUPLICATES).moves) != primary
    assert plan(state, DUPLICATES | OFF).moves and plan(on_tainted(labels=labels), TAINTS).moves


@pytest.mark.parametrize("key", ["ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted"])
def test_a_node_that_is_being_drained_is_no_source_unless_the_policy_names_the_taint(key):
    state = cluster(node("a", taints=[f"{key}=1:NoSchedule"]), node("b"), workload("web", ["a"]))
    assert skips(plan(state, TAINTS)) == skips(plan(state, RESTART)) == {"web-0": Code.PROTECTED}
    for configured in (TAINTS | OFF, {"RemovePodsViolatingNodeTaints": {"includedTaints": [key]}}):
        assert moves(plan(state, configured)) == [("web-0", "b")]


@pytest.mark.parametrize("key", ["ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted"])
def test_a_policy_helps_a_draining_autoscaler_by_surges_alone(key):
    apps = deployment("lone", ["a"]), deployment("pair", ["a", "b"])
    state = cluster(node("a", taints=[f"{key}=1:NoSchedule"]), node("b"), apps)
    made = plan(state, TAINTS)
    assert [(move.pod, move.method) for move in made.moves] == [("default/lone-0", Method.SURGE)]
    assert skips(made) == {"pair-0": Code.PROTECTED}
    assert not plan(state, TAINTS, surge=False).moves


@pytest.mark.parametrize("taint", ["karpenter.sh/disrupted:NoSchedule", f"{CANDIDATE}=1:PreferNoSchedule"])
def test_a_drain_empties_a_marked_node_even_onto_a_candidate(taint):
    nodes = node("a", taints=[taint]), node("b", taints=[f"{CANDIDATE}=1:PreferNoSchedule"])
    state = cluster(nodes, deployment("lone", ["a"]), workload("pair", ["a", "b"]))
    checked = drain_check(state, Emptied(("a",)), Consent(), Engine(), NOW, PlanOptions())
    assert sorted(moves(checked)) == [("lone-0", "b"), ("pair-0", "b")]


def test_nor_is_it_a_landing():
    leaving = node("b", taints=["DeletionCandidateOfClusterAutoscaler=1:PreferNoSchedule"])
    state = cluster(retiring("a"), leaving, workload("web", ["a"]))
    assert "Cluster Autoscaler is removing that node" in plan(state, TAINTS).skipped[0].detail
    assert plan(state, TAINTS | OFF).moves


@pytest.mark.parametrize("key", ["cluster-autoscaler.kubernetes.io/scale-down-disabled", DISRUPT])
@pytest.mark.parametrize("strategy", [HIGH, {"Consolidate": {}}], ids=["high", "consolidate"])
def test_a_node_that_may_not_be_removed_is_not_emptied(strategy, key):
    kept = node("a")
    kept["metadata"]["annotations"] = {key: "true"}
    state = cluster(kept, node("b"), workload("web", ["a"], cpu=0.5), pod("filler", on="b", cpu=2.5))
    made = plan(state, strategy, engine=packing_engine())
    assert not made.moves and key in made.skipped[0].detail
    assert plan(state, strategy | OFF, engine=packing_engine()).moves


def test_the_built_in_policy_ignores_pressure():
    pressed = node("a", taints=["node.kubernetes.io/disk-pressure:NoSchedule"])
    state = cluster(pressed, node("b"), workload("web", ["a", "b"]))
    assert plan(state, TAINTS).moves and not one_round(state, builtin_policy(), Engine(), NOW).moves


def empty(*names):
    return [{"name": name, "emptyDir": {}} for name in names]


@pytest.mark.parametrize(
    ("volumes", "safe", "scratch", "goes"),
    [
        (empty("istio-envoy"), "", None, False),
        (empty("istio-envoy"), "", ["istio-envoy"], True),
        (empty("istio-envoy", "data"), "", ["istio-envoy"], False),
        (empty("istio-envoy", "a", "b"), "a, b", ["istio-envoy"], True),
        (empty("a"), "a", None, False),
        (empty("a"), "a", [], True),
        ([{"name": "a", "hostPath": {"path": "/a"}}], "", ["a"], False),
        ([{"name": "a", "hostPath": {"path": "/a"}}], "a", [], True),
    ],
)
def test_scratch_volumes(volumes, safe, scratch, goes):
    state = on_tainted(volumes=volumes, annotations={SAFE_VOLUMES: safe})
    configured = TAINTS | {"DefaultEvictor": {"scratchVolumes": scratch}}
    assert bool(plan(state, configured).moves) == goes
    assert not plan(state, configured, verify=False).moves


def test_a_note_counts_the_pods_that_only_a_mesh_holds():
    meshed = workload("web", ["a"] * 3, volumes=empty("istio-envoy", "istio-data"))
    others = (
        workload("db", ["a"], volumes=empty("istio-envoy", "data")),
        pod("bare", on="a", volumes=empty("istio-data")),
    )
    state = cluster(node("a"), node("b"), meshed, others)
    (note,) = [note for note in plan(state, LOW).notes if "scratchVolumes" in note]
    assert "3 pods" in note and "[istio-data, istio-envoy]" in note
    listed = plan(state, LOW | {"DefaultEvictor": {"scratchVolumes": list(MESH_VOLUMES)}})
    assert not any("scratchVolumes" in note for note in listed.notes)


def test_the_built_in_policy_fills_a_fleets_new_nodes_and_harms_nobody():
    state = load_dumps([str(DATA / "fleet/new-nodes.json.gz")])
    made = whole_cycle(state, builtin_policy(), Engine(), NOW)
    pods = [state.pods[move.pod] for move in made.all_moves]
    new = {name for name, each in state.nodes.items() if not each.taints and len(state.pods_on(name)) <= 2}
    assert new and new <= {move.to for move in made.all_moves}
    assert not any(move.outage for move in made.all_moves)
    assert any("istio-envoy" in each.volumes.empty_dirs for each in pods)
    assert not any(each.annotations or each.labels.get("cnpg.io/instanceRole") == "primary" for each in pods)
