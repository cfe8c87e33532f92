"""The pods of a snapshot are as old as they were when it was taken."""

import json

import pytest
import yaml
from typer.testing import CliRunner

import trimtab
from trimtab import testing
from trimtab.cli.app import app

LIFE = {"name": "PodLifeTime", "args": {"maxPodLifeTimeSeconds": 86400}}
PROFILE = {"name": "p", "pluginConfig": [LIFE], "plugins": {"deschedule": {"enabled": ["PodLifeTime"]}}}
POLICY = {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy", "profiles": [PROFILE]}


def streamed(snapshot):
    """Too large to be read in one piece."""
    return json.dumps(snapshot).replace('"items": [', '"items": [' + " " * (9 << 20))


def run(folder, taken, *words, write=json.dumps):
    items = [testing.node("a"), testing.node("b"), *testing.workload("web", ["a", "b"])]
    snapshot = {"apiVersion": "v1", "kind": "List", "trimtabSnapshot": {"version": 1, "takenAt": taken}, "items": items}
    (folder / "dump").write_text(write(snapshot))
    (folder / "policy").write_text(json.dumps(POLICY))
    return CliRunner().invoke(app, [*words, "-f", f"{folder}/dump", f"--policy-config-file={folder}/policy", "-o=json"])


@pytest.mark.filterwarnings("ignore:The dump has no")
@pytest.mark.parametrize("write", [json.dumps, yaml.safe_dump, streamed])
@pytest.mark.parametrize(("taken", "moves"), [("2026-01-01T01:00:00Z", False), ("2026-01-03T00:00:00Z", True)])
def test_ages_count_until_it_was_taken(tmp_path, write, taken, moves):
    assert bool(json.loads(run(tmp_path, taken, "plan", write=write).stdout)["moves"]) == moves
    assert bool(json.loads(run(tmp_path, taken, "simulate", write=write).stdout)["trimtab"]["evictions"]) == moves
    assert bool(trimtab.plan(trimtab.load_dump(tmp_path / "dump"), POLICY).moves) == moves


def test_a_given_time_wins(tmp_path):
    assert json.loads(run(tmp_path, "2026-01-01T01:00:00Z", "plan", "--now=2026-01-03T00:00:00Z").stdout)["moves"]


@pytest.mark.parametrize("taken", ["yesterday", "2026-01-01T01:00:00", 7])
def test_a_bad_time_is_named(tmp_path, taken):
    result = run(tmp_path, taken, "plan")
    assert (result.exit_code, "trimtabSnapshot.takenAt" in result.stderr) == (2, True)
