import pytest

from tests.sentinel.scrapes import Audits, check
from trimtab.sentinel.observations import ClusterView, Pool, Utilization


def course(excesses, under=("b",)):
    audits = Audits()
    views = [ClusterView([], utilization=Utilization(under, ["a"] * bool(e), e, "budgets")) for e in excesses]
    return [audits.at(20 * n, cluster=view) for n, view in enumerate(views)]


def test_thresholds_alert_once_they_persist():
    first, second, third = course([30, 20, 0])
    assert check(first, "thresholds") is None and "too early" in first.notes[-1]
    assert "1 node (b) under and 1 node (a) over" in check(second, "thresholds").detail
    assert (second.status, third.status) == ("ALERT", "NOMINAL")


@pytest.mark.parametrize(
    ("excesses", "status"),
    [([30, 30, 30], "ALERT"), ([30, 25, 35], "ALERT"), ([30, 30, 29], "NOMINAL"), ([0, 30, 30], "NOMINAL")],
)
def test_rebalancing_stalls_when_the_excess_does_not_fall(excesses, status):
    *earlier, last = course(excesses)
    assert not any(check(manifest, "rebalancing_stall") for manifest in earlier)
    assert check(last, "rebalancing_stall").status == status
    assert ("budgets" in check(last, "rebalancing_stall").detail) == (status == "ALERT")


def test_a_cluster_that_is_full_everywhere_is_not_unbalanced():
    assert course([30, 30, 30], under=())[-1].status == "NOMINAL"


@pytest.mark.parametrize(("high", "status"), [(60, "NOMINAL"), (61, "ALERT")])
def test_imbalance(high, status):
    view = ClusterView(pools=[Pool("p", "cpu", ("a", 10), ("b", high)), Pool("q", "cpu", ("c", 90), ("d", 95))])
    manifest = Audits().at(0, cluster=view)
    assert (manifest.status, manifest.pods_evicted) == (status, None)
