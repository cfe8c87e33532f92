"""`trimtab sentinel`: one audit, audits on a schedule, and their history."""

import asyncio
import sys
from datetime import timedelta
from enum import StrEnum
from typing import Annotated

import msgspec
import typer

from trimtab.cli.commands.sentinel.disruptions import disruptions
from trimtab.cli.commands.sentinel.history import history
from trimtab.cli.commands.sentinel.setup import build, follow
from trimtab.cli.flags import serving
from trimtab.cli.flags.groups import with_flag_groups
from trimtab.cli.flags.options import Now, parse_now
from trimtab.cli.flags.sentinel_flags import ReportFlags, SourceFlags, ThresholdFlags, duration, option, switch
from trimtab.cli.render.output import console, print_document, print_warnings, safe, table
from trimtab.errors import InputError
from trimtab.sentinel.disruptions.coverage import MAY_MISS
from trimtab.sentinel.export import kestra_line
from trimtab.sentinel.manifest import Manifest, Status
from trimtab.sentinel.runner import wall_clock
from trimtab.sentinel.state import load_state

command = typer.Typer(
    help="Record who took which pod, and audit any descheduler.", no_args_is_help=True, rich_markup_mode=None
)

_USUAL_PERIOD = timedelta(minutes=20)
_STYLES = {Status.NOMINAL: "green", Status.ALERT: "bold red", Status.UNKNOWN: "bold yellow"}


class AuditFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    YAML = "yaml"
    KESTRA = "kestra"


@command.command()
@with_flag_groups
def audit(
    sources: SourceFlags,
    limits: ThresholdFlags,
    report: ReportFlags,
    state_json: Annotated[
        str | None,
        option(
            "The `state` that the last audit printed, or {} at first, in place of an archive.", "JSON", "SENTINEL_STATE"
        ),
    ] = None,
    now: Now = None,
    output: Annotated[AuditFormat, typer.Option("-o", "--output", help="How to print the result.")] = AuditFormat.TABLE,
    all_checks: Annotated[bool, switch("--all-checks", "Show the checks of a nominal audit too.")] = False,
) -> None:
    """Make one audit. Exits with 0 for NOMINAL, 1 for ALERT and 3 for UNKNOWN."""
    sentinel = build(sources, limits, report, _USUAL_PERIOD)
    carried = None if state_json is None else load_state(state_json)
    if carried:
        sentinel.archive = report.state
    if now:
        time = parse_now(now)
        sentinel.clock = lambda: time
    result = asyncio.run(sentinel.audit(carried))
    print_warnings(result.warnings)
    if output is AuditFormat.KESTRA:
        print(kestra_line(result.manifest, result.state, report.min_severity))
        return
    if output is AuditFormat.TABLE:
        _print_audit(result.manifest, all_checks)
    else:
        print_document(msgspec.to_builtins(result.manifest) | ({"state": result.state} if carried else {}), output)
    if carried and output is AuditFormat.TABLE:
        print_warnings(["the new state is only printed with -o json, yaml or kestra"])
    raise typer.Exit(result.manifest.at_least(report.min_severity).status.exit_code)


def _print_audit(manifest: Manifest, all_checks: bool) -> None:
    print(safe(manifest.summary()), flush=True)
    if not (manifest.firing or all_checks):
        sys.stderr.writelines(f"note: {safe(note)}\n" for note in manifest.notes if note.startswith(MAY_MISS))
        return
    from rich.text import Text

    checks = table("CHECK", "STATUS", "SEVERITY", "EVIDENCE")
    for check in manifest.checks:
        checks.add_row(check.name, Text(check.status, _STYLES[check.status]), check.severity, safe(check.detail))
    console().print(checks)
    sys.stdout.writelines(f"note: {safe(note)}\n" for note in manifest.notes)


@command.command()
@with_flag_groups
def watch(
    sources: SourceFlags,
    limits: ThresholdFlags,
    report: ReportFlags,
    schedule: Annotated[str, option("When to audit, in UTC unless it starts with CRON_TZ=.", "CRON")] = "*/20 * * * *",
    scrape_interval: Annotated[
        timedelta, duration("Between audits; keep it shorter than a cycle. 0 turns it off.", zero=True)
    ] = timedelta(seconds=30),
    bind_address: serving.BindAddress = "127.0.0.1",
    secure_port: serving.SecurePort = 10261,
    cert_file: serving.TlsCertFile = None,
    key_file: serving.TlsKeyFile = None,
    tls_min_version: serving.TlsMinVersion = "VersionTLS12",
    logging_format: serving.LoggingFormat = "text",
) -> None:
    """Record each disruption as it happens, and audit now and then on a schedule, until stopped."""
    from trimtab.live.cron import Schedule
    from trimtab.live.lifecycle import run_until_signalled
    from trimtab.live.logs import configure_logging
    from trimtab.sentinel import watch as watching

    if "-" in (sources.files or ()):
        raise InputError("watch reads its dump at every audit, so it cannot be standard input")
    times = Schedule(schedule)
    sentinel = build(sources, limits, report, watching.longest_gap(times, wall_clock()))
    configure_logging(logging_format)
    served = serving.serving(bind_address, secure_port, cert_file, key_file, tls_min_version)
    run_until_signalled(watching.watch(sentinel, times, scrape_interval or None, served, follow(sources, sentinel)))


command.command()(history)
command.command()(disruptions)
