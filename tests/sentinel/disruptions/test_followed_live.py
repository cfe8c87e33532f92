"""Real evictors take pods under `sentinel watch`, and a witness with a watch of its own times each outage."""

import json
import os
import threading
import time
from collections import defaultdict
from contextlib import suppress

import msgspec
import pytest

from lab.controlplane import free_port, is_ready, key_of, wait_for
from lab.controlplane.plane import CONTROLLERS
from tests.sentinel.commands import audit, firing, sentinel
from tests.sentinel.policies import policy
from trimtab.objects.kinds import KINDS
from trimtab.sentinel.archive import read_disruptions
from trimtab.sentinel.disruptions.store import Filter
from trimtab.sentinel.sources.events import EVENT
from trimtab.testing import node, pod

UPSTREAM = os.environ.get("TRIMTAB_UPSTREAM_DESCHEDULER")


class Witness:
    def __init__(self, api):
        self.outages, self._serving, self._since = defaultdict(list), defaultdict(set), {}
        threading.Thread(target=self._watch, args=[api], daemon=True).start()

    def _watch(self, api):
        with suppress(ConnectionError):
            for change, each in api.watch("Pod", 900):
                metadata = each["metadata"]
                app = metadata.get("labels", {}).get("app")
                serving = self._serving[app]
                if change != "DELETED" and is_ready(each) and not metadata.get("deletionTimestamp"):
                    serving.add(metadata["uid"])
                    if app in self._since:
                        self.outages[app].append(time.monotonic() - self._since.pop(app))
                elif metadata["uid"] in serving:
                    serving.remove(metadata["uid"])
                    if not serving:
                        self._since[app] = time.monotonic()


class Scene:
    """Each app is a Deployment behind a Service, and starts on the node of its own name."""

    def __init__(self, plane, **replicas):
        self.plane, self.api, self.archive = plane, plane.api, plane.folder / f"sentinel-{time.time_ns()}.db"
        plane.load([node("spare", cpu=64), *(node(app) for app in replicas)])
        for app, count in replicas.items():
            self._deploy(app, count)
        plane.start_controllers([*CONTROLLERS[:4], "taint-eviction-controller"])
        kubelets = plane.start_kubelets(gone_after=0.5)
        plane.start_scheduler()
        wait_for(lambda: sum(map(is_ready, self.api.list("Pod"))) == sum(replicas.values()), "the apps")
        kubelets.ready_after = 3
        self.kubelets, self.witness = kubelets, Witness(self.api)

    def _deploy(self, app, replicas):
        home = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [app]}]}
        wish = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": home}]}
        template = {
            "metadata": {"labels": {"app": app}},
            "spec": pod(app, cpu=1, affinity={"nodeAffinity": wish})["spec"],
        }
        spec = {"replicas": replicas, "selector": {"matchLabels": {"app": app}}, "template": template}
        self.api.create({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": app}, "spec": spec})
        spec = {"selector": {"app": app}, "clusterIP": "None"}
        self.api.create({"apiVersion": "v1", "kind": "Service", "metadata": {"name": app}, "spec": spec})

    def watch(self):
        self.port = free_port()
        flags = [f"--kubeconfig={self.plane.kubeconfig}", f"--state={self.archive}", f"--secure-port={self.port}"]
        process = self.plane.trimtab("sentinel", "watch", *flags, "--schedule=@yearly")
        process.wait_for_log("Audited")
        return process

    def kubectl(self, *arguments):
        process = self.plane.run([self.plane.program("kubectl"), f"--kubeconfig={self.plane.kubeconfig}", *arguments])
        assert process.wait(100) == 0, process.log()
        return process.log()

    def pods(self, app):
        return self.api.list("Pod", labels=f"app={app}")

    def listed(self):
        return json.loads(msgspec.json.encode(read_disruptions(self.archive, Filter())[0]))

    def settled(self, count):
        def look():
            found = self.listed()
            return len(found) >= count and not any(each["still_down"] for each in found) and found

        with suppress(TimeoutError):
            wait_for(look, timeout=60)
        assert look(), json.dumps(self.listed())
        return {each["workload"].rpartition("/")[2]: each for each in self.listed()}

    def assert_timed_rightly(self, app, found):
        (seconds,) = wait_for(lambda: self.witness.outages[app], "the witness")
        print(f"{app}: {found['down_seconds']} s recorded, {seconds:.1f} s witnessed")
        assert abs(found["down_seconds"] - seconds) <= 2
        assert [each["subject"] for each in found["outages"]] == [f"default/Deployment/{app}", f"default/Service/{app}"]


def test_every_evictor_is_recorded_once_and_what_an_owner_does_is_not(plane):
    apps = dict.fromkeys(("drained", "moved", "surged", "preempted", "tainted", "rolled"), 1)
    scene = Scene(plane, **apps, shrunk=2)
    api, watching = plane.api, scene.watch()
    api.create(  # well before its pod, since admission reads the classes from a cache
        {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "high"}, "value": 9}
    )

    moves = [
        plane.trimtab("move", key_of(scene.pods(app)[0]), f"--kubeconfig={plane.kubeconfig}", "--yes", *flags)
        for app, flags in (("moved", ["--no-surge", "--allow-outage"]), ("surged", []))
        if api.patch("Node", app, {"spec": {"unschedulable": True}})
    ]
    assert [each.wait(100) for each in moves] == [0, 0], [each.log() for each in moves]
    api.patch("Deployment", "default/rolled", {"spec": {"template": {"metadata": {"annotations": {"v": "2"}}}}})
    api.patch("Deployment", "default/shrunk", {"spec": {"replicas": 0}})
    api.patch("Node", "tainted", {"spec": {"taints": [{"key": "broken", "effect": "NoExecute"}]}})
    api.create(pod("urgent", cpu=4, priorityClassName="high", nodeSelector={"kubernetes.io/hostname": "preempted"}))
    scene.kubectl("drain", "drained")
    wait_for(
        lambda: [each["metadata"].get("annotations") for each in scene.pods("rolled")] == [{"v": "2"}], "a rollout"
    )
    wait_for(lambda: not scene.pods("shrunk"), "the scale-down")

    found = scene.settled(5)
    assert {app: (each["kind"], each["actor"], each["node"]) for app, each in found.items()} == {
        "drained": ("eviction", "unknown", "drained"),
        "moved": ("eviction", "trimtab", "moved"),
        "surged": ("eviction", "trimtab", "surged"),
        "preempted": ("preemption", "default-scheduler", "preempted"),
        "tainted": ("taint", "taint-eviction-controller", "tainted"),
    }
    assert (found["surged"]["down_seconds"], scene.witness.outages["surged"]) == (0, [])
    for app in found.keys() - {"surged"}:
        scene.assert_timed_rightly(app, found[app])
    for app in "moved", "surged":
        assert f"trimtab evicted {found[app]['pod']} from {app}" in scene.kubectl("describe", "deployment", app)

    before = scene.listed()
    assert watching.stop() == 0 and len(before) == 5
    again = scene.watch()
    assert scene.listed() == before
    assert "the pods were not followed from" in again.log()
    assert "were not followed from" in sentinel("disruptions", f"--state={scene.archive}").stderr
    last = json.loads(sentinel("history", f"--state={scene.archive}", "-o", "json").stdout)[-1]
    assert (last["pods_evicted"], sum(last["disruptions_by_actor"].values())) == (2, 5)
    (outage,) = [check for check in last["checks"] if check["name"] == "outage"]
    assert {each["name"].rpartition("/")[2] for each in outage["workloads"]} == found.keys() - {"surged"}
    wait_for(lambda: 'disruptions_total{actor="trimtab"} 2.0' in (plane.scrape(scene.port) or ""), "the totals")


@pytest.mark.long
def test_an_outage_that_outlasts_a_killed_watch_is_told_and_ends(plane):
    scene = Scene(plane, web=1)
    watching, scene.kubelets.starts = scene.watch(), lambda _: False
    scene.kubectl("drain", "web")
    wait_for(scene.listed, "the record")
    watching.kill()
    by_hand = audit(f"--kubeconfig={plane.kubeconfig}", f"--state={scene.archive}")
    assert "default/Deployment/web has had no Ready pod since an eviction at" in firing(by_hand)["outage"]
    scene.watch()
    scene.kubelets.starts = lambda _: True
    scene.assert_timed_rightly("web", scene.settled(1)["web"])
    assert len(scene.listed()) == 1


@pytest.mark.long
def test_a_role_that_may_only_list_still_audits_and_says_what_it_misses(plane):
    kinds = (EVENT, *KINDS.values())
    rules = [{"apiGroups": [kind.group], "resources": [kind.plural], "verbs": ["list"]} for kind in kinds]
    rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "sentinel"}}
    role, account = {"kind": "ClusterRole", "name": "sentinel"}, {"namespace": "default", "name": "sentinel"}
    binding = {"kind": "ClusterRoleBinding", "roleRef": role, "subjects": [account | {"kind": "ServiceAccount"}]}
    plane.load([rbac | {"kind": "ClusterRole", "rules": rules}, rbac | binding])
    kubeconfig = f"--kubeconfig={plane.kubeconfig_for('default/sentinel')}"
    wait_for(lambda: audit(kubeconfig)["status"] == "NOMINAL", "the role to take effect")
    watching = plane.trimtab("sentinel", "watch", kubeconfig, f"--state={plane.folder / 'list.db'}", "--secure-port=0")
    for words in "status=NOMINAL", "the pods are not followed", "grant `watch`":
        watching.wait_for_log(words)


@pytest.mark.long
@pytest.mark.skipif(not UPSTREAM, reason="set TRIMTAB_UPSTREAM_DESCHEDULER to upstream's program")
def test_upstreams_descheduler_is_named(plane):
    scene = Scene(plane, web=1)
    scene.watch()
    rules = plane.write("policy", policy({"PodLifeTime": {"maxPodLifeTimeSeconds": 0}}, "deschedule"))
    flags = [f"--kubeconfig={plane.kubeconfig}", f"--policy-config-file={rules}", "--bind-address=127.0.0.1"]
    plane.run([UPSTREAM, *flags, f"--secure-port={free_port()}", "--descheduling-interval=1h"])
    found = scene.settled(1)["web"]
    assert (found["kind"], found["actor"], found["reason"]) == ("eviction", "descheduler", "PodLifeTime")
    scene.assert_timed_rightly("web", found)
    assert len(scene.listed()) == 1
