"""Changes to a cluster, as a watch would deliver them. Times are in seconds."""

from copy import deepcopy
from datetime import UTC, datetime, timedelta

import pytest

from tests.descheduling.plans import deployment
from trimtab.objects.decoder import Decoder
from trimtab.sentinel.disruptions.actors import Statement
from trimtab.sentinel.disruptions.record import Evidence
from trimtab.sentinel.disruptions.tracker import Tracker
from trimtab.testing import cluster, node, workload

START = datetime(2026, 3, 1, tzinfo=UTC)
EVICTED, WEB = "EvictionByEvictionAPI", "default/Deployment/web"


def at(second):
    return START + timedelta(seconds=second)


def service(name, **selector):
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": {"selector": selector}}


def lost(name):
    made = node(name)
    made["status"]["conditions"] = [{"type": "Ready", "status": "Unknown"}]
    return made


class World:
    def __init__(self, *objects, known=()):
        self.pods = {each["metadata"]["name"]: deepcopy(each) for each in objects if each["kind"] == "Pod"}
        self.cluster = cluster(node("a"), node("b"), *objects)
        self.tracker = Tracker(self.cluster, known)

    def put(self, second, manifest, late=False):
        new = Decoder().convert(manifest)
        old = self.cluster.get(new.kind, new.key)
        self.cluster.put(new)
        self.tracker.changed(old, new, at(second), late)

    def condition(self, second, name, type, status, **more):
        conditions = [each for each in self.pods[name]["status"]["conditions"] if each["type"] != type]
        added = {"type": type, "status": status, "lastTransitionTime": at(second).isoformat(), **more}
        self.pods[name]["status"]["conditions"] = [*conditions, added]

    def ready(self, second, name, status):
        self.condition(second, name, "Ready", status)
        self.put(second, self.pods[name])

    def delete(self, second, name, reason=None, message=""):
        if reason:
            self.condition(second, name, "DisruptionTarget", "True", reason=reason, message=message)
            self.put(second, self.pods[name])
        self.pods[name]["metadata"]["deletionTimestamp"] = at(second + 30).isoformat()
        self.put(second, self.pods[name])

    def remove(self, second, name):
        old = self.cluster.pods[f"default/{name}"]
        self.cluster.discard("Pod", old.key)
        self.tracker.changed(old, None, at(second))

    def replace(self, second, like, arrives=None):
        name = f"{like}x"
        new = self.pods[name] = deepcopy(self.pods[like])
        new["metadata"] |= {"name": name, "uid": name, "deletionTimestamp": None}
        new["spec"]["nodeName"], new["status"] = "b", {"phase": "Running", "conditions": []}
        self.condition(second, name, "Ready", "True")
        self.put(arrives or second, new, late=bool(arrives))

    def say(self, second, actor, **fields):
        self.tracker.heard(Statement("pod-default-web-0", "default/web-0", at(second), actor, **fields))

    @property
    def found(self):
        return list(self.tracker.disruptions.values())

    @property
    def only(self):
        (found,) = self.found
        return found


@pytest.fixture
def world():
    return World(*deployment("web", ["a"]), service("web", app="web"))


@pytest.mark.parametrize(
    ("reason", "message", "kind", "actor"),
    [
        (EVICTED, "", "eviction", "unknown"),
        ("PreemptionByScheduler", "volcano: preempting to accommodate", "preemption", "volcano"),
        ("DeletionByTaintManager", "", "taint", "taint-eviction-controller"),
        ("DeletionByPodGC", "", "lost-node", "unknown"),
    ],
)
def test_a_disruption_is_recorded_once_with_its_outages(world, reason, message, kind, actor):
    world.delete(10, "web-0", reason, message)
    assert world.only.still_down
    world.ready(11, "web-0", "False")
    world.remove(12, "web-0")
    world.replace(17.5, "web-0")
    found = world.only
    assert (found.kind, found.actor, found.node, found.down_seconds, found.still_down) == (kind, actor, "a", 7.5, False)
    assert [each.subject for each in found.outages] == [WEB, "default/Service/web"]


def test_what_an_owner_deletes_is_none_even_if_it_is_evicted_as_it_ends(world):
    world.delete(1, "web-0")
    world.delete(2, "web-0", EVICTED)
    world.say(2, "cluster-autoscaler", certain=False)
    world.remove(3, "web-0")
    assert world.found == []


def test_a_mark_whose_deletion_failed_is_none(world):
    world.condition(1, "web-0", "DisruptionTarget", "True", reason=EVICTED)
    world.ready(1, "web-0", "False")
    world.condition(120, "web-0", "DisruptionTarget", "False")
    world.delete(130, "web-0")
    assert world.found == []


def test_a_finished_job_is_none_and_a_running_one_is_no_service():
    world = World(*workload("done", ["a"], kind="Job"), *workload("busy", ["a"], kind="Job"))
    world.pods["done-0"]["status"]["phase"] = "Succeeded"
    world.ready(1, "done-0", "False")
    world.delete(2, "done-0", EVICTED)
    world.delete(2, "busy-0", EVICTED)
    assert (world.only.pod, world.only.down_seconds) == ("default/busy-0", 0)


def test_a_pod_that_did_not_serve_takes_nothing_down(world):
    world.ready(1, "web-0", "False")
    world.delete(5, "web-0", EVICTED)
    assert (world.only.time, world.only.outages, world.only.was_ready) == (at(5), (), False)


def test_a_service_goes_down_while_its_workload_serves():
    *owners, leader, follower = deployment("web", ["a", "b"])
    leader["metadata"]["labels"] = leader["metadata"]["labels"] | {"role": "leader"}
    world = World(*owners, leader, follower, service("writes", role="leader"), service("reads", app="web"))
    world.delete(0, "web-0", EVICTED)
    world.pods["web-1"]["metadata"]["labels"] = leader["metadata"]["labels"]
    world.put(4, world.pods["web-1"])
    assert ([each.subject for each in world.only.outages], world.only.down_seconds) == (["default/Service/writes"], 4)


def test_a_released_pod_serves_its_deployment_and_its_eviction_costs_nothing():
    top, replica_set, old, new, other = deployment("web", ["a", "b", "b"])
    old["metadata"] |= {k: replica_set["metadata"][k] for k in ["ownerReferences"]}
    old["metadata"]["annotations"] = {"trimtab.io/released": "{}"}
    world = World(top, replica_set, old, new)
    world.delete(0, "web-1", EVICTED)
    world.put(1, other)
    world.delete(2, "web-0", EVICTED)
    assert [(each.workload, each.down_seconds) for each in world.found] == [(WEB, 0), (WEB, 0)]
    assert world.found[1].surged_at


def test_node_pressure_is_timed_from_when_the_pod_stopped(world):
    world.ready(10, "web-0", "False")
    world.pods["web-0"]["status"] |= {"phase": "Failed", "reason": "Evicted"}
    world.condition(30, "web-0", "DisruptionTarget", "True", reason="TerminationByKubelet", message="low on memory")
    world.put(30, world.pods["web-0"])
    world.replace(35, "web-0")
    assert (world.only.kind, world.only.reason, world.only.down_seconds) == ("node-pressure", "low on memory", 25)


@pytest.mark.parametrize("node_first", [True, False])
def test_a_lost_node_counts_once_from_when_it_was_lost_even_across_a_restart(world, node_first):
    steps = [lambda: world.put(0, lost("a")), lambda: world.ready(0, "web-0", "False")]
    for step in steps if node_first else reversed(steps):
        step()
    world.tracker = Tracker(world.cluster, world.found)
    world.tracker.review(at(200), at(-7200))
    world.delete(300, "web-0", "DeletionByTaintManager")
    world.replace(305, "web-0")
    assert (world.only.kind, world.only.actor, world.only.down_seconds) == ("lost-node", "unknown", 305)


def test_a_pod_that_comes_back_with_its_node_can_be_taken_again(world):
    world.put(0, lost("a"))
    world.ready(0, "web-0", "False")
    world.put(20, node("a"))
    world.ready(21, "web-0", "True")
    world.delete(60, "web-0", EVICTED)
    assert [(each.kind, each.still_down) for each in world.found] == [("lost-node", False), ("eviction", True)]


def test_a_daemon_goes_with_its_node():
    world = World(*workload("agent", ["a"], kind="DaemonSet"))
    world.put(0, lost("a"))
    world.ready(0, "agent-0", "False")
    world.delete(60, "agent-0", "DeletionByPodGC")
    assert world.found == []


@pytest.mark.parametrize(
    ("marks", "actor"),
    [
        ({"taints": ["karpenter.sh/disrupted:NoSchedule"]}, "karpenter"),
        ({"taints": ["ToBeDeletedByClusterAutoscaler=1:NoSchedule"]}, "cluster-autoscaler"),
        ({"taints": ["DeletionCandidateOfClusterAutoscaler=1:PreferNoSchedule"]}, "unknown"),
        ({"unschedulable": True}, "unknown"),
    ],
)
def test_only_the_mark_of_a_drain_names_an_actor(world, marks, actor):
    world.put(0, node("a", **marks))
    world.delete(1, "web-0", EVICTED)
    assert world.only.actor == actor


def test_better_evidence_wins_in_whatever_order_it_comes(world):
    world.put(0, node("a", taints=["karpenter.sh/disrupted:NoSchedule"]))
    world.say(1, "alice", evidence=Evidence.INTERCEPTOR, certain=False)
    world.delete(1, "web-0", EVICTED)
    world.say(2, "descheduler", reason="PodLifeTime")
    assert (world.only.actor, world.only.program, world.only.reason) == ("alice", "descheduler", "PodLifeTime")


@pytest.mark.parametrize(("gave_up", "evicted"), [(True, 130), (False, 3000)])
def test_an_attempt_that_was_given_up_or_is_long_past_names_nobody(world, gave_up, evicted):
    world.say(0, "cluster-autoscaler", certain=False)
    world.say(120, "cluster-autoscaler", certain=False, withdrawn=gave_up)
    world.delete(evicted, "web-0", EVICTED)
    assert world.only.actor == "unknown"


def test_a_plain_deletion_counts_once_karpenter_owns_up_to_it(world):
    world.delete(0, "web-0")
    world.replace(3, "web-0")
    world.say(4, "karpenter")
    assert (world.only.actor, world.only.down_seconds) == ("karpenter", 3)


def test_a_change_that_arrives_late_is_timed_by_the_pod(world):
    world.delete(0, "web-0", EVICTED)
    world.replace(5, "web-0", arrives=90)
    assert world.only.down_seconds == 5


def test_an_outage_lasts_until_the_workload_is_no_longer_wanted_and_is_then_forgotten(world):
    world.delete(0, "web-0", EVICTED)
    world.remove(1, "web-0")
    world.tracker.unsaved.clear()
    world.tracker.review(at(9000), at(1800))
    assert (world.only.still_down, world.only.down_seconds) == (True, 9000)
    world.put(9001, deployment("web", [])[1])
    world.tracker.review(at(9010), at(9999))
    assert [each.abandoned for each in world.only.outages] == [True, True]
    world.tracker.unsaved.clear()
    world.tracker.review(at(9020), at(9999))
    assert world.found == []
