"""`trimtab sentinel disruptions`: who took which pod."""

import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Annotated

import typer

from trimtab.cli.flags.options import Now, parse_now
from trimtab.cli.flags.sentinel_flags import StateFile, option, read_duration
from trimtab.cli.render.output import print_document, safe
from trimtab.errors import InputError
from trimtab.sentinel.archive import default_path, read_clusters, read_disruptions
from trimtab.sentinel.disruptions.coverage import LEFT_BEHIND, describe
from trimtab.sentinel.disruptions.record import Period, gaps
from trimtab.sentinel.disruptions.store import Filed, Filter
from trimtab.sentinel.export import disruptions_as_csv
from trimtab.sentinel.wording import moment, some

_HEADINGS = ("TIME", "CLUSTER", "POD", "WORKLOAD", "NODE", "KIND", "ACTOR", "DOWN", "WHY")
_SAVED_WITHIN = timedelta(minutes=1)  # a running `watch` notes its progress several times in that


class ListFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


def disruptions(
    state: StateFile = None,
    cluster: Annotated[str | None, option("Only this cluster's.", "NAME")] = None,
    since: Annotated[str | None, option("From then on: 24h, 7d or 2026-03-01T03:00:00Z.", "TIME")] = None,
    until: Annotated[str | None, option("Up to then, written the same way.", "TIME")] = None,
    namespace: Annotated[
        list[str] | None, typer.Option("-n", "--namespace", help="Only in this one. Repeatable.", metavar="NAME")
    ] = None,
    workload: Annotated[
        list[str] | None, option("Only its pods: web, Deployment/web or shop/Deployment/web. Repeatable.", "NAME")
    ] = None,
    actor: Annotated[list[str] | None, option("Only by this actor, such as karpenter. Repeatable.", "NAME")] = None,
    limit: Annotated[int | None, option("Only the last so many.", "N", min=1, max=2**31)] = None,
    now: Now = None,
    output: Annotated[ListFormat, typer.Option("-o", "--output", help="How to print them.")] = ListFormat.TABLE,
) -> None:
    """List the archived disruptions, oldest first: who took which pod, and for how long a service was down."""
    present, path = parse_now(now), state or default_path()
    times = _time(since, "--since", present), _time(until, "--until", present)
    if times[0] and times[1] and times[0] > times[1]:
        raise InputError("--since is later than --until")
    if "" in (*(namespace or ()), *(workload or ()), *(actor or ())):
        raise InputError("--namespace, --workload and --actor each need a name")
    wanted = Filter(cluster, *times, namespace or (), workload or (), actor or (), limit)
    found, followed = read_disruptions(path, wanted)
    clusters = read_clusters(path)
    if cluster is not None and cluster not in clusters:
        raise InputError(f"the archive has no cluster {cluster}, only: {some(clusters) or 'none yet'}")
    if output is ListFormat.JSON:
        print_document(found, output)
    elif output is ListFormat.CSV:
        sys.stdout.write(disruptions_as_csv(found))
    else:
        _print_table(found)
    sys.stdout.flush()
    for note in _blind_spots([cluster] if cluster else clusters, followed, wanted, present):
        print(f"note: {safe(note)}", file=sys.stderr)


def _time(text: str | None, flag: str, now: datetime) -> datetime | None:
    if text is None:
        return None
    try:
        time = datetime.fromisoformat(text) if text[4:5] == "-" else now - abs(read_duration(text))
        return time.replace(tzinfo=time.tzinfo or UTC)
    except (InputError, ValueError, OverflowError):
        raise InputError(
            f"{flag}: {text!r} is neither a duration, as 24h, nor a time, as 2026-03-01T03:00:00Z"
        ) from None


def _blind_spots(
    clusters: Sequence[str], followed: Mapping[str, Sequence[Period]], wanted: Filter, now: datetime
) -> Iterator[str]:
    """An empty list must not pass for a quiet night."""
    told = False
    for name in clusters:
        if periods := followed.get(name):
            missed = gaps(periods, wanted.since or periods[0].since, min(wanted.until or now, now))
            when = some(
                [describe(each) for each in reversed(missed) if each.since < now - _SAVED_WITHIN or each.until < now]
            )
        else:
            when = "by `sentinel watch`"
        if when:
            told = True
            yield f"the pods of {name} were not followed {when}"
    if told:
        yield f"of such a time, the archive has only the disruptions that an audit could still see: {LEFT_BEHIND}"


def _print_table(found: Sequence[Filed]) -> None:
    """Padded by hand, since a table of the terminal library takes a minute for 100,000 rows."""
    if not found:
        print("No disruptions match.", file=sys.stderr)
        return
    columns = list(zip(_HEADINGS, *map(_row, found), strict=True))
    if len(set(columns[1][1:])) == 1:
        del columns[1]
    texts = [column if "".join(column).isprintable() else tuple(map(safe, column)) for column in columns]
    line = "".join(f"%-{max(map(len, column))}s  " for column in texts[:-1]) + "%s\n"
    sys.stdout.write("".join([line % row for row in zip(*texts, strict=True)]))


def _row(each: Filed) -> tuple[str, ...]:
    down = "?" if each.down_seconds is None else f"{math.ceil(each.down_seconds)}s{'+' if each.still_down else ''}"
    workload, node, why = each.workload.partition("/")[2] or "?", each.node or "?", each.reason or "-"
    return moment(each.time), each.cluster, each.pod, workload, node, each.kind, each.actor, down, why
