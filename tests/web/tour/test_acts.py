"""The tour's words come from the engine, so these check that the engine still tells the story."""

import json

import pytest
from typer.testing import CliRunner

from trimtab.cli.app import app
from trimtab.web.tour import script
from trimtab.web.tour.acts import Tour


@pytest.fixture(scope="module")
def exhibits():
    return {act.scene.title: act.exhibits for act in Tour().acts()}


def test_the_weight_changes_the_winner(exhibits):
    _, usual, picky = exhibits["Filters and weights"]
    assert (usual.node, picky.node) == ("a1", "c2")


def test_the_urgent_pod_preempts_and_the_database_finds_its_data(exhibits):
    assert [victim.key for victim in exhibits["Preemption"][0].preemption.victims] == ["default/worker-4"]
    assert [each.node in script.REPLICAS for each in exhibits["Storage locality"]] == [False, True]


def test_the_sentinel_is_blind_then_alerts_then_falls_quiet(exhibits):
    assert [audit.status for audit in exhibits["The sentinel"][0]] == [
        "UNKNOWN",
        "ALERT",
        "ALERT",
        "NOMINAL",
        "NOMINAL",
    ]


def test_step_waits_between_scenes_and_after_each_question():
    result = CliRunner().invoke(app, ["demo", "--step"], input="\n" * 23)
    assert result.exit_code == 0
    assert result.stderr.count("Press Enter") == 23
    assert "12. The sentinel" in result.stdout
    assert "The brake is set, so nothing is evicted" in result.stdout
    assert "It frees 4 nodes" in result.stdout


def test_simulate_applies_its_what_if_flags(tmp_path):
    dump = tmp_path / "dump.json"
    dump.write_text(json.dumps({"kind": "List", "items": script.opening()}))
    flags = ["simulate", "-f", str(dump), "--add-node=b1=3", "--taint=b1=old:NoSchedule", "--cycles=2"]
    result = json.loads(CliRunner().invoke(app, [*flags, "-o", "json"]).stdout)
    assert result["notes"][:2] == ["Added 3 nodes like b1.", "Tainted b1 with old:NoSchedule."]
    assert (result["before"]["violations"], result["trimtab"]["disorder"]["violations"]) == (5, 0)
    assert len(result["upstream"]["cycles"]) == 2
    assert "Came back to the same node" in CliRunner().invoke(app, flags).stdout
