"""The installed commands, run as a shell and as kubectl run them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from trimtab.cli.app import COMMANDS
from trimtab.version import VERSION

DRIFTED = Path(__file__).parents[2] / "examples" / "drifted"


def run(*command, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PATH": path} | variables)


def test_version():
    assert run("trimtab", "--version").stdout == f"trimtab {VERSION}\n"


def test_help_imports_nothing_heavy():
    done = run("trimtab", "--help", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert all(name in done.stdout for name in COMMANDS)
    assert "typer" in imported
    assert not imported & {"numpy", "aiohttp", "kubernetes"}


def test_kubectl_finds_the_plugin(program):
    kubectl = program("kubectl")
    assert run(kubectl, "trimtab", "--version").stdout == f"trimtab {VERSION}\n"
    assert json.loads(run(kubectl, "trimtab", "plan", "-f", DRIFTED / "cluster.yaml", "-o", "json").stdout)["moves"]
    assert run(kubectl, "trimtab", "plan", "-f", DRIFTED / "absent.yaml").returncode == 2


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("pla", ["plan", "place"]),
        ("plan --policy", ["--policy-config-file"]),
        ("sentinel au", ["audit"]),
        ("descheduler --dry", ["--dry-run"]),
    ],
)
def test_completion_in_bash(typed, offered):
    script = f"""
        source <(trimtab --show-completion bash)
        COMP_WORDS=(trimtab {typed}) COMP_CWORD={len(typed.split())}
        _trimtab_completion trimtab; echo "${{COMPREPLY[@]}}"
    """
    assert run("bash", "-c", script).stdout.split() == offered
