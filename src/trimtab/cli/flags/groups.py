"""Flags that commands share are declared once, as the fields of a dataclass."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from datetime import timedelta
from inspect import Parameter, Signature, signature
from typing import Any

from trimtab.formats.durations import format_duration


def with_flag_groups(function: Callable[..., None]) -> Callable[..., None]:
    """Lets a command take a dataclass of flags as one argument. Typer sees each field as a flag of its own."""

    @functools.wraps(function)
    def command(**flags: Any) -> None:
        _call(function, flags)

    flat = list(_flags_of(function))
    command.__signature__ = Signature(flat)  # type: ignore[attr-defined]
    command.__annotations__ = {flag.name: flag.annotation for flag in flat}
    return command


def _flags_of(taker: Any) -> Iterator[Parameter]:
    for each in signature(taker).parameters.values():
        if is_dataclass(each.annotation):
            yield from _flags_of(each.annotation)
            continue
        default = each.default
        if isinstance(default, timedelta):  # shown in the help as one would type it
            default = f"{default.days}d" if default.days and not default.seconds else format_duration(default)
        yield each.replace(kind=Parameter.KEYWORD_ONLY, default=default)


def _call(taker: Any, flags: dict[str, Any]) -> Any:
    kinds = {name: each.annotation for name, each in signature(taker).parameters.items()}
    return taker(**{name: _call(kind, flags) if is_dataclass(kind) else flags[name] for name, kind in kinds.items()})
