"""The released pod beside other programs: kubectl, the autoscalers, the ReplicaSet and a second trimtab."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from unittest.mock import Mock

from msgspec.structs import replace

from lab.controlplane import ApiFailure, is_ready, wait_for
from lab.controlplane.definitions import define
from tests.descheduling.harm.test_autoscaling import autoscaler
from tests.descheduling.plans import deployment, retiring
from tests.live.descheduler import rollouts
from tests.live.descheduler.rollouts import Witness, identities, left_behind, live_pods
from trimtab.descheduling.release import AUTOSCALER_MARKS, SAFE_TO_EVICT, Release
from trimtab.descheduling.workloads import RELEASED
from trimtab.live.mirror import Mirror
from trimtab.live.moves.evictions import Cause, evict_released
from trimtab.live.moves.ways.surges import Surges
from trimtab.live.moves.ways.surplus import COST
from trimtab.live.state.store import DEFAULT_CONFIG_MAP as STATE
from trimtab.live.state.store import Store
from trimtab.testing import cluster, node

OLD = "default/web-0"
OWN = {SAFE_TO_EVICT: "true", COST: "5"}


def web(scene, on=("old",), proving=0, **kubelets):
    """`web-0` belongs on `new`. Its replacement must be Ready for so many seconds."""
    objects = deployment("web", list(on), cpu=1, annotations=OWN)
    objects[1]["spec"]["minReadySeconds"] = proving
    objects[1]["spec"]["template"]["metadata"]["annotations"] = OWN
    objects[2]["metadata"]["ownerReferences"][0]["blockOwnerDeletion"] = True
    scene.plane.load([retiring("old"), node("new", cpu=64), node("crowded", cpu=2), *objects])
    return scene.come_alive(**kubelets)


def in_mid_surge(scene, on=("old",), **kubelets):
    """The process is dead, and both pods are Ready. Gives the pods as they were."""
    web(scene, on, proving=600, **kubelets)
    before, process = identities(scene), scene.start("--surge")
    process.wait_until(lambda: scene.ready_on("new"), "the replacement")
    process.kill()
    return before


def once(relay, words, act):
    """Acts just before the first such request reaches the API server."""

    def before(request):
        if all(word in request for word in words) and not done:
            done.append(request)
            act()

    done, relay.before = [], before
    return done


def annotations(scene):
    return scene.api.get("Pod", OLD)["metadata"]["annotations"]


def test_kubectl_drain_accepts_a_node_with_a_released_pod(scene):
    in_mid_surge(scene)
    command = [scene.plane.program("kubectl"), f"--kubeconfig={scene.plane.kubeconfig}", "drain", "old"]
    drain = scene.plane.run(command)
    assert drain.wait() == 0, drain.log()
    assert (scene.staying_on("old"), scene.ready_on("new")) == ([], 1)


def test_both_autoscalers_are_kept_off_until_the_pod_is_given_back(scene):
    before = in_mid_surge(scene)
    assert annotations(scene).items() >= AUTOSCALER_MARKS.items()
    scene.command("cleanup")
    wait_for(lambda: identities(scene) == before, "the replacement to go")


async def test_the_marks_come_off_a_pod_that_stays_released(scene, client):
    web(scene)
    async with Mirror(client).running() as mirror:
        await mirror.wait_synced()
        surges, pods = Surges(client, mirror, Store(client, STATE), "us", None), mirror.cluster.pods
        await surges.release(pods[OLD], datetime.now(UTC) + timedelta(minutes=1), client)
        await mirror.confirm(0)
        await surges.unmark(pods[OLD])
        await mirror.confirm(0)
        assert annotations(scene) == OWN | {RELEASED: str(Release.on(pods[OLD]))}
        scene.api.patch("Pod", OLD, {"metadata": {"annotations": AUTOSCALER_MARKS}})  # now they are somebody else's
        await surges.recover()
    assert annotations(scene) == OWN | AUTOSCALER_MARKS


async def test_a_pod_that_another_run_has_released_anew_is_no_longer_ours(scene, client):
    web(scene)
    async with Mirror(client).running() as mirror:
        await mirror.wait_synced()
        surges, pods = Surges(client, mirror, Store(client, STATE), "us", None), mirror.cluster.pods
        await surges.release(pods[OLD], datetime.now(UTC) + timedelta(minutes=1), client)
        await mirror.confirm(0)
        theirs = str(replace(Release.on(pods[OLD]), by="them"))
        scene.api.patch("Pod", OLD, {"metadata": {"annotations": {RELEASED: theirs}}})
        await mirror.confirm(0)
        await surges.recover()
    assert annotations(scene)[RELEASED] == theirs


def test_an_eviction_that_arrives_after_a_give_back_leaves_the_pod(scene, relay):
    def give_back():
        scene.api.delete("ConfigMap", STATE)  # as if the claim had lapsed while the eviction was on its way
        scene.command("cleanup")

    web(scene)
    witness, raced = Witness(scene), once(relay, ["/eviction"], give_back)
    scene.start("--surge", kubeconfig=relay.kubeconfig).wait()
    assert raced and witness.dark == set()
    assert [each["metadata"]["name"] for each in live_pods(scene)] == ["web-0"]


async def test_no_budget_is_spent_on_a_pod_that_has_changed_since_it_was_seen(scene, relay, client):
    in_mid_surge(scene)
    seen = cluster(scene.api.get("Pod", OLD)).pods[OLD]
    scene.api.patch("Pod", OLD, {"metadata": {"annotations": {"a": "b"}}})
    failure = await evict_released(client, Mock(), seen, None)
    assert failure.cause is Cause.CHANGED and not any("/eviction" in each for each in relay.requests)


def test_a_harmless_change_just_before_the_eviction_only_delays_it(scene, relay):
    web(scene)
    raced = once(relay, ["/eviction"], lambda: scene.api.patch("Pod", OLD, {"metadata": {"annotations": {"a": "b"}}}))
    log = scene.run_once("--surge", kubeconfig=relay.kubeconfig)
    assert raced and (scene.staying_on("old"), scene.ready_on("new")) == ([], 1) and "Undoing" not in log


def test_a_pod_that_has_begun_to_leave_is_not_given_back_and_its_replacement_keeps_no_mark(scene, relay):
    in_mid_surge(scene, gone_after=600)
    raced = once(relay, ["PATCH", "/pods/web-0"], lambda: scene.api.delete("Pod", OLD, grace=600))
    assert scene.plane.trimtab("cleanup", f"--kubeconfig={relay.kubeconfig}").wait() == 0
    assert raced and RELEASED in annotations(scene)
    assert [(is_ready(each), each["metadata"]["annotations"]) for each in live_pods(scene)] == [(True, OWN)]


def test_move_names_the_replacement_that_is_there(scene, relay):
    web(scene)
    raced = once(relay, ["/eviction"], lambda: scene.api.delete("Pod", scene.staying_on("new")[0]["metadata"]["name"]))
    move = scene.plane.trimtab("move", OLD, "--surge", "--yes", *scene.flags, f"--kubeconfig={relay.kubeconfig}")
    assert move.wait() == 0 and raced, move.log()
    (new,) = live_pods(scene)
    assert f"Moved: default/{new['metadata']['name']} is Ready" in move.log()


def test_undoing_removes_the_ready_replacement_and_not_a_sibling_that_shares_a_node(scene):
    before = in_mid_surge(scene, ["old", "crowded", "crowded"])
    scene.command("cleanup")
    wait_for(lambda: len(live_pods(scene)) == 3, "one pod to go")
    assert identities(scene) == before


def test_under_a_memory_autoscaler_three_are_evicted_and_a_lone_pod_surges_with_a_warning(scene):
    def measure():
        for each in (pod["metadata"] for pod in api.list("Pod") if is_ready(pod)):
            metadata = {field: each[field] for field in ("name", "namespace", "labels")}
            usage = {"window": "1s", "containers": [{"name": "main", "usage": {"memory": "62Mi"}}]}
            with suppress(ApiFailure):
                api.create({"apiVersion": "metrics.k8s.io/v1beta1", "kind": "PodMetrics", "metadata": metadata} | usage)
        return True

    def measured():
        return [each["status"].get("currentMetrics") for each in api.list("HorizontalPodAutoscaler")]

    plane, api = scene.plane, scene.api
    define(api, "metrics.k8s.io/v1beta1", "PodMetrics", "pods")
    plane.load([node("old")])
    for name, replicas in ("lone", 1), ("three", 3):
        manifest = rollouts.deployment(name)
        manifest["spec"] |= {"replicas": replicas, "minReadySeconds": 3}
        manifest["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["memory"] = "100Mi"
        plane.load([manifest, autoscaler(name)])
    plane.start_controllers(), plane.start_scheduler(), plane.start_kubelets()
    wait_for(lambda: scene.ready_on("old") == 4)
    wait_for(lambda: measure() and all(each and each[0]["type"] for each in measured()), "both to be measured")
    plane.load([node("new")])
    api.patch("Node", "old", {"spec": {"taints": [{"key": "retired", "effect": "NoSchedule"}]}})
    process = scene.start("--surge")
    wait_for(lambda: measure() and not process.running, "the cycle to end")
    sizes = {each["metadata"]["name"]: each["spec"]["replicas"] for each in api.list("Deployment")}
    assert (sizes["three"], scene.staying_on("old"), left_behind(scene)) == (3, [], []), process.log()
    assert sizes["lone"] > 1  # so the warning is true
    assert "default/Deployment/lone can only move by a surge" in process.log()
