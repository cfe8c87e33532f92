"""`trimtab sentinel history`: list and export the archive."""

import json
import sys
from collections.abc import Sequence
from datetime import timedelta
from enum import StrEnum
from typing import Annotated

import msgspec
import typer

from trimtab.cli.flags.options import Now, parse_now
from trimtab.cli.flags.sentinel_flags import StateFile, duration, option
from trimtab.cli.render.output import console, print_document, safe, table
from trimtab.sentinel.archive import default_path, read_history
from trimtab.sentinel.export import as_csv
from trimtab.sentinel.manifest import Manifest, Status
from trimtab.sentinel.wording import moment

_COUNTS = ("EVICTED", "ERRORS", "REFUSED", "CYCLES")


class HistoryFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    JSON_LINES = "jsonl"
    YAML = "yaml"
    CSV = "csv"


def history(
    state: StateFile = None,
    cluster: Annotated[str | None, option("Only this cluster's audits.", "NAME")] = None,
    status: Annotated[Status | None, option("Only audits with this status.", case_sensitive=False)] = None,
    since: Annotated[timedelta | None, duration("Only audits this recent, as in 24h or 7d.")] = None,
    limit: Annotated[int | None, option("Only the last so many.", "N", min=1, max=2**31)] = None,
    now: Now = None,
    output: Annotated[HistoryFormat, typer.Option("-o", "--output", help="How to print them.")] = HistoryFormat.TABLE,
) -> None:
    """List the archived audits, oldest first."""
    manifests = read_history(state or default_path(), cluster, parse_now(now) - since if since else None, status, limit)
    if output is HistoryFormat.TABLE:
        _print_table(manifests)
    elif output is HistoryFormat.CSV:
        sys.stdout.write(as_csv(manifests))
    elif output is HistoryFormat.JSON_LINES:
        sys.stdout.writelines(json.dumps(msgspec.to_builtins(manifest)) + "\n" for manifest in manifests)
    else:
        print_document(manifests, output)


def _print_table(manifests: Sequence[Manifest]) -> None:
    if not manifests:
        print("No audits match.", file=sys.stderr)
        return
    rows = table("TIME", "CLUSTER", "STATUS", *_COUNTS, "FIRING", numbers=_COUNTS)
    for each in manifests:
        counts = (each.pods_evicted, each.eviction_errors, each.limit_refusals, each.strategy_runs)
        cells = ["-" if count is None else str(count) for count in counts]
        firing = safe(", ".join(check.name for check in each.firing))
        rows.add_row(moment(each.audit_timestamp), safe(each.cluster_name), each.status, *cells, firing)
    console().print(rows)
