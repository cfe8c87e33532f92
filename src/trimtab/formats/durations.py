"""Durations as Go writes them: `90s`, `1h30m`, `1.5h`, `300ms`."""

import re
from datetime import timedelta
from fractions import Fraction

from trimtab.errors import InputError

_NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9, "m": 60 * 10**9, "h": 3600 * 10**9}
_NANOSECONDS |= {"\N{MICRO SIGN}s": 10**3, "\N{GREEK SMALL LETTER MU}s": 10**3}
_TERM = re.compile(rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(sorted(_NANOSECONDS, key=len, reverse=True))})")
_DURATION = re.compile(rf"[-+]?(?:0|(?:{_TERM.pattern})+)")
_LONGEST_TEXT = 100


def parse_duration(text: str) -> timedelta:
    """Read a duration, to the microsecond. Go has no unit for days, so `7d` is an error here too."""
    if len(text) > _LONGEST_TEXT or not _DURATION.fullmatch(text):
        raise InputError(f"{text[:_LONGEST_TEXT]!r} is not a duration: {_how_to_write(text)}")
    nanoseconds = sum(int(Fraction(number) * _NANOSECONDS[unit]) for number, unit in _TERM.findall(text))
    if nanoseconds >= 2**63:
        raise InputError(f"the duration {text!r} is longer than the limit of 292 years")
    return timedelta(microseconds=nanoseconds // 1000) * (-1 if text.startswith("-") else 1)


def format_duration(duration: timedelta) -> str:
    """The shortest text in hours, minutes and seconds that `parse_duration` reads back."""
    hours, rest = divmod(abs(duration), timedelta(hours=1))
    minutes, rest = divmod(rest, timedelta(minutes=1))
    seconds = f"{rest.seconds}.{rest.microseconds:06}".rstrip("0").rstrip(".")
    terms = (f"{hours}h" if hours else "", f"{minutes}m" if minutes else "", f"{seconds}s" if rest else "")
    return ("-" if duration < timedelta(0) else "") + ("".join(terms) or "0s")


def _how_to_write(text: str) -> str:
    if days := re.fullmatch(r"([0-9]{1,6})d", text):
        return f"there is no unit for days, so write {int(days[1]) * 24}h"
    return "write a number and a unit (h, m, s or ms), such as 90s or 1h30m"
