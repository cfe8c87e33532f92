from dataclasses import replace

import pytest
from prometheus_client import generate_latest

from tests.sentinel.commands import audit, firing, sentinel
from tests.sentinel.scrapes import Audits, check, minutes, read, reading, real
from tests.sentinel.test_cluster_audits import eviction
from trimtab.descheduling.plan import Halt, Reason
from trimtab.live.moves.metrics import Metrics
from trimtab.sentinel.observations import BrakeEvent, BrakeView, ClusterView, Utilization
from trimtab.testing import node

SET = BrakeView("failures", ["shop/Deployment/web"], ["a"])
CAUSES = "the brake is set (failures), so nothing is evicted; workloads: shop/Deployment/web; nodes: a"


def test_the_deschedulers_metrics_name_the_causes_and_braked_cycles_are_no_stall():
    metrics, audits = Metrics(), Audits()
    metrics.show_brake(Halt(Reason.FAILURES, "", ("shop/Deployment/web",), ("a",)))
    for _ in range(3):
        metrics.observe_cycle(1)
    manifest = audits.at(0, read(generate_latest(metrics.registry)))
    assert {each.name: each.detail for each in manifest.firing} == {"brake": CAUSES}
    metrics.show_brake(None)
    assert audits.at(1, read(generate_latest(metrics.registry))).status == "NOMINAL"


def test_a_braked_descheduler_whose_cycles_stop_is_stalled_as_well():
    audits, braked = Audits(), replace(reading(), brake=SET)
    audits.at(0, braked)
    assert [each.name for each in audits.at(31, braked).firing] == ["brake", "stall"]


def test_upstreams_descheduler_has_no_brake_to_check():
    assert check(Audits().at(0, read(real("11")), cluster=ClusterView([])), "brake") is None


def test_the_configmap_outranks_the_metrics_and_they_outrank_an_event():
    released, told = replace(reading(), brake=BrakeView()), ClusterView([], brake_event=BrakeEvent(minutes(0), SET))
    assert check(Audits().at(1, released, cluster=told), "brake").status == "NOMINAL"
    assert check(Audits().at(1, released, cluster=ClusterView([], brake=SET)), "brake").status == "ALERT"


def test_a_replica_that_cannot_be_read_may_be_the_braked_one():
    assert check(Audits().at(1, replace(reading(), brake=BrakeView()), failures=["b is down"]), "brake") is None


@pytest.mark.parametrize(("brake", "stalls"), [(SET, False), (BrakeView(), True)])
def test_an_imbalance_that_the_brake_keeps_is_no_rebalancing_stall(brake, stalls):
    audits, cluster = Audits(), ClusterView([], utilization=Utilization(["a"], ["b"], 10), brake=brake)
    last = [audits.at(minute, cluster=cluster) for minute in range(3)][-1]
    assert ("rebalancing_stall" in [each.name for each in last.firing]) is stalls


def told(time, nodes="a"):
    facts = {"reason": "failures", "workloads": "shop/Deployment/web", "nodes": nodes}
    annotations = {f"trimtab.io/{name}": value for name, value in facts.items()}
    metadata = {"name": f"state.{time}", "namespace": "kube-system", "annotations": annotations}
    return {"apiVersion": "v1", "kind": "Event", "metadata": metadata, "reason": "BrakeSet", "eventTime": at(time)}


def at(time):
    return f"2026-03-01T{time}:00Z"


@pytest.mark.parametrize(
    ("events", "fires"),
    [
        pytest.param([told("12:20"), told("11:40", "old")], True, id="the latest Event counts"),
        pytest.param([told("11:40")], False, id="no cycle has said so for long"),
        pytest.param([told("12:10"), eviction("web-0") | {"eventTime": at("12:20")}], False, id="evictions went on"),
    ],
)
def test_events_alone(save, events, fires):
    found = firing(audit("-f", save("dump", node("a"), *events), "--now", at("12:30")))
    assert found == ({"brake": f"{CAUSES}; an Event said so at {at('12:20')}"} if fires else {})


def test_a_dump_has_no_configmap_to_read(save):
    result = sentinel("audit", "-f", save("dump", node("a")), "--state-configmap=a/b")
    assert result.exit_code == 2 and "needs a live cluster" in result.stderr
