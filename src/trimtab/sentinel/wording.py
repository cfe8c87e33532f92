"""How numbers, times and lists read in a check's evidence."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta

from trimtab.descheduling.wording import count as counted
from trimtab.formats.durations import format_duration

__all__ = ["cause", "counted", "moment", "ranked", "shares", "some", "span", "to_the_second"]

_CAUSES = {
    "eviction": "an eviction",
    "preemption": "a preemption",
    "taint": "an eviction for a taint",
    "node-pressure": "an eviction for node pressure",
    "lost-node": "the loss of a node",
}


def cause(kind: str, actor: str) -> str:
    return (
        _CAUSES[kind] if actor == "unknown" or kind not in ("eviction", "preemption") else f"{_CAUSES[kind]} by {actor}"
    )


def to_the_second(time: datetime) -> datetime:
    return time.astimezone(UTC).replace(microsecond=0)


def moment(time: datetime) -> str:
    return f"{time.astimezone(UTC).isoformat()[:19]}Z"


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
