from lab.controlplane import is_ready, wait_for
from tests.scheduling.devices.manifests import FROM_TEMPLATE, OWN, ask, device_class, gpus, template
from trimtab.testing import node, workload


def test_a_pod_with_a_claim_is_moved_and_lands_as_predicted(plane, scene):
    """The roomiest node has the wrong model, and the next roomiest has none."""
    wanted = template("gpu", ask(f'{OWN}.model == "right"'))
    controller = workload("web", ["old"], cpu="1", resourceClaims=FROM_TEMPLATE)[0]
    plane.load([device_class(), wanted, node("old"), gpus("old", 1, model="right"), controller])
    scene.come_alive(ready_after=0.2, gone_after=0.5)
    plane.start_controllers(["resource-claim-controller"])
    wait_for(lambda: scene.ready_on("old"), "the pod to run")
    others = node("wrong", cpu=64), gpus("wrong", 1, model="wrong"), node("none", cpu=32)
    plane.load([*others, node("new"), gpus("new", 1, model="right")])
    plane.api.patch("Node", "old", {"spec": {"taints": [{"key": "retired", "effect": "NoSchedule"}]}})

    log = scene.run_once()
    assert "to=new confidence=exact" in log
    assert "node=new result=predicted" in log
    (replacement,) = scene.staying_on("new")
    assert is_ready(replacement)
    (held,) = [each for each in plane.api.list("ResourceClaim") if "new" in str(each["status"].get("allocation"))]
    assert held["status"]["reservedFor"][0]["uid"] == replacement["metadata"]["uid"]
