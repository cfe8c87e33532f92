"""`trimtab scheduler`, with the flags of kube-scheduler."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from trimtab.cli.flags import options, serving
from trimtab.cli.flags.goflags import go_flags, parse_seconds
from trimtab.cli.render.output import print_warnings
from trimtab.errors import InputError

if TYPE_CHECKING:
    from datetime import timedelta

    from trimtab.live.election import Election
    from trimtab.scheduling.config import SchedulerConfig
    from trimtab.scheduling.config_points import Registry

_IGNORED_SWITCHES = "authentication-skip-lookup authentication-tolerate-lookup-failure contention-profiling profiling"
_IGNORED_WITH_VALUE = (
    "authentication-kubeconfig authentication-token-webhook-cache-ttl authorization-always-allow-paths "
    "authorization-kubeconfig authorization-webhook-cache-authorized-ttl authorization-webhook-cache-unauthorized-ttl "
    "client-ca-file requestheader-allowed-names requestheader-client-ca-file requestheader-extra-headers-prefix "
    "requestheader-group-headers requestheader-uid-headers requestheader-username-headers kube-api-content-type "
    "emulated-version feature-gates allow-metric-labels allow-metric-labels-manifest disabled-metrics "
    "show-hidden-metrics-for-version"
)


@go_flags(_IGNORED_SWITCHES, _IGNORED_WITH_VALUE)
def command(
    config_file: Annotated[
        str | None, Option("--config", metavar="FILE", parser=options.file_name, help="A KubeSchedulerConfiguration.")
    ] = None,
    scheduler_name: Annotated[
        list[str] | None, Option(metavar="NAME", help="With no --config: a name to serve, in place of trimtab.")
    ] = None,
    plugin: options.PluginFiles = None,
    kubernetes_version: options.KubernetesVersion = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    master: Annotated[str | None, Option(metavar="URL", help="The API server, in place of the kubeconfig's.")] = None,
    kube_api_qps: Annotated[float | None, Option(metavar="N", help="Requests a second (50). -1: no limit.")] = None,
    kube_api_burst: Annotated[int | None, Option(metavar="N", min=0, help="Requests in a burst (100).")] = None,
    pod_max_in_unschedulable_pods_duration: Annotated[
        str, Option(metavar="DURATION", help="When a pod is tried again although nothing has changed.")
    ] = "5m",
    leader_elect: Annotated[bool | None, Option(help="Schedule only while holding the Lease (the default).")] = None,
    leader_elect_lease_duration: Annotated[str, Option(metavar="DURATION", help="A standby's wait (15s).")] = "",
    leader_elect_renew_deadline: Annotated[str, Option(metavar="DURATION", help="Time to renew it (10s).")] = "",
    leader_elect_retry_period: Annotated[str, Option(metavar="DURATION", help="Time between tries (2s).")] = "",
    leader_elect_resource_name: Annotated[str, Option(metavar="NAME", help="The Lease.")] = "",
    leader_elect_resource_namespace: Annotated[str, Option(metavar="NAME", help="Its namespace (kube-system).")] = "",
    leader_elect_resource_lock: Annotated[str, Option(hidden=True)] = "leases",
    bind_address: serving.BindAddress = "0.0.0.0",
    secure_port: serving.SecurePort = 10259,
    tls_cert_file: serving.TlsCertFile = None,
    tls_private_key_file: serving.TlsKeyFile = None,
    tls_min_version: serving.TlsMinVersion = "VersionTLS12",
    logging_format: serving.LoggingFormat = "text",
    verbosity: serving.Verbosity = 0,
    write_config_to: Annotated[
        Path | None, Option(metavar="FILE", parser=options.file_path, help="Save the configuration and exit.")
    ] = None,
) -> None:
    """Bind the pods whose schedulerName is that of a profile, as kube-scheduler would. Flags override the file."""
    from trimtab.extensions.loading import load_plugins
    from trimtab.live.lifecycle import run_until_signalled
    from trimtab.live.logs import configure_logging
    from trimtab.live.scheduler.program import Scheduler
    from trimtab.live.scheduler.settings import Settings

    configure_logging(logging_format, verbosity)
    plugins = load_plugins(plugin).scheduling
    config = _config(config_file, scheduler_name, plugins)
    if write_config_to:
        _write(config, plugins, write_config_to)
        return
    if leader_elect_resource_lock != "leases":
        raise InputError(f"--leader-elect-resource-lock must be leases, not {leader_elect_resource_lock!r}")
    election = None
    if config.leader_election.leader_elect if leader_elect is None else leader_elect:
        times = leader_elect_lease_duration, leader_elect_renew_deadline, leader_elect_retry_period
        election = _election(config, leader_elect_resource_namespace, leader_elect_resource_name, *times)
    connection = config.client_connection
    settings = Settings(
        config=config,
        serving=serving.serving(bind_address, secure_port, tls_cert_file, tls_private_key_file, tls_min_version),
        election=election,
        kubeconfig=kubeconfig or connection.kubeconfig,
        context=context,
        server=master and (master if "://" in master else f"https://{master}").rstrip("/"),
        kubernetes_version=kubernetes_version,
        qps=kube_api_qps or connection.qps or 50,
        burst=kube_api_burst or connection.burst or 100,
        longest_parked=parse_seconds(
            "--pod-max-in-unschedulable-pods-duration", pod_max_in_unschedulable_pods_duration
        ),
    )
    run_until_signalled(Scheduler(settings).run())


def _config(file: str | None, names: list[str] | None, plugins: "Registry") -> "SchedulerConfig":
    from trimtab.live.scheduler.settings import OWN_NAME
    from trimtab.scheduling.config import default_scheduler_config, load_scheduler_config

    if file is not None and names:
        raise InputError("give --config or --scheduler-name, but not both: a configuration names its own profiles")
    config = (
        load_scheduler_config(file, plugins) if file is not None else default_scheduler_config(*names or [OWN_NAME])
    )
    if config.unsupported:
        raise InputError("\n".join(config.unsupported))
    return config


def _election(
    config: "SchedulerConfig", namespace: str, name: str, duration: str, deadline: str, period: str
) -> "Election":
    from trimtab.live.election import Election
    from trimtab.live.scheduler.settings import KUBE_SCHEDULER_LEASE, lease_name, serves_default

    def seconds(flag: str, text: str, configured: "timedelta") -> float:
        return parse_seconds(f"--leader-elect-{flag}", text) if text else configured.total_seconds()

    given = config.leader_election
    election = Election(
        namespace or given.resource_namespace or "kube-system",
        name or lease_name(config),
        seconds("lease-duration", duration, given.lease_duration),
        seconds("renew-deadline", deadline, given.renew_deadline),
        seconds("retry-period", period, given.retry_period),
    )
    if election.key == f"kube-system/{KUBE_SCHEDULER_LEASE}" and not serves_default(config):
        print_warnings([f"{election.key} is kube-scheduler's Lease: while trimtab holds it, kube-scheduler stands by"])
    return election


def _write(config: "SchedulerConfig", plugins: "Registry", file: Path) -> None:
    from trimtab.formats.yaml import dump
    from trimtab.scheduling.config import spelled_out

    try:
        file.touch(0o600)  # it may hold an extender's private key
        file.write_text(dump([spelled_out(config, plugins)]), encoding="utf-8")
    except OSError as error:
        raise InputError(f"--write-config-to: cannot write {file}: {error.strerror}") from error
