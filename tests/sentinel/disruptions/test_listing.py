import csv
import io
import json
from datetime import timedelta

import pytest
from msgspec.structs import replace

from tests.sentinel.commands import sentinel
from tests.sentinel.scrapes import START, minutes
from trimtab.sentinel.archive import default_path, locked, record
from trimtab.sentinel.disruptions.record import Disruption, Downtime, Known, Period
from trimtab.sentinel.manifest import Manifest, Status
from trimtab.sentinel.observations import ClusterView
from trimtab.sentinel.state import new_state

NOW = f"--now={minutes(60).isoformat()}"


def taken(id, minute, namespace, name, actor, **fields):
    names = {"pod": f"{namespace}/{name}-{id}", "workload": f"{namespace}/Deployment/{name}", "node": "a"}
    return Disruption(id=id, time=minutes(minute), actor=actor, witnessed=True, **names | fields)


DOWN = taken("1", 0, "shop", "web", "karpenter").with_outages([Downtime("shop/Deployment/web")], minutes(1))
OTHERS = [taken("2", 20, "shop", "my-web", "alice", program="trimtab"), taken("3", 50, "shop2", "web", "unknown")]


def save(*disruptions, known=(), keep_from=None):
    """As an audit does."""
    manifest = Manifest(status=Status.NOMINAL, cluster_name="prod", audit_timestamp=minutes(60))
    seen = ClusterView(disruptions=disruptions, known=Known({each.id: each for each in known}))
    with locked(default_path()) as archive:
        archive.save("prod", new_state(), manifest, keep_from, seen)


@pytest.fixture(autouse=True)
def archive(no_real_credentials):
    save()
    record(default_path(), "prod", [DOWN, *OTHERS], [Period(START, minutes(30)), Period(minutes(40), minutes(60))])


def listed(*flags):
    return json.loads(sentinel("disruptions", NOW, "-o", "json", *flags).stdout)


@pytest.mark.parametrize(
    ("flags", "ids"),
    [
        ("", "123"),
        ("--since=45m", "23"),
        ("--since=2026-03-01T13:10:00+01:00 --until=2026-03-01T12:30", "2"),
        ("-n shop", "12"),
        ("--workload=web", "13"),
        ("--workload=deployment/web --workload=my-web -n shop", "12"),
        ("--workload=shop/Deployment/web", "1"),
        ("--workload=%", ""),
        ("--actor=trimtab --actor=unknown", "23"),
        ("--limit=2", "23"),
    ],
)
def test_filters(flags, ids):
    assert "".join(each["id"] for each in listed(*flags.split())) == ids


@pytest.mark.parametrize("flags", ["--since=yesterday", "--until=2026-13-01", "--since=1h --until=2h", "--cluster=x"])
def test_a_bad_filter_is_refused_by_name(flags):
    result = sentinel("disruptions", *flags.split())
    assert result.exit_code == 2 and flags[2:7] in result.stderr


def test_the_table_says_when_nobody_watched():
    result = sentinel("disruptions", NOW)
    assert result.stdout.splitlines()[1].split()[1:] == [
        "shop/web-1",
        "Deployment/web",
        "a",
        "eviction",
        "karpenter",
        "60s+",
        "-",
    ]
    assert "not followed from 2026-03-01T12:30:00Z to 2026-03-01T12:40:00Z (10m" in result.stderr
    assert sentinel("disruptions", NOW, "--since=15m").stderr == ""


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        *((each, f"'{each}") for each in ("=1+1", "@x", "007", "1e5", "mar-1", "10-12")),
        ("10.0.0.1", "10.0.0.1"),
        ('a,"b\n', 'a,"b\\n'),
    ],
)
def test_a_name_stays_text(name, cell):
    record(default_path(), "prod", [taken("4", 55, "shop", "web", name, node=name)], [])
    *_, row = csv.DictReader(io.StringIO(sentinel("disruptions", "-o", "csv").stdout))
    assert (row["actor"], row["node"]) == (cell, cell)
    assert len(sentinel("disruptions").stdout.splitlines()) == 5


def test_a_slow_audit_does_not_undo_what_watch_saw_meanwhile():
    over = DOWN.with_outages([Downtime(DOWN.workload, minutes(2))], minutes(2))
    record(default_path(), "prod", [over], [])
    before = listed()
    save(DOWN.with_outages(DOWN.outages, minutes(9)), replace(OTHERS[0], witnessed=False, actor="x"), known=[DOWN])
    assert listed() == before and before[0]["down_seconds"] == 120


def test_retention_spares_an_outage_that_lasts():
    save(keep_from=minutes(50) - timedelta(seconds=1))
    assert [each["id"] for each in listed()] == ["1", "3"]
