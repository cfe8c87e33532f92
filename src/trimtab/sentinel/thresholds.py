"""The limits that an audit judges by. Each field is a flag of the same name."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta


@dataclass(frozen=True)
class Thresholds:
    max_evictions: int = 25
    max_evictions_per_window: int = 50
    window: timedelta = timedelta(minutes=20)
    max_errors: int = 2
    alert_on_any_error: bool = False
    stall_after: timedelta = timedelta(minutes=30)
    # One is normal: a scrape can fall between a cycle's last strategy and its end.
    max_idle_cycles: int = 1
    throttled_audits: int = 3
    threshold_audits: int = 2
    max_imbalance: int = 50
    rebalance_audits: int = 3
    churn_evictions: int = 3
    churn_window: timedelta = timedelta(hours=1)
    harm_after: timedelta = timedelta(minutes=5)
    actor: Sequence[str] | None = None  # whose disruptions `harm` and `outage` judge; None is everybody's
    cycle_gap: timedelta = timedelta(seconds=30)
