"""A report for a person: a few leading lines, then titled tables. It prints on a terminal, or as Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from trimtab.cli.render.output import console, safe
from trimtab.descheduling.wording import count

T = TypeVar("T")

_MARKUP = re.compile(r"[\\`*_\[\]<>|&#~$]")
_NO_WIDTH = "&#8203;"  # after an @, so that a name in a pull request mentions nobody


class Section(NamedTuple):
    title: str
    rows: Table
    hidden: int = 0
    noun: str = ""
    """What `hidden` counts."""


class Report(NamedTuple):
    lead: Sequence[Text]
    sections: Iterable[Section]
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    """Only Markdown repeats them, since its reader never sees standard error."""


def first(items: Sequence[T], most: int, everything: bool) -> tuple[Sequence[T], int]:
    """Those to show, and how many are left out."""
    return (items, 0) if everything else (items[:most], max(0, len(items) - most))


def print_report(report: Report, *, markdown: bool = False) -> None:
    if markdown:
        print("\n\n".join(_markdown(report)))
        return
    out = console()
    for line in report.lead:
        out.print(line)
    for section in (*report.sections, *_notes(report.notes)):
        out.print(Text("\n") + Text(section.title, "bold underline"))
        out.print(Padding(section.rows, (0, 0, 0, 2), expand=False))
        if section.hidden:
            out.print(Text(f"  {_more(section)}", "dim"))


def _notes(notes: Sequence[str]) -> Iterator[Section]:
    if notes:
        rows = Table.grid(padding=(0, 1))
        for note in notes:
            rows.add_row("-", safe(note))
        yield Section("Notes", rows)


def _more(section: Section) -> str:
    return f"and {count(section.hidden, section.noun)} (--all lists them)"


def _markdown(report: Report) -> Iterator[str]:
    yield from map(inline, report.lead)
    yield from (f"> **Warning:** {inline(safe(' '.join(warning.split())))}" for warning in report.warnings)
    for section in report.sections:
        columns = section.rows.columns
        rows = [
            [inline(str(column.header).capitalize()) for column in columns],
            ["--:" if column.justify == "right" else "---" for column in columns],
            *zip(*(map(inline, column.cells) for column in columns), strict=True),
        ]
        yield f"### {inline(section.title)}"
        yield "\n".join(f"| {' | '.join(row)} |" for row in rows)
        if section.hidden:
            yield _more(section)
    if report.notes:
        yield "### Notes"
        yield "\n".join(f"- {inline(safe(note))}" for note in report.notes)


def inline(cell: object) -> str:
    text = _MARKUP.sub(r"\\\g<0>", " ".join(str(cell).split())).replace("@", f"@{_NO_WIDTH}")
    return f"**{text}**" if text and isinstance(cell, Text) and "bold" in str(cell.style) else text
