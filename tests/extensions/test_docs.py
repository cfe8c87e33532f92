"""Runs the code and the commands of the pages about plugins."""

import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from trimtab.cli.app import app

DOCS = Path(__file__).parents[2] / "docs"
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def run_session(text):
    for entry in text.split("$ trimtab ")[1:]:
        line, _, shown = entry.partition("\n")
        result = CliRunner().invoke(app, shlex.split(line))
        assert result.exit_code == 0, result.output
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in shown.split("..."))
        assert re.fullmatch(pattern, " ".join(result.stdout.split())), result.stdout


@pytest.mark.filterwarnings("ignore:The dump has no")
@pytest.mark.parametrize("page", ["plugins.md", "library.md", "storage.md"])
def test_the_page(page, example, install_example):
    if page == "library.md":
        install_example()
    blocks = BLOCK.findall((DOCS / page).read_text())
    assert len(blocks) > 1
    for language, file, text in blocks:
        if file and Path(file).exists():
            assert text == Path(file).read_text()
        elif file:
            Path(file).write_text(text)
        elif language == "toml":
            assert text in Path("pyproject.toml").read_text()
            install_example()
        elif language == "python":
            exec(text, {})
        elif language == "console":
            run_session(text)
