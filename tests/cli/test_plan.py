import json
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from tests.descheduling.plans import DATA, retiring
from tests.extensions.configs import policy_with
from trimtab import testing
from trimtab.cli.app import app
from trimtab.testing import node, workload

DRIFTED = Path(__file__).parents[2] / "examples" / "drifted"
DEMO = ("-f", DRIFTED / "cluster.yaml", "--policy-config-file", DRIFTED / "policy.yaml")


def plan(*arguments):
    return CliRunner().invoke(app, ["plan", *map(str, arguments)])


@pytest.mark.parametrize("case", sorted((DATA / "cases").iterdir()), ids=lambda case: case.name)
def test_case(case):
    scheduler = ("--scheduler-config", case / "scheduler.yaml") if (case / "scheduler.yaml").exists() else ()
    files = "-f", case / "cluster.yaml", "--policy-config-file", case / "policy.yaml"
    result = plan(*files, *scheduler, "--allow-outage", "-o", "json")
    assert result.exit_code == 0, result.stderr
    expected, moves = yaml.safe_load((case / "expect.yaml").read_text()), json.loads(result.stdout)["moves"]
    assert len(moves) == expected["moves"]
    for move in moves:
        assert move["pod"].partition("/")[2].rpartition("-")[0] in expected["apps"]
        assert move["to"] in expected["to"]
    assert set(expected.get("pods", ())) <= {move["pod"].partition("/")[2] for move in moves}
    for mention in expected.get("mentions", ()):
        assert mention.lower() in result.stdout.lower()


def test_the_demo_shows_moves_bars_and_refusals():
    result = plan(*DEMO)
    assert (result.exit_code, result.stderr) == (0, "")
    for text in (
        "shop/ReplicaSet/worker",
        "node-3 → node-5",
        "62% →  31%",
        "DisruptionBudget",
        "5 moves in 3 workloads",
    ):
        assert text in result.stdout
    first = plan(*DEMO, "--first-round").stdout
    assert "payments-1" not in first
    assert "payments-1" in plan(*DEMO, "--first-round", "--all").stdout


def test_json_and_yaml_agree_and_keep_the_promised_fields():
    document = json.loads(plan(*DEMO, "-o", "json").stdout)
    assert yaml.safe_load(plan(*DEMO, "-o", "yaml").stdout) == document
    assert document["moves"][0].keys() >= {"pod", "strategy", "profile", "from", "to", "confidence", "reason"}
    assert document["skipped"][0].keys() >= {"pod", "strategy", "code", "detail"}
    assert document["nodes"]["node-5"]["before"]["cpu"] == 0 < document["nodes"]["node-5"]["after"]["cpu"]


def test_without_a_policy_it_uses_the_built_in_one_and_says_so():
    document = json.loads(plan("-f", DRIFTED / "cluster.yaml", "-o", "json").stdout)
    assert "built-in policy" in document["notes"][0]
    assert {move["profile"] for move in document["moves"]} == {"built-in"}


def test_names_stay_text_and_a_thin_dump_is_warned_about(tmp_path):
    dump = tmp_path / "dump.json"
    items = [retiring("a"), node("[red]b\x1b[2J"), *workload("web", ["a", "a"])[1:]]
    dump.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    result = plan("-f", dump)
    assert "a → [red]b\\x1b[2J" in result.stdout
    assert "\x1b" not in result.stdout
    assert "kubectl get" in result.stderr


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("cpu: 20", "cpu: 70", "thresholds.cpu"), ("RemoveDuplicates", "RemoveDoubles", "RemoveDoubles")],
)
def test_a_bad_policy_exits_2_with_the_file_and_the_cause(tmp_path, old, new, cause):
    policy = tmp_path / "bad.yaml"
    policy.write_text((DRIFTED / "policy.yaml").read_text().replace(old, new))
    result = plan("-f", DRIFTED / "cluster.yaml", "--policy-config-file", policy)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "bad.yaml" in result.stderr
    assert cause in result.stderr


def test_consolidation_says_which_nodes_can_go_and_what_holds_the_others(tmp_path):
    nodes = [testing.node(name, labels={"pool": "general"}) for name in "abc"]
    pods = [*testing.workload("web", ["a"], cpu=1), testing.pod("bare", on="b"), testing.pod("other", on="c")]
    (dump := tmp_path / "dump.json").write_text(json.dumps({"kind": "List", "items": [*nodes, *pods]}))
    (rules := tmp_path / "policy.json").write_text(json.dumps(policy_with(balance={"Consolidate": {}})))
    text = " ".join(plan("-f", dump, "--policy-config-file", rules, "--steer", "--allow-outage").stdout.split())
    assert "It frees 1 node: the price in use falls from 18 to 12 (33.3%)." in text
    assert "general 1 6 33.3% a" in text and "b general 6 default/bare: it has no owner" in text
    refused = plan("-f", dump, "--steer", "--no-verify")
    assert refused.exit_code and "cannot go with --no-verify" in refused.stderr
