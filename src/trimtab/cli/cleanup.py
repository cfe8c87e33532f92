"""`trimtab cleanup`."""

from trimtab.cli import options, state_flags


def command(
    state_configmap: state_flags.StateConfigMap = state_flags.DEFAULT,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Undo what a descheduler that was killed has left: scheduling gates, released pods and holds."""
    from trimtab.live.descheduler.controls import clean_up
    from trimtab.live.logs import configure_logging

    configure_logging()
    name = state_flags.checked(state_configmap)
    state_flags.with_client(kubeconfig, context, lambda client: clean_up(client, name))
    print("No pod is gated or released, and no node is held.")
