"""What a run of audits shows over time: when one was missed, and how long each check fired. No clock, no I/O."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import pairwise

import msgspec

from trimtab.sentinel.manifest import Manifest, Severity, Status, severity_of

_SHORTEST, _LONGEST_GRACE = timedelta(seconds=55), timedelta(minutes=10)  # no schedule is finer than a minute


class Alert(msgspec.Struct):
    check: str
    status: Status
    severity: Severity
    began: datetime
    audits: int = 0  # in which it fired
    ended: datetime | None = None  # the audit that found it over


def alerts(audits: Iterable[Manifest]) -> list[Alert]:
    """Each check by itself: those that last first, then the latest. Going blind ends none, as for notifications."""
    found: list[Alert] = []
    lasting: dict[str, Alert] = {}
    for audit in audits:
        firing, judged = {check.name for check in audit.firing}, {"archive", *(check.name for check in audit.checks)}
        is_blind = any(check.status is Status.UNKNOWN for check in audit.checks)
        for name in [name for name in lasting if name not in firing and (name in judged or not is_blind)]:
            lasting.pop(name).ended = audit.audit_timestamp
        for check in audit.firing:
            if check.name not in lasting:
                lasting[check.name] = Alert(check.name, check.status, severity_of(check.name), audit.audit_timestamp)
                found.append(lasting[check.name])
            lasting[check.name].audits += 1
    return sorted(found, key=lambda each: (each.ended is None, each.began), reverse=True)


def deadlines(audits: Sequence[Manifest]) -> list[datetime | None]:
    """For each audit, when two more would have been missed. None if nothing says that another was to come.

    `watch` writes its schedule down. Other audits are taken to have one if they came three times at an even pace.
    """
    found: list[datetime | None] = []
    times = [audit.audit_timestamp for audit in audits]
    for index, audit in enumerate(audits):
        if audit.next_audit and audit.period_seconds:
            found.append(_after_two(audit.next_audit, timedelta(seconds=audit.period_seconds)))
        elif period := _even_pace(times[max(index - 2, 0) : index + 1]):
            found.append(_after_two(times[index] + period, period))
        else:  # one by hand, in between, changes no schedule
            before = found[-1] if found else None
            found.append(before if before and before > times[index] else None)
    return found


def silences(audits: Sequence[Manifest]) -> list[datetime]:
    """The audits after which two or more were missed. A longer pause that is then kept up is a new schedule."""
    times = [audit.audit_timestamp for audit in audits]
    return [
        times[index]
        for index, deadline in enumerate(deadlines(audits)[:-1])
        if deadline
        and times[index + 1] > deadline
        and (audits[index].next_audit or not _even_pace(times[index : index + 3]))
    ]


def _after_two(due: datetime, period: timedelta) -> datetime:
    return due + period + min(period / 2, _LONGEST_GRACE)


def _even_pace(times: Sequence[datetime]) -> timedelta | None:
    pauses = sorted(later - earlier for earlier, later in pairwise(times))
    return pauses[1] if len(pauses) == 2 and pauses[0] >= max(_SHORTEST, 0.95 * pauses[1]) else None
