import signal

import pytest

from lab.controlplane import is_ready, wait_for
from tests.analysis.drain.test_routine_drains import manager, placeholders
from tests.descheduling.plans import deployment
from trimtab.testing import budget, node, pod, workload


def drain(scene, *arguments):
    return scene.plane.trimtab("drain", "a", *arguments, f"--kubeconfig={scene.plane.kubeconfig}")


def is_cordoned(scene):
    return scene.api.get("Node", "a")["spec"].get("unschedulable", False)


def test_nothing_starts_when_a_pod_is_stuck_unless_told_to_move_the_rest(scene):
    scene.plane.load([node("a"), node("b"), *workload("web", ["a", "b"]), pod("bare", on="a")])
    scene.come_alive()
    refused, unasked = drain(scene, "--yes"), drain(scene, "--partial")
    assert (refused.wait(), unasked.wait()) == (1, 1) and "No: a cannot be emptied" in refused.log()
    assert (scene.ready_on("a"), is_cordoned(scene)) == (2, False)
    partial = drain(scene, "--yes", "--partial")
    assert partial.wait() == 1 and "still hold 1 pod:\n  default/bare: it has no controller" in partial.log()
    assert (scene.ready_on("a"), scene.ready_on("b"), is_cordoned(scene)) == (1, 2, True)


def test_an_interrupted_drain_can_be_run_again_while_its_budget_is_spent(scene):
    scene.plane.load([node("a"), node("b"), *workload("web", ["a"] * 3), budget("web", allowed=1)])
    kubelets = scene.come_alive(starts=lambda _: False)
    first = drain(scene, "--yes")
    first.wait_for_log("is starting on b")
    first.send(signal.SIGINT)
    assert first.wait() == 130 and is_cordoned(scene)
    second = drain(scene, "--yes")
    second.wait_for_log("Seeing through")
    kubelets.starts = lambda _: True
    for waiting in scene.staying_on("b"):  # the stand-in looks at a pod only when it changes
        scene.api.patch("Pod", f"default/{waiting['metadata']['name']}", {"metadata": {"annotations": {"go": "1"}}})
    assert second.wait() == 0, second.log()
    assert (scene.api.list("Pod", fields="spec.nodeName=a"), scene.ready_on("b")) == ([], 3)


def test_a_drain_that_was_killed_in_a_surge_can_be_run_again(scene):
    scene.plane.load([node("a"), node("b"), *deployment("web", ["a"])])
    kubelets = scene.come_alive(starts=lambda _: False)
    first = drain(scene, "--yes", "--surge")
    first.wait_for_log("is starting on b")
    first.kill()
    kubelets.starts = lambda _: True
    second = drain(scene, "--yes", "--surge")
    assert second.wait() == 0, second.log()
    assert (len(scene.api.list("Pod")), scene.ready_on("b")) == (1, 1)


def test_a_failed_move_ends_the_drain_and_a_set_brake_starts_none(scene):
    scene.plane.load([node("a"), node("b"), *workload("web", ["a"] * 2)])
    scene.come_alive(starts=lambda _: False)
    failed = drain(scene, "--yes", "--recovery-timeout=1s")
    assert failed.wait() == 1 and "a move failed" in failed.log(), failed.log()
    assert scene.ready_on("a") == 1
    scene.api.patch("Node", "a", {"spec": {"unschedulable": False}})
    assert scene.plane.trimtab("pause", f"--kubeconfig={scene.plane.kubeconfig}").wait() == 0
    braked = drain(scene, "--yes", "--partial")
    assert braked.wait() == 1 and "the brake is set" in braked.log() and not is_cordoned(scene)


@pytest.mark.long
def test_a_drain_waits_for_operators_and_autoscalers_and_leaves_a_tied_pod_pending(scene):
    nodes = node("a", cpu=8, labels={"karpenter.sh/nodepool": "x"}), node("b")
    tied = workload("osd", ["a"], nodeSelector={"kubernetes.io/hostname": "a"}), [budget("osd", allowed=1)]
    movers = deployment("web", ["a"], cpu=2), deployment("big", ["a"], cpu=5), placeholders(["b"], "spare", "pause", -1)
    for each in movers[-1]:
        (each["spec"].get("template") or each)["spec"]["priorityClassName"] = "spare"
    low = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "spare"}, "value": -1}
    scene.plane.load([*nodes, low, *manager("a"), *(each for group in (*tied, *movers) for each in group)])
    scene.come_alive()
    wait_for(lambda: all(b["status"].get("currentHealthy") for b in scene.api.list("PodDisruptionBudget")), "budgets")
    running = drain(scene, "--yes", "--allow-pending")
    running.wait_for_log("Starting a replacement beside default/big-0", timeout=60)
    wait_for(lambda: len(scene.api.list("Pod", labels="app=big")) == 2, "a replacement")
    assert is_ready(scene.api.get("Pod", "default/big-0"))
    scene.plane.load([node("bought", cpu=5)])
    running.wait_for_log("Waiting for the operator of default/im-a", timeout=60)
    assert [each["metadata"]["name"] for each in scene.staying_on("a")] == ["im-a"]
    scene.api.delete("PodDisruptionBudget", "default/im-a")
    assert running.wait() == 0, running.log()
    pending = {each["metadata"]["labels"]["app"] for each in scene.api.list("Pod", fields="spec.nodeName=")}
    assert (scene.staying_on("a"), pending) == ([], {"osd", "spare"})
