import json

import pytest
from typer.testing import CliRunner

from tests.web.scenes import MARKUP, SECRET, manifests
from trimtab.cli.app import app


@pytest.fixture
def dump(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dump.json").write_text(json.dumps({"kind": "List", "apiVersion": "v1", "items": manifests()}))
    (tmp_path / "short").write_text("abc\n")
    return str(tmp_path / "dump.json")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--vote-live"], "--vote-live needs a live cluster"),
        (["--in-cluster"], "give only one of"),
        (["--no-cluster"], "give only one of"),
        (["--token-file", "short"], "at least 16"),
        (["--token-file", "missing"], "cannot read missing"),
        (["--archive", "missing"], "there is no archive"),
        (["--tls-cert-file", "short"], "must be given together"),
    ],
)
def test_bad_flags_are_refused_before_anything_listens(dump, flags, words):
    result = CliRunner().invoke(app, ["ui", "-f", dump, *flags])
    assert result.exit_code == 2 and words in result.stderr


@pytest.mark.parametrize("command", ["plan", "simulate"])
def test_a_report_holds_no_markup_secret_or_folder_of_the_user(dump, tmp_path, command):
    result = CliRunner().invoke(app, [command, "-f", dump, "-o", "html"])
    assert result.exit_code == 0
    report = result.stdout
    assert report.startswith("<!doctype html>") and report.isascii()
    assert "default/web-0" in report and report.count("</script>") == 2
    assert not any(text in report for text in (MARKUP[:10], SECRET, str(tmp_path)))
