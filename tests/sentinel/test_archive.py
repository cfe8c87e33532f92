import asyncio
import json
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from tests.sentinel.commands import audit
from tests.sentinel.scrapes import exposition, path_of
from trimtab.sentinel.archive import Archive, ArchiveError, locked, read_history
from trimtab.sentinel.notify.channels import webhook
from trimtab.sentinel.runner import Sentinel
from trimtab.sentinel.sources.metrics import MetricsSource
from trimtab.sentinel.state import dump_state, load_state

VERSION_1 = Path(__file__).parents[1] / "data" / "sentinel"


def sentinel_on(source, archive, **more):
    return Sentinel("prod", metrics=MetricsSource([str(source)]), archive=archive, **more)


def execute(file, statement):
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute(statement)


def overwrite(file, offset):
    with file.open("r+b") as stream:
        stream.seek(offset)
        stream.write(b"\xff" * 64)


DAMAGE = {
    "one byte": (lambda file: file.write_bytes(b"x"), "corrupt"),
    "cut short": (lambda file: file.write_bytes(file.read_bytes()[:6000]), "corrupt"),
    "a bad page": (lambda file: overwrite(file, 4096), "corrupt"),
    "a bad state": (lambda file: execute(file, "UPDATE states SET state = '{\"vers'"), "carried state"),
    "a later version": (lambda file: execute(file, "PRAGMA user_version = 2"), "version 2"),
    "another program's": (lambda file: execute(file, "PRAGMA application_id = 0"), "another program"),
}


@pytest.mark.parametrize("kind", DAMAGE)
async def test_an_unusable_archive_is_reported_and_never_written(tmp_path, kind):
    file, (damage, cause) = tmp_path / "a.db", DAMAGE[kind]
    await sentinel_on(path_of("02"), file).audit()
    damage(file)
    before = file.read_bytes()
    manifest = (await sentinel_on(path_of("03"), file).audit()).manifest
    assert (manifest.status, manifest.pods_evicted) == ("UNKNOWN", None)
    assert cause in manifest.checks[0].detail
    assert file.read_bytes() == before


async def test_a_full_disk_alerts_once_and_loses_no_count(tmp_path, serve, monkeypatch):
    def full(*_):
        raise ArchiveError("database or disk is full")

    hook = serve()
    sentinel = sentinel_on(path_of("11"), tmp_path / "a.db", channels=[webhook(hook.url, None)])
    with monkeypatch.context() as patch:
        patch.setattr(Archive, "save", full)
        assert [(await sentinel.audit()).manifest.status for _ in range(2)] == ["UNKNOWN", "UNKNOWN"]
    assert (await sentinel.audit()).manifest.pods_evicted == 2
    assert [post["event"] for post in hook.posts] == ["alert", "resolved"]


def test_audits_on_one_archive_take_turns(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        results = pool.map(lambda _: asyncio.run(sentinel_on(path_of("11"), tmp_path / "a.db").audit()), range(6))
    assert sorted(result.manifest.pods_evicted for result in results) == [0, 0, 0, 0, 0, 2]


def test_the_lock_follows_links_and_does_not_hold_up_history(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "a.db")
    with locked(tmp_path / "a.db"):
        assert read_history(tmp_path / "a.db") == []
        with pytest.raises(ArchiveError, match="another audit"), locked(tmp_path / "link", patience=0):
            pass


# Audits a descheduler that evicts one more pod each time, for a minute at most, and says when each has finished.
AUDIT_LOOP = """
import asyncio, itertools, sys, time
from pathlib import Path
from trimtab.sentinel.observations import Counts, MetricsView, Reading
from trimtab.sentinel.runner import Sentinel

class Source:
    counter = itertools.count(int(sys.argv[2]))
    async def read(self, *_):
        return MetricsView([Reading("a", counts=Counts({"S": next(self.counter)}))])

end = time.monotonic() + 60
while time.monotonic() < end:
    asyncio.run(Sentinel("prod", metrics=Source(), archive=Path(sys.argv[1])).audit())
    print(flush=True)
"""


def test_sigkill_loses_no_finished_audit_and_counts_nothing_twice(tmp_path):
    file, chance, finished = tmp_path / "a.db", random.Random(9), 0
    for turn in range(1, 9):
        command = [sys.executable, "-c", AUDIT_LOOP, file, str(turn * 10**6)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
            assert child.stdout.readline()
            time.sleep(chance.uniform(0, 0.03))
            child.kill()
            finished += 1 + len(child.stdout.readlines())
        manifests = read_history(file)
        with locked(file, patience=0) as archive:
            counter = archive.state("prod").processes[0].counts.evicted["S"]
        assert len(manifests) >= finished
        assert sum(manifest.pods_evicted for manifest in manifests) == counter >= turn * 10**6


def test_sigkill_while_notifying_keeps_the_audit_and_its_alert(tmp_path, serve):
    hook, file = serve(lambda _: child.kill(), status=500), tmp_path / "a.db"
    flags = ["--metrics-url", serve(exposition(30, 1)).url, "--state", file]
    env = {"SENTINEL_WEBHOOK_URL": hook.url}
    child = subprocess.Popen([sys.executable, "-m", "trimtab", "sentinel", "audit", *flags], env=env)
    assert child.wait() == -9
    assert [manifest.status for manifest in read_history(file)] == ["ALERT"]
    hook.body, hook.status = b"", 200
    audit(*flags, env=env)
    assert [post["event"] for post in hook.posts] == ["alert", "resolved"]


def test_an_archive_of_version_1_always_opens(tmp_path):
    file = Path(shutil.copy(VERSION_1 / "archive-v1.db", tmp_path))
    assert [(each.status, each.pods_evicted) for each in read_history(file)] == [("UNKNOWN", None), ("ALERT", 91)]
    flags = ["--cluster", "prod", "--retention", "0"]
    assert audit("--metrics-url", path_of("03"), "--state", file, *flags)["pods_evicted"] == 49


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        yield path, value
        return
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield from leaves(inner, (*path, key))


def test_a_state_of_version_1_always_opens_and_loses_no_field():
    text = (VERSION_1 / "state-v1.json").read_text().strip()
    assert set(leaves(json.loads(text))) <= set(leaves(json.loads(dump_state(load_state(text)))))
    assert audit("--metrics-url", path_of("03"), "--state-json", text)["pods_evicted"] == 49
