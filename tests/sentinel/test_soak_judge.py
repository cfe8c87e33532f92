"""The soak fails on an alert, and on a run that had nothing to judge."""

from lab.sentinel_soak import faults
from tests.sentinel.scrapes import Audits, reading


def test_an_alert_is_a_fault_and_so_is_silence_for_want_of_evidence():
    assert "burst: 30 evictions" in faults([Audits().at(1, reading(30))])[0]
    unjudged, idle = faults([Audits().at(1, reading(0))])
    assert "harm" in unjudged and idle == "no eviction was counted"
