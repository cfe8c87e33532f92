from datetime import timedelta

import pytest

from tests.descheduling.plans import NOW, plan
from trimtab.descheduling.landing.closing import closure, to_reopen
from trimtab.scheduling.engine import Engine
from trimtab.testing import cluster, node, pod, workload

CLOSED = str(closure(NOW + timedelta(minutes=10)))


def reopened(*more, taint=CLOSED, now=NOW):
    state = cluster(node("closed", taints=[taint]), node("open"), pod("filler", on="open", cpu=2), more)
    return to_reopen(state, Engine(), now).get("closed")


def test_it_stays_closed_until_its_time_is_up():
    assert reopened(workload("agent", ["closed"], kind="DaemonSet")) is None
    assert reopened(now=NOW + timedelta(minutes=10)) == "its time is up"
    assert reopened(taint="trimtab.io/closed=soon:PreferNoSchedule") == "its time is up"


def test_it_reopens_for_a_pod_that_has_come_or_needs_it():
    assert "has come there" in reopened(pod("new", on="closed"))
    assert "default/big is Pending" in reopened(pod("big", cpu=3))
    refused = pod("refused", cpu=1)
    refused["status"]["conditions"] = [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]
    assert "default/refused is Pending" in reopened(refused)


@pytest.mark.parametrize(
    "waiting",
    [pod("fits-elsewhere", cpu=1), pod("too-big", cpu=5), pod("gated", cpu=3, schedulingGates=[{"name": "x"}])],
    ids=lambda each: each["metadata"]["name"],
)
def test_other_pending_pods_leave_it_closed(waiting):
    assert reopened(waiting) is None


def test_a_scheduler_that_spreads_avoids_it_and_no_strategy_evicts_for_it():
    state = cluster(node("closed", taints=[CLOSED]), node("open"), pod("filler", on="open", cpu=2), pod("new", cpu=1))
    assert Engine().decide(state.pods["default/new"], state).node == "open"
    state = cluster(node("closed", taints=[CLOSED]), node("open"), workload("web", ["closed"]))
    assert not plan(state, {"RemovePodsViolatingNodeTaints": {"includePreferNoSchedule": True}}).moves
