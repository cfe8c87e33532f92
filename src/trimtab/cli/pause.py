"""`trimtab pause`."""

from typing import Annotated

import typer

from trimtab.cli import options, state_flags
from trimtab.cli.output import print_warnings


def command(
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Shown wherever the brake is reported.")] = "",
    state_configmap: state_flags.StateConfigMap = state_flags.DEFAULT,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Set the descheduler's brake. It evicts nothing more, across restarts too, until `trimtab resume`."""
    from trimtab.live.descheduler.controls import pause

    name = state_flags.checked(state_configmap)
    existed = state_flags.with_client(kubeconfig, context, lambda client: pause(client, name, reason[:200]))
    print(f"Paused. The descheduler that keeps its state in {name} evicts nothing until `trimtab resume`.")
    if not existed:
        print_warnings([f"{name} did not exist. If the descheduler has another --state-configmap, it is not paused."])
