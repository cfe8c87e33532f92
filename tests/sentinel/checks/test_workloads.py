import pytest

from tests.sentinel.scrapes import Audits, check, minutes
from trimtab.sentinel.disruptions.record import Disruption
from trimtab.sentinel.observations import ClusterView, EvictionEvent, Workload, workload_key


def view(evicted_at, desired=10, ready=10, pods=10, **workload):
    events = [EvictionEvent(f"e{n}", f"shop/web-{n}", minutes(m), "S", node="a") for n, m in enumerate(evicted_at)]
    disruptions = [Disruption(id=each.uid, time=each.time, pod=each.pod, strategy="S") for each in events]
    workloads = {"shop/web": Workload("shop/Deployment/web", desired, ready, pods, **workload)}
    return ClusterView(events, workloads, disruptions=disruptions)


@pytest.mark.parametrize(
    ("cluster", "status"),
    [
        pytest.param(view([1, 11, 21], 2, 2, 2), "ALERT", id="more evictions than pods"),
        pytest.param(view([1, 11, 21], newest_on={"a": minutes(21)}), "ALERT", id="the pods come back"),
        pytest.param(
            view([1, 11, 21], newest_on={"a": minutes(-9)}), "NOMINAL", id="a large workload moves bit by bit"
        ),
        pytest.param(view([1, 1, 1], newest_on={"a": minutes(2)}), "NOMINAL", id="one cycle"),
        pytest.param(view([1, 11], 1, 1, 1), "NOMINAL", id="twice"),
        pytest.param(view([-40, 11, 21], 1, 1, 1), "NOMINAL", id="long ago"),
    ],
)
def test_churn(cluster, status):
    manifest = Audits().at(22, cluster=cluster)
    assert check(manifest, "churn").status == status
    assert manifest.degraded_strategies == (("S",) if status == "ALERT" else ())


@pytest.mark.parametrize(
    ("cluster", "status"),
    [
        pytest.param(view([0], ready=9, pending=1, unready_since=minutes(0)), "ALERT", id="still Pending"),
        pytest.param(view([0], ready=9, pods=9), "ALERT", id="never replaced"),
        pytest.param(view([0, 5], ready=8, unready_since=minutes(0)), "ALERT", id="a later eviction hides nothing"),
        pytest.param(view([2], ready=9, pending=1, unready_since=minutes(2)), "NOMINAL", id="still starting"),
        pytest.param(view([0], ready=9, unready_since=minutes(5)), "NOMINAL", id="scaled up since"),
        pytest.param(view([], ready=9, unready_since=minutes(0)), "NOMINAL", id="never evicted"),
        pytest.param(view([0]), "NOMINAL", id="recovered"),
    ],
)
def test_harm(cluster, status):
    assert check(Audits().at(6, cluster=cluster), "harm").status == status


def test_harm_outlasts_its_event_and_ends_with_recovery():
    audits, short = Audits(), {"ready": 9, "pending": 1, "unready_since": minutes(0)}
    audits.at(1, cluster=view([0], **short))
    assert audits.at(90, cluster=view([], **short)).status == "ALERT"
    assert audits.at(110, cluster=view([])).status == "NOMINAL"
    assert not audits.state.harmed


def test_pods_of_one_owner_share_a_key():
    assert workload_key("a/db-0") == workload_key("a/db-12") == "a/db"
    assert workload_key("a/web-7d4b9-x2x2x") == "a/web-7d4b9"
    cut = "a/my-" + "x" * 55
    assert workload_key(cut + "bcdfg") == workload_key(cut + "22222") == cut
