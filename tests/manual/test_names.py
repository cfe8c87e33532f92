"""Each command, flag, chart value and library name that the manual shows exists."""

import json
import re

import pytest
import typer
from typer.testing import CliRunner

import trimtab
from tests.manual.pages import BLOCK, PAGES, ROOT
from trimtab import testing
from trimtab.cli.app import COMMANDS, app

# The changelog also names what other releases have, and the rest are about the lab.
LEFT_OUT = ("CHANGELOG", "CONTRIBUTING", "architecture", "benchmarks", "conformance")
USER_PAGES = [page for page in PAGES if page.stem not in LEFT_OUT]
pages = pytest.mark.parametrize("page", USER_PAGES, ids=lambda page: page.name)
# Of kubectl, Helm, etcd, Cluster Autoscaler and the lab.
OTHERS_FLAGS = {
    "--all-namespaces",
    "--api-versions",
    "--reuse-values",
    "--scale-down-unneeded-time",
    "--set",
    "--set-file",
    "--stay",
    "--watch-progress-notify-interval",
}
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]*[a-z0-9](?![\w*-])")
SCHEMA = json.loads((ROOT / "charts/trimtab/values.schema.json").read_text())


@pytest.fixture(scope="module")
def flags():
    """By command."""
    root = typer.main.get_command(app)
    commands = {name: root.get_command(None, name) for name in COMMANDS}
    commands |= {f"sentinel {name}": each for name, each in commands["sentinel"].commands.items()}
    return {
        name: {"--help", *(flag for each in command.params for flag in (*each.opts, *each.secondary_opts))}
        for name, command in commands.items()
    }


def code_on(page):
    """The lines of its shell blocks, and what stands between backticks."""
    text = page.read_text().replace("\\\n", "")
    blocks = [(kind, line) for kind, _, block in BLOCK.findall(text) for line in block.splitlines()]
    typed = [line.removeprefix("$ ") for kind, line in blocks if kind == "sh" or line.startswith("$ ")]
    return [line.partition(" #")[0] for line in typed] + re.findall(r"`([^`]+)`", BLOCK.sub("", text))


def is_ignored_flag(flag):
    """The Go programs' flags that are taken with a warning."""
    return any(
        CliRunner().invoke(app, [name, f"{flag}=1", "-h"]).exit_code == 0 for name in ("descheduler", "scheduler")
    )


def is_value(path):
    schema = SCHEMA
    for key in path.split("."):
        if "$ref" in schema:
            schema = SCHEMA["definitions"][schema["$ref"].rpartition("/")[2]]
        if schema.get("additionalProperties") is not False:
            return True
        if (schema := schema["properties"].get(key)) is None:
            return False
    return True


@pages
def test_commands_have_the_flags_that_they_are_shown_with(page, flags):
    for code in code_on(page):
        if shown := re.match(r"(?:kubectl )?trimtab (sentinel [a-z]+|[a-z]+)", code):
            assert shown[1] in flags, code
            assert set(FLAG.findall(code)) <= flags[shown[1]], code


@pages
def test_a_flag_shown_alone_is_some_commands(page, flags):
    alone = {flag for code in code_on(page) if code.startswith("--") for flag in FLAG.findall(code)}
    assert [flag for flag in alone.difference(OTHERS_FLAGS, *flags.values()) if not is_ignored_flag(flag)] == []


def test_chart_values():
    settings = [each for page in USER_PAGES for each in re.findall(r"--set(?:-file)? (\S+)", page.read_text())]
    shown = {name for each in settings for name in re.findall(r"(?:^|,)([\w.]+)=", each)}
    tables = re.findall(r"^\| Value \|.*\n((?:\|.*\n)+)", (ROOT / "docs/install.md").read_text(), re.MULTILINE)
    shown |= {name for row in "".join(tables).splitlines() for name in re.findall(r"`(\w[\w.]*)`", row.split("|")[1])}
    assert {"dryRun", "sentinel.persistence"} <= shown
    assert [name for name in shown if not is_value(name)] == []
    assert not is_value("sentinel.persistance")


@pages
def test_library_names(page):
    """tests/test_public_api.py has their attributes."""
    python = "\n".join(block for kind, _, block in BLOCK.findall(page.read_text()) if kind == "python")
    for module in (trimtab, testing):
        imported = " ".join(re.findall(rf"^from {module.__name__} import (.*)", python, re.MULTILINE))
        assert set(re.findall(r"\w+", imported)) <= set(module.__all__)
    assert set(re.findall(r"\btrimtab\.(\w+)\(", python)) <= set(trimtab.__all__)
