"""What the manual shows a command printing is what it prints. `console live` blocks meet a real control plane."""

import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from lab.controlplane import read_objects, wait_for
from tests.manual.pages import BLOCK, PAGES, ROOT, shown_on
from trimtab.cli.app import app

TASKS = ["report", "try", "install", "move", "cost", "drain", "why", "watch"]
# tests/extensions/test_docs.py runs these, with the files that they have their reader write.
TUTORIALS = {"plugins.md", "library.md"}


def showing(language):
    pages = [page for page in PAGES if page.name not in TUTORIALS and shown_on(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def clone(tmp_path, monkeypatch):
    for folder in ("charts", "examples", "tests"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("task", TASKS)
def test_a_task_opens_with_a_command_and_its_output(task):
    language, _, _ = BLOCK.findall((ROOT / "docs" / f"{task}.md").read_text())[0]
    assert language.startswith("console")


def test_the_readme_shows_what_make_demo_runs():
    [shown] = shown_on(ROOT / "README.md", "console")
    assert f"demo: $(READY)\n\t$(BIN)/{' '.join(shown.command)}\n" in (ROOT / "Makefile").read_text()


@showing("console")
def test_without_a_cluster(page, clone):
    for _, file, text in BLOCK.findall(page.read_text()):
        if file and (clone / file).exists():
            assert text == (clone / file).read_text()
        elif file:
            (clone / file).write_text(text)
    for shown in shown_on(page, "console"):
        assert shown.command[0] == "trimtab"
        result = CliRunner().invoke(app, shown.command[1:])
        shown.check(result.stdout, result.exit_code)


@showing("console live")
def test_on_the_shop(page, clone, plane, program):
    if page.name != "install.md":
        open_the_shop(plane)
    environment = os.environ | {"KUBECONFIG": str(plane.kubeconfig), "PYTHONUNBUFFERED": "1"}
    for shown in shown_on(page, "console live"):
        name, *arguments = shown.command
        start = [sys.executable, "-m", name] if name == "trimtab" else [program(name)]
        arguments += ["--min-ready=1s"] * (arguments[0] in ("move", "drain"))  # a minute would show no more
        done = subprocess.run(
            [*start, *arguments], env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        shown.check(done.stdout, done.returncode)


def open_the_shop(plane):
    plane.load(read_objects(ROOT / "examples/shop/cluster.yaml"))
    plane.start_controllers(["deployment", "replicaset", "disruption"])
    plane.start_scheduler()
    plane.start_kubelets()

    def settled():
        objects = [
            each for kind in ("Deployment", "ReplicaSet", "PodDisruptionBudget") for each in plane.api.list(kind)
        ]
        return all(each["status"].get("observedGeneration") == each["metadata"]["generation"] for each in objects)

    wait_for(settled)
