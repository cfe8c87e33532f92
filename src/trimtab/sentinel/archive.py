"""The SQLite file that holds every manifest and disruption and, for each cluster, the state carried between audits."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from trimtab.errors import InputError
from trimtab.sentinel.disruptions import store
from trimtab.sentinel.disruptions.record import Disruption, Known, Period
from trimtab.sentinel.manifest import Manifest, Status
from trimtab.sentinel.observations import ClusterView
from trimtab.sentinel.state import State, dump_state, load_state, new_state

VERSION = 1
_APPLICATION_ID = int.from_bytes(b"trim")
_SCHEMA = f"""
BEGIN;
CREATE TABLE audits (
    id INTEGER PRIMARY KEY, cluster TEXT NOT NULL, time REAL NOT NULL, status TEXT NOT NULL, manifest TEXT NOT NULL
);
CREATE INDEX audits_by_time ON audits (cluster, time);
CREATE TABLE states (cluster TEXT PRIMARY KEY, state TEXT NOT NULL);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {VERSION};
COMMIT;
"""
_BUSY_SECONDS = 30


class ArchiveError(InputError):
    """The archive cannot be used. It has been left as it was."""


def default_path() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "trimtab" / "sentinel.db"


class Archive:
    """An archive that this audit has to itself. Get one from `locked`."""

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self._path = path
        self._connection = connection

    def state(self, cluster: str) -> State:
        with _reported(self._path):
            row = self._connection.execute("SELECT state FROM states WHERE cluster = ?", (cluster,)).fetchone()
        try:
            return load_state(str(row[0])) if row else new_state()
        except InputError as error:
            raise ArchiveError(f"archive {self._path}: {error}") from None

    def recall(self, cluster: str, since: datetime) -> Known:
        with _reported(self._path):
            return store.recall(self._connection, cluster, since)

    def save(
        self,
        cluster: str,
        state: State,
        manifest: Manifest | None = None,
        keep_from: datetime | None = None,
        seen: ClusterView | None = None,
    ) -> None:
        """One transaction, so that no eviction is reported twice or never."""
        with _reported(self._path), self._connection as connection:
            connection.execute("INSERT OR REPLACE INTO states VALUES (?, ?)", (cluster, dump_state(state)))
            if manifest:
                text = msgspec.json.encode(manifest).decode()
                row = (cluster, manifest.audit_timestamp.timestamp(), manifest.status.value, text)
                connection.execute("INSERT INTO audits VALUES (NULL, ?, ?, ?, ?)", row)
            if seen:
                changed = (each for each in seen.disruptions if each != seen.known.disruptions.get(each.id))
                store.put(connection, cluster, changed, seen.known)
            if keep_from:
                store.delete_before(connection, cluster, keep_from)
                connection.execute(
                    "DELETE FROM audits WHERE cluster = ? AND time < ?", (cluster, keep_from.timestamp())
                )


@contextmanager
def locked(path: Path, patience: float = 300) -> Iterator[Archive]:
    """Open or create the archive, first waiting for any other audit of it to end."""
    with _reported(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        _check_header(path)
        lock = _lock(path, patience)
    with closing(lock), closing(_open(path, "rwc")) as connection:
        with _reported(path):
            if not _has_schema(path, connection):
                connection.executescript(_SCHEMA)
            if (problem := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise _damaged(path, " ".join(problem.split()))
            if not store.exists(connection):
                connection.executescript(store.SCHEMA)
        yield Archive(path, connection)


def read_history(
    path: Path,
    cluster: str | None = None,
    since: datetime | None = None,
    status: Status | None = None,
    limit: int | None = None,
    until: datetime | None = None,
) -> list[Manifest]:
    """The last `limit` audits that match, oldest first. Does not wait for a running audit, and creates nothing."""
    rows = _select(
        path,
        "SELECT manifest FROM audits WHERE cluster = coalesce(?, cluster) AND time >= coalesce(?, time)"
        " AND time <= coalesce(?, time) AND status = coalesce(?, status)"
        " ORDER BY time DESC, id DESC LIMIT coalesce(?, -1)",
        (cluster, since.timestamp() if since else None, until.timestamp() if until else None, status, limit),
    )
    with _reported(path):
        return [msgspec.json.decode(text, type=Manifest) for text in reversed(rows)]


def read_clusters(path: Path) -> list[str]:
    """The names of those that have an audit."""
    return _select(path, "SELECT DISTINCT cluster FROM audits ORDER BY cluster")


def read_verdicts(path: Path, cluster: str) -> Iterator[Manifest]:
    """Every audit, oldest first. A nominal one, as most are, comes with nothing but its time."""
    query = "SELECT time, iif(status = 'NOMINAL', '', manifest) FROM audits WHERE cluster = ? ORDER BY time, id"
    with _opened(path) as connection:
        rows = connection.execute(query, (cluster,)).fetchall() if connection else []
    with _reported(path):
        for seconds, text in rows:
            if text:
                yield msgspec.json.decode(text, type=Manifest)
            else:
                yield Manifest(
                    status=Status.NOMINAL, cluster_name=cluster, audit_timestamp=datetime.fromtimestamp(seconds, UTC)
                )


def read_disruptions(path: Path, wanted: store.Filter) -> tuple[list[store.Filed], dict[str, list[Period]]]:
    """With the times when each cluster's pods were followed."""
    with _opened(path) as connection:
        if not (connection and store.exists(connection)):
            return [], {}
        return store.select(connection, wanted), store.followed(connection, wanted.cluster)


def recall(path: Path, cluster: str, since: datetime) -> Known:
    with _opened(path) as connection:
        return store.recall(connection, cluster, since) if connection and store.exists(connection) else Known()


def record(path: Path, cluster: str, disruptions: Iterable[Disruption], followed: Iterable[Period]) -> None:
    """What `watch` has seen. It does not wait for a running audit, and leaves it to one to create the archive."""
    with _opened(path) as connection:
        if not (connection and store.exists(connection)):
            raise ArchiveError(f"no audit has prepared the archive {path} yet")
        with connection:
            store.put(connection, cluster, disruptions, Known())
            store.put_followed(connection, cluster, followed)


def _select(path: Path, query: str, values: tuple[object, ...] = ()) -> list[str]:
    with _opened(path) as connection:
        return [str(text) for (text,) in connection.execute(query, values)] if connection else []


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection | None]:
    """None if the file is empty."""
    with _reported(path):
        if not path.exists():
            raise ArchiveError(f"there is no archive at {path}: run `trimtab sentinel audit` first, or pass --state")
        _check_header(path)
        with closing(_open(path, "rw")) as connection:  # rw: it may have to roll back a killed writer's journal
            yield connection if _has_schema(path, connection) else None


def _lock(path: Path, patience: float) -> sqlite3.Connection:
    """An exclusive transaction on an empty side file: portable, and released by the kernel if we are killed."""
    lock = sqlite3.connect(f"{path.resolve()}.lock", timeout=patience, isolation_level=None, check_same_thread=False)
    try:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        lock.close()
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise ArchiveError(f"archive {path}: another audit has held it for over {patience:g}s") from None
        raise
    return lock


def _open(path: Path, mode: str) -> sqlite3.Connection:
    with _reported(path):
        uri = f"{path.resolve().as_uri()}?mode={mode}"
        return sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS, check_same_thread=False)


def _check_header(path: Path) -> None:
    # SQLite takes a file of one byte for an empty database, and would write over it.
    if path.is_dir():
        raise ArchiveError(f"archive {path} is a folder; --state takes a file")
    if path.exists() and path.stat().st_size == 1:
        raise _damaged(path, "file is not a database")


def _has_schema(path: Path, connection: sqlite3.Connection) -> bool:
    application, version, tables = connection.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if (application, version, tables) == (0, 0, 0):
        return False
    if application != _APPLICATION_ID:
        raise ArchiveError(f"{path} is another program's database, and was left as it is; pass another --state")
    if version != VERSION:
        raise ArchiveError(f"archive {path} has format version {version}, and this trimtab reads {VERSION}")
    return True


def _damaged(path: Path, cause: str) -> ArchiveError:
    return ArchiveError(f"archive {path} is corrupt ({cause}) and was left as it is; move it away to start a new one")


@contextmanager
def _reported(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        raise ArchiveError(f"cannot use archive {path}: {getattr(error, 'strerror', None) or error}") from None
    except (sqlite3.Error, msgspec.DecodeError, UnicodeError) as error:
        raise _damaged(path, str(error)) from None
