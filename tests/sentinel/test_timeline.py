from datetime import timedelta

import pytest

from tests.sentinel.scrapes import minutes
from trimtab.sentinel.manifest import Check, Manifest, Status, overall
from trimtab.sentinel.timeline import alerts, deadlines, silences


def made(minute, *checks, **fields):
    return Manifest(status=overall(checks), cluster_name="a", audit_timestamp=minutes(minute), checks=checks, **fields)


@pytest.mark.parametrize(
    ("times", "silent_after"),
    [
        ([0, 1, 9, 60, 100], []),
        ([0, 20, 40, 45, 50, 55], []),
        ([0, 5, 10, 30, 50], []),
        ([0, 20, 40, 47, 200, 220], [47]),
    ],
    ids=["by hand", "sooner", "later", "missed, after one by hand"],
)
def test_audits_that_name_no_schedule(times, silent_after):
    assert silences([made(each) for each in times]) == [minutes(each) for each in silent_after]


def test_a_weekend_without_audits_is_no_silence_if_the_schedule_says_so():
    friday = made(0, next_audit=minutes(64 * 60), period_seconds=3600)
    assert deadlines([friday]) == [minutes(0) + timedelta(hours=65, minutes=10)]


def test_going_blind_ends_no_alert():
    harm, blind = Check("harm", Status.ALERT, ""), Check("blind", Status.UNKNOWN, "")
    found = alerts([made(0, harm), made(1, blind), made(2, harm)])
    assert [(each.check, each.audits, each.ended) for each in found] == [("harm", 2, None), ("blind", 1, minutes(2))]
