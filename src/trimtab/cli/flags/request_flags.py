"""What `drain` and `move` share: their flags, the question, and the way that they run."""

import logging
import sys
from collections.abc import Coroutine
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from trimtab.analysis.drain.policies import Consent
from trimtab.cli.flags import options, state_flags
from trimtab.cli.flags.goflags import parse_seconds, positive_seconds
from trimtab.cli.flags.plan_flags import MinReady, MoveFlags, min_ready
from trimtab.cli.render.output import print_error, safe
from trimtab.errors import TrimtabError

if TYPE_CHECKING:
    from trimtab.live.requests.session import Connection

T = TypeVar("T")

_INTERRUPTED = 130


@dataclass(frozen=True)
class RequestFlags(MoveFlags):
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False
    delete_emptydir_data: Annotated[
        bool, typer.Option("--delete-emptydir-data", help="Also move pods that lose an emptyDir by it.")
    ] = False
    grace_period: Annotated[
        int, typer.Option(metavar="SECONDS", max=2**31, help="Each pod's time to stop. If negative, the pod's own.")
    ] = -1
    recovery_timeout: Annotated[str, typer.Option(metavar="DURATION", help="A replacement's time to get Ready.")] = "5m"
    min_ready: MinReady = "60s"
    state_configmap: state_flags.FoundConfigMap = None

    def consent(self, force: bool = False) -> Consent:
        return Consent(force, self.delete_emptydir_data, self.grace_period if self.grace_period >= 0 else None)

    def connection(self, name: str, where: options.LiveFlags, timeout: str = "0") -> "Connection":
        from trimtab.live.logs import configure_logging
        from trimtab.live.moves.settings import MoveSettings
        from trimtab.live.requests.session import Connection

        setup = where.setup(surge=self.surge)
        configure_logging()
        logging.getLogger("trimtab").setLevel(logging.WARNING)
        settings = MoveSettings(
            kubeconfig=where.kubeconfig,
            context=where.context,
            kubernetes_version=where.kubernetes_version,
            options=replace(self.options(), min_ready=min_ready(self.min_ready)),
            cycle_deadline=parse_seconds("--timeout", timeout) or float("inf"),
            recovery_timeout=positive_seconds("--recovery-timeout", self.recovery_timeout),
            state_config_map=state_flags.checked(self.state_configmap) or "",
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
