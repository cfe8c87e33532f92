"""A live cluster whose workloads all run on the node `old`, and stock kubectl to drain it."""

import json
from collections import Counter

from lab.controlplane import is_ready, key_of, wait_for
from lab.controlplane.interceptors import Interceptors
from tests.live.descheduler.rollouts import Witness, at_least_one, deployment, left_behind, live_pods, retire_under
from tests.live.descheduler.scene import Scene
from trimtab.testing import node, workload


def replicated(name, replicas):
    manifest = deployment(name)
    manifest["spec"]["replicas"] = replicas
    return manifest


def stateful_set(name, replicas):
    return workload(name, [None] * replicas, kind="StatefulSet", cpu="10m")[0]


class Fewest(Witness):
    """Also notes the fewest Ready pods that each workload ever has."""

    def __init__(self, scene):
        self.fewest = None
        super().__init__(scene)

    def _watch(self, api):
        self.fewest = {app: len(pods) for app, pods in self._serving.items()}
        super()._watch(api)

    def _note(self, change, pod):
        super()._note(change, pod)
        if self.fewest is not None:
            self.fewest = {app: min(least, len(self._serving[app])) for app, least in self.fewest.items()}


class Site(Scene):
    def open(self, lone, *flags, budgets=0, more=(), **options):
        """`lone` Deployments, `app00` and so on, of which the first are under `minAvailable: 1`."""
        interceptors = Interceptors(self.plane, *flags, **options)
        names = [f"app{n:02}" for n in range(lone)]
        self.kubelets = retire_under(self, 0, nodes=())
        self.api.patch("Node", "old", {"spec": {"taints": None}})
        self.plane.load([*map(deployment, names), *map(at_least_one, names[:budgets]), *more])
        self.wanted = Counter(dict.fromkeys(names, 1))
        self.wanted.update({each["metadata"]["name"]: each["spec"].get("replicas", 0) for each in more})
        self.wait_until_whole()
        wait_for(lambda: all(each["status"].get("currentHealthy") for each in self.api.list("PodDisruptionBudget")))
        self.plane.load([node("new")])
        self.witness = Fewest(self)
        return interceptors

    def drain(self, *flags, node="old"):
        kubectl = self.plane.program("kubectl")
        return self.plane.run([kubectl, f"--kubeconfig={self.plane.kubeconfig}", "drain", node, *flags])

    def cordon(self, name="old", unschedulable=True):
        self.api.patch("Node", name, {"spec": {"unschedulable": unschedulable}})

    def pod_of(self, app, on="old"):
        return next(key_of(each) for each in self.staying_on(on) if each["metadata"]["labels"]["app"] == app)

    def released(self):
        return left_behind(self)

    def is_whole(self):
        """No pod is missing, doubled, released or marked."""
        pods = live_pods(self)
        marks = [key for each in pods for key in each["metadata"].get("annotations", {})]
        apps = Counter(each["metadata"]["labels"]["app"] for each in pods)
        return apps == +self.wanted and all(map(is_ready, pods)) and not marks

    def wait_until_whole(self):
        wait_for(self.is_whole, "every workload to have just its pods")

    def state(self):
        found = self.api.get("ConfigMap", "kube-system/trimtab-descheduler") or {}
        return found.get("data", {})

    def ledger(self):
        return json.loads(self.state().get("interceptor.json", "{}"))

    def record(self):
        """The annotations of the interceptor's Events."""
        events = (each for each in self.api.list("Event") if each["reportingComponent"] == "trimtab.interceptor")
        return [
            {key.removeprefix("trimtab.io/"): value for key, value in each["metadata"]["annotations"].items()}
            | {"type": each["type"], "about": "{kind}/{name}".format(**each["involvedObject"]), "note": each["message"]}
            for each in events
        ]

    def outcomes(self, count):
        """By workload, once there are so many Events."""
        wait_for(lambda: len(self.record()) >= count, "the Events")
        return sorted((each["about"], each["outcome"]) for each in self.record())
