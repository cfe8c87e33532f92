"""The metrics that `sentinel watch` serves about its own audits."""

from prometheus_client import CollectorRegistry, Counter, Gauge

from trimtab.sentinel.manifest import Manifest, Severity, Status
from trimtab.sentinel.runner import Result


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
        self._nodes = gauge("nodes", "Nodes beyond the LowNodeUtilization thresholds.", "class")
        self._spread = gauge("pool_spread_percent", "Most minus least requested node, in points.", "pool")
        self._undelivered = gauge("undelivered_notifications", "Notifications kept for the next audit.", "channel")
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


def _replace(gauge: Gauge, values: dict[str, float | None]) -> None:
    gauge.clear()
    for label, value in values.items():
        if value is not None:
            gauge.labels(label).set(value)
