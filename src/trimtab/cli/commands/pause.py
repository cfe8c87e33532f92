"""`trimtab pause`."""

from functools import partial
from typing import Annotated

import typer

from trimtab.cli.flags import options, state_flags
from trimtab.cli.render.output import print_warnings


def command(
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Shown wherever the brake is reported.")] = "",
    state_configmap: state_flags.FoundConfigMap = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Set the descheduler's brake. It evicts nothing more, across restarts too, until `trimtab resume`."""
    from trimtab.live.descheduler.controls import pause

    name, existed = state_flags.with_state(kubeconfig, context, state_configmap, partial(pause, reason=reason[:200]))
    print(f"Paused. The descheduler that keeps its state in {name} evicts nothing until `trimtab resume`.")
    if not existed and (state_configmap or name == state_flags.DEFAULT):
        print_warnings([f"{name} did not exist. If the descheduler has another --state-configmap, it is not paused."])
