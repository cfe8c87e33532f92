"""Runs the code and the commands of the pages about plugins."""

from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.manual.pages import BLOCK, ROOT, session
from trimtab.cli.app import app


def run_session(text):
    for shown in session(text):
        result = CliRunner().invoke(app, shown.command[1:])
        shown.check(result.stdout, result.exit_code)


@pytest.mark.filterwarnings("ignore:The dump has no")
@pytest.mark.parametrize("page", ["plugins.md", "library.md"])
def test_the_page(page, example, install_example):
    if page == "library.md":
        install_example()
    blocks = BLOCK.findall((ROOT / "docs" / page).read_text())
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
