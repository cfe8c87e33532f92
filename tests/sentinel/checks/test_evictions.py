from datetime import timedelta

import pytest

from tests.sentinel.scrapes import Audits, check, minutes, read, reading, real


@pytest.mark.parametrize(
    ("evicted", "cycles", "status", "words"),
    [
        (25, 1, "NOMINAL", "25 evictions in one cycle (limit 25)"),
        (26, 1, "ALERT", "26 evictions in one cycle (limit 25)"),
        (50, 2, "NOMINAL", "a mean of 25.0"),
        (51, 2, "ALERT", "a mean of 25.5"),
        (26, 0, "ALERT", "in one cycle"),
        (26, None, "ALERT", "does not count cycles"),
    ],
)
def test_burst(evicted, cycles, status, words):
    burst = check(Audits().at(1, reading(evicted, cycles)), "burst")
    assert burst.status == status and words in burst.detail


def test_a_cycle_that_spans_two_audits_is_one_burst():
    audits = Audits()
    assert audits.at(1, reading(20, 0)).status == "NOMINAL"
    assert check(audits.at(2, reading(30, 1)), "burst").value == 30
    assert check(audits.at(3, reading(35, 2)), "burst").value == 5


def test_old_totals_are_judged_for_neither_velocity_nor_an_uncounted_cycle():
    audits = Audits()
    manifest = audits.at(21, reading(900, None))
    assert (manifest.status, manifest.pods_evicted, manifest.strategy_runs) == ("NOMINAL", 900, None)
    assert check(manifest, "velocity") is check(manifest, "burst") is None
    assert check(audits.at(22, reading(903, None)), "velocity").value == 3


def test_velocity_adds_up_the_audits_in_the_window_and_lets_go_of_older_ones():
    audits = Audits()
    found = [check(audits.at(5 * n, reading(min(n, 3) * 20, n)), "velocity") for n in range(1, 8)]
    assert [each.value for each in found] == [20, 40, 60, 60, 40, 20, 0]
    assert [each.status for each in found[1:5]] == ["NOMINAL", "ALERT", "ALERT", "NOMINAL"]


def test_velocity_over_a_gap_longer_than_the_window_is_labelled_an_estimate():
    audits = Audits()
    audits.at(1, reading(0))
    assert check(audits.at(61, reading(90, 30)), "velocity").detail.startswith("about 30 evictions")


def test_an_audit_a_little_late_still_sees_the_whole_window():
    audits = Audits()
    audits.at(1, reading(0))
    assert check(audits.at(21.05, reading(51, 10)), "velocity").status == "ALERT"


@pytest.mark.parametrize(
    ("errors", "any_error", "status"),
    [(2, False, "NOMINAL"), (3, False, "ALERT"), (1, True, "ALERT"), (0, True, "NOMINAL")],
)
def test_errors(errors, any_error, status):
    assert Audits(alert_on_any_error=any_error).at(1, reading(5, errors=errors)).status == status


def test_only_strategies_behind_a_firing_check_are_degraded():
    manifest = Audits(max_evictions=100).at(0, read(real("13").replace(b"e+09", b"e+08")))
    assert [each.name for each in manifest.firing] == ["errors"]
    assert manifest.degraded_strategies == ("LowNodeUtilization", "RemovePodsViolatingNodeTaints")
    assert manifest.error_rate_percent == 17.5


def test_throttled_takes_three_audits_in_a_row_and_refusals_are_not_errors():
    audits = Audits()
    manifests = [audits.at(n, reading(0, n, refusals=r)) for n, r in enumerate([9, 18, 27, 27, 36], start=1)]
    assert [each.status for each in manifests] == ["NOMINAL", "NOMINAL", "ALERT", "NOMINAL", "NOMINAL"]
    assert check(manifests[0], "throttled") is None
    assert (manifests[2].limit_refusals, manifests[2].eviction_errors) == (9, 0)


def test_a_restart_inside_the_window_counts_towards_velocity():
    audits = Audits()
    audits.at(5, reading(30, 2))
    assert check(audits.at(15, reading(30, 2, started=minutes(6))), "velocity").value == 60


def test_a_storm_that_has_left_the_window_by_the_audit_is_reported_once():
    audits = Audits(window=timedelta(seconds=20))
    audits.at(0, reading(0))
    for second, evicted in [(5, 0), (10, 100), (15, 200), (20, 200), (40, 200)]:
        audits.scrape_at(second / 60, reading(evicted, second * 10))
    velocity = check(audits.at(1, reading(200, 600)), "velocity")
    assert (velocity.status, velocity.value) == ("ALERT", 200) and "the 20s up to" in velocity.detail
    assert audits.at(2, reading(200, 700)).status == "NOMINAL"


def test_a_storm_across_two_audits_is_one_storm():
    audits = Audits()
    audits.at(0, reading(0))
    audits.scrape_at(18, reading(0, 10))
    assert audits.at(20, reading(40, 20)).status == "NOMINAL"
    audits.scrape_at(22, reading(80, 30))
    assert check(audits.at(40, reading(80, 40)), "velocity").value == 80


def test_the_busiest_window_may_end_between_two_scrapes():
    audits = Audits()
    audits.at(0, reading(0))
    audits.at(1, reading(45, 10))
    assert check(audits.at(39, reading(83, 20)), "velocity").value == 45 + 19
