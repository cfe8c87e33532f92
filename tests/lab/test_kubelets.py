from lab.controlplane import is_ready, wait_for
from lab.controlplane.faults import Stuck, bad_image, dead_node, slow_exits, slow_starts
from trimtab.testing import node


def pod(name, node="good", **spec):
    spec |= {"nodeName": node, "containers": [{"name": "app", "image": name}]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}


def test_faults_show_as_a_kubelet_reports_them_and_end_with_their_repair(plane):
    def seen():
        return {
            each["metadata"]["name"]: (each["status"]["phase"], state.get("waiting", {}).get("reason"), is_ready(each))
            for each in plane.api.list("Pod")
            for state in [status["state"] for status in each["status"].get("containerStatuses", ())]
        }

    kubelets = plane.start_kubelets(starts=lambda each: each["metadata"]["name"] != "silent")
    dead = kubelets.inject(dead_node("bad"))
    kubelets.inject(bad_image("missing"))
    kubelets.inject(bad_image("crashing", Stuck.CRASHING))
    kubelets.inject(slow_starts(3600, lambda each: each["metadata"]["name"] == "slow"))
    kubelets.inject(slow_exits(3600))
    plane.load(map(pod, ("silent", "healthy", "missing", "crashing", "slow")))
    plane.load([pod("unlucky", "bad"), pod("with-setup", "bad", initContainers=[{"name": "setup", "image": "setup"}])])
    ready = ("Running", None, True)
    expected = {
        "healthy": ready,
        "unlucky": ("Pending", "ContainerCreating", False),
        "with-setup": ("Pending", "PodInitializing", False),
        "missing": ("Pending", "ImagePullBackOff", False),
        "crashing": ("Running", "CrashLoopBackOff", False),
        "slow": ("Running", None, False),
    }
    wait_for(lambda: seen() == expected, "the faults to show", 60)

    plane.api.delete("Pod", "default/healthy", grace=None)
    kubelets.repair(dead)
    wait_for(lambda: seen() == expected | {"unlucky": ready, "with-setup": ready}, "the node's pods alone to start", 60)

    kubelets.repair()
    kubelets.starts = lambda _: True
    rest = dict.fromkeys(expected.keys() - {"healthy"} | {"silent"}, ready)
    wait_for(lambda: seen() == rest, "all to start or end", 60)


def test_a_pod_that_crashes_after_it_was_ready_leaves_its_service_until_it_is_mended(plane):
    def serving():
        endpoints = (each for part in plane.api.list("EndpointSlice") for each in part["endpoints"] or ())
        return {each["targetRef"]["name"]: each["conditions"]["ready"] for each in endpoints}

    def since(name):
        conditions = plane.api.get("Pod", f"default/{name}")["status"]["conditions"]
        return {each["type"]: each["lastTransitionTime"] for each in conditions}

    spec = {"selector": {"app": "web"}, "ports": [{"port": 80}]}
    plane.load([node("good"), {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": spec}])
    plane.start_controllers()
    kubelets = plane.start_kubelets()
    kubelets.crashes_after = lambda each: 1.1 if each["metadata"]["name"] == "frail" else None
    plane.load(pod(name) | {"metadata": {"name": name, "labels": {"app": "web"}}} for name in ("frail", "sound"))
    wait_for(lambda: serving() == {"frail": False, "sound": True})
    assert since("frail")["Ready"] > since("frail")["Initialized"]
    kubelets.crashes_after = lambda _: None
    wait_for(lambda: serving() == {"frail": True, "sound": True})
