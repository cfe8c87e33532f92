"""What a broken cluster costs, with real controllers and a real scheduler."""

import json
import os
import signal
import time
from random import Random

import pytest

from lab.controlplane import wait_for
from tests.live.descheduler.scene import long, policy
from trimtab.testing import node, workload

CONTROLLERS = ["replicaset", "disruption"]


def a_node_starts_nothing(plane):
    plane.start_controllers(CONTROLLERS)
    plane.start_scheduler()
    plane.start_kubelets(starts=lambda pod: False)
    return plane.start_kubelets


def the_scheduler_is_down(plane):
    plane.start_controllers(CONTROLLERS)
    plane.start_kubelets()
    return plane.start_scheduler


def the_controllers_are_down(plane):
    plane.start_scheduler()
    plane.start_kubelets()
    return lambda: plane.start_controllers(CONTROLLERS)


@pytest.mark.parametrize("fault", [long(a_node_starts_nothing), the_scheduler_is_down, long(the_controllers_are_down)])
def test_a_fault_costs_at_most_two_of_24_services_and_the_rest_move_after_the_repair(plane, scene, fault):
    scene.services(24)
    repair = fault(plane)
    first = scene.run_once("--recovery-timeout=2s", code=1)
    assert "result=completed" not in first
    for _ in range(2):
        scene.start("--recovery-timeout=2s").wait()
    assert 1 <= scene.dark(24) <= 2

    repair()
    wait_for(lambda: scene.dark(24) == 0, "the services to come back")
    if fault is not a_node_starts_nothing:  # That node reopens by itself, once a pod starts there.
        assert "app00" in scene.run_once(code=1).splitlines()[-1]
        assert scene.events("BrakeSet")
        assert "Resumed" in scene.command("resume")
    scene.run_once()
    assert (scene.ready_on("new"), scene.staying_on("old")) == (24, [])


@pytest.mark.parametrize(("broken", "on"), [long("app00", ["old", "other"]), ("app02", ["old"])])
def test_one_broken_workload_does_not_stop_the_others(scene, broken, on):
    scene.services(5, on, node("other", unschedulable=True))
    scene.come_alive(starts=lambda pod: pod["metadata"]["labels"]["app"] != broken)
    scene.run_once("--recovery-timeout=6s", code=1)
    assert (scene.ready_on("new"), scene.staying_on("old"), scene.brake()["engaged"]) == (4, [], False)


def test_a_descheduler_that_is_killed_after_each_eviction_does_not_take_one_service_each_time(scene):
    scene.services(6)
    scene.come_alive(starts=lambda pod: False)
    for _ in range(4):
        process = scene.start("--recovery-timeout=2s")
        wait_for(lambda process=process: "Evicted pod" in process.log() or not process.running)
        process.kill()
    assert scene.dark(6) <= 2


def test_old_pods_that_are_slow_to_exit_hold_nothing_up(scene):
    scene.tainted(12)
    scene.come_alive(gone_after=600)
    scene.run_once()
    assert scene.ready_on("new") == len(scene.api.list("Pod", fields="spec.nodeName=old")) == 12


@pytest.mark.parametrize("change", ["scale", "delete"])
def test_an_owner_that_no_longer_wants_the_replacement_is_no_failure(scene, change):
    scene.services(1, ["old", "new", "new"])
    scene.come_alive(starts=lambda pod: False)
    process = scene.start()
    process.wait_for_log("Replacement landed")
    if change == "scale":
        scene.api.patch("ReplicaSet", "app00", {"spec": {"replicas": 2}})
    else:
        scene.api.raw("DELETE", scene.api.path("ReplicaSet", "app00"))
    assert process.wait() == 0, process.log()
    assert "app00" not in str(scene.api.get("ConfigMap", "kube-system/trimtab-descheduler")["data"])


@pytest.mark.parametrize("flags", [(), ("--no-verify",)], ids=["verified", "blind"])
def test_a_pause_stops_a_cycle_that_is_under_way_and_outlasts_it(scene, relay, flags):
    def pause_once(request):
        if "/eviction" in request:
            relay.before = lambda request: None
            scene.command("pause", "--reason=release week")

    scene.services(3)
    scene.come_alive()
    relay.before = pause_once
    assert "release week" in scene.run_once(*flags, kubeconfig=relay.kubeconfig, code=1)
    assert len(scene.staying_on("old")) == 2
    process = scene.start(*flags, "--descheduling-interval=200ms", port=scene.port)
    process.wait_for_log("result=braked")
    assert (scene.metric("trimtab_descheduler_brake", reason="paused"), len(scene.staying_on("old"))) == (1, 2)
    scene.command("resume")
    process.wait_until(
        lambda: not scene.staying_on("old") and not scene.metric("trimtab_descheduler_brake"), "the rest"
    )


def test_nothing_is_evicted_during_an_incident(scene):
    lost = [node(name) | {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}} for name in "xy"]
    scene.tainted(1, *lost)
    assert "2 of 4 nodes are not Ready (x, y)" in scene.run_once(code=1)
    assert scene.ready_on("old") == 1


@pytest.mark.parametrize("verb", ["GET", "PATCH"])
def test_nothing_is_evicted_unless_the_state_can_be_read_and_saved(scene, relay, verb):
    def cut(request):
        if request.startswith(verb) and "/configmaps/" in request:
            raise ConnectionResetError

    scene.tainted(1)
    relay.before = cut
    scene.run_once(kubeconfig=relay.kubeconfig, code=1)
    assert scene.ready_on("old") == 1


def test_a_healed_brake_is_released_under_no_verify(scene):
    scene.services(2)
    strength = {"kind": "ReplicaSet", "key": "default/gone", "uid": "u", "parentUid": "", "ready": 1, "known": True}
    failure = {"strength": strength, "node": "", "reason": "x", "until": "2020-01-01T00:00:00Z"}
    data = {"brake.json": json.dumps({"version": 1, "engaged": True, "failures": {"a": failure, "b": failure}})}
    metadata = {"namespace": "kube-system", "name": "trimtab-descheduler"}
    scene.api.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
    assert "totalEvicted=2" in scene.run_once("--no-verify")


def test_pods_that_are_recreated_in_place_are_under_the_brake(plane, scene):
    apps = [workload(f"app{n:02}", ["old"]) for n in range(6)]
    for owner, _ in apps:
        owner["spec"]["template"]["spec"]["nodeName"] = "old"
    plane.load([node("old"), node("new"), *(each for app in apps for each in app)])
    scene.come_alive(starts=lambda pod: False)
    scene.policy_file = plane.write("policy", policy("PodLifeTime", {"maxPodLifeTimeSeconds": 0}))
    scene.run_once("--recovery-timeout=2s", code=1)
    assert scene.dark(6) == 2


@pytest.mark.parametrize("flags", [(), ("--no-verify",)], ids=["verified", "blind"])
def test_sigterm_stops_it_at_whatever_moment_it_comes(scene, relay, flags):
    """It is frozen while the signal is sent, so that what was on the wire before can be told from what starts after."""

    def evictions():
        return sum("/eviction" in request for request in relay.requests)

    random, repeats = Random(1), int(os.environ.get("TRIMTAB_SIGNALS", "2"))
    scene.services(30 * repeats, ["old", "new"])
    scene.come_alive()
    for _ in range(repeats):
        before = evictions()
        process = scene.start(*flags, "--descheduling-interval=100ms", kubeconfig=relay.kubeconfig)
        process.wait_until(lambda before=before: evictions() > before, "an eviction")
        time.sleep(random.uniform(0, 0.1))
        process.send(signal.SIGSTOP)
        time.sleep(0.3)
        process.send(signal.SIGTERM)
        at_signal = evictions()
        process.send(signal.SIGCONT)
        assert (process.wait(), evictions()) == (0, at_signal), process.log()
