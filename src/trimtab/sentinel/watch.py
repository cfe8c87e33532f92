"""Audits on a schedule, with scrapes in between so that single cycles can be told apart."""

import asyncio
from contextlib import suppress
from datetime import datetime, timedelta

from trimtab.live.cron import Schedule
from trimtab.live.logs import Log
from trimtab.live.server import Serving, new_registry, serve_status
from trimtab.sentinel.archive import ArchiveError
from trimtab.sentinel.manifest import Status
from trimtab.sentinel.metrics import Metrics
from trimtab.sentinel.runner import Result, Sentinel, wall_clock

_log = Log(__name__)
_LONGEST_SLEEP = 30  # the wall clock may be set meanwhile


async def watch(sentinel: Sentinel, schedule: Schedule, scrape_interval: timedelta | None, serving: Serving) -> None:
    """Audits at once and then whenever the schedule says, until cancelled."""
    registry = new_registry()
    metrics = Metrics(registry)
    audited = False
    async with serve_status(serving, registry, lambda: None if audited else "the first audit has not ended"):
        while True:
            result = await sentinel.audit()
            _report(result)
            metrics.record(result)
            audited, due = True, schedule.next_after(wall_clock())
            metrics.next_audit.set(due.timestamp())
            await _scrape_until(sentinel, due, scrape_interval)


def longest_gap(schedule: Schedule, now: datetime) -> timedelta:
    """The longest wait between the audits of the coming week."""
    longest, due = timedelta(), schedule.next_after(now)
    end = due + timedelta(days=7)
    while due < end:
        following = schedule.next_after(due)
        longest, due = max(longest, following - due), following
    return longest


async def _scrape_until(sentinel: Sentinel, due: datetime, interval: timedelta | None) -> None:
    while interval and sentinel.metrics and wall_clock() + interval < due:
        await asyncio.sleep(interval.total_seconds())
        with suppress(ArchiveError):  # the next audit reports it
            await sentinel.scrape()
    while (left := (due - wall_clock()).total_seconds()) > 0:
        await asyncio.sleep(min(left, _LONGEST_SLEEP))


def _report(result: Result) -> None:
    manifest = result.manifest
    log = _log.info if manifest.status is Status.NOMINAL else _log.warning
    log("Audited", status=manifest.status, cluster=manifest.cluster_name, counts=manifest.counts_text())
    for check in manifest.firing:
        _log.warning(
            "Check is firing", check=check.name, status=check.status, detail=check.detail, severity=check.severity
        )
    for warning in result.warnings:
        _log.warning("Notification failed", cause=warning)
