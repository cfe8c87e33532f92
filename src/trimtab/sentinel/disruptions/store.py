"""The archive's tables of disruptions, and of the times when `watch` followed the pods."""

import math
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec

from trimtab.sentinel.disruptions.record import Disruption, Known, Period

# An older archive gains these when it is next written. An older trimtab leaves them alone, so the version stays.
SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS disruptions (
    cluster TEXT NOT NULL, id TEXT NOT NULL, time REAL NOT NULL, ended REAL NOT NULL, witnessed INTEGER NOT NULL,
    pod TEXT NOT NULL, workload TEXT NOT NULL, actor TEXT NOT NULL, program TEXT NOT NULL, record TEXT NOT NULL,
    UNIQUE (cluster, id)
);
CREATE INDEX IF NOT EXISTS disruptions_by_time ON disruptions (time);
CREATE INDEX IF NOT EXISTS disruptions_by_end ON disruptions (cluster, ended);
CREATE TABLE IF NOT EXISTS followed (
    cluster TEXT NOT NULL, since REAL NOT NULL, until REAL NOT NULL, UNIQUE (cluster, since)
);
COMMIT;
"""
# An audit writes what it read a while ago. That must not undo what `watch` has seen meanwhile.
_PUT = """
INSERT INTO disruptions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (cluster, id) DO UPDATE SET
    (time, ended, witnessed, workload, actor, program, record) = (excluded.time, excluded.ended, excluded.witnessed,
    excluded.workload, excluded.actor, excluded.program, excluded.record)
WHERE excluded.witnessed > witnessed OR (excluded.witnessed AND excluded.ended <= ended) OR (? AND NOT witnessed)
"""


class Filed(Disruption, frozen=True, kw_only=True, gc=False):
    cluster: str = ""


_decode, _decode_filed = msgspec.json.Decoder(Disruption).decode, msgspec.json.Decoder(list[Filed]).decode


@dataclass(frozen=True)
class Filter:
    cluster: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    namespaces: Sequence[str] = ()
    workloads: Sequence[str] = ()  # each as namespace/Kind/name, Kind/name or name
    actors: Sequence[str] = ()
    limit: int | None = None


def exists(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'followed'").fetchone())


def put(connection: sqlite3.Connection, cluster: str, disruptions: Iterable[Disruption], read: Known) -> None:
    """One that was not `read` first may be on record with more than its old Event still shows, and is then kept."""
    rows = (
        (
            *(cluster, each.id, each.time.timestamp(), each.ended.timestamp() if each.ended else math.inf),
            *(each.witnessed, each.pod, each.workload, each.actor, each.program),
            msgspec.json.encode(Filed(cluster=cluster, **msgspec.structs.asdict(each))).decode(),
            each.id in read.disruptions,
        )
        for each in disruptions
    )
    connection.executemany(_PUT, rows)


def put_followed(connection: sqlite3.Connection, cluster: str, periods: Iterable[Period]) -> None:
    rows = ((cluster, since.timestamp(), until.timestamp()) for since, until in periods)
    connection.executemany("INSERT OR REPLACE INTO followed VALUES (?, ?, ?)", rows)


def delete_before(connection: sqlite3.Connection, cluster: str, time: datetime) -> None:
    connection.execute("DELETE FROM disruptions WHERE cluster = ? AND ended < ?", (cluster, time.timestamp()))
    connection.execute("DELETE FROM followed WHERE cluster = ? AND until < ?", (cluster, time.timestamp()))


def recall(connection: sqlite3.Connection, cluster: str, since: datetime) -> Known:
    """With every disruption that was not over by then."""
    query = "SELECT record FROM disruptions WHERE cluster = ? AND ended >= ?"
    found = (_decode(text) for (text,) in connection.execute(query, (cluster, since.timestamp())))
    return Known({each.id: each for each in found}, followed(connection, cluster).get(cluster, []))


def followed(connection: sqlite3.Connection, cluster: str | None) -> dict[str, list[Period]]:
    found: dict[str, list[Period]] = {}
    query = "SELECT * FROM followed WHERE cluster = coalesce(?, cluster) ORDER BY cluster, since"
    for name, *times in connection.execute(query, (cluster,)):
        found.setdefault(name, []).append(Period(*(datetime.fromtimestamp(each, UTC) for each in times)))
    return found


def select(connection: sqlite3.Connection, wanted: Filter) -> list[Filed]:
    """The last `limit` that match, oldest first."""
    tests: list[tuple[str, Sequence[object]]] = [
        ("+cluster = {0}", [] if wanted.cluster is None else [wanted.cluster]),  # +: use the index by time
        ("time >= {0}", [wanted.since.timestamp()] if wanted.since else []),
        ("time <= {0}", [wanted.until.timestamp()] if wanted.until else []),
        ("substr(pod, 1, instr(pod, '/') - 1) = {0}", wanted.namespaces),
        ("substr('/' || workload, -length({0}) - 1) = '/' || {0} COLLATE NOCASE", wanted.workloads),
        ("{0} IN (actor, program)", wanted.actors),
    ]
    values: list[object] = [wanted.limit or -1]
    clauses = ["1"]
    for test, given in tests:
        if given:
            clauses.append(" OR ".join(test.format(f"?{len(values) + 1 + place}") for place in range(len(given))))
            values += given
    query = f"SELECT record FROM disruptions WHERE ({') AND ('.join(clauses)}) ORDER BY time DESC, rowid DESC LIMIT ?1"
    texts = [text for (text,) in connection.execute(query, values)]
    return _decode_filed(f"[{','.join(reversed(texts))}]")
