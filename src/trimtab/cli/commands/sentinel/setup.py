"""From flags to a Sentinel. A bad flag is refused here, before anything is read, written or sent."""

import os
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from trimtab.cli.flags import state_flags
from trimtab.cli.flags.sentinel_flags import ReportFlags, SourceFlags, ThresholdFlags
from trimtab.cli.render.output import print_warnings
from trimtab.errors import InputError
from trimtab.sentinel.archive import default_path
from trimtab.sentinel.disruptions.record import Known
from trimtab.sentinel.notify import channels
from trimtab.sentinel.observations import ClusterView
from trimtab.sentinel.runner import Sentinel
from trimtab.sentinel.sources.access import Access, checked_url, is_url, read_secret
from trimtab.sentinel.sources.metrics import MetricsSource
from trimtab.sentinel.thresholds import Thresholds

_AUDITS_AN_ALERT_LASTS = 4


def build(sources: SourceFlags, limits: ThresholdFlags, report: ReportFlags, period: timedelta) -> Sentinel:
    """`period` is the time between audits."""
    metrics, cluster = _metrics(sources), _cluster(sources)
    if not (metrics or cluster):
        raise InputError(
            "there is nothing to audit: pass --metrics-url or --prometheus-url,"
            " or a cluster with -f, --kubeconfig, --context or --in-cluster"
        )
    if limits.actor and not cluster:
        raise InputError("--actor needs a cluster: pass -f, --kubeconfig, --context or --in-cluster")
    if "" in (limits.actor or ()):
        raise InputError("--actor: the name is empty")
    return Sentinel(
        _cluster_name(sources),
        Thresholds(**vars(limits)),
        metrics,
        cluster,
        _channels(report, report.alert_lifetime or _AUDITS_AN_ALERT_LASTS * period),
        report.state or default_path(),
        report.retention,
        sources.timeout.total_seconds(),
        min_severity=report.min_severity,
    )


def follow(flags: SourceFlags, sentinel: Sentinel) -> AbstractAsyncContextManager[None] | None:
    """Only a live cluster can be followed."""
    if flags.files or not (sentinel.cluster and sentinel.archive):
        return None
    from trimtab.cli.commands.sentinel.cluster import log_in, view
    from trimtab.sentinel.sources.following import Following

    following = Following(log_in(flags), sentinel.timeout, sentinel.archive, sentinel.cluster_name)
    sentinel.witnessed, sentinel.cluster = following.known, partial(view, flags, held=following.pod)
    return following.running()


def _metrics(flags: SourceFlags) -> MetricsSource | None:
    if flags.metrics_url and flags.prometheus_url:
        raise InputError("give --metrics-url or --prometheus-url, not both: they would count each eviction twice")
    if "" in (flags.metrics_url or ()):
        raise InputError("--metrics-url: the URL or file name is empty")
    if flags.prometheus_selector and not flags.prometheus_url:
        raise InputError("--prometheus-selector needs --prometheus-url")
    if not (flags.metrics_url or flags.prometheus_url):
        return None
    access = Access(
        flags.ca_file,
        flags.tls_server_name,
        flags.insecure_skip_tls_verify,
        flags.bearer_token_file,
        flags.timeout.total_seconds(),
    )
    access.tls(), access.headers()  # each raises if its file is bad
    locations = [checked_url(each, "--metrics-url") if is_url(each) else each for each in flags.metrics_url or ()]
    prometheus = flags.prometheus_url and checked_url(flags.prometheus_url, "--prometheus-url")
    return MetricsSource(locations, prometheus, flags.prometheus_selector, access)


def _cluster(flags: SourceFlags) -> Callable[[datetime, Known], ClusterView] | None:
    ways = sum(map(bool, (flags.files, flags.kubeconfig or flags.context, flags.in_cluster)))
    if ways > 1:
        raise InputError("give only one of -f, --kubeconfig with --context, and --in-cluster")
    if flags.state_configmap is not None:
        state_flags.checked(flags.state_configmap)
        if flags.files or not ways:
            raise InputError("--state-configmap needs a live cluster: pass --kubeconfig, --context or --in-cluster")
    if not ways:
        if flags.policy_config_file or flags.scheduler_config or flags.pool_label:
            raise InputError(
                "--policy-config-file, --scheduler-config and --pool-label need a cluster:"
                " pass -f, --kubeconfig, --context or --in-cluster"
            )
        return None
    from trimtab.cli.commands.sentinel.cluster import check_files, view

    check_files(flags)
    return partial(view, flags)


def _cluster_name(flags: SourceFlags) -> str:
    name = flags.cluster or flags.context or (flags.kubeconfig and _current_context(flags.kubeconfig)) or "kubernetes"
    return name.encode(errors="replace").decode()


def _current_context(kubeconfig: str) -> str | None:
    """Without logging in: the name keys the archive, so it must not change on a day when logging in fails."""
    import yaml

    try:
        document = yaml.load(Path(kubeconfig).expanduser().read_bytes(), yaml.BaseLoader)
    except (OSError, yaml.YAMLError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not valid YAML"
        raise InputError(f"cannot use kubeconfig {kubeconfig}: {cause}") from None
    name = document.get("current-context") if isinstance(document, dict) else None
    return name if isinstance(name, str) else None


def _channels(flags: ReportFlags, lifetime: timedelta) -> list[channels.Channel]:
    remind = flags.remind_after or None
    found = []
    if url := _secret_url(flags.slack_webhook_file, "--slack-webhook-file", "SLACK_WEBHOOK_URL"):
        found.append(channels.slack(url, flags.slack_channel, remind))
    elif flags.slack_channel:
        print_warnings(["Slack is off: --slack-channel needs --slack-webhook-file or SLACK_WEBHOOK_URL"])
    if url := _secret_url(flags.webhook_file, "--webhook-file", "SENTINEL_WEBHOOK_URL"):
        found.append(channels.webhook(url, remind))
    if flags.alertmanager_url:
        found.append(channels.alertmanager(checked_url(flags.alertmanager_url, "--alertmanager-url"), lifetime))
    return found


def _secret_url(file: Path | None, flag: str, variable: str) -> str | None:
    """Never a flag's value, which anyone on the machine could read."""
    if file:
        return checked_url(read_secret(file, flag), f"the content of {flag}")
    return checked_url(os.environ[variable], variable) if os.environ.get(variable, "").strip() else None
