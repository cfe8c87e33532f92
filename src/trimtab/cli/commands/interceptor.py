"""`trimtab interceptor`, with the descheduler's flags for connecting and serving."""

from typing import Annotated

from typer import Option

from trimtab.cli.flags import options, serving, state_flags
from trimtab.cli.flags.goflags import go_flags, positive_seconds
from trimtab.errors import InputError


@go_flags(ignored_switches="enable-http2")
def command(
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Hold nothing, and record what would have been held.")] = False,
    recovery_timeout: Annotated[str, Option(metavar="DURATION", help="The longest that an eviction is held.")] = "5m",
    max_surges: Annotated[int, Option(metavar="N", min=1, max=100, help="Extra pods at a time, in all.")] = 100,
    replicas: Annotated[int, Option(metavar="N", min=1, help="How many of these processes answer at once.")] = 2,
    state_configmap: state_flags.StateConfigMap = state_flags.DEFAULT,
    client_connection_kubeconfig: Annotated[str | None, Option(metavar="FILE", help="As --kubeconfig.")] = None,
    client_connection_qps: Annotated[float, Option(metavar="N", help="Requests a second. Below 0, no limit.")] = 50,
    client_connection_burst: Annotated[int, Option(metavar="N", min=0, help="Requests in a burst.")] = 100,
    bind_address: serving.BindAddress = "0.0.0.0",
    secure_port: serving.SecurePort = 10258,
    tls_cert_file: serving.TlsCertFile = None,
    tls_private_key_file: serving.TlsKeyFile = None,
    tls_min_version: serving.TlsMinVersion = "VersionTLS12",
    disable_metrics: Annotated[bool, Option("--disable-metrics", help="Serve no metrics.")] = False,
    logging_format: serving.LoggingFormat = "text",
    verbosity: serving.Verbosity = 0,
) -> None:
    """Serve POST /evict, a webhook that puts off anybody's eviction until it costs no service."""
    from trimtab.live.interceptor.program import Interceptor
    from trimtab.live.interceptor.settings import Settings
    from trimtab.live.lifecycle import run_until_signalled
    from trimtab.live.logs import configure_logging

    configure_logging(logging_format, verbosity)
    if not secure_port:
        raise InputError("the interceptor is a webhook, so it needs a --secure-port")
    settings = Settings(
        serving=serving.serving(bind_address, secure_port, tls_cert_file, tls_private_key_file, tls_min_version),
        kubeconfig=client_connection_kubeconfig or kubeconfig,
        context=context,
        qps=client_connection_qps or 50,
        burst=client_connection_burst or 100,
        dry_run=dry_run,
        recovery_timeout=positive_seconds("--recovery-timeout", recovery_timeout),
        state_config_map=state_flags.checked(state_configmap),
        most_surges=max_surges,
        replicas=replicas,
        metrics=not disable_metrics,
    )
    run_until_signalled(Interceptor(settings).run())
