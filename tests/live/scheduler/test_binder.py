from pathlib import Path

from tests.live.scheduler.rig import enabled, pod, priority_class, profile
from trimtab.testing import node

PLUGINS = f"--plugin={Path(__file__).with_name('plugins.py')}"
POINTS = ("pre-enqueue", "pre-filter", "filter", "pre-score", "score", "reserve", "permit", "pre-bind", "bind")


def test_a_faulty_plugin_fails_its_pod_and_never_the_process(rig):
    faults = [("raise", point) for point in (*POINTS, "post-bind")]
    faults += [
        ("exit", "filter"),
        ("exit", "permit"),
        ("cancel", "pre-bind"),
        ("refuse", "reserve"),
        ("refuse", "permit"),
    ]
    rig.add(node("a"), node("b"), *(pod(f"{how}-{at}", annotations={f"{how}-at": at}) for how, at in faults))
    process = rig.start(PLUGINS, profiles=[profile(multiPoint=enabled("Faulty"), bind=enabled("Faulty"))])

    for point in POINTS:
        message = rig.event(f"raise-{point}", "FailedScheduling")["message"]
        assert "Faulty" in message and f"broken at {point}" in message
        assert rig.pending(f"raise-{point}")["reason"] == "SchedulerError"
    for name in ("exit-filter", "exit-permit", "cancel-pre-bind"):
        assert rig.pending(name)["reason"] == "SchedulerError"
    for point in ("reserve", "permit"):
        assert rig.pending(f"refuse-{point}", f"not now, says {point}")["reason"] == "Unschedulable"
    assert rig.bound("raise-post-bind")
    assert "unreserved raise-permit" in process.log()
    assert [each["metadata"]["name"] for each in rig.api.list("Pod", fields="spec.nodeName!=")] == ["raise-post-bind"]

    for point in ("pre-enqueue", "permit"):
        rig.api.patch("Pod", f"default/raise-{point}", {"metadata": {"annotations": None}})
        assert rig.bound(f"raise-{point}")


def test_a_pod_or_node_deleted_during_binding_frees_the_room(rig):
    rig.add(priority_class("high", 100), node("a", cpu=1, labels={"hold": "yes"}), pod("doomed", cpu=1))
    process = rig.start(PLUGINS, profiles=[profile(multiPoint=enabled("Hold"))])
    process.wait_for_log("permit doomed on a")
    rig.add(pod("next", cpu=1))
    rig.pending("next", "1 Insufficient cpu")
    rig.api.delete("Pod", "default/doomed")
    process.wait_for_log("permit next on a")

    rig.add(pod("urgent", cpu=1, priorityClassName="high"))
    process.wait_for_log("permit urgent on a")
    assert rig.event("next", "Preempted")
    assert rig.pod("next"), "a pod that was not bound yet goes back to the queue, and is not deleted"

    rig.api.delete("Node", "a")
    words = 'node "a" was deleted before the pod was bound'
    rig.until(lambda: any(each["message"] == words for each in rig.events("urgent", "FailedScheduling")), "its Event")
    rig.add(node("b", cpu=2))
    assert rig.bound("urgent") == rig.bound("next") == "b"


def test_races_with_a_binding_that_is_already_sent(rig, relay):
    def binds(name):
        return [each for each in relay.requests if each.endswith(f"/pods/{name}/binding")]

    def replace_the_pod(request):
        if request.endswith("/replaced/binding") and len(binds("replaced")) == 1:
            rig.api.delete("Pod", "default/replaced")
            rig.api.create(pod("replaced", cpu=64))

    relay.before = replace_the_pod
    relay.loses_answer = lambda request: request.endswith("/unanswered/binding")
    rig.add(node("a", cpu=1), pod("replaced", cpu=1))
    rig.start(kubeconfig=relay.kubeconfig)
    rig.until(lambda: "Insufficient cpu" in str(rig.events("replaced", "FailedScheduling")), "the new pod's turn")
    assert not rig.node_of("replaced")

    rig.add(pod("unanswered", cpu=1))
    rig.add(pod("rival", cpu=1))
    assert rig.event("unanswered", "Scheduled")
    rig.pending("rival", "1 Insufficient cpu")
    assert len(binds("unanswered")) == 1 and not binds("rival")
    assert not rig.events("unanswered", "FailedScheduling")
