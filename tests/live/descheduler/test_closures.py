"""Emptied nodes stay empty for long enough that an autoscaler can remove them."""

import json
import time

from lab.controlplane import wait_for
from lab.controlplane.webhook import register_steering
from tests.live.descheduler.scene import policy
from trimtab.testing import node, pod, workload

CLOSED = "trimtab.io/closed"


def closed(scene):
    nodes = scene.api.list("Node")
    return [each["metadata"]["name"] for each in nodes if CLOSED in {t["key"] for t in each["spec"].get("taints", ())}]


def needs_moving(each):
    """cluster-autoscaler and Karpenter both call a node empty if all its pods are a DaemonSet's, static, or ending."""
    meta = each["metadata"]
    daemon = any(owner["kind"] == "DaemonSet" for owner in meta.get("ownerReferences", ()))
    return not (daemon or "deletionTimestamp" in meta or "kubernetes.io/config.mirror" in meta.get("annotations", {}))


def test_an_emptied_node_takes_no_new_pods_and_looks_unneeded_to_an_autoscaler(plane, scene):
    scene.policy_file = plane.write("policy", policy("Consolidate", {}, point="balance"))
    web, agent = workload("web", ["a", "b", "c"], cpu="100m"), workload("agent", list("abc"), kind="DaemonSet")
    plane.load([*map(node, "abc"), *web, *agent[1:]])
    before, flags = scene.api.get("Node", "a"), register_steering(plane, scene.port)
    scene.come_alive()
    log = scene.run_once(*flags, port=scene.port)
    assert closed(scene) == ["a"], log
    (stored,) = [each["data"] for each in scene.api.list("ConfigMap") if "emptied.json" in each.get("data", {})]
    assert json.loads(stored["emptied.json"])["nodes"]["a"]["price"] == 6
    scene.api.patch("ReplicaSet", "web", {"spec": {"replicas": 11}})
    wait_for(lambda: scene.ready_on("b") + scene.ready_on("c") == 11 + 2, "the new pods to run elsewhere")
    assert not any(map(needs_moving, scene.api.list("Pod", fields="spec.nodeName=a")))
    after = scene.api.get("Node", "a")
    assert [each["effect"] for each in after["spec"].pop("taints")] == ["PreferNoSchedule"]
    assert (after["spec"], after["metadata"].get("annotations")) == (
        before["spec"],
        before["metadata"].get("annotations"),
    )


def test_another_process_reopens_a_node_when_its_time_is_up_or_a_pod_needs_it(plane, scene):
    def taints(seconds):
        return ["theirs:PreferNoSchedule", f"{CLOSED}={int(time.time()) + seconds}:PreferNoSchedule"]

    plane.load(
        [
            node("past", cpu=1, taints=taints(-1)),
            node("needed", taints=taints(600)),
            node("small", cpu=1, taints=taints(600)),
        ]
    )
    scene.run_once("--dry-run")
    assert len(closed(scene)) == 3
    scene.run_once()
    assert closed(scene) == ["needed", "small"]
    scene.start("--descheduling-interval=1h").wait_for_log("Cycle ended")
    plane.load([pod("big", cpu=3)])
    wait_for(lambda: closed(scene) == ["small"], "the node to reopen")
    assert [taint["key"] for taint in scene.api.get("Node", "needed")["spec"]["taints"]] == ["theirs"]


def test_cleanup_reopens_nodes_and_names_the_hold_of_another_run(plane, scene):
    until = int(time.time()) + 600
    emptied = node("emptied", taints=[f"{CLOSED}={until}:PreferNoSchedule"])
    plane.load([emptied, node("held", taints=["trimtab.io/hold=another:PreferNoSchedule"])])
    log = scene.command("cleanup")
    assert closed(scene) == []
    assert "kubectl taint node held trimtab.io/hold-" in log and "no node is held" not in log
