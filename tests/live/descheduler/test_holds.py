"""MakeRoom and Consolidate under the stock kube-scheduler."""

from pathlib import Path

import pytest

from lab.controlplane import read_objects, wait_for
from tests.extensions.configs import PACKING
from tests.live.descheduler.scene import policy
from trimtab.descheduling.landing.holds import HOLD
from trimtab.testing import node, pod, workload

ROOT = Path(__file__).parents[3]
THEIRS = {"key": "theirs", "effect": "NoSchedule"}


def taints(scene):
    return {each["metadata"]["name"]: found for each in scene.api.list("Node") if (found := each["spec"].get("taints"))}


def apps_on(scene, name):
    return sorted(each["metadata"].get("labels", {}).get("app", "") for each in scene.staying_on(name))


@pytest.fixture
def in_pieces(scene):
    scene.policy_file = scene.plane.write("policy", policy("MakeRoom", point="balance"))
    scene.plane.load(read_objects(ROOT / "tests/data/cases/make-room/cluster.yaml"))
    return scene


def test_the_pending_pod_runs_and_no_other_is_left_pending(in_pieces):
    scene = in_pieces
    scene.come_alive()
    log = scene.run_once()
    wait_for(lambda: scene.ready_on("a") + scene.ready_on("b") == len(scene.api.list("Pod")) == 3, "all pods to run")
    assert (apps_on(scene, "a"), apps_on(scene, "b"), taints(scene)) == (["job"], ["api", "web"], {})
    assert "totalEvicted=1" in log


def test_replacements_that_would_come_straight_back_are_kept_out_for_both_moves(scene):
    """Left to itself, kube-scheduler prefers the large node `a` even while the old pod is still there."""
    scene.policy_file = scene.plane.write("policy", policy("MakeRoom", point="balance"))
    nodes = node("a", cpu=8), node("b", cpu=2.5)
    scene.plane.load([*nodes, *workload("web", ["a", "a"], cpu=1), pod("job", cpu=8, labels={"app": "job"})])
    scene.come_alive()
    log = scene.run_once()
    assert (apps_on(scene, "a"), apps_on(scene, "b"), taints(scene)) == (["job"], ["web", "web"], {})
    assert (log.count("Holding a node"), "totalEvicted=2" in log) == (1, True)


def test_a_hold_is_removed_after_a_crash_and_other_taints_stay(in_pieces):
    scene = in_pieces  # with no kubelets, the move never ends
    process = scene.start()
    process.wait_until(lambda: "a" in taints(scene), "the hold")
    process.kill()
    anothers = {"key": HOLD.key, "value": "another", "effect": HOLD.effect}
    scene.api.patch("Node", "a", {"spec": {"taints": [THEIRS, *taints(scene)["a"]]}})
    scene.api.patch("Node", "b", {"spec": {"taints": [anothers]}})
    scene.policy_file = scene.plane.write("policy", policy("RemoveDuplicates", point="balance"))
    scene.run_once()
    assert taints(scene) == {"a": [THEIRS], "b": [anothers]}


def test_without_the_right_to_hold_nothing_is_evicted_and_the_add_on_role_grants_it(in_pieces):
    scene, about = in_pieces, {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "reader"}}
    rules = [
        {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]},
        {"apiGroups": ["*"], "resources": ["pods/eviction", "events"], "verbs": ["create"]},
        {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["create", "patch"]},
    ]
    subject = {"kind": "ServiceAccount", "name": "descheduler", "namespace": "kube-system"}
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "reader"}
    binding = about | {"kind": "ClusterRoleBinding", "roleRef": role, "subjects": [subject]}
    scene.plane.load([about | {"kind": "ClusterRole", "rules": rules}, binding])
    kubeconfig = scene.plane.kubeconfig_for("kube-system/descheduler")
    log = scene.run_once(kubeconfig=kubeconfig)
    assert "patch nodes" in log and "totalEvicted=0" in log

    scene.plane.load(read_objects(ROOT / "deploy/descheduler-addon-role.yaml"))
    process = scene.start(kubeconfig=kubeconfig)
    process.wait_until(lambda: "a" in taints(scene), "the hold")
    process.stop()
    assert taints(scene) == {}


def test_consolidate_empties_nodes_that_are_all_alike(scene):
    scene.policy_file = scene.plane.write("policy", policy("Consolidate", point="balance"))
    scene.plane.load([each for name in "abc" for each in (node(name), *workload(name, [name], cpu=1, memory="4Gi"))])
    scene.come_alive(PACKING)
    log = scene.run_once(f"--scheduler-config={scene.plane.write('scheduler', PACKING)}")
    assert (apps_on(scene, "c"), "totalEvicted=2" in log) == (["a", "b", "c"], True)
    left = {name: [taint["key"] for taint in found] for name, found in taints(scene).items()}
    assert left == {"a": ["trimtab.io/closed"], "b": ["trimtab.io/closed"]}


def test_no_pod_of_a_group_goes_while_the_workload_of_another_is_starting(scene):
    scene.policy_file = scene.plane.write("policy", policy("Consolidate", {"hold": "Always"}, "balance"))
    *web, starting = workload("web", ["a", "b", "b", "c"], cpu="100m")  # with three of four Ready, the plan allows it
    nodes = node("a"), node("b", cpu=8), node("c"), pod("big", on="b", cpu=5), pod("other", on="c", cpu=3)
    scene.plane.load([*nodes, *workload("api", ["a"], cpu="500m"), *web])
    starting["metadata"]["ownerReferences"] = scene.api.get("Pod", "default/web-0")["metadata"]["ownerReferences"]
    scene.api.create(starting)
    log = scene.run_once("-v=4", "--recovery-timeout=1m")
    assert (apps_on(scene, "a"), "its new pod default/web-3 is not Ready yet" in log) == (["api", "web"], True)
