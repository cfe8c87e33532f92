"""`trimtab plugins`: every plugin that a configuration may name, with its arguments."""

import json
from typing import Annotated

import typer
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from trimtab.cli.flags import options
from trimtab.cli.render.output import Format, console, print_document, safe, table
from trimtab.errors import InputError
from trimtab.extensions.catalog import Entry, catalog
from trimtab.extensions.loading import load_plugins
from trimtab.formats.findings import did_you_mean


def command(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", show_default=False)] = None,
    plugin_files: options.PluginFiles = None,
    output: options.Output = Format.TABLE,
) -> None:
    """List the built-in and installed plugins, or only the named ones, with their arguments."""
    entries = catalog(load_plugins(plugin_files))
    known = [entry.name for entry in entries]
    for name in names or ():
        if name not in known:
            raise InputError(f"there is no plugin {name!r}{did_you_mean(name, known)}")
    chosen = [entry for entry in entries if not names or entry.name in names]
    if output != Format.TABLE:
        print_document({"plugins": chosen}, output)
        return
    terminal = console()
    for number, entry in enumerate(chosen):
        if number:
            terminal.print()
        terminal.print(_heading(entry))
        if entry.args:
            terminal.print(Padding.indent(_arguments(entry), 2))


def _heading(entry: Entry) -> Text:
    about = f"  {entry.program}: {', '.join(entry.extension_points)}  ({entry.origin})"
    lines = [entry.summary, f"Reads {', '.join(entry.kinds)}." if entry.kinds else ""]
    return Text.assemble((entry.name, "bold"), (safe(about), "dim"), *(f"\n  {safe(line)}" for line in lines if line))


def _arguments(entry: Entry) -> Table:
    shown = table("Argument", "Type", "Default")
    for argument in entry.args:
        default = "" if argument.default in (None, "", [], {}) else json.dumps(argument.default, ensure_ascii=False)
        shown.add_row(safe(argument.name), safe(argument.type), "required" if argument.required else safe(default))
    return shown
