"""The record of one audit: what is printed, archived and sent. Field names are a public format."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum

import msgspec

from trimtab.sentinel.wording import counted, moment, shares


class Status(StrEnum):
    NOMINAL = "NOMINAL"
    ALERT = "ALERT"
    UNKNOWN = "UNKNOWN"

    @property
    def exit_code(self) -> int:
        return {"NOMINAL": 0, "ALERT": 1, "UNKNOWN": 3}[self.value]


class Severity(StrEnum):
    WARNING = "warning"
    CRITICAL = "critical"


# A service is hurt, or nobody would know if one were. Every other check is a warning.
_CRITICAL = frozenset({"harm", "outage", "blind", "archive"})


def severity_of(check: str) -> Severity:
    return Severity.CRITICAL if check in _CRITICAL else Severity.WARNING


class Affected(msgspec.Struct, frozen=True, omit_defaults=True):
    """A workload, or a Service, behind a firing check."""

    name: str
    desired: int
    ready: int
    pending: int
    evictions: int
    evicted_at: datetime
    back_at: datetime | None = None  # the end of an outage
    actors: tuple[str, ...] = ()
    services: tuple[str, ...] = ()  # those that were down with a workload
    down_seconds: float | None = None


class Check(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    status: Status
    detail: str
    value: float | None = None
    threshold: float | None = None
    # The evictions behind a firing check, by strategy.
    strategies: dict[str, int] = {}
    workloads: tuple[Affected, ...] = ()  # the worst first
    severity: Severity | None = None  # set when the check joins a manifest


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    """Counts are since the previous audit that could see, and None when this one could not."""

    status: Status
    cluster_name: str
    pods_evicted: int | None = None
    eviction_errors: int | None = None
    error_rate_percent: float | None = None
    audit_timestamp: datetime
    strategy_runs: int | None = None
    limit_refusals: int | None = None
    degraded_strategies: tuple[str, ...] = ()
    checks: tuple[Check, ...] = ()
    dry_run_evictions: int | None = None
    evictions_by_strategy: dict[str, int] = {}
    underused_nodes: int | None = None
    overused_nodes: int | None = None
    pool_spreads: dict[str, float] = {}
    first_audit: bool = False
    counted_since: datetime | None = None
    notes: tuple[str, ...] = ()
    disruptions_by_actor: dict[str, int] | None = None  # those that no audit before has counted
    saw_every_disruption: bool = False
    next_audit: datetime | None = None  # None unless it is on a schedule of its own
    period_seconds: float | None = None  # from that to the one after
    version: int = 1

    @property
    def firing(self) -> list[Check]:
        return [check for check in self.checks if check.status is not Status.NOMINAL]

    @property
    def severity(self) -> Severity | None:
        """The highest of the firing checks."""
        found = {severity_of(check.name) for check in self.firing}
        return Severity.CRITICAL if Severity.CRITICAL in found else next(iter(found), None)

    def at_least(self, least: Severity) -> "Manifest":
        """The audit for someone who wants to hear of nothing milder."""
        if least is Severity.WARNING:
            return self
        checks = tuple(check for check in self.checks if severity_of(check.name) is least)
        return msgspec.structs.replace(self, checks=checks, status=overall(checks) if checks else Status.NOMINAL)

    def counts_text(self) -> str:
        if self.disruptions_by_actor is None:
            return self._evictions_text()
        text = counted(sum(self.disruptions_by_actor.values()), "disruption")
        text += f" ({shares(self.disruptions_by_actor)})" if self.disruptions_by_actor else ""
        text += "" if self.saw_every_disruption else " still to be seen, which may not be all"
        return f"{text}; by a descheduler, {self._evictions_text()}"

    def _evictions_text(self) -> str:
        if self.pods_evicted is None:
            return "evictions not counted"
        parts = [counted(self.pods_evicted, "eviction"), counted(self.eviction_errors or 0, "error")]
        optional = (self.limit_refusals, "limit refusal"), (self.dry_run_evictions, "dry-run eviction")
        parts += [counted(count, noun) for count, noun in optional if count]
        if self.strategy_runs is not None:
            parts.append(counted(self.strategy_runs, "cycle"))
        since = f" since {moment(self.counted_since)}" if self.counted_since else ""
        return ", ".join(parts) + since + (" (first audit: totals so far)" if self.first_audit else "")

    def summary(self) -> str:
        names = f" ({', '.join(check.name for check in self.firing)})" if self.firing else ""
        return f"{self.status}{names} on {self.cluster_name} at {moment(self.audit_timestamp)}: {self.counts_text()}"


def overall(checks: Iterable[Check]) -> Status:
    """A known problem outranks a blind spot, and a blind spot outranks silence."""
    statuses = {check.status for check in checks}
    if Status.ALERT in statuses:
        return Status.ALERT
    return Status.NOMINAL if statuses == {Status.NOMINAL} else Status.UNKNOWN


def verdict(
    name: str,
    firing: bool,
    detail: str,
    value: float,
    threshold: float,
    strategies: dict[str, int] | None = None,
    workloads: Iterable[Affected] = (),
) -> Check:
    if not firing:
        return Check(name, Status.NOMINAL, detail, round(value, 2), threshold)
    return Check(name, Status.ALERT, detail, round(value, 2), threshold, dict(strategies or {}), tuple(workloads))
