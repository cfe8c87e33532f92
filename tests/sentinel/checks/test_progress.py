import pytest

from tests.sentinel.scrapes import START, Audits, check, minutes, read, reading, real
from trimtab.sentinel.audit import judge
from trimtab.sentinel.observations import ClusterView, MetricsView, Observations


def test_a_standby_beside_a_leader_is_not_blindness():
    manifest = Audits().at(0, read(real("06"), "b"), read(real("11")))
    assert (manifest.status, manifest.pods_evicted) == ("NOMINAL", 2)


def test_seeing_nothing_is_never_nominal():
    for seen in Observations(), Observations(MetricsView()), Observations(cluster=ClusterView()):
        assert judge(seen, None, START)[0].status == "UNKNOWN"


def test_an_unreadable_cluster_is_unknown_although_the_metrics_count():
    manifest, _ = judge(Observations(MetricsView([reading(3)]), cluster_failure="HTTP 403"), None, START)
    assert (manifest.status, manifest.pods_evicted) == ("UNKNOWN", 3)


def test_cycles_that_stop_are_a_stall_until_they_resume():
    audits = Audits()
    statuses = [audits.at(minute, reading(1, cycles)).status for minute, cycles in [(1, 1), (21, 1), (41, 1), (61, 2)]]
    assert statuses == ["NOMINAL", "NOMINAL", "ALERT", "NOMINAL"]


def test_a_former_leader_is_no_stall():
    audits = Audits()
    audits.at(1, reading(1, 1))
    assert audits.at(61, reading(1, 1), reading(0, 9, address="b", started=minutes(-9))).status == "NOMINAL"


def test_cycles_that_run_no_strategy_are_a_stall():
    assert "2 cycles in a row ran no strategy" in check(Audits().at(0, read(real("12"))), "stall").detail
    audits = Audits()
    counts = [(1, 1), (2, 1), (3, 1), (4, 2)]
    statuses = [audits.at(cycles, reading(0, cycles, runs=runs)).status for cycles, runs in counts]
    assert statuses == ["NOMINAL", "NOMINAL", "ALERT", "NOMINAL"]


def test_a_descheduler_that_dies_in_every_first_cycle_is_stalled_until_one_ends():
    audits = Audits()
    found = [audits.at(m, reading(3, 0, started=minutes(m - 1))) for m in (1, 21, 41, 61)]
    assert [each.status for each in found] == ["NOMINAL", "NOMINAL", "ALERT", "ALERT"]
    assert "through restarts" in check(found[-1], "stall").detail
    assert audits.at(81, reading(3, 1, started=minutes(80))).status == "NOMINAL"


def test_a_crash_loop_that_watch_sees_begin_is_stalled_on_time():
    audits = Audits()
    audits.at(0, reading(0, 5))
    for minute in range(1, 32):
        audits.scrape_at(minute, reading(1, 0, started=minutes(minute), address=f"pod-{minute}"))
    assert check(audits.at(32, reading(1, 0, started=minutes(32))), "stall").status == "ALERT"


@pytest.mark.parametrize("started", [299, -5], ids=["a restart", "a standby takes over"])
def test_a_new_process_after_a_time_when_nobody_looked_is_no_stall(started):
    audits = Audits()
    audits.at(0, reading(0, 5))
    assert audits.at(300, reading(1, 0, started=minutes(started), address="b")).status == "NOMINAL"


def test_restarts_do_not_hide_cycles_that_run_no_strategy():
    audits = Audits()
    assert [audits.at(m, reading(0, 1, runs=0, started=minutes(m))).status for m in (1, 21)] == ["NOMINAL", "ALERT"]
