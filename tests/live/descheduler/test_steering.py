"""Steered landings, through a real API server's admission chain."""

import socket

import pytest

from lab.controlplane import free_port, wait_for
from lab.controlplane.webhook import register_steering
from tests.live.descheduler.rollouts import Witness, left_behind, live_pods, retire_under
from tests.live.descheduler.scene import policy
from trimtab.testing import node, pod, workload

HA = "--descheduling-interval=500ms", "--leader-elect"
GATE = {"name": "trimtab.io/steer"}


def crowded(scene, kind="ReplicaSet"):
    """Left to itself, the scheduler would put every replacement back on the large node `a`."""
    scene.policy_file = scene.plane.write("policy", policy("RemoveDuplicates", point="balance"))
    only_resources = {"profiles": [{"plugins": {"score": {"disabled": [{"name": "PodTopologySpread"}]}}}]}
    owner, *pods = workload("web", ["a"] * 3, cpu=1, kind=kind)
    scene.plane.load(
        [node("a", cpu=64), node("b", cpu=2), node("c", cpu=2), owner, *(pods if kind == "ReplicaSet" else ())]
    )
    return only_resources


def spread(scene):
    return [scene.ready_on(name) for name in "abc"]


@pytest.mark.parametrize("scheduler", ["kube-scheduler", "trimtab"])
def test_replacements_land_where_the_scheduler_would_not_put_them(plane, scene, scheduler):
    config, flags = crowded(scene), register_steering(plane, scene.port)
    plane.start_controllers(["replicaset"])
    plane.start_kubelets()
    if scheduler == "trimtab":
        header = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
        profile = config["profiles"][0] | {"schedulerName": "default-scheduler"}
        file = plane.write("scheduler", header | {"leaderElection": {"leaderElect": False}, "profiles": [profile]})
        plane.trimtab("scheduler", f"--config={file}", f"--kubeconfig={plane.kubeconfig}", "--secure-port=0")
    else:
        plane.start_scheduler(config)
    log = scene.run_once(*flags, port=scene.port)
    assert (spread(scene), left_behind(scene), log.count("confidence=steered")) == ([1, 1, 1], [], 2), log


def test_a_stateful_sets_pod_is_steered_by_its_name(plane, scene):
    config, flags = crowded(scene, "StatefulSet"), register_steering(plane, scene.port)
    scene.come_alive(config)
    wait_for(lambda: scene.ready_on("a") == 3)
    wait_for(lambda: scene.api.get("StatefulSet", "web")["status"].get("readyReplicas") == 3)
    log = scene.run_once(*flags, port=scene.port)
    assert (spread(scene), left_behind(scene)) == ([1, 1, 1], []), log


def test_if_the_webhook_is_not_called_it_says_so_and_goes_on_with_predicted_moves(plane, scene):
    scene.services(3, ["old", "new"])
    scene.come_alive()
    log = scene.run_once(*register_steering(plane, free_port()), port=scene.port)
    assert "the webhook was not called" in log
    assert (log.count("confidence=steered"), scene.staying_on("old")) == (1, [])


def test_a_standby_answers_for_the_leader_and_surges_are_steered_too(plane, scene):
    retire_under(scene, 3, nodes=("new", "newer"))
    scene.command("pause")
    flags, witness = [*register_steering(plane, scene.port), "--surge", *HA], Witness(scene)
    leader = scene.start(*flags, port=(port := free_port()))
    leader.wait_for_log("Became the leader")
    scene.start(*flags, port=scene.port).wait_for_log("Standing by")
    scene.command("resume")
    leader.wait_until(lambda: leader.log().count("Evicted pod") == 3, "the moves")
    scene.port = port
    assert scene.metric("trimtab_descheduler_steered_total", result="landed") == 3, leader.log()
    assert (left_behind(scene), witness.dark) == ([], set())


@pytest.mark.parametrize("step", ["/eviction", "/status", "/pods/web-"])
def test_a_kill_at_each_step_is_healed_by_the_next_run(plane, scene, relay, step):
    def kill(request):
        if step in request and (step != "/pods/web-" or ("/status" not in request and request.startswith("PATCH"))):
            process.kill()
            raise ConnectionResetError

    config, flags = crowded(scene), register_steering(plane, scene.port)
    scene.come_alive(config)
    relay.before, process = kill, scene.start(*flags, kubeconfig=relay.kubeconfig, port=scene.port)
    wait_for(lambda: not process.running)
    assert len(left_behind(scene)) == (step != "/eviction")
    scene.run_once(*flags, port=scene.port)
    assert (left_behind(scene), len(live_pods(scene)), sum(spread(scene))) == ([], 3, 3)


def test_a_standby_lifts_a_gate_that_nobody_else_does_and_no_other_gate(plane, scene):
    lease = {
        "metadata": {"namespace": "kube-system", "name": "descheduler"},
        "spec": {"holderIdentity": "dead", "leaseDurationSeconds": 600},
    }
    plane.api.create({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", **lease})
    plane.load([pod("stuck", schedulingGates=[{"name": "theirs"}, GATE])])
    process = scene.start(*HA)
    process.wait_until(lambda: plane.api.get("Pod", "stuck")["spec"]["schedulingGates"] == [{"name": "theirs"}], "it")
    assert "Became the leader" not in process.log()


@pytest.mark.parametrize("state", ["down", "hanging"])
def test_other_pods_are_created_whatever_the_webhook_does(plane, state):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        register_steering(plane, silent.getsockname()[1] if state == "hanging" else free_port(), timeout_seconds=1)

        def failed_open():
            plane.api.create(pod("p") | {"metadata": {"generateName": "p-"}})
            lines = plane.api.raw("GET", "/metrics").decode().splitlines()
            return sum(
                float(line.split()[-1])
                for line in lines
                if line.startswith("apiserver_admission_webhook_fail_open_count")
            )

        before = failed_open()
        wait_for(lambda: failed_open() > before, "the webhook to be tried")
    assert all(not each["spec"].get("schedulingGates") for each in plane.api.list("Pod"))
