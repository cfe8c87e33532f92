"""For other programs: CSV for spreadsheets, and the outputs line for Kestra."""

import csv
import io
import json
import re
from collections.abc import Iterable
from functools import cache

import msgspec

from trimtab.formats.text import safe
from trimtab.sentinel.disruptions.store import Filed
from trimtab.sentinel.manifest import Manifest, Severity, Status
from trimtab.sentinel.notify.channels import slack_text
from trimtab.sentinel.state import Notice, State, dump_state
from trimtab.sentinel.wording import moment

_COLUMNS = (
    "audit_timestamp",
    "cluster_name",
    "status",
    "pods_evicted",
    "eviction_errors",
    "error_rate_percent",
    "strategy_runs",
    "limit_refusals",
    "degraded_strategies",
    "firing_checks",
    "details",
)
_OF_DISRUPTIONS = "time,cluster,pod,workload,node,kind,actor,evidence,reason,down_seconds,still_down,outages"
# Names that a spreadsheet would turn into a number, a date or a truth value: 007, 1e5, 10-12, mar-1.
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_NO_TEXT = re.compile(
    rf"\d*\.?\d+(e-?\d+)?|(\d+|({_MONTH})[a-z]*)([-/.:]\d+){{1,2}}|\d+[-/]({_MONTH})|true|false", re.I
)


def as_csv(manifests: Iterable[Manifest]) -> str:
    """A count that could not be seen is an empty cell, never 0."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_COLUMNS)
    for manifest in manifests:
        row = msgspec.to_builtins(manifest) | {
            "degraded_strategies": " ".join(manifest.degraded_strategies),
            "firing_checks": " ".join(check.name for check in manifest.firing),
            "details": " | ".join(check.detail for check in manifest.firing),
        }
        writer.writerow(_cell(row[column]) for column in _COLUMNS)
    return text.getvalue()


def disruptions_as_csv(disruptions: Iterable[Filed]) -> str:
    text, name = io.StringIO(), cache(_name)
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_OF_DISRUPTIONS.split(","))
    writer.writerows(
        (
            *(moment(each.time), name(each.cluster), _name(each.pod), name(each.workload), name(each.node), each.kind),
            *(name(each.actor), each.evidence, name(each.reason), each.down_seconds),
            "true" if each.still_down else "false",
            name(" ".join([outage.subject for outage in each.outages])),
        )
        for each in disruptions
    )
    return text.getvalue()


def _name(name: str) -> object:
    return f"'{name}" if _NO_TEXT.fullmatch(name) else _cell(name)


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = safe(value)
    # A spreadsheet runs a cell that starts like a formula.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def kestra_line(manifest: Manifest, state: State, least: Severity = Severity.WARNING) -> str:
    heard = manifest.at_least(least)
    outputs = {
        "pods_evicted_total": manifest.pods_evicted,
        "eviction_errors_total": manifest.eviction_errors,
        "strategy_runs_total": manifest.strategy_runs,
        "error_rate_percent": manifest.error_rate_percent,
        "degraded_strategies": manifest.degraded_strategies,
        "is_alerting": heard.status is not Status.NOMINAL,
        "cluster_target": manifest.cluster_name,
        "audit_timestamp": moment(manifest.audit_timestamp),
        "status": manifest.status.value,
        "severity": manifest.severity,
        "summary": manifest.summary(),
        "slack_text": slack_text(Notice("alert", heard)) if heard.firing else "",
        "manifest": msgspec.to_builtins(manifest),
        "state": dump_state(state),
    }
    # Only the two ends of the line may look like Kestra's markers.
    return "::" + json.dumps({"outputs": outputs}).replace("::", ":\\u003a") + "::"
