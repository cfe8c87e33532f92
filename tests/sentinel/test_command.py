"""`trimtab sentinel` as a user runs it, on metrics."""

import csv
import io
import json
import subprocess
import sys

import pytest
import yaml

from tests.sentinel.commands import audit, history, sentinel
from tests.sentinel.scrapes import TRUTH, exposition, path_of, real
from trimtab.sentinel.archive import default_path, locked, read_history
from trimtab.sentinel.sources import exposition as reader

COUNTS = ("pods_evicted", "eviction_errors", "limit_refusals", "strategy_runs")


def counts(manifest):
    return tuple(manifest[name] for name in COUNTS)


def stored_state():
    with locked(default_path()) as archive:
        return archive.state("kubernetes")


@pytest.mark.parametrize("name", TRUTH)
def test_each_real_scrape_alone(name):
    manifest, truth = audit("--metrics-url", path_of(name)), TRUTH[name]
    if name.startswith(("01", "06")):
        assert (manifest["status"], *counts(manifest)) == ("UNKNOWN", None, None, None, None)
    else:
        assert counts(manifest) == (truth["successes"], truth["errors"], truth["limit_refusals"], truth["cycles"])


def test_real_scrapes_in_sequence_from_one_address(serve):
    server, found = serve(), []
    for prefix in ("01", "02", "03", "03", "04"):
        server.body = real(prefix)
        found.append(audit("--metrics-url", server.url))
    assert [(each["pods_evicted"], each["strategy_runs"]) for each in found] == [
        (None, None),
        (91, 1),
        (49, 3),
        (0, 0),
        (16, 1),
    ]
    assert [each["first_audit"] for each in found] == [False, True, False, False, False]
    assert found[2]["evictions_by_strategy"] == {"RemoveDuplicates": 49}
    assert history() == found


def endless(piece):
    def body(handler):
        handler.answer(200, b"", {"Content-Length": None})
        while not handler.server.closing.is_set():
            handler.wfile.write(piece)

    return body


def trickle(handler):
    handler.answer(200, b"", {"Content-Length": None})
    while not handler.server.closing.wait(0.01):
        handler.wfile.write(b"# soon\n")


def cut(length, **headers):
    return lambda handler: handler.answer(200, real("03")[:length], {"Content-Length": None} | headers)


FAULTS = {
    "refused": (200, b"", "connection refused"),
    "timeout": (200, lambda handler: handler.server.closing.wait(), "--timeout"),
    "trickle timeout": (200, trickle, "--timeout"),
    "400": (400, b"Client sent an HTTP request to an HTTPS server.\n", "--metrics-url with https://"),
    "403": (403, b"", "--bearer-token-file"),
    "503": (503, real("03"), "HTTP 503"),
    "HTML": (200, b"<html>\n<body>Sign in</body>\n</html>\n", "HTML"),
    "empty": (200, b"", "no descheduler metrics"),
    "short of its length": (200, cut(99_000, **{"Content-Length": 111_740}), "cut short"),
    "cut in a line": (200, cut(99_000), "cut short"),
    "cut between lines": (200, cut(real("03").index(b"# HELP descheduler_pods_evicted_total")), "cut short"),
    "endless lines": (200, endless(b"# more\n" * 9000), "do not end"),
    "endless line": (200, endless(b"a" * 9000), "longer than"),
    "hang up": (200, lambda _: None, "without an HTTP answer"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failed_scrape_is_unknown_and_changes_no_counter(serve, refusing_url, monkeypatch, fault):
    monkeypatch.setattr(reader, "MAX_BYTES", 2**18)
    server = serve(real("02"))
    audit("--metrics-url", server.url)
    before = stored_state()
    server.status, server.body, cause = FAULTS[fault]
    url = refusing_url if fault == "refused" else server.url
    manifest = audit("--metrics-url", url, "--timeout", "100ms" if "timeout" in fault else "1m")
    assert (manifest["status"], manifest["error_rate_percent"], *counts(manifest)) == ("UNKNOWN", *[None] * 5)
    assert cause in manifest["checks"][0]["detail"]
    assert stored_state() == before
    server.status, server.body = 200, real("03")
    assert audit("--metrics-url", server.url)["pods_evicted"] == 49


@pytest.mark.parametrize("flag", ["--metrics-url", "-f"])
def test_a_missing_file_is_unknown_whatever_its_name(flag):
    assert [check["name"] for check in audit(flag, "caf\udce9.prom")["checks"]] == ["blind"]


def test_a_nominal_audit_prints_one_line_and_an_alert_its_evidence():
    nominal = sentinel("audit", "--metrics-url", path_of("11"))
    assert (nominal.exit_code, nominal.output.count("\n")) == (0, 1)
    alert = sentinel("audit", "--metrics-url", path_of("02"), "--cluster", "[red]\x1b[2Jx")
    assert alert.exit_code == 1 and "91 evictions in one cycle" in alert.stdout
    assert "[red]\\x1b[2Jx" in alert.stdout


def test_the_environment_sets_flags_and_flags_win():
    env = {"DESCHEDULER_URL": str(path_of("08")), "TARGET_CLUSTER": "eu", "MAX_EVICTIONS": "99", "MAX_ERRORS": "5"}
    manifest = audit(env=env | {"ALERT_ON_ERROR": "true"})
    assert (manifest["cluster_name"], manifest["degraded_strategies"]) == ("eu", ["LowNodeUtilization"])
    assert audit("--cluster", "us", env=env | {"ALERT_ON_ERROR": "false"})["status"] == "NOMINAL"


def test_the_state_can_be_carried_as_a_value_with_no_file():
    first = audit("--metrics-url", path_of("02"), "--state-json", "{}")
    value = json.dumps(first["state"])
    assert len(value) < 1000
    assert audit("--metrics-url", path_of("03"), env={"SENTINEL_STATE": value})["pods_evicted"] == 49
    assert not default_path().exists()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("", "nothing to audit"),
        ("--metrics-url ftp://127.0.0.1", "http:// or https://"),
        ("--metrics-url http://127.0.0.1:99999", "http:// or https://"),
        ("--metrics-url http://a\\b@127.0.0.1", "http:// or https://"),
        ("--metrics-url http://me:s3cret€@127.0.0.1", "http:// or https://"),
        ("--metrics-url f --alertmanager-url http://a%3Ab:s3cret@127.0.0.1", "--alertmanager-url must be"),
        ("--metrics-url f --prometheus-url http://127.0.0.1", "not both"),
        ("--metrics-url f --max-evictions -1", "--max-evictions"),
        ("--metrics-url f --window 20", "not a duration"),
        ("--metrics-url f --window 0", "more than 0"),
        ("--metrics-url f --ca-file missing.pem", "--ca-file missing.pem"),
        ("--metrics-url f --slack-webhook-file https://127.0.0.1/s3cret", "a URL, where a file"),
        ("--metrics-url f --policy-config-file p.yaml", "need a cluster"),
        ("--metrics-url f --state-json [1]", "carried state"),
        ('--metrics-url f --state-json {"version":2}', "version 2"),
        ("--metrics-url f --now yesterday", "RFC 3339"),
        ("-f dump.json --in-cluster", "only one of"),
        ("--kubeconfig missing.yaml", "missing.yaml"),
    ],
)
def test_bad_flags_are_refused_before_anything_is_written(flags, cause):
    result = sentinel("audit", *flags.split())
    assert result.exit_code == 2 and cause in result.stderr and "s3cret" not in result.output
    assert not default_path().exists()


def test_slack_hears_of_changes_after_the_archive_and_of_what_it_missed(serve, tmp_path):
    archived = []
    source, slack = serve(), serve(lambda _: archived.append(len(read_history(default_path()))), status=503)
    (tmp_path / "hook").write_text(f"{slack.url}/s3cret\r\n", encoding="utf-8-sig")
    flags = ["--metrics-url", source.url, "--slack-webhook-file", tmp_path / "hook", "--slack-channel", "#sre"]
    source.body = exposition(30, 1)
    failed = sentinel("audit", *flags)
    assert failed.exit_code == 1 and "kept for the next audit" in failed.stderr and "s3cret" not in failed.output
    assert archived[0] == 1
    slack.status = 200
    for cycles in (2, 3):
        source.body = exposition(30, cycles)
        audit(*flags)
    assert [post["text"].split()[2] for post in slack.posts] == ["ALERT", "RESOLVED"]
    assert slack.posts[0]["channel"] == "#sre"
    assert b"s3cret" not in default_path().read_bytes()


def test_a_webhook_gets_the_manifest_and_reminders(serve):
    hook = serve()
    for minute in ("00", "20", "40"):
        flags = ["--remind-after", "40m", "--now", f"2026-03-01T12:{minute}:00Z"]
        audit("--metrics-url", path_of("06"), *flags, env={"SENTINEL_WEBHOOK_URL": hook.url})
    assert [(post["event"], post["status"]) for post in hook.posts] == [("alert", "UNKNOWN"), ("reminder", "UNKNOWN")]


def test_a_corrupt_archive_is_unknown_to_everyone_and_left_alone(serve, tmp_path):
    slack, file = serve(), tmp_path / "audits.db"
    file.write_bytes(b"not a database\n" * 99)
    manifest = audit("--metrics-url", path_of("11"), "--state", file, env={"SLACK_WEBHOOK_URL": slack.url})
    assert (manifest["status"], manifest["pods_evicted"]) == ("UNKNOWN", None)
    assert "corrupt" in slack.posts[0]["text"]
    listed = sentinel("history", "--state", file)
    assert listed.exit_code == 2 and "corrupt" in listed.stderr
    assert file.read_bytes() == b"not a database\n" * 99


def test_history_filters_and_exports():
    for day, prefix, name in [(1, "02", "=cmd|x"), (2, "06", "eu"), (3, "11", "eu")]:
        audit("--metrics-url", path_of(prefix), "--cluster", name, "--now", f"2026-03-0{day}T00:00:00Z")
    rows = list(csv.DictReader(io.StringIO(sentinel("history", "-o", "csv").stdout)))
    assert [(row["cluster_name"], row["pods_evicted"]) for row in rows] == [("'=cmd|x", "91"), ("eu", ""), ("eu", "2")]
    assert [each["status"] for each in history("--cluster", "eu")] == ["UNKNOWN", "NOMINAL"]
    assert history("--status", "unknown") == history()[1:2]
    assert history("--limit", "2") == history("--since", "1d", "--now", "2026-03-03T00:00:00Z") == history()[1:]
    assert yaml.safe_load(sentinel("history", "-o", "yaml").stdout) == history()
    assert sentinel("history").stdout.splitlines()[2].split()[1:] == ["eu", "UNKNOWN", "-", "-", "-", "-", "blind"]


@pytest.mark.parametrize(("retention", "kept"), [("7d", 2), ("0", 3)])
def test_retention_drops_old_audits_and_keeps_the_counters(retention, kept):
    for day in ("01", "10", "15"):
        last = audit("--metrics-url", path_of("02"), "--retention", retention, "--now", f"2025-03-{day}T00:00:00Z")
    assert (len(history()), last["pods_evicted"]) == (kept, 0)


def test_history_of_no_archive_creates_none():
    assert "no archive" in sentinel("history").stderr
    assert not default_path().parent.exists()


def test_a_metrics_audit_loads_neither_the_engine_nor_the_kubernetes_client(serve):
    command = [sys.executable, "-X", "importtime", "-m", "trimtab", "sentinel", "audit", "--metrics-url"]
    run = subprocess.run([*command, serve(real("11")).url], capture_output=True, text=True)
    imported = {line.split()[-1] for line in run.stderr.splitlines()}
    assert run.returncode == 0 and "aiohttp" in imported
    assert not imported & {"numpy", "kubernetes"}
