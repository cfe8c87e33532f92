"""Leaders die, pause and wake, and the API server restarts."""

import signal
import time

from lab.controlplane import wait_for

HA = (
    *("--descheduling-interval=500ms", "--leader-elect", "--leader-elect-lease-duration=4s"),
    *("--leader-elect-renew-deadline=3s", "--leader-elect-retry-period=300ms"),
)


def test_a_standby_takes_over_from_a_killed_leader_and_waits_for_its_replacement(plane, scene):
    scene.tainted(2)
    scene.come_alive(starts=lambda pod: False)
    leader = scene.start(*HA)
    leader.wait_for_log("Evicted pod")
    standby = scene.start(*HA, port=scene.port)
    standby.wait_for_log("Standing by")
    leader.kill()
    standby.wait_for_log("Waiting for a move that an earlier run began")
    assert scene.ready_on("old") == 1
    plane.start_kubelets()
    standby.wait_until(lambda: scene.ready_on("new") == 2, "the second pod to move")


def test_a_paused_leader_writes_nothing_when_it_wakes(plane, scene, relay):
    scene.tainted(2)
    scene.come_alive(starts=lambda pod: False)
    leader = scene.start(*HA, kubeconfig=relay.kubeconfig)
    leader.wait_until(lambda: scene.events("RemovePodsViolatingNodeTaints"), "the first eviction")
    leader.send(signal.SIGSTOP)
    # A successor may take the Lease only once its term has run out.
    paused = time.monotonic()
    plane.start_kubelets()
    wait_for(lambda: scene.ready_on("new") == 1 and time.monotonic() > paused + 4, "the term to end")
    plane.api.patch("Lease", "kube-system/descheduler", {"spec": {"holderIdentity": "b", "leaseDurationSeconds": 600}})
    relay.requests.clear()
    leader.send(signal.SIGCONT)
    leader.wait_until(lambda: "leader=b" in leader.log(), "the old leader to stand by")
    assert scene.ready_on("old") == 1
    assert [request for request in relay.requests if not request.startswith("GET") and "leases" not in request] == []


def test_an_api_server_restart_in_mid_cycle(plane, scene):
    scene.tainted(3)
    scene.come_alive(starts=lambda pod: False)
    process = scene.start()
    process.wait_for_log("Evicted pod")
    plane.apiserver.kill()
    process.wait_for_log("Out of step with the cluster")
    plane.restart_apiserver()
    plane.start_kubelets()
    assert process.wait(200) == 0, process.log()
    assert (scene.ready_on("new"), process.log().count("Evicted pod")) == (3, 3)
    assert process.log().count("Out of step") == 1
