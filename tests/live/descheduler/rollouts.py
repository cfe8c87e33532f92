"""Deployments on a live cluster, and a witness of what becomes of their pods."""

import json
import threading
from contextlib import suppress

from lab.controlplane import is_ready, wait_for
from trimtab.descheduling.workloads import RELEASED
from trimtab.testing import budget, node, pod


def deployment(name):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod(name, cpu="10m")["spec"]}
    spec = {"replicas": 1, "selector": {"matchLabels": {"app": name}}, "template": template}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": "default"},
        "spec": spec,
    }


def at_least_one(name):
    return budget(name, allowed=0) | {
        "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": name}}},
        "status": None,
    }


def retire_under(scene, count, budgets=0, nodes=("new",), more=(), available=0):
    """So many Deployments of one replica run on `old`, which is then tainted. Gives the kubelets.

    `available` counts the replicas of the Deployments among `more`.
    """
    plane, names = scene.plane, [f"app{n:02}" for n in range(count)]
    plane.load([node("old"), *map(deployment, names), *map(at_least_one, names[:budgets]), *more])
    plane.start_controllers()
    scene.scheduler = plane.start_scheduler()
    kubelets = plane.start_kubelets()
    total = count + available
    wait_for(lambda: sum(each["status"].get("availableReplicas", 0) for each in scene.api.list("Deployment")) == total)
    wait_for(lambda: all(each["status"].get("currentHealthy") for each in scene.api.list("PodDisruptionBudget")))
    wait_for(
        lambda: all(e["status"].get("readyReplicas") == e["spec"]["replicas"] for e in scene.api.list("StatefulSet"))
    )
    plane.load(node(name) if isinstance(name, str) else name for name in nodes)
    scene.api.patch("Node", "old", {"spec": {"taints": [{"key": "retired", "effect": "NoSchedule"}]}})
    return kubelets


def live_pods(scene):
    return [each for each in scene.api.list("Pod") if "deletionTimestamp" not in each["metadata"]]


def left_behind(scene):
    marked = (
        p
        for p in live_pods(scene)
        if RELEASED in p["metadata"].get("annotations", {}) or p["spec"].get("schedulingGates")
    )
    return [each["metadata"]["name"] for each in marked]


def identities(scene):
    fields = ("uid", "labels", "annotations", "ownerReferences")
    return {each["metadata"]["name"]: [each["metadata"].get(field) for field in fields] for each in live_pods(scene)}


class Witness:
    """Sees every change to a pod, and notes each workload that is ever without a Ready one."""

    def __init__(self, scene):
        self.dark, self._serving = set(), {}
        self.fewest = {}
        """By app, the Ready pods that it had at worst, if it has lost any."""
        self._start = scene.api.request("GET", "/api/v1/pods")
        for each in self._start["items"]:
            self._note("ADDED", each)
        threading.Thread(target=self._watch, args=(scene.api,), daemon=True).start()

    def _watch(self, api):
        with suppress(ConnectionError):
            for line in api.stream(
                f"/api/v1/pods?watch=1&resourceVersion={self._start['metadata']['resourceVersion']}", 200
            ):
                if (event := json.loads(line))["type"] != "ERROR":
                    self._note(event["type"], event["object"])

    def _note(self, change, pod):
        metadata = pod["metadata"]
        app = metadata.get("labels", {}).get("app")
        serving = self._serving.setdefault(app, set())
        if change != "DELETED" and is_ready(pod) and "deletionTimestamp" not in metadata:
            serving.add(metadata["uid"])
        elif metadata["uid"] in serving:
            serving.remove(metadata["uid"])
            self.fewest[app] = min(len(serving), self.fewest.get(app, len(serving)))
            self.dark |= set() if serving else {app}
