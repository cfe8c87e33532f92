"""The record of one audit: what is printed, archived and sent. Field names are a public format."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum

import msgspec

from trimtab.sentinel.wording import counted, moment


class Status(StrEnum):
    NOMINAL = "NOMINAL"
    ALERT = "ALERT"
    UNKNOWN = "UNKNOWN"

    @property
    def exit_code(self) -> int:
        return {"NOMINAL": 0, "ALERT": 1, "UNKNOWN": 3}[self.value]


class Check(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    status: Status
    detail: str
    value: float | None = None
    threshold: float | None = None
    # The evictions behind a firing check, by strategy.
    strategies: dict[str, int] = {}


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
    version: int = 1

    @property
    def firing(self) -> list[Check]:
        return [check for check in self.checks if check.status is not Status.NOMINAL]

    def counts_text(self) -> str:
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
    name: str, firing: bool, detail: str, value: float, threshold: float, strategies: dict[str, int] | None = None
) -> Check:
    status = Status.ALERT if firing else Status.NOMINAL
    return Check(name, status, detail, round(value, 2), threshold, dict(strategies or {}) if firing else {})
