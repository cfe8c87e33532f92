"""`sentinel watch`: audits on a schedule, and the metrics that it serves about them."""

import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from datetime import datetime, timedelta

from prometheus_client import CollectorRegistry, Counter, Gauge

from trimtab.live.cron import Schedule
from trimtab.live.logs import Log
from trimtab.live.memory import release
from trimtab.live.server import Serving, new_registry, serve_status
from trimtab.sentinel.archive import ArchiveError
from trimtab.sentinel.disruptions.actors import CLUSTER_AUTOSCALER, KARPENTER, KUBELET, TAINT_CONTROLLER
from trimtab.sentinel.disruptions.coverage import MAY_MISS
from trimtab.sentinel.disruptions.record import UNKNOWN
from trimtab.sentinel.manifest import Manifest, Severity, Status
from trimtab.sentinel.runner import Result, Sentinel, wall_clock

_log = Log(__name__)
_LONGEST_SLEEP = 30  # the wall clock may be set meanwhile
_USUAL_ACTORS = (
    *("trimtab", "descheduler", KARPENTER, CLUSTER_AUTOSCALER),
    *("default-scheduler", TAINT_CONTROLLER, KUBELET, UNKNOWN),
)
_MOST_ACTORS = 50  # a user's name can hold a session's


class Metrics:
    """What an audit could not judge has no series, so that a dashboard shows a gap and not an old value."""

    def __init__(self, registry: CollectorRegistry) -> None:
        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"trimtab_sentinel_{name}", meaning, labels, registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"trimtab_sentinel_{name}_total", meaning, labels, registry=registry)

        self._heartbeat = gauge("last_audit_timestamp_seconds", "When the last audit was made, whatever it found.")
        self.next_audit = gauge("next_audit_timestamp_seconds", "When the next audit is due.")
        self._audits = counter("audits", "Audits, by their status.", "status")
        self._status = gauge("status", "1 for the status of the last audit.", "status")
        self._firing = gauge("check_firing", "1 if the check was ALERT or UNKNOWN in the last audit.", "check")
        self._critical = gauge("check_critical", "The same, for the critical checks alone.", "check")
        self._value = gauge("check_value", "What the check measured in the last audit.", "check")
        self._threshold = gauge("check_threshold", "What the check compared that with.", "check")
        self._evictions = counter("evictions", "Eviction attempts that audits counted.", "result")
        self._disruptions = counter("disruptions", "Disruptions that audits counted, whoever caused them.", "actor")
        self._actors = set(_USUAL_ACTORS)
        self._complete = gauge("saw_every_disruption", "1 if the pods were followed ever since the audit before.")
        self._nodes = gauge("nodes", "Nodes beyond the LowNodeUtilization thresholds.", "class")
        self._spread = gauge("pool_spread_percent", "Most minus least requested node, in points.", "pool")
        self._undelivered = gauge("undelivered_notifications", "Notifications kept for the next audit.", "channel")
        for actor in _USUAL_ACTORS:
            self._disruptions.labels(actor)
        for status in Status:
            self._audits.labels(status)
        for result in ("success", "error", "limit", "dry_run"):
            self._evictions.labels(result)

    def record(self, result: Result) -> None:
        manifest = result.manifest
        self._heartbeat.set(manifest.audit_timestamp.timestamp())
        self._audits.labels(manifest.status).inc()
        _replace(self._status, {status: status is manifest.status for status in Status})
        for gauge, least in ((self._firing, Severity.WARNING), (self._critical, Severity.CRITICAL)):
            _replace(gauge, {c.name: c.status is not Status.NOMINAL for c in manifest.at_least(least).checks})
        _replace(self._value, {check.name: check.value for check in manifest.checks})
        _replace(self._threshold, {check.name: check.threshold for check in manifest.checks})
        _replace(self._nodes, {"underused": manifest.underused_nodes, "overused": manifest.overused_nodes})
        _replace(self._spread, {**manifest.pool_spreads})
        _replace(self._undelivered, {name: len(outbox.waiting) for name, outbox in result.state.outboxes.items()})
        self._count(manifest)

    def _count(self, manifest: Manifest) -> None:
        self._evictions.labels("success").inc(manifest.pods_evicted or 0)
        self._evictions.labels("error").inc(manifest.eviction_errors or 0)
        self._evictions.labels("limit").inc(manifest.limit_refusals or 0)
        self._evictions.labels("dry_run").inc(manifest.dry_run_evictions or 0)
        self._complete.set(manifest.saw_every_disruption)
        for actor, count in (manifest.disruptions_by_actor or {}).items():
            if len(self._actors) < _MOST_ACTORS:
                self._actors.add(actor)
            self._disruptions.labels(actor if actor in self._actors else "other").inc(count)


def _replace(gauge: Gauge, values: dict[str, float | None]) -> None:
    gauge.clear()
    for label, value in values.items():
        if value is not None:
            gauge.labels(label).set(value)


async def watch(
    sentinel: Sentinel,
    schedule: Schedule,
    scrape_interval: timedelta | None,
    serving: Serving,
    following: AbstractAsyncContextManager[None] | None = None,
) -> None:
    """Audits at once and then whenever the schedule says, until cancelled."""
    registry = new_registry()
    metrics = Metrics(registry)
    audited, sentinel.schedule = False, schedule
    async with (
        serve_status(serving, registry, lambda: None if audited else "the first audit has not ended"),
        following or nullcontext(),
    ):
        while True:
            release()  # or the last audit's copy of the cluster may lie beside this one's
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
    for note in manifest.notes:
        if note.startswith(MAY_MISS):
            _log.info("Note", detail=note)
    for check in manifest.firing:
        _log.warning(
            "Check is firing", check=check.name, status=check.status, detail=check.detail, severity=check.severity
        )
    for warning in result.warnings:
        _log.warning("Notification failed", cause=warning)
