"""`trimtab descheduler` as a process, with real controllers and a real scheduler."""

import asyncio
import json
from datetime import UTC, datetime
from pathlib import Path

from lab.controlplane import free_port, read_objects, wait_for
from tests.live.descheduler.scene import TAINTS, policy
from trimtab.live.descheduler.program import Descheduler
from trimtab.live.descheduler.settings import Settings
from trimtab.live.moves import services
from trimtab.live.server import Serving
from trimtab.testing import budget, node, workload

ADD_ON = Path(__file__).parents[3] / "deploy/descheduler-addon-role.yaml"


def upstreams_account(plane):
    """A kubeconfig with the rights that upstream's descheduler is installed with."""
    reads = ["nodes", "namespaces", "pods", "priorityclasses", "poddisruptionbudgets", "persistentvolumeclaims"]
    rules = [
        {"apiGroups": ["", "scheduling.k8s.io", "policy"], "resources": reads, "verbs": ["get", "list", "watch"]},
        {"apiGroups": [""], "resources": ["pods/eviction"], "verbs": ["create"]},
        {"apiGroups": ["events.k8s.io"], "resources": ["events"], "verbs": ["create", "update"]},
        {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["get", "create", "update"]},
    ]
    base = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "descheduler"}}
    subjects = [{"kind": "ServiceAccount", "namespace": "kube-system", "name": "descheduler-sa"}]
    role = {"kind": "ClusterRole", "name": "descheduler"}
    plane.api.create(base | {"kind": "ClusterRole", "rules": rules})
    plane.api.create(base | {"kind": "ClusterRoleBinding", "roleRef": role, "subjects": subjects})
    return plane.kubeconfig_for("kube-system/descheduler-sa")


def test_upstreams_flags_and_role_with_the_add_on(plane, scene):
    kubeconfig = upstreams_account(plane)
    database = workload("db", ["old"], kind="StatefulSet")[0]  # Its controller makes the pod.
    plane.load([node("old"), *workload("web", ["old"] * 3), budget("web", allowed=1), database])
    refusal = scene.run_once(kubeconfig=kubeconfig, code=1).splitlines()[-1]
    assert "list replicasets.apps" in refusal
    assert "deploy/descheduler-addon-role.yaml" in refusal

    plane.load(read_objects(ADD_ON))
    scene.come_alive(ready_after=0.3, gone_after=0.3)
    wait_for(lambda: plane.api.get("PodDisruptionBudget", "default/web")["status"].get("expectedPods"))
    wait_for(lambda: scene.ready_on("old") == 4)
    plane.api.create(node("new"))
    plane.api.patch("Node", "old", {"spec": {"taints": [{"key": "retired", "effect": "NoSchedule"}]}})
    flags = "--descheduling-interval", "1h", "--v", "3", "--leader-elect=true", "--enable-http2=false"
    process = scene.start(*flags, "--logging-format=json", kubeconfig=kubeconfig, port=scene.port)
    process.wait_for_log("Cycle ended")

    assert (scene.ready_on("new"), scene.staying_on("old")) == (4, []), process.log()
    lines = [json.loads(line) for line in process.log().splitlines() if line.startswith("{")]
    steps = [line["msg"] for line in lines if line.get("pod", "").startswith("default/web")]
    assert steps == ["Evicted pod", "Replacement landed"] * 3
    assert scene.metric("descheduler_pods_evicted_total", result="success", strategy=TAINTS, node="old") == 4
    assert scene.metric("descheduler_pods_evicted", result="success") == 4
    assert scene.metric("descheduler_loop_duration_seconds_count") == 1
    assert scene.metric("descheduler_strategy_duration_seconds_count", strategy=TAINTS, profile="default") == 1
    assert scene.metric("trimtab_descheduler_evictions_total", result="error") == 0
    assert scene.metric("trimtab_descheduler_landings_total", result="predicted") == 4
    assert scene.metric("trimtab_descheduler_workload_evictions_total", workload="ReplicaSet/web") == 3
    assert scene.metric("trimtab_descheduler_last_cycle_evictions") == 4
    assert scene.metric("trimtab_descheduler_leader") == 1

    assert process.stop() == 0
    assert not plane.api.get("Lease", "kube-system/descheduler")["spec"].get("holderIdentity")
    notes = [event["message"] for event in scene.events(TAINTS)]
    assert sum("owner default/ReplicaSet/web, expected on new" in note for note in notes) == 3


def test_a_miss_backs_off_across_runs(plane, scene):
    kubeconfig = upstreams_account(plane)
    plane.load([*read_objects(ADD_ON), node("a"), node("b"), *workload("web", ["a", "a", "a"])])
    scene.policy_file = plane.write("policy", policy("RemoveDuplicates", point="balance"))
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}
    only_a = {"addedAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    scene.come_alive({"profiles": [{"pluginConfig": [{"name": "NodeAffinity", "args": only_a}]}]})

    first = scene.run_once(kubeconfig=kubeconfig)
    assert (first.count("Evicted pod"), first.count("Landing missed")) == (1, 1)
    assert len(scene.events("LandingMissed")) == 1
    second = scene.run_once(kubeconfig=kubeconfig)
    assert "Evicted pod" not in second
    assert "BackingOff" in second


def test_a_workload_that_does_not_recover_loses_one_pod_only(plane, scene):
    scene.tainted(3)
    scene.come_alive(starts=lambda pod: False)
    log = scene.run_once("--recovery-timeout=2s", code=1)
    assert "Workload did not recover" in log
    assert scene.ready_on("old") == 2
    assert len(scene.events("ReplacementNotReady")) == 1
    assert (
        "default/ReplicaSet/web"
        in plane.api.get("ConfigMap", "kube-system/trimtab-descheduler")["data"]["backoff.json"]
    )


def test_a_dry_run_writes_nothing_and_follows_the_policy_file(plane, scene, relay):
    scene.tainted(2)
    flags = "--dry-run", "--leader-elect", "--descheduling-interval=200ms"
    process = scene.start(*flags, kubeconfig=relay.kubeconfig, port=scene.port)
    process.wait_for_log("Cycle ended")
    assert scene.metric("descheduler_pods_evicted_total", result="dry_run") >= 2
    assert scene.metric("descheduler_pods_evicted_total", result="success") is None

    scene.policy_file.write_text(json.dumps(policy("RemoveEverything")))
    process.wait_for_log("so nothing is evicted", count=2)
    assert "Evicted pod" not in process.log().partition("so nothing is evicted")[2]
    assert scene.metric("trimtab_descheduler_policy_valid") == 0
    assert scene.metric("trimtab_descheduler_last_cycle_evictions") == 2

    scene.policy_file.write_text(json.dumps(policy(maxNoOfPodsToEvictTotal=1)))
    process.wait_until(lambda: scene.metric("trimtab_descheduler_last_cycle_evictions") == 1, "the new limit")
    assert scene.metric("descheduler_pods_evicted_total", result="maximum number of evicted pods per cycle reached")
    assert process.stop() == 0
    assert {request.split()[0] for request in relay.requests} == {"GET"}


def test_a_refusal_and_a_lost_answer_do_not_end_the_cycle(plane, scene, relay):
    scene.tainted(2, *workload("api", ["old"]))
    scene.policy_file = plane.write("policy", policy(evictionFailureEventNotification=True))
    scene.come_alive()
    closed = budget("web", allowed=0) | {"status": None}
    relay.before = lambda request: "/pods/web-" in request and plane.load([closed])
    relay.loses_answer = lambda request: "/pods/api-0/eviction" in request
    log = scene.run_once(kubeconfig=relay.kubeconfig)
    assert sum("/eviction" in request for request in relay.requests) == 2
    assert (scene.ready_on("old"), scene.ready_on("new")) == (2, 1)
    assert "totalEvicted=1" in log
    assert len(scene.events("EvictionFailed")) == 1


def test_an_eviction_that_may_yet_happen_counts_against_the_limit(plane, scene, relay):
    def hold_back(request):
        if "/eviction" in request:
            raise ConnectionResetError  # For all that the descheduler knows, it is still on its way.

    scene.tainted(1, *workload("api", ["old"]))
    scene.policy_file = plane.write("policy", policy(maxNoOfPodsToEvictTotal=1))
    relay.before = hold_back
    scene.run_once(kubeconfig=relay.kubeconfig)
    assert sum("/eviction" in request for request in relay.requests) == 1


def test_nothing_is_evicted_after_the_deadline(scene):
    scene.tainted(1)
    assert "result=deadline totalEvicted=0" in scene.run_once("--cycle-deadline=1us")


def test_an_unreachable_server_is_one_line(plane, scene):
    url = f"https://127.0.0.1:{free_port()}"
    log = scene.run_once(kubeconfig=plane.write_kubeconfig({}, {"server": url}), code=1)
    assert log == f"error: cannot reach the API server at {url}: Connection refused\n"


def test_a_change_hidden_by_a_stalled_watch_still_stops_the_eviction(plane, scene, relay, monkeypatch):
    monkeypatch.setattr(services, "FRESH_SECONDS", 0)
    scene.tainted(1)

    def untaint_unseen(request):
        if "/configmaps/" in request:  # The cycle has begun, and is about to plan.
            stalled, relay.before = {each for each in relay.requests if "watch=true" in each}, lambda request: None
            relay.stalls = stalled.__contains__
            plane.api.patch("Node", "old", {"spec": {"taints": None}})

    relay.before = untaint_unseen
    settings = Settings(str(scene.policy_file), Serving("127.0.0.1", 0), kubeconfig=str(relay.kubeconfig))
    asyncio.run(Descheduler(settings).run())
    assert scene.ready_on("old") == 1


def test_without_verifying_it_evicts_in_a_row_and_waits_for_nothing(scene):
    scene.tainted(3)
    assert "totalEvicted=3" in scene.run_once("--no-verify")
    assert scene.staying_on("old") == []


def test_outside_its_schedule_it_evicts_nothing(scene):
    scene.tainted(1)
    process = scene.start(f"--schedule=0 {(datetime.now(UTC).hour + 12) % 24} * * *")
    process.wait_for_log("Waiting for the schedule")
    assert process.stop() == 0
    assert scene.ready_on("old") == 1
