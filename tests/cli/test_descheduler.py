"""The flags of `trimtab descheduler`. The program itself is tested in tests/live/descheduler."""

import asyncio

import pytest
from typer.testing import CliRunner

from trimtab.cli.app import app
from trimtab.live import logs
from trimtab.live.descheduler import program
from trimtab.live.election import Election


@pytest.fixture
def invoke(monkeypatch):
    class Recorder:
        settings = None

        def __init__(self, settings):
            Recorder.settings = settings

        async def run(self):
            await asyncio.sleep(0)

    monkeypatch.setattr(program, "Descheduler", Recorder)
    monkeypatch.setattr(logs, "configure_logging", lambda *_: None)

    def invoke(line):
        return CliRunner().invoke(app, ["descheduler", "--policy-config-file=p.yaml", *line.split()]), Recorder.settings

    return invoke


def test_go_spellings(invoke):
    _, settings = invoke("--leader-elect=true --dry-run --dry-run=false -v=3 --descheduling_interval 1h30m")
    assert settings.election == Election("kube-system", "descheduler", 137, 107, 26)
    assert (settings.dry_run, settings.interval, settings.once) == (False, 5400, False)


def test_flags_with_no_meaning_here_are_dropped_with_a_warning(invoke):
    result, settings = invoke("--cert-dir /certs --enable-http2 --dry-run=1 --feature-gates=AllAlpha=true,Other=false")
    assert (settings.dry_run, settings.evictions_in_background, settings.once) == (True, True, True)
    assert [name in result.stderr for name in ("--cert-dir", "--enable-http2", "Other")] == [True] * 3


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--dry-run=yes", "--dry-run must be true or false"),
        ("--dry-run false", "unexpected extra argument"),
        ("--dryrun", "No such option"),
        ("--descheduling-interval=5", "--descheduling-interval"),
        ("--descheduling-interval=-5m", "must not be negative"),
        ("--descheduling-interval=5m --schedule=@daily", "not both"),
        ("--schedule=daily", "needs five fields"),
        ("--recovery-timeout=0", "more than 0"),
        ("--leader-elect --leader-elect-lease-duration=15s", "lease duration > renew deadline"),
        ("--leader-elect-resource-lock=endpoints", "must be leases"),
        ("--feature-gates=EvictionsInBackground", "must be true or false"),
        ("--state-configmap=state", "NAMESPACE/NAME"),
        ("--tls-min-version=1.3", "VersionTLS13"),
    ],
)
def test_bad_flags(invoke, line, message):
    result, settings = invoke(line)
    assert (result.exit_code, settings) == (2, None)
    assert message in result.stderr
