"""`trimtab resume`."""

from trimtab.cli.flags import options, state_flags


def command(
    state_configmap: state_flags.FoundConfigMap = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Release the descheduler's brake, and clear its suspect nodes. Workloads keep backing off."""
    from trimtab.live.descheduler.controls import resume

    name, before = state_flags.with_state(kubeconfig, context, state_configmap, resume)
    print("Resumed. The next cycle may evict again." if before.halt() else f"The brake in {name} was not set.")
    for workload, failure in before.failures.items():
        print(f"Forgave {workload}: {failure.reason}")
    if before.suspects:
        print(f"Reopened {', '.join(sorted(before.suspects))}.")
