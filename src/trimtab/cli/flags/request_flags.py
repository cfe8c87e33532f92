"""What `drain` and `move` share: their flags, the question, and the way that they run."""

import sys
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from trimtab.cli.flags import options, state_flags
from trimtab.cli.flags.goflags import parse_seconds
from trimtab.cli.render.output import print_error, safe
from trimtab.errors import InputError, TrimtabError

if TYPE_CHECKING:
    from trimtab.descheduling.options import PlanOptions
    from trimtab.live.requests.session import Connection

T = TypeVar("T")

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
DeleteEmptyDirData = Annotated[
    bool, typer.Option("--delete-emptydir-data", help="Also move pods that lose an emptyDir by it.")
]
GracePeriod = Annotated[
    int, typer.Option(metavar="SECONDS", max=2**31, help="Each pod's time to stop. If negative, the pod's own.")
]
RecoveryTimeout = Annotated[str, typer.Option(metavar="DURATION", help="A replacement's time to get Ready.")]

_INTERRUPTED = 130


def request_for(
    name: str,
    setup: options.Setup,
    flags: "PlanOptions",
    kubeconfig: str | None,
    context: str | None,
    kubernetes_version: str | None,
    state_configmap: str | None,
    recovery_timeout: str,
    timeout: str = "0",
) -> "Connection":
    import logging

    from trimtab.live.logs import configure_logging
    from trimtab.live.moves.settings import MoveSettings
    from trimtab.live.requests.session import Connection

    configure_logging()
    logging.getLogger("trimtab").setLevel(logging.WARNING)
    if not (patience := parse_seconds("--recovery-timeout", recovery_timeout)):
        raise InputError("--recovery-timeout must be more than 0")
    settings = MoveSettings(
        kubeconfig=kubeconfig,
        context=context,
        kubernetes_version=kubernetes_version,
        options=flags,
        cycle_deadline=parse_seconds("--timeout", timeout) or float("inf"),
        recovery_timeout=patience,
        state_config_map=state_flags.checked(state_configmap) or "",
    )
    return Connection(name, settings, setup.config, setup.kinds, say)


def say(line: str) -> None:
    print(safe(line), file=sys.stderr, flush=True)


def ask(question: str, yes: bool) -> None:
    sys.stdout.flush()
    try:
        if yes or typer.confirm(safe(question), err=True):
            return
    except typer.Abort:
        say("")
    raise TrimtabError("nothing was moved; answer y, or pass --yes")


def run(work: Coroutine[Any, Any, T], if_interrupted: str) -> T:
    """`work` gives something other than None."""
    from trimtab.live.lifecycle import run_until_signalled

    if (result := run_until_signalled(work)) is None:
        print_error(f"interrupted; {if_interrupted}")
        raise typer.Exit(_INTERRUPTED)
    return result
