"""`trimtab cleanup`."""

from trimtab.cli import options, state_flags


def command(
    state_configmap: state_flags.FoundConfigMap = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Undo what a descheduler that was killed has left: scheduling gates, released pods and holds."""
    from trimtab.live.descheduler.controls import clean_up
    from trimtab.live.logs import configure_logging

    configure_logging()
    state_flags.with_state(kubeconfig, context, state_configmap, clean_up)
    print("No pod is gated or released, and no node is held.")
