"""Numbers and lists as refusals and notes spell them."""

from collections.abc import Sequence
from datetime import timedelta

_UNITS = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def some(names: Sequence[str], most: int = 3) -> str:
    """`a, b, c and 4 more`."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def percent(value: float) -> str:
    return f"{round(value, 1):g}%"


def money(value: float) -> str:
    """In whatever unit the policy's prices have."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def duration(span: timedelta | float) -> str:
    """The two largest units: `3d4h`."""
    seconds = max(0, int(span.total_seconds() if isinstance(span, timedelta) else span))
    parts: list[str] = []
    for unit, size in _UNITS:
        amount, seconds = divmod(seconds, size)
        if amount or parts:
            parts.append(f"{amount}{unit}" if amount else "")
    return "".join(parts[:2]) or "0s"
