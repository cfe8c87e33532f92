"""What a single audit makes of what is still to be seen. Times are in minutes."""

import json

import pytest

from tests.sentinel.commands import audit, firing, sentinel
from tests.sentinel.disruptions.test_tracker import lost, service
from tests.sentinel.scrapes import minutes
from tests.sentinel.test_cluster_audits import eviction
from tests.sentinel.test_harm import OLD, app, at, failing, pending, running
from trimtab.sentinel.archive import default_path, record
from trimtab.sentinel.disruptions.record import Period
from trimtab.testing import node

USER = "system:serviceaccount:kube-system:karpenter"


def said(author, reason, message, minute=0, name="web-gone", uid="u1"):
    about = {"kind": "Pod", "namespace": "default", "name": name, "uid": uid}
    metadata = {"name": f"{author}.{reason}"}
    fields = {"reason": reason, "message": message, "source": {"component": author}, "lastTimestamp": at(minute)}
    return {"apiVersion": "v1", "kind": "Event", "metadata": metadata, "involvedObject": about, **fields}


def let_through(name="web-gone", uid="u1", seconds="0"):
    facts = {"pod": f"default/{name}", "pod-uid": uid, "from": "a", "evictor": USER, "outcome": "x", "seconds": seconds}
    return {
        "apiVersion": "events.k8s.io/v1",
        "kind": "Event",
        "metadata": {"name": "web.1", "annotations": {f"trimtab.io/{key}": value for key, value in facts.items()}},
        "regarding": {"kind": "ReplicaSet", "namespace": "default", "name": "web"},
        "reportingController": "trimtab.interceptor",
        "eventTime": at(0),
    }


KARPENTER = said("karpenter", "Evicted", "Evicted pod: Underutilized")
SCALE_DOWN = said("cluster-autoscaler", "ScaleDown", "deleting pod for node scale down")
NOISE = said("kubelet", "Killing", "Stopping container")


@pytest.fixture
def audit_at(save):
    def run(minute, objects, *flags):
        return audit("-f", save("dump", node("a"), NOISE, *objects), "--now", at(minute), *flags)

    return run


def web(*pods, **fields):
    return app(*pods, evicted=(), **fields)


def listed():
    return json.loads(sentinel("disruptions", "-o", "json").stdout)


@pytest.mark.parametrize(
    ("events", "kind", "actor"),
    [
        ([KARPENTER], "eviction", "karpenter"),
        ([SCALE_DOWN], "eviction", "cluster-autoscaler"),
        ([KARPENTER, let_through()], "eviction", USER),
        ([said("default-scheduler", "Preempted", "Preempted by pod 1 on node a")], "preemption", "default-scheduler"),
        ([said("kubelet", "Evicted", "The node was low on resource: memory.")], "node-pressure", "kubelet"),
        ([said("c", "TaintManagerEviction", "Marking for deletion Pod")], "taint", "taint-eviction-controller"),
    ],
)
def test_each_programs_event_makes_one_disruption_told_once(audit_at, events, kind, actor):
    objects = [*web(running(0)), service("front", app="web"), *events]
    first, second = audit_at(10, objects), audit_at(11, objects)
    assert (first["disruptions_by_actor"], first["pods_evicted"]) == ({actor: 1}, 0)
    assert "for up to 30s" in firing(first)["outage"] and "with it default/Service/front" in firing(first)["outage"]
    assert (second["disruptions_by_actor"], firing(second)) == ({}, {})
    assert [(each["kind"], each["actor"], each["down_seconds"]) for each in listed()] == [(kind, actor, 30)]


@pytest.mark.parametrize(
    "events",
    [
        pytest.param([let_through("web-0", "pod-default-web-0")], id="a budget refused it after all"),
        pytest.param([SCALE_DOWN, said("cluster-autoscaler", "ScaleDownFailed", "", 2)], id="given up"),
        pytest.param([said("c", "TaintManagerEviction", "Cancelling deletion of Pod")], id="the taint was lifted"),
        pytest.param([said("kubelet", "Evicted", "Pod ephemeral local storage usage exceeds")], id="its own limit"),
        pytest.param([said("trimtab.descheduler", "PodMoved", "trimtab evicted")], id="the word to the team"),
        pytest.param([eviction("web-gone", eventTime=at(0), reason="RemoveFailedPods")], id="it had ended"),
    ],
)
def test_what_is_no_disruption(audit_at, events):
    assert audit_at(10, [*web(running(0)), *events])["disruptions_by_actor"] == {}


def test_a_surge_costs_no_seconds_and_a_later_scale_up_is_not_its_harm(audit_at):
    assert firing(audit_at(20, [*web(running(-2, -0.1), pending(5)), let_through(seconds="121")])) == {}
    assert [each["down_seconds"] for each in listed()] == [0]


def test_a_flag_narrows_harm_and_outage_and_all_are_recorded(audit_at):
    objects = [*web(pending(0)), KARPENTER, let_through()]
    narrowed = audit_at(10, objects, "--actor=trimtab")
    assert firing(narrowed) == {} and len(listed()) == 1
    assert "no disruption by trimtab that is still to be seen" in narrowed["checks"][-1]["detail"]
    assert list(firing(audit_at(11, objects, "--actor=trimtab", "--actor=karpenter"))) == ["harm", "outage"]


def test_a_drained_pod_is_seen_while_it_ends_and_its_outage_is_carried_on(audit_at):
    controller, old, new = web(OLD, pending(0), replicas=1)
    marked(old, 0, "EvictionByEvictionAPI")["metadata"]["deletionTimestamp"] = at(0.5)
    first = audit_at(0.2, [controller, old, new], "--state-json={}")
    second = audit_at(10, [controller, new], f"--state-json={json.dumps(first['state'])}")
    assert "has had no Ready pod since an eviction at" in firing(first)["outage"]
    assert list(firing(second)) == ["harm", "outage"]


def marked(member, minute, reason):
    target = {"type": "DisruptionTarget", "status": "True", "reason": reason, "lastTransitionTime": at(minute)}
    member["status"] = member["status"] | {"conditions": [*member["status"]["conditions"], target]}
    return member


def test_taking_a_pod_that_was_broken_does_no_harm(audit_at):
    controller, old, new = web(failing(-99, -99), failing(0, 0), replicas=1)
    marked(old, 0, "EvictionByEvictionAPI")["metadata"]["deletionTimestamp"] = at(0.5)
    assert firing(audit_at(0.2, [controller, old, new])) == firing(audit_at(10, [controller, new])) == {}
    assert len(listed()) == 1


def test_a_pod_that_a_kubelet_ended_long_ago_is_no_news(audit_at):
    controller, old, new = web(failing(-9999, -5000, phase="Failed", reason="Evicted"), running(-5000, -9), replicas=1)
    manifest = audit_at(0, [controller, marked(old, -5000, "TerminationByKubelet"), new])
    assert (firing(manifest), manifest["disruptions_by_actor"]) == ({}, {})


def test_a_pod_on_a_lost_node_is_one_disruption_with_its_later_deletion(audit_at):
    gone = lost("a")
    gone["status"]["conditions"][0]["lastTransitionTime"] = at(0)
    assert "since the loss of a node" in firing(audit_at(1, [gone, *web(failing(-99, 0))]))["outage"]
    deletion = said("c", "TaintManagerEviction", "Marking for deletion", 5, "web-0", "pod-default-web-0")
    controller, new = web(running(5))
    new["metadata"] |= {"name": "web-1", "uid": "new"}
    audit_at(10, [gone, controller, new, deletion])
    assert [(each["kind"], each["down_seconds"]) for each in listed()] == [("lost-node", 330)]


def test_an_audit_says_what_it_cannot_see_and_claims_no_more(save):
    flags = ["-f", save("dump", node("a"), NOISE, *web(pending(0)))]
    result = sentinel("audit", *flags, "--now", at(10))
    assert "0 disruptions still to be seen, which may not be all" in result.stdout
    assert "such as kubectl drain's, only until the pod is gone" in result.stderr

    record(default_path(), "kubernetes", [], [Period(minutes(5), minutes(25)), Period(minutes(26), minutes(30))])
    followed, after_a_gap = (audit(*flags, "--now", at(minute)) for minute in (20, 30))
    assert followed["saw_every_disruption"] and "no disruption by anybody left" in followed["checks"][-1]["detail"]
    assert not after_a_gap["saw_every_disruption"] and "12:25:00Z to 2026-03-01T12:26:00Z" in after_a_gap["notes"][0]


def test_an_event_adds_nothing_where_watch_saw_no_disruption(audit_at):
    audit_at(-5, web(OLD))
    record(default_path(), "kubernetes", [], [Period(minutes(-5), minutes(10))])
    assert audit_at(10, [*web(running(0)), SCALE_DOWN])["disruptions_by_actor"] == {}
