"""`trimtab descheduler`, with the flags of upstream's descheduler."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from trimtab.cli.flags import options, plan_flags, serving, state_flags
from trimtab.cli.flags.goflags import go_flags, parse_bool, parse_seconds, positive_seconds
from trimtab.cli.flags.groups import with_flag_groups
from trimtab.cli.render.output import print_warnings
from trimtab.errors import InputError

if TYPE_CHECKING:
    from trimtab.live.cron import Schedule


@go_flags(ignored_switches="enable-http2")
@with_flag_groups
def command(
    where: options.LiveFlags,
    planning: plan_flags.PlanFlags,
    policy_config_file: options.PolicyFile = None,
    descheduling_interval: Annotated[
        str, Option(metavar="DURATION", help="From one cycle's start to the next. With 0, one cycle runs.")
    ] = "0",
    schedule: Annotated[str | None, Option(metavar="CRON", help="Start cycles at these times, in UTC.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Log the moves, and write nothing to the cluster.")] = False,
    plan: Annotated[
        str | None,
        Option("--plan", metavar="FILE", parser=options.file_name, help="Make only the moves of this saved plan."),
    ] = None,
    cycle_deadline: Annotated[str, Option(metavar="DURATION", help="No eviction starts later in a cycle.")] = "10m",
    recovery_timeout: Annotated[str, Option(metavar="DURATION", help="A replacement's time to get Ready.")] = "5m",
    min_ready: plan_flags.MinReady = "60s",
    state_configmap: state_flags.StateConfigMap = state_flags.DEFAULT,
    no_verify: plan_flags.NoVerify = False,
    client_connection_kubeconfig: Annotated[str | None, Option(metavar="FILE", help="As --kubeconfig.")] = None,
    client_connection_qps: Annotated[float, Option(metavar="N", help="Requests a second. Below 0, no limit.")] = 50,
    client_connection_burst: Annotated[int, Option(metavar="N", min=0, help="Requests in a burst.")] = 100,
    leader_elect: Annotated[bool, Option("--leader-elect", help="Run only while holding the Lease.")] = False,
    leader_elect_lease_duration: Annotated[str, Option(metavar="DURATION", help="A standby's wait.")] = "137s",
    leader_elect_renew_deadline: Annotated[str, Option(metavar="DURATION", help="A leader's time to renew.")] = "107s",
    leader_elect_retry_period: Annotated[str, Option(metavar="DURATION", help="Time between tries.")] = "26s",
    leader_elect_resource_name: Annotated[str, Option(metavar="NAME", help="The Lease.")] = "descheduler",
    leader_elect_resource_namespace: Annotated[str, Option(metavar="NAME", help="Its namespace.")] = "kube-system",
    leader_elect_resource_lock: Annotated[str, Option(hidden=True)] = "leases",
    bind_address: serving.BindAddress = "0.0.0.0",
    secure_port: serving.SecurePort = 10258,
    tls_cert_file: serving.TlsCertFile = None,
    tls_private_key_file: serving.TlsKeyFile = None,
    tls_min_version: serving.TlsMinVersion = "VersionTLS12",
    disable_metrics: Annotated[bool, Option("--disable-metrics", help="Serve only the probes.")] = False,
    logging_format: serving.LoggingFormat = "text",
    verbosity: serving.Verbosity = 0,
    feature_gates: Annotated[list[str] | None, Option(metavar="GATES", help="EvictionsInBackground=true.")] = None,
    otel_collector_endpoint: Annotated[str, Option(metavar="HOST:PORT", help="Send traces there, by gRPC.")] = "",
    otel_transport_ca_cert: Annotated[
        Path | None, Option(metavar="FILE", parser=options.file_path, help="Use TLS, with this CA.")
    ] = None,
    otel_service_name: Annotated[str, Option(metavar="NAME", help="The traces' service.")] = "descheduler",
    otel_trace_namespace: Annotated[str, Option(metavar="NAME", help="The service's namespace.")] = "",
    otel_sample_rate: Annotated[float, Option(metavar="SHARE", min=0, max=1, help="The cycles to trace.")] = 1,
    otel_fallback_no_op_on_error: Annotated[
        bool, Option("--otel-fallback-no-op-on-error", help="Run without tracing if it cannot be set up.")
    ] = False,
) -> None:
    """Evict the pods that a policy moves, under a brake, and verify where each replacement lands."""
    from trimtab.live.descheduler.program import Descheduler
    from trimtab.live.descheduler.settings import Settings
    from trimtab.live.election import Election
    from trimtab.live.lifecycle import run_until_signalled
    from trimtab.live.logs import configure_logging
    from trimtab.live.tracing import Tracing

    configure_logging(logging_format, verbosity)
    if not (policy_config_file or plan):
        raise InputError("--policy-config-file is required: nothing is evicted without a policy")
    if leader_elect_resource_lock != "leases":
        raise InputError(f"--leader-elect-resource-lock must be leases, not {leader_elect_resource_lock!r}")
    if planning.steer and not dry_run and not (secure_port and tls_cert_file):
        raise InputError("--steer serves a webhook, so it needs --secure-port and a --tls-cert-file that is trusted")
    interval = parse_seconds("--descheduling-interval", descheduling_interval)
    if plan and (interval or schedule is not None):
        raise InputError("--plan makes its moves once, so it cannot go with --descheduling-interval or --schedule")
    election = tracing = None
    if leader_elect:
        election = Election(
            leader_elect_resource_namespace,
            leader_elect_resource_name,
            parse_seconds("--leader-elect-lease-duration", leader_elect_lease_duration),
            parse_seconds("--leader-elect-renew-deadline", leader_elect_renew_deadline),
            parse_seconds("--leader-elect-retry-period", leader_elect_retry_period),
        )
    if otel_collector_endpoint:
        tracing = Tracing(
            otel_collector_endpoint,
            otel_transport_ca_cert,
            otel_service_name,
            otel_trace_namespace,
            otel_sample_rate,
            optional=otel_fallback_no_op_on_error,
        )
    settings = Settings(
        policy_file=policy_config_file or "",
        plan_file=plan,
        serving=serving.serving(bind_address, secure_port, tls_cert_file, tls_private_key_file, tls_min_version),
        kubeconfig=client_connection_kubeconfig or where.kubeconfig,
        context=where.context,
        qps=client_connection_qps or 50,
        burst=client_connection_burst or 100,
        plugin_files=tuple(where.plugin or ()),
        scheduler_config=where.scheduler_config,
        kubernetes_version=where.kubernetes_version,
        options=replace(planning.options(no_verify), min_ready=plan_flags.min_ready(min_ready)),
        dry_run=dry_run,
        interval=interval,
        schedule=_schedule(schedule, interval),
        cycle_deadline=positive_seconds("--cycle-deadline", cycle_deadline),
        recovery_timeout=positive_seconds("--recovery-timeout", recovery_timeout),
        state_config_map=state_flags.checked(state_configmap),
        evictions_in_background=_evictions_in_background(feature_gates or []),
        election=election,
        metrics=not disable_metrics,
        tracing=tracing,
    )
    run_until_signalled(Descheduler(settings).run())


def _schedule(text: str | None, interval: float) -> "Schedule | None":
    from trimtab.live.cron import Schedule

    if text is not None and interval:
        raise InputError("give --schedule or --descheduling-interval, but not both")
    return None if text is None else Schedule(text)


def _evictions_in_background(settings: list[str]) -> bool:
    gates = {}
    for pair in filter(str.strip, ",".join(settings).split(",")):
        name, _, value = (part.strip() for part in pair.partition("="))
        gates[name] = parse_bool(f"--feature-gates: {name}", value)
    unknown = gates.keys() - {"EvictionsInBackground", "AllAlpha", "AllBeta"}
    print_warnings(f"the feature gate {name} has no meaning for trimtab, and is ignored" for name in sorted(unknown))
    return gates.get("EvictionsInBackground", gates.get("AllAlpha", False))
