"""`trimtab cleanup`."""

from trimtab.cli.flags import options, state_flags
from trimtab.cli.render.output import print_warnings


def command(
    state_configmap: state_flags.FoundConfigMap = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Undo what a descheduler that was killed has left: scheduling gates, released pods, holds and closed nodes."""
    from trimtab.live.descheduler.controls import clean_up
    from trimtab.live.logs import configure_logging

    configure_logging()
    _, tainted = state_flags.with_state(kubeconfig, context, state_configmap, clean_up)
    advice = "unless another run still needs it, remove it with kubectl taint node"
    print_warnings([f"{node} keeps the taint {key}; {advice} {node} {key}-" for node, key in tainted])
    print(f"No pod is gated or released{'' if tainted else ', and no node is held or closed'}.")
