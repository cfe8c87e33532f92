from tests.live import unreadable
from tests.live.descheduler.scene import Scene
from tests.live.scheduler import rig as scheduler
from trimtab.live.fetch import read_cluster
from trimtab.live.mirror import Mirror
from trimtab.objects.decoder import Decoder
from trimtab.objects.quantity import LARGEST
from trimtab.testing import node, pod

ODD = {"unreadable": "yes"}
PLUGIN = f"--plugin={unreadable.__file__}"


class Choosy(Decoder):
    decode = unreadable.decode


async def test_whatever_the_server_accepts_is_read(plane, client):
    huge = {"exponent": "1e1002", "vast": "1e99999", "digits": "1" + "0" * 5000 + "1"}
    plane.load([node("a"), *(pod(name, on="a", memory=amount) for name, amount in huge.items())])
    plane.load([node("b", cpu="1e1002"), *(pod(name, on="b", cpu=1) for name in ("early", "late", "negative"))])
    granted = {"name": "main", "resources": {"requests": {"cpu": "-1"}}, "allocatedResources": {"cpu": "-1"}}
    for name, status in {
        "early": {"startTime": "0000-01-01T00:00:00+05:00"},
        "late": {"conditions": [{"type": "x", "status": "True", "lastTransitionTime": "9999-12-31T23:59:59-05:00"}]},
        "negative": {"containerStatuses": [granted]},
    }.items():
        plane.api.request("PATCH", plane.api.path("Pod", f"default/{name}", "status"), {"status": status})
    cluster = await read_cluster(client)
    assert [each.requests.held["memory"] for each in cluster.pods_on("a")] == [LARGEST] * 3
    assert [each.requests.held["cpu"] for each in cluster.pods_on("b")] == [1000] * 3
    assert cluster.nodes["b"].allocatable["cpu"] == LARGEST


def test_the_scheduler_binds_nothing_beside_a_pod_or_on_a_node_that_it_cannot_read(plane):
    rig = scheduler.Rig(plane)
    rig.add(node("a"), node("b"), pod("odd", on="a", labels=ODD))
    process = rig.start(PLUGIN)
    process.wait_for_log("Scheduling")
    rig.api.patch("Node", "b", {"metadata": {"labels": ODD}, "spec": {"unschedulable": True}})
    process.wait_for_log("Cannot read an object", 2)
    rig.add(scheduler.pod("plain"), scheduler.pod("tolerant", tolerations=[{"operator": "Exists"}]))
    rig.until(lambda: rig.condition("plain") and rig.condition("tolerant"), "both to be tried")
    assert not rig.node_of("plain") and not rig.node_of("tolerant")
    assert rig.metric("trimtab_scheduler_unreadable_objects") == 2
    rig.api.patch("Pod", "default/odd", {"metadata": {"labels": None}})
    assert rig.bound("plain") == rig.bound("tolerant") == "a"


def test_the_descheduler_goes_on_elsewhere(plane):
    scene = Scene(plane)
    scene.tainted(1, node("other"), pod("odd", on="other", labels=ODD), pod("pending", labels=ODD))
    process = scene.start(PLUGIN, "--descheduling-interval=1h")
    process.wait_until(lambda: not scene.staying_on("old") or "Cycle failed" in process.log(), "a cycle")
    assert not scene.staying_on("old"), process.log()


async def test_a_mirror_and_a_single_reading_close_the_same_nodes(plane, client, until, caplog):
    done = pod("done", on="b", labels=ODD)
    plane.load([node("a"), node("b"), pod("odd", on="a"), done])
    plane.api.request("PATCH", plane.api.path("Pod", "default/done", "status"), {"status": {"phase": "Succeeded"}})
    async with Mirror(client, Choosy()).running() as mirror:
        await mirror.wait_synced()
        before = dict(mirror.cluster.nodes)
        plane.api.patch("Pod", "default/odd", {"metadata": {"labels": ODD}})
        await until(lambda: not mirror.cluster.pods)
        plane.api.patch("Node", "a", {"metadata": {"annotations": {"changed": "while closed"}}})
        await mirror.confirm()
        once = await read_cluster(client, Choosy())
        assert once.nodes == mirror.cluster.nodes
        assert {name: each.unschedulable for name, each in once.nodes.items()} == {"a": True, "b": False}
        assert "closed: Pod default/odd" in caplog.text and not mirror.unreadable
        plane.api.delete("Pod", "default/odd")
        await until(lambda: not mirror.cluster.nodes["a"].unschedulable)
        reopened = mirror.cluster.nodes["a"]
        assert (reopened.allocatable, reopened.annotations) == (before["a"].allocatable, {"changed": "while closed"})


def test_the_sentinel_still_sees_the_rest_and_names_the_pod(plane):
    plane.load([node("a"), node("b"), pod("odd", on="a", labels=ODD)])
    process = plane.trimtab("sentinel", "audit", f"--kubeconfig={plane.kubeconfig}", PLUGIN, "-o", "json")
    assert process.wait() == 0, process.log()
    assert "closed: Pod default/odd" in process.log()
