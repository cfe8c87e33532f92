"""The `trimtab` command. A subcommand's module is imported only when it runs, so that `--help` is quick."""

import os
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from trimtab.cli.standard_streams import guarded_streams
from trimtab.errors import TrimtabError
from trimtab.version import VERSION

COMMANDS = {
    "report": "Show what a lost node or zone would take down, what blocks an upgrade, and what is wasted.",
    "plan": "Show which pods a policy would move, where each lands, and why the others stay.",
    "explain": "Show every node's verdict for a pod.",
    "place": "Schedule all pending pods in queue order, without binding them.",
    "simulate": "Run a policy for several cycles in the engine, beside upstream's behaviour.",
    "drain": "Check that nodes can be emptied, and empty them.",
    "move": "Move one pod, and follow it until it is Ready.",
    "check": "Validate policies and scheduler configurations.",
    "snapshot": "Save a live cluster as a dump, without secrets.",
    "descheduler": "Evict the pods that a policy moves, and verify each landing.",
    "interceptor": "Put off anybody's eviction until it costs no service.",
    "pause": "Set the descheduler's brake.",
    "resume": "Release the descheduler's brake.",
    "cleanup": "Undo what a descheduler that was killed has left.",
    "scheduler": "Bind pending pods, as kube-scheduler would.",
    "sentinel": "Audit any descheduler.",
    "plugins": "List the plugins and their arguments.",
    "ui": "Serve the web page.",
    "demo": "Take the tour, on a simulated cluster.",
}
_UNKNOWN = 3  # the sentinel's exit code


def command_named(name: str) -> Any:
    """A function or a group, which a module of its own calls `command`."""
    if name in ("pause", "resume", "cleanup"):
        return getattr(import_module("trimtab.cli.commands.controls"), name)
    module = "sentinel.command" if name == "sentinel" else name
    return import_module(f"trimtab.cli.commands.{module}").command


class _LazyGroup(TyperGroup):
    _listing = False

    def list_commands(self, ctx: Any) -> list[str]:
        self._listing = True  # help and completion need only names and summaries
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            return None
        if self._listing:
            return TyperCommand(cmd_name, help=COMMANDS[cmd_name])
        command = command_named(cmd_name)
        holder = typer.Typer(rich_markup_mode=None)
        if isinstance(command, typer.Typer):
            holder.add_typer(command, name=cmd_name)
        else:
            holder.command(cmd_name, cls=getattr(command, "cls", None))(command)
        return typer.main.get_group(holder).commands[cmd_name]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """kubectl also takes `-f=FILE` and `-o=json`."""
        words = [part for word in args for part in (word.split("=", 1) if word[:3] in ("-f=", "-o=") else [word])]
        return super().parse_args(ctx, words)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except TrimtabError as error:
            from trimtab.cli.render.output import print_error

            print_error(str(error))
            raise typer.Exit(error.exit_code) from None


app = typer.Typer(
    cls=_LazyGroup,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"trimtab {VERSION}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """A Kubernetes scheduler, descheduler and eviction sentinel on one placement engine."""


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the engine does no linear algebra; spare the threads
    # For the sentinel 1 means ALERT, and an audit must archive and notify even if a plugin's print fails.
    sentinel = sys.argv[1:2] == ["sentinel"]
    with guarded_streams(_UNKNOWN if sentinel else TrimtabError.exit_code, interrupt=not sentinel):
        app()
