"""Small clusters, each with a command and its right answer. The answers are model-labelled."""

import json
import shlex

import pytest
import yaml
from typer.testing import CliRunner

from tests.descheduling.plans import DATA
from trimtab.cli.app import app


def short(pod):
    return pod.rpartition("/")[2]


def facts(document):
    moves = [*document.get("moves", ()), *document.get("later", ())]
    return {
        "moves": len(moves),
        "outages": sum(move["outage"] for move in moves),
        "methods": {short(move["pod"]): move["method"] for move in moves},
        "stuck": sorted(short(each["pod"]) for each in document.get("stuck", ())),
        "freed": sorted(document.get("freed", {}).get("nodes", ())),
        "placed": sum(bool(each["node"]) for each in document.get("placements", ())),
        "pending": sum(not each["node"] for each in document.get("placements", ())),
        "landings": {move["to"] for move in moves},
    }


@pytest.mark.parametrize("case", sorted((DATA / "answers").iterdir()), ids=lambda case: case.name)
def test_answer(case, monkeypatch):
    monkeypatch.chdir(case)
    expected = yaml.safe_load((case / "expect.yaml").read_text())
    result = CliRunner().invoke(app, [*shlex.split(expected.pop("command")), "-o", "json"])
    found = facts(json.loads(result.stdout)) | {"exit": result.exit_code}
    said = (result.stdout + result.stderr).lower()
    del expected["about"], expected["topic"]

    assert all(words.lower() in said for words in expected.pop("says", ()))
    assert not any(words.lower() in said for words in expected.pop("never", ()))
    assert found["landings"] <= set(expected.pop("to", found["landings"]))
    assert found["landings"].isdisjoint(expected.pop("not_to", ()))
    assert {key: found[key] for key in expected} == expected


def test_force_accepts_the_end_of_a_job_that_has_no_retry_left():
    dump = DATA / "answers/job-fails-for-good/cluster.yaml"
    assert CliRunner().invoke(app, ["drain", "--check", "a", "--force", f"-f={dump}"]).exit_code == 0
