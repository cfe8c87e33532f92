from datetime import datetime

import pytest

from trimtab.errors import InputError
from trimtab.live.cron import Schedule


@pytest.mark.parametrize(
    ("text", "after", "due"),
    [
        ("*/20 * * * *", "2026-03-01T10:20:00Z", "2026-03-01T10:40:00Z"),
        ("@hourly", "2026-03-01T10:20:00Z", "2026-03-01T11:00:00Z"),
        ("0 2 ? * SAT", "2026-03-01T10:20:00Z", "2026-03-07T02:00:00Z"),
        ("CRON_TZ=Europe/Paris 30 2 * * *", "2026-03-28T12:00:00Z", "2026-03-29T01:00:00Z"),  # 02:30 is skipped.
    ],
)
def test_next_time(text, after, due):
    assert Schedule(text).next_after(datetime.fromisoformat(after)) == datetime.fromisoformat(due)


@pytest.mark.parametrize("text", ["", "* * * *", "* * * * * *", "61 * * * *", "0 0 30 2 *", "TZ=Mars/Base * * * * *"])
def test_bad_schedules(text):
    with pytest.raises(InputError, match="schedule"):
        Schedule(text)
