import signal

from lab.controlplane import is_ready, wait_for
from tests.descheduling.plans import deployment
from trimtab.testing import node, workload


def move(scene, *arguments):
    return scene.plane.trimtab("move", *arguments, *scene.flags, f"--kubeconfig={scene.plane.kubeconfig}")


def test_a_move_asks_refuses_another_landing_and_is_followed_until_ready(scene):
    """The scheduler prefers the roomy node that the pod is on, so the move takes a hold."""
    scene.plane.load([node("a", cpu=64), node("b"), node("c", cpu=2), *workload("web", ["a"], cpu=1)])
    scene.come_alive()
    unasked, elsewhere = move(scene, "web-0"), move(scene, "web-0", "--to=c", "--yes")
    assert unasked.wait() == 1 and "That is an OUTAGE" in unasked.log() and "pass --yes" in unasked.log()
    assert elsewhere.wait() == 1 and "default/web-0 stays" in elsewhere.log()
    assert scene.ready_on("a") == 1
    moved = move(scene, "default/web-0", "--yes")
    assert moved.wait() == 0 and "is Ready on b" in moved.log(), moved.log()
    assert (scene.ready_on("b"), scene.staying_on("a")) == (1, [])
    assert not scene.api.get("Node", "a")["spec"].get("taints")


def test_ctrl_c_undoes_a_surge_and_the_move_can_then_be_made(scene):
    scene.plane.load([node("a"), node("b", cpu=64), *deployment("web", ["a"], cpu=1)])
    kubelets = scene.come_alive(starts=lambda _: False)
    (before,) = scene.api.list("Pod")
    surging = move(scene, "web-0", "--surge", "--yes")
    surging.wait_for_log("is starting on b")
    surging.send(signal.SIGINT)
    assert surging.wait() == 130, surging.log()
    after = scene.api.get("Pod", "default/web-0")
    assert is_ready(after)
    assert (after["metadata"]["labels"], after["metadata"].get("annotations", {})) == (
        before["metadata"]["labels"],
        {},
    ), surging.log()
    assert [owner["kind"] for owner in after["metadata"]["ownerReferences"]] == ["ReplicaSet"]
    wait_for(lambda: not scene.staying_on("b"), "the replacement to be deleted")

    kubelets.starts = lambda _: True
    again = move(scene, "web-0", "--surge", "--yes")
    assert again.wait() == 0, again.log()
    assert again.log().index("is Ready on b") < again.log().index("Evicted default/web-0")
