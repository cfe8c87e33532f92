from datetime import timedelta

from tests.sentinel.scrapes import minutes
from trimtab.sentinel.audit import unknown
from trimtab.sentinel.manifest import Check, Status
from trimtab.sentinel.notify.notices import MOST_WAITING, post
from trimtab.sentinel.state import Outbox

CHECKS = {
    ".": Check("burst", Status.NOMINAL, ""),
    "b": Check("burst", Status.ALERT, ""),
    "e": Check("errors", Status.ALERT, ""),
    "o": Check("outage", Status.ALERT, ""),
    "?": Check("blind", Status.UNKNOWN, ""),
}


def notices(course, delivered=True):
    """One audit every 20 minutes for each character."""
    outbox, sent = Outbox(), []
    for index, character in enumerate(course):
        post(outbox, unknown(CHECKS[character], "prod", minutes(20 * index)), timedelta(hours=1))
        if delivered:
            sent += [(index, notice.kind, *notice.resolved) for notice in outbox.waiting]
            outbox.waiting = []
    return sent if delivered else [notice.kind for notice in outbox.waiting]


def test_a_change_a_reminder_and_the_resolution():
    assert notices(".bbbbe..") == [(1, "alert"), (4, "reminder"), (5, "alert", "burst"), (6, "resolved", "errors")]


def test_going_blind_alerts_and_resolves_nothing():
    assert notices("b??.") == [(0, "alert"), (1, "alert"), (3, "resolved", "blind", "burst")]


def test_an_undelivered_alert_stays_ahead_of_its_resolution_and_the_queue_is_bounded():
    assert notices("bbbbb.", delivered=False) == ["alert", "resolved"]
    assert len(notices("b." * 20, delivered=False)) == MOST_WAITING


def test_a_full_queue_keeps_an_outage_and_the_latest_notice():
    outbox = Outbox()
    for index, character in enumerate("o." + "b." * 20):
        post(outbox, unknown(CHECKS[character], "prod", minutes(20 * index)), None)
    first, *_, last = outbox.waiting
    assert (first.manifest.checks[0].name, last.kind, len(outbox.waiting)) == ("outage", "resolved", MOST_WAITING)
