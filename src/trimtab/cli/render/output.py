"""Printing. Results go to standard output; warnings, errors and progress to standard error."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import TYPE_CHECKING, Any

import msgspec

from trimtab.formats.text import safe as safe

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

_BEYOND_ASCII = re.compile("[^\x00-\x7e]+")  # escaped in JSON, which then survives any locale and terminal
_WIDTH_IN_A_PIPE = 160


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    YAML = "yaml"


def console(*, stderr: bool = False) -> "Console":
    """A console that reads no markup in what it prints. Style with `rich.text.Text`, and pass names through `safe`."""
    from rich.console import Console

    piped = not (sys.stderr if stderr else sys.stdout).isatty()
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=_WIDTH_IN_A_PIPE if piped else None)


def table(*headers: str, numbers: Iterable[str] = ()) -> "Table":
    """A borderless table. The columns named in `numbers` are aligned to the right."""
    from rich.table import Table

    made = Table(box=None, header_style="bold dim", pad_edge=False)
    for header in headers:
        made.add_column(header, justify="right" if header in numbers else "left", overflow="fold")
    return made


def print_document(document: Any, format: str) -> None:
    """Plain data or structs, as "json" or "yaml"."""
    if format == Format.YAML:
        from trimtab.formats.yaml import dump

        sys.stdout.write(dump([msgspec.json.decode(msgspec.json.encode(document))]))
        return
    text = msgspec.json.format(msgspec.json.encode(document), indent=2).decode()
    is_plain = text.isascii() and "\x7f" not in text
    print(text if is_plain else _BEYOND_ASCII.sub(lambda found: json.dumps(found[0])[1:-1], text))


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"warning: {safe(warning, lines=True)}", file=sys.stderr)


def print_error(message: str) -> None:
    print(f"error: {safe(message, lines=True)}", file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Like `progress`. The function that it yields takes a text, and the share of the work that is done."""
    if not sys.stderr.isatty():
        yield lambda text, share: None
        return
    from rich.progress import Progress

    with Progress(console=console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("", total=1)
        yield lambda text, share: bar.update(task, description=text, completed=share)


@contextmanager
def progress(title: str) -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal, gone when the block ends. It yields a function that changes its text."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.text import Text

    with console(stderr=True).status(Text(safe(title))) as status:
        yield lambda text: status.update(Text(safe(text)))
