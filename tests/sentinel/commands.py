"""Runs `trimtab sentinel` in this process."""

import json

from typer.testing import CliRunner

from trimtab.cli.app import app


def sentinel(*arguments, env=None):
    return CliRunner().invoke(app, ["sentinel", *map(str, arguments)], env=env, catch_exceptions=False)


def audit(*flags, env=None):
    """The manifest, after checking that the exit code goes with it."""
    result = sentinel("audit", "-o", "json", *flags, env=env)
    assert result.stdout, result.stderr
    manifest = json.loads(result.stdout)
    assert result.exit_code == {"NOMINAL": 0, "ALERT": 1, "UNKNOWN": 3}[manifest["status"]]
    return manifest


def history(*flags):
    return [json.loads(line) for line in sentinel("history", "-o", "jsonl", *flags).stdout.splitlines()]


def firing(manifest):
    return {check["name"]: check["detail"] for check in manifest["checks"] if check["status"] != "NOMINAL"}
