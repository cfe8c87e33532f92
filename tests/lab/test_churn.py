from lab.churn.__main__ import DATA
from lab.churn.loop import Result, Trial, run, take_stock
from lab.generate import generate
from lab.generate.apps import App, container, under_deployment
from lab.generate.manifests import controller_objects, pod_object
from trimtab.testing import node


def test_one_turn_of_the_loop(plane):
    spec = {"containers": [container("main", "web:1", {"cpu": "1"})]}
    app = under_deployment(App("web", "default", "ReplicaSet", "0123abcd-0", 1, spec))
    objects = [node("old", taints=["retired=true:NoSchedule"]), node("new")]
    objects += [*controller_objects(app, 1), pod_object(app, "web-0", "old")]
    result = run(plane, objects, Trial(DATA / "policies/node-taints.yaml", cycles=1, surge=True, steer=True))
    assert (result.evictions, result.returned, result.stranded, result.missed) == ([1], 0, 0, 0)
    assert (result.as_planned, result.planned, result.dark, result.deployments) == (1, 1, 0, 1)
    assert result.previewed == 1
    assert (result.before.violations, result.after.violations) == (1, 0)


def test_a_replacement_that_lands_elsewhere_or_nowhere_is_not_as_planned():
    log = [{"msg": "Released pod for a surge", "pod": "surged", "to": "a"}]
    log += [{"msg": "Evicted pod", "pod": pod, "to": "a"} for pod in ("surged", "astray", "pending")]
    log += [{"msg": "Workload did not recover; leaving it alone"}, {"msg": "The brake is set"}]
    take_stock(log, {"surged": ["a"], "astray": ["b"]}, result := Result(None, None))
    assert (result.as_planned, result.planned, result.failed, result.braked) == (1, 3, 1, 1)


def test_deployments_move_no_generated_pod():
    def places(generated):
        return [(each["metadata"]["uid"], each["spec"]) for each in generated.objects() if each["kind"] == "Pod"]

    plain, deployed = generate(10, 9), generate(10, 9, deployments=True)
    kinds = [each["kind"] for each in deployed.objects()]
    assert kinds.count("Deployment") == kinds.count("ReplicaSet") > 0
    assert places(plain) == places(deployed)
    assert all(each["kind"] != "Deployment" for each in plain.objects())
