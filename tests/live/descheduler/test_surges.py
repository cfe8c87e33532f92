"""Surges, with the real Deployment, ReplicaSet, disruption and garbage controllers."""

import json
import os
import signal

import pytest

from lab.controlplane import wait_for
from tests.descheduling.harm.test_no_replacement import quota
from tests.descheduling.plans import deployment as owned
from tests.live.descheduler.rollouts import Witness, identities, left_behind, live_pods, retire_under
from tests.live.descheduler.scene import long
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.workloads import RELEASED
from trimtab.live.descheduler.program import Descheduler
from trimtab.live.descheduler.settings import Settings
from trimtab.live.lifecycle import run_until_signalled
from trimtab.live.moves.reporter import Reporter
from trimtab.live.server import Serving
from trimtab.live.stopping import check_running
from trimtab.testing import workload


def generations(scene):
    return {each["metadata"]["generation"] for each in scene.api.list("Deployment")}


def test_twenty_services_of_one_replica_move_and_none_lacks_a_ready_pod(scene):
    retire_under(scene, 20, budgets=10).ready_after = 0.2
    witness = Witness(scene)
    log = scene.run_once("--surge", "--no-outage")
    assert (scene.ready_on("new"), scene.staying_on("old"), left_behind(scene)) == (20, [], []), log
    assert (witness.dark, generations(scene)) == (set(), {1})


def test_with_no_flag_lone_deployments_surge_and_a_lone_statefulset_stays(scene):
    retire_under(scene, 6, more=workload("db", ["old"], kind="StatefulSet")[:1]).ready_after = 0.2
    wait_for(lambda: scene.ready_on("old") == 7)
    witness, scene.flags = Witness(scene), []
    log = scene.run_once()
    assert (scene.ready_on("new"), witness.dark) == (6, set()), log
    assert [each["metadata"]["name"] for each in scene.staying_on("old")] == ["db-0"]
    assert any("default/db-0" in line and "--allow-outage" in line for line in log.splitlines())

    assert "at the cost of an outage" in scene.run_once("--allow-outage")
    assert [event["involvedObject"]["name"] for event in scene.events("OutageAccepted")] == ["db-0"]


def test_with_replacements_that_never_start_all_twenty_are_back_as_they_were(scene):
    retire_under(scene, 20, budgets=10).starts = lambda pod: False
    before, witness = identities(scene), Witness(scene)
    assert "Undoing a surge" in scene.run_once("--surge", "--recovery-timeout=2s", code=1)
    wait_for(lambda: identities(scene) == before, "the replacements to be deleted")
    assert (witness.dark, generations(scene)) == (set(), {1})


@pytest.mark.long
def test_a_kill_at_each_write_is_healed_by_the_next_run(scene, relay):
    """Each run dies one write later than the last, before that write is passed on."""

    def kill_at_step(request):
        if not request.startswith("GET") and "/events" not in request:
            writes.append(request)
            if len(writes) == step:
                process.kill()
                raise ConnectionResetError

    retire_under(scene, 2, budgets=2)
    witness, killed_at, relay.before = Witness(scene), [], kill_at_step
    for step in range(1, 20):  # noqa: B007
        writes, process = [], scene.start("--surge", kubeconfig=relay.kubeconfig)
        wait_for(lambda process=process: not process.running)
        if process.wait() == 0:
            break
        killed_at.append(writes[-1])
    assert any(r.startswith("PATCH") and "/pods/" in r for r in killed_at) and any("/eviction" in r for r in killed_at)
    wait_for(lambda: len(live_pods(scene)) == scene.ready_on("new") == 2, "one pod each, on the new node")
    assert (left_behind(scene), witness.dark) == ([], set())


@pytest.mark.parametrize("ending", ["a signal", "a pause", "a kill and a plain run", long("a kill and cleanup")])
def test_a_surge_that_is_cut_short_is_undone(scene, ending):
    retire_under(scene, 1).starts = lambda pod: False
    before, process = identities(scene), scene.start("--surge")
    process.wait_for_log("Replacement landed")
    if ending == "a signal":
        assert process.stop() == 0
    elif ending == "a pause":
        scene.command("pause")
        scene.plane.start_kubelets()
        assert process.wait() == 1
    else:
        process.kill()
        scene.command("cleanup") if "cleanup" in ending else scene.run_once("--no-outage", "--no-surge")
    assert left_behind(scene) == []
    wait_for(lambda: len(live_pods(scene)) == 1)
    assert ending == "a pause" or identities(scene) == before


@pytest.mark.parametrize("killed", [False, long(True)], ids=["running", "killed"])
def test_a_rollout_a_scale_and_a_deletion_in_mid_surge_leave_nothing_behind(scene, killed):
    kubelets = retire_under(scene, 3)
    image = {"spec": {"template": {"spec": {"containers": [{"name": "main", "image": "registry.example/app:2"}]}}}}
    changes = {
        "app00": lambda: scene.api.patch("Deployment", "app00", image, strategic=True),
        "app01": lambda: scene.api.patch("Deployment", "app01", {"spec": {"replicas": 0}}),
        "app02": lambda: scene.api.raw("DELETE", scene.api.path("Deployment", "app02")),
    }
    kubelets.starts = lambda pod: pod["spec"]["containers"][0]["image"].endswith(":2")
    witness, process = Witness(scene), scene.start("--surge", "--descheduling-interval=200ms")
    while changes:
        app = process.wait_until(lambda: next((n[:5] for n in left_behind(scene) if n[:5] in changes), None), "a surge")
        if killed:
            process.kill()
        changes.pop(app)()
        if killed:
            process.start()
    process.wait_until(lambda: [p["spec"]["containers"][0]["image"][-1] for p in live_pods(scene)] == ["2"], "one pod")
    assert (left_behind(scene), "app00" in witness.dark, "did not recover" in process.log()) == ([], False, False)


def test_a_released_pod_whose_replica_set_has_gone_serves_until_it_is_adopted_or_replaced(scene):
    """No controller runs, so nothing makes the ReplicaSet anew."""
    first, *_, new = objects = owned("web", ["old", "new"])
    release = {
        "revision": "old",
        "replicaSet": "gone",
        "replicaSetUid": "gone",
        "by": "",
        "until": "2020-01-01T00:00:00Z",
    }
    scene.plane.load(objects[:2])
    uid = scene.api.get("Deployment", "web")["metadata"]["uid"]
    released = objects[2] | {
        "metadata": {"name": "web-0", "annotations": {RELEASED: json.dumps(release | {"deploymentUid": uid})}}
    }
    released["metadata"]["ownerReferences"] = [
        {"apiVersion": "apps/v1", "kind": first["kind"], "name": "web", "uid": uid}
    ]
    scene.plane.load([released])
    assert "default/web-0" in scene.command("cleanup", code=1).splitlines()[-1]

    new["metadata"]["ownerReferences"][0]["uid"] = scene.api.get("ReplicaSet", "web")["metadata"]["uid"]
    scene.plane.load([new])
    scene.command("pause")
    scene.run_once(code=1)
    assert left_behind(scene) == ["web-0"]
    scene.command("resume")
    assert "whose ReplicaSet is gone" in scene.run_once()
    assert scene.staying_on("old") == []


def test_a_signal_that_is_heeded_before_it_cancels_still_undoes_the_surge(scene, monkeypatch):
    def signal_in_mid_callback(*_):
        os.kill(os.getpid(), signal.SIGTERM)
        check_running()

    retire_under(scene, 1).starts = lambda pod: False
    monkeypatch.setattr(Reporter, "landed", signal_in_mid_callback)
    settings = Settings(
        str(scene.policy_file),
        Serving("127.0.0.1", 0),
        kubeconfig=str(scene.plane.kubeconfig),
        options=PlanOptions(surge=True),
    )
    run_until_signalled(Descheduler(settings).run())
    assert left_behind(scene) == [] and scene.events("SurgeStarted")


def test_under_a_full_quota_the_pods_stay_and_no_brake_is_set(scene):
    retire_under(scene, 2)
    scene.api.create(quota({"pods": 2}) | {"status": None})
    wait_for(lambda: scene.api.get("ResourceQuota", "default/team")["status"].get("used"))
    before = identities(scene)
    log = scene.run_once("--no-outage", "--recovery-timeout=2s", "--v=4")
    assert identities(scene) == before and "quota default/team" in log and "Undoing a surge" not in log
    assert not scene.events("BrakeSet")
