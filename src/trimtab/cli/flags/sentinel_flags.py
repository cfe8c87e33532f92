"""The flags that `sentinel audit` and `sentinel watch` share, in groups."""

import re
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

import typer

from trimtab.cli.flags.options import (
    Context,
    Files,
    KubernetesVersion,
    PluginFiles,
    PolicyFile,
    SchedulerConfigFile,
    file_path,
)
from trimtab.cli.flags.plan_flags import PlanFlags
from trimtab.errors import InputError
from trimtab.formats.durations import parse_duration
from trimtab.sentinel.manifest import Severity
from trimtab.sentinel.thresholds import Thresholds


def option(meaning: str, metavar: str | None = None, env: str | None = None, **more: Any) -> Any:
    return typer.Option(help=meaning, metavar=metavar, envvar=env, **more)


def switch(flag: str, meaning: str, env: str | None = None) -> Any:
    return typer.Option(flag, help=meaning, envvar=env)


def read_duration(text: str) -> timedelta:
    """As in Go, or in whole days."""
    return parse_duration(re.sub(r"^([0-9]{1,6})d$", lambda days: f"{int(days[1]) * 24}h", text))


def duration(meaning: str, *, zero: bool = False) -> Any:
    def parse(text: str | timedelta) -> timedelta:
        if isinstance(text, timedelta):
            return text
        try:
            value = read_duration(text)
        except InputError as error:
            raise typer.BadParameter(str(error)) from None
        if value < timedelta() or not (value or zero):
            raise typer.BadParameter(f"{text} is not {'0 or more' if zero else 'more than 0'}")
        return value

    return option(meaning, "DURATION", parser=parse)


StateFile = Annotated[
    Path | None, option("The archive. The default is ~/.local/state/trimtab/sentinel.db.", "FILE", parser=file_path)
]


@dataclass(frozen=True)
class SourceFlags:
    metrics_url: Annotated[
        list[str] | None,
        option("The descheduler's metrics: a base URL, a full one, or a file. Repeatable.", "URL", "DESCHEDULER_URL"),
    ] = None
    prometheus_url: Annotated[str | None, option("Read the metrics from this Prometheus server instead.", "URL")] = None
    prometheus_selector: Annotated[str, option('Narrows them, as in job="descheduler".', "MATCHERS")] = ""
    ca_file: Annotated[
        Path | None, option("The authority that signed the metrics' certificate.", "FILE", parser=file_path)
    ] = None
    tls_server_name: Annotated[str | None, option("The name on that certificate.", "NAME")] = None
    insecure_skip_tls_verify: Annotated[
        bool, switch("--insecure-skip-tls-verify", "Accept any certificate for the metrics.", "SKIP_TLS_VERIFY")
    ] = False
    bearer_token_file: Annotated[Path | None, option("Holds a token for the metrics.", "FILE", parser=file_path)] = None
    timeout: Annotated[timedelta, duration("For one scrape, request to the cluster or notification.")] = timedelta(
        seconds=10
    )
    cluster: Annotated[
        str | None,
        option("Its name in alerts and in the archive; else the context's, or kubernetes.", "NAME", "TARGET_CLUSTER"),
    ] = None
    files: Files = None
    kubeconfig: Annotated[str | None, option("Read a live cluster too: its nodes, pods and Events.", "FILE")] = None
    context: Context = None
    in_cluster: Annotated[bool, switch("--in-cluster", "Read the cluster with this pod's ServiceAccount.")] = False
    state_configmap: Annotated[
        str | None, option("Read the descheduler's brake from here. It needs `get` on it.", "NAMESPACE/NAME")
    ] = None
    policy_config_file: PolicyFile = None
    scheduler_config: SchedulerConfigFile = None
    kubernetes_version: KubernetesVersion = None
    plugin: PluginFiles = None
    # The descheduler's own, so that a stall is explained from the plan that it makes.
    planning: PlanFlags = field(default_factory=PlanFlags)
    pool_label: Annotated[
        list[str] | None, option("The node label that names a pool, in place of the clouds'. Repeatable.", "KEY")
    ] = None
    node_grace: Annotated[timedelta, duration("How long a new node is left out of the balance.", zero=True)] = (
        timedelta(minutes=30)
    )


def _number(meaning: str, env: str | None = None, least: int = 0) -> Any:
    return option(meaning, "N", env, min=least)


@dataclass(frozen=True)
class ThresholdFlags:
    max_evictions: Annotated[int, _number("burst: in one cycle.", "MAX_EVICTIONS")] = Thresholds.max_evictions
    max_evictions_per_window: Annotated[int, _number("velocity: in the window.")] = Thresholds.max_evictions_per_window
    window: Annotated[timedelta, duration("velocity: the window.")] = Thresholds.window
    max_errors: Annotated[int, _number("errors: since the last audit.", "MAX_ERRORS")] = Thresholds.max_errors
    alert_on_any_error: Annotated[bool, switch("--alert-on-any-error", "errors: allow none.", "ALERT_ON_ERROR")] = False
    stall_after: Annotated[timedelta, duration("stall: the longest time without a cycle.")] = Thresholds.stall_after
    max_idle_cycles: Annotated[int, _number("stall: in a row without a strategy.")] = Thresholds.max_idle_cycles
    throttled_audits: Annotated[int, _number("throttled: in a row.", least=1)] = Thresholds.throttled_audits
    threshold_audits: Annotated[int, _number("thresholds: in a row.", least=1)] = Thresholds.threshold_audits
    max_imbalance: Annotated[int, _number("imbalance: percentage points within a pool.")] = Thresholds.max_imbalance
    rebalance_audits: Annotated[int, _number("rebalancing_stall: with no fall.", least=2)] = Thresholds.rebalance_audits
    churn_evictions: Annotated[int, _number("churn: of one workload.", least=2)] = Thresholds.churn_evictions
    churn_window: Annotated[timedelta, duration("churn: how far to look back.")] = Thresholds.churn_window
    harm_after: Annotated[timedelta, duration("harm: the time to recover.", zero=True)] = Thresholds.harm_after
    actor: Annotated[
        list[str] | None, option("harm, outage: only this actor's disruptions, such as karpenter. Repeatable.", "NAME")
    ] = None
    cycle_gap: Annotated[timedelta, duration("The pause in Events that ends a cycle.", zero=True)] = (
        Thresholds.cycle_gap
    )


@dataclass(frozen=True)
class ReportFlags:
    state: StateFile = None
    retention: Annotated[
        timedelta | None,
        duration(
            "How long audits and disruptions are kept; 0 is for ever. The default is 90d, or the last given if longer.",
            zero=True,
        ),
    ] = None
    slack_webhook_file: Annotated[
        Path | None, option("Holds a Slack webhook's URL. Or set SLACK_WEBHOOK_URL.", "FILE", parser=file_path)
    ] = None
    slack_channel: Annotated[str | None, option("For legacy webhooks; an app's posts to its own.", "NAME")] = None
    webhook_file: Annotated[
        Path | None, option("Holds a URL to post manifests to. Or set SENTINEL_WEBHOOK_URL.", "FILE", parser=file_path)
    ] = None
    min_severity: Annotated[
        Severity, option("Notify of, and exit with 1 for, no milder check.", env="MIN_SEVERITY", case_sensitive=False)
    ] = Severity.WARNING
    remind_after: Annotated[timedelta, duration("Repeat an alert; 0 never does.", zero=True)] = timedelta(hours=4)
    alertmanager_url: Annotated[str | None, option("An Alertmanager's base URL.", "URL", "ALERTMANAGER_URL")] = None
    alert_lifetime: Annotated[
        timedelta | None, duration("When Alertmanager drops an alert that is not repeated: four audits, or 80m.")
    ] = None
