"""Moves that go wrong after Ready, and moves beside other runs, evictors and webhooks."""

import base64
import json
import ssl
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from lab.controlplane import is_ready, wait_for
from tests.live.descheduler.rollouts import Witness, deployment, identities, live_pods, retire_under
from tests.live.descheduler.scene import policy
from tests.live.descheduler.test_installations import installed
from trimtab.testing import budget, node, workload

EVICTION = ["pods/eviction"]
STATE = "kube-system/trimtab-descheduler"


def start(scene, *arguments):
    return scene.plane.trimtab(*arguments, "--yes", f"--kubeconfig={scene.plane.kubeconfig}")


def a_set_and_eight_pairs():
    yield workload("db", ["old"] * 3, kind="StatefulSet")[0]
    yield from (each for n in range(8) for each in (*workload(f"pair{n}", ["old"] * 2), budget(f"pair{n}", allowed=1)))


@pytest.mark.long
@pytest.mark.parametrize("pairs", [False, True], ids=["sets of three", "with eight pairs"])
def test_by_default_a_crash_20_seconds_after_ready_costs_a_set_one_pod_and_at_most_one_pair(scene, pairs):
    web, more = deployment("web"), list(a_set_and_eight_pairs())
    web["spec"]["replicas"] = 3
    kubelets = retire_under(scene, 0, more=[web, *(more if pairs else more[:1])], available=3)
    wait_for(lambda: scene.ready_on("old") == 6 + 16 * pairs)
    kubelets.crashes_after, witness = lambda pod: 20, Witness(scene)
    places = f"--policy-config-file={scene.policy_file}", f"--kubeconfig={scene.plane.kubeconfig}"
    unseen = "--bind-address=127.0.0.1", "--secure-port=0"
    process = scene.plane.run(
        [sys.executable, "-m", "trimtab", "descheduler", *places, *unseen, "--descheduling-interval=5s"]
    )
    process.wait_for_log("result=braked", count=6, timeout=200)
    assert min(witness.fewest.get(app, 3) for app in ("web", "db")) >= 2 and len(witness.dark) <= 1, process.log()
    assert "did not stay Ready" in process.log()


def test_replacements_that_crash_after_ready_set_the_brake_and_darken_nothing(scene):
    kubelets = retire_under(scene, 1, more=a_set_and_eight_pairs())
    wait_for(lambda: scene.ready_on("old") == 20)
    kubelets.crashes_after, scene.flags, witness = lambda pod: 2, [], Witness(scene)
    log = scene.run_once("--min-ready=20s", code=1)
    assert "did not stay Ready" in log and "Waiting for the replacement to stay Ready" in log
    assert (witness.dark, scene.brake()["engaged"]) == (set(), True)
    assert sum(is_ready(each) and each["metadata"]["labels"]["app"] == "db" for each in scene.staying_on("old")) >= 2


def test_crashes_after_the_cycle_has_ended_set_the_brake_in_the_next(scene):
    scene.services(3, ["old", "new"])
    kubelets = scene.come_alive()
    kubelets.crashes_after = lambda pod: 6
    scene.start().wait()
    wait_for(lambda: scene.ready_on("new") + scene.ready_on("old") == 3, "the crashes")
    assert "moves failed in a row" in scene.run_once(code=1)
    assert len(scene.brake()["failures"]) == 3

    assert "Still backing off" in scene.command("resume")
    assert "Ended the back-offs of default/ReplicaSet/app00" in scene.command("resume")
    assert json.loads(scene.api.get("ConfigMap", STATE)["data"]["backoff.json"])["workloads"] == {}


def test_two_drains_at_once_leave_every_pair_serving_and_both_finish(scene, relay):
    def send_the_first_two_together(request):
        if "/eviction" in request:
            with suppress(threading.BrokenBarrierError):
                both.wait(10)
            both.abort()

    both, relay.before = threading.Barrier(2), send_the_first_two_together
    pairs = [each for n in range(16) for each in workload(f"pair{n}", ["a", "b"], cpu="1m")]
    scene.plane.load([node("a", unschedulable=True), node("b", unschedulable=True), node("c"), *pairs])
    scene.come_alive(ready_after=1)
    flags = "--min-ready=1s", "--yes", f"--kubeconfig={relay.kubeconfig}"
    witness, drains = Witness(scene), [scene.plane.trimtab("drain", name, *flags) for name in "ab"]
    assert [each.wait() for each in drains] == [0, 0], [each.log() for each in drains]
    assert (witness.dark, scene.ready_on("c")) == (set(), 32)


def test_a_surge_is_left_alone_while_its_run_lives_and_undone_at_once_when_that_is_killed(scene):
    retire_under(scene, 1).starts = lambda pod: False
    before = identities(scene)
    first = start(scene, "move", *before)
    first.wait_for_log("is starting on")
    second = start(scene, "move", *before)
    second.wait_for_log("Waiting for another run")
    assert len(live_pods(scene)) == 2
    second.stop()
    first.kill()
    assert "Gave a released pod back" in scene.command("cleanup")
    wait_for(lambda: identities(scene) == before)


def test_a_move_that_another_evictor_finishes_has_succeeded(scene):
    retire_under(scene, 1)
    (name,) = identities(scene)
    move = start(scene, "move", name, "--min-ready=4s")
    move.wait_for_log("stays Ready")
    scene.api.raw("DELETE", scene.api.path("Pod", name))
    assert move.wait() == 0 and "Another program has evicted" in move.log(), move.log()


@contextmanager
def denying(plane, on_request):
    """A webhook that denies every eviction, as Strimzi's Drain Cleaner does after marking the pod."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["request"]
            on_request(request["name"])
            response = {
                "uid": request["uid"],
                "allowed": False,
                "status": {"code": 500, "message": "it will be rolled"},
            }
            body = json.dumps({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(body.encode())

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*plane.authority.issue("cleaner"))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        authority = base64.b64encode(plane.authority.ca_file.read_bytes()).decode()
        hook = {
            "name": "cleaner.example.com",
            "clientConfig": {"url": f"https://127.0.0.1:{server.server_port}", "caBundle": authority},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": EVICTION}],
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
        }
        kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
        plane.api.create(kind | {"metadata": {"name": "cleaner"}, "webhooks": [hook]})
        try:
            yield
        finally:
            plane.api.raw("DELETE", plane.api.path("ValidatingWebhookConfiguration", "cleaner"))
            server.shutdown()


def test_a_denied_eviction_counts_and_is_followed_before_another_is_asked_for(scene):
    scene.plane.load([node("old", taints=["retired:NoSchedule"]), node("new"), *workload("kafka", ["old"] * 3)])
    scene.plane.load(workload("zoo", ["old", "new"]))
    scene.come_alive()
    asked = []
    with denying(scene.plane, asked.append):
        scene.policy_file = scene.plane.write("policy", policy(maxNoOfPodsToEvictTotal=1))
        process = scene.start()
        wait_for(lambda: asked)
        scene.api.raw("DELETE", scene.api.path("Pod", asked[0]))
        assert process.wait() == 0 and "totalEvicted=1" in process.log(), process.log()
        assert len(asked) == 1

        scene.policy_file = scene.plane.write("policy", policy())
        for _ in range(2):  # nothing comes of these, so the workloads back off
            scene.run_once("--recovery-timeout=2s")
    assert sorted(name.partition("-")[0] for name in asked) == ["kafka", "kafka", "zoo"]


def test_a_brake_that_names_no_failure_holds_until_it_is_released(scene):
    scene.tainted(1)
    metadata, brake = {"namespace": "kube-system", "name": "trimtab-descheduler"}, {"version": 1, "engaged": True}
    data = {"brake.json": json.dumps(brake)}
    scene.api.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
    log = scene.run_once(code=1)
    assert "Traceback" not in log and "see trimtab resume" in log and scene.ready_on("old") == 1
    assert "Resumed" in scene.command("resume") and not scene.brake()["engaged"]


def test_a_pause_stops_every_release(scene):
    scene.plane.load([installed("one", "CronJob"), installed("two", "CronJob"), deployment("other")])
    assert scene.command("pause").count("Paused") == 2
    assert all("paused" in scene.api.get("ConfigMap", f"default/{name}-state")["data"] for name in ("one", "two"))
    assert scene.command("resume").count("Resumed") == 2
