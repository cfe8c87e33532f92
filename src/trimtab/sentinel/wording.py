"""How numbers, times and lists read in a check's evidence."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta

from trimtab.descheduling.wording import count as counted
from trimtab.formats.durations import format_duration

__all__ = ["counted", "moment", "ranked", "shares", "some", "span"]


def moment(time: datetime) -> str:
    return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def span(duration: timedelta) -> str:
    return format_duration(timedelta(seconds=max(0, round(duration.total_seconds()))))


def some(items: Sequence[str], separator: str = ", ", most: int = 5) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return separator.join(items[:most]) + more


def ranked(counts: Mapping[str, int]) -> list[str]:
    """The names with a count, the largest first."""
    return sorted((name for name in counts if counts[name] > 0), key=lambda name: (-counts[name], name))


def shares(counts: Mapping[str, int]) -> str:
    return some([f"{name} {counts[name]}" for name in ranked(counts)])
