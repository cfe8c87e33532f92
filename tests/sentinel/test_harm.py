"""`harm` and `outage` on dumps whose pods carry the times that a cluster would give them. Times are in minutes."""

import pytest

from tests.sentinel.commands import audit, firing
from tests.sentinel.scrapes import minutes
from tests.sentinel.test_cluster_audits import eviction
from trimtab.testing import node, workload

DAY = -1440


def at(minute):
    return minutes(minute).isoformat()


def running(created, since=None, ready="True", **status):
    condition = {"type": "Ready", "status": ready, "lastTransitionTime": at(created + 0.5 if since is None else since)}
    return created, {"phase": "Running", "startTime": at(created), "conditions": [condition], **status}


def failing(created, since, **status):
    return running(created, since, "False", **status)


def pending(created):
    return created, {"phase": "Pending"}


def app(*pods, evicted=(0,), name="web", replicas=None, kind="ReplicaSet", reason="PodLifeTime"):
    controller, *members = workload(name, ["a"] * len(pods), kind=kind)
    controller["spec"]["replicas"] = replicas or len(pods)
    for member, (created, status) in zip(members, pods, strict=True):
        member["metadata"]["creationTimestamp"], member["status"] = at(created), status
    events = [eviction(f"{name}-gone{n}", eventTime=at(minute), reason=reason) for n, minute in enumerate(evicted)]
    return [controller, *members, *events]


@pytest.fixture
def audit_at(save):
    def run(minute, objects, *flags):
        return audit("-f", save("dump", node("a"), *objects), "--now", at(minute), "--max-evictions=99", *flags)

    return run


OLD = running(DAY)
CRASHING = {"containerStatuses": [{"state": {"waiting": {"reason": "CrashLoopBackOff"}}}]}


@pytest.mark.parametrize(
    "objects",
    [
        pytest.param(app(failing(DAY, 49.9), OLD, running(0)), id="a day-old pod fails a probe"),
        pytest.param(app(failing(DAY, 49.9), OLD, OLD), id="the same, with the replacement scaled away"),
        pytest.param(app(OLD, failing(0, 49.9)), id="the replacement fails a probe long after it came up"),
        pytest.param(app(OLD, running(0), replicas=5), id="a scale-up has no pods yet"),
        pytest.param(app(OLD, running(0), pending(30)), id="a scale-up finds no room"),
        pytest.param(app(OLD, running(20), pending(30), evicted=[0, 20]), id="a replacement was replaced"),
        pytest.param(app(OLD, running(0), pending(49), evicted=[0, 49]), id="only the latest is still starting"),
        pytest.param(app(pending(DAY), OLD, running(0)), id="it was short before"),
    ],
)
def test_a_shortage_that_no_eviction_caused_is_no_harm(audit_at, objects):
    assert firing(audit_at(50, objects)) == {}


@pytest.mark.parametrize(
    "objects",
    [
        pytest.param(app(OLD, pending(0), running(20)), id="a later scale-up is Ready and the replacement is not"),
        pytest.param(app(OLD, failing(0, 0)), id="the replacement never passed a probe"),
        pytest.param(app(OLD, failing(0, 49.9, **CRASHING)), id="the replacement is Ready between crashes"),
        pytest.param(app(OLD, pending(0), running(20), evicted=[0, 20]), id="a later move went well"),
        pytest.param(app(OLD, replicas=2), id="never replaced"),
    ],
)
def test_a_replacement_that_does_not_come_up_is_harm_after_the_time_allowed(audit_at, objects):
    assert list(firing(audit_at(50, objects))) == ["harm"]
    assert firing(audit_at(50, objects, "--harm-after=1h")) == {}


def test_a_workload_that_was_seen_whole_is_not_blamed_on_the_same_event_again(audit_at):
    audit_at(20, app(OLD, OLD))
    assert firing(audit_at(50, app(OLD, OLD, replicas=5))) == {}
    assert list(firing(audit_at(58, app(OLD, replicas=5, evicted=[0, 51])))) == ["harm"]


def test_the_worst_come_first_and_every_dead_one_is_named(audit_at):
    dented = [each for n in range(18) for each in app(OLD, OLD, pending(0), name=f"a{n}")]
    dead = [each for n in range(10) for each in app(pending(0), name=f"z{n}")]
    (harm,) = [check for check in audit_at(10, dented + dead)["checks"] if check["name"] == "harm"]
    assert harm["detail"].startswith("default/ReplicaSet/z0 has 0 of 1 pod Ready")
    assert all(f"/z{n}" in harm["detail"] for n in range(10))
    assert [each["ready"] for each in harm["workloads"]] == [0] * 10 + [2] * 18


@pytest.mark.parametrize(
    "objects",
    [
        pytest.param(app(running(0)), id="one replica"),
        pytest.param(app(running(0), running(0), evicted=[0, 0.01]), id="both replicas at once"),
        pytest.param(app(running(-1, 0.5), running(0, 2), evicted=[-1, 0]), id="the second before the first was back"),
        pytest.param(app(running(0.4, 0.5), kind="StatefulSet"), id="replaced only once it had ended"),
    ],
)
def test_an_outage_between_two_audits_is_reported_once(audit_at, objects):
    assert "web had no Ready pod for up to 30s" in firing(audit_at(20, objects))["outage"]
    assert firing(audit_at(40, objects)) == {}


@pytest.mark.parametrize(
    "objects",
    [
        pytest.param(app(OLD, running(0)), id="another replica served"),
        pytest.param(app(running(-1, -0.01)), id="the replacement was Ready first"),
        pytest.param(app(running(0), running(1), evicted=[0, 1]), id="one after the other"),
        pytest.param(app(running(0, 15), running(1), evicted=[0, 1]), id="the same, and a probe failed since"),
        pytest.param(app(running(0), running(3)), id="the survivor has gone since"),
        pytest.param(app(running(1), running(10), evicted=[0, 1, 10]), id="the survivor was evicted since"),
        pytest.param(app(running(0), reason="RemovePodsHavingTooManyRestarts"), id="it was not serving"),
        pytest.param(app(running(0), kind="Job"), id="a Job is no service"),
    ],
)
def test_what_is_no_outage(audit_at, objects):
    assert "outage" not in firing(audit_at(20, objects))


def test_pods_without_times_show_no_outage(audit_at):
    objects = app(running(0))
    del objects[1]["metadata"]["creationTimestamp"]
    assert firing(audit_at(20, objects)) == {}


def test_another_revision_of_the_deployment_serves(audit_at):
    new, old = app(running(0), name="web-new"), app(OLD, name="web-old", evicted=[])
    for controller in new[0], old[0]:
        controller["metadata"]["ownerReferences"] = [{"kind": "Deployment", "name": "web", "controller": True}]
    assert firing(audit_at(20, new + old)) == {}


def test_an_outage_fires_at_once_outlasts_its_event_and_ends_with_its_length(audit_at):
    other = app(OLD, OLD, name="other")
    assert list(firing(audit_at(1, app(pending(0))))) == ["outage"]
    assert list(firing(audit_at(90, app(pending(0), evicted=[]) + other))) == ["harm", "outage"]
    back = app(running(0, 100), evicted=[]) + other
    assert "for up to 1h40m" in firing(audit_at(110, back))["outage"]
    assert firing(audit_at(130, back)) == {}
