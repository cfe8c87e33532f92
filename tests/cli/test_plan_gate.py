"""`plan` in a pull request."""

import json

import pytest
from typer.testing import CliRunner

from tests.descheduling.plans import RESTART, TAINTS, policy, retiring
from trimtab.cli.app import app
from trimtab.testing import budget, node, workload

RECKLESS = RESTART | {"DefaultEvictor": {"evictSystemCriticalPods": True}}
ITEMS = [
    *(retiring("a"), node("b"), node("c")),
    *(*workload("web", ["a"] * 3), budget("web", allowed=1)),
    *workload("wiki", ["a"]),
    *workload("dns", ["b", "c"], priority=2_000_000_000),
]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taints.json").write_text(json.dumps(policy(TAINTS).document))
    (tmp_path / "reckless.json").write_text(json.dumps(policy(RECKLESS).document))

    def run(*flags, command="plan", rules="taints.json", items=ITEMS):
        (tmp_path / "dump.json").write_text(json.dumps({"kind": "List", "items": items}))
        arguments = [command, "-f=dump.json", f"--policy-config-file={rules}", "--now=2027-01-01T00:00:00Z"]
        arguments += ["--allow-outage", *flags]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    return run


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ("--max-moves=4 --max-outages=1", 0),
        ("--max-moves=3", 1),
        ("--max-moves=3 --first-round", 1),
        ("--max-outages=0", 1),
        ("--max-outages=0 --no-outage", 0),
        ("--max-outages=0 --no-verify", 1),
        ("--max-moves=-1", 2),
    ],
)
def test_the_limits_count_the_whole_cycle(run, flags, code):
    result = run(*flags.split(), "-o=json")
    assert result.exit_code == code
    if code == 1:
        assert json.loads(result.stdout)["exceeded"][0] in result.stderr


def test_first_round_leaves_out_what_must_wait(run):
    whole, first = (json.loads(run(*flags, "-o=json").stdout) for flags in ([], ["--first-round"]))
    assert (len(whole["moves"]), len(whole["later"]), first["later"]) == (2, 2, [])
    assert first["moves"] == whole["moves"] and len(first["staying"]) == 2


def test_the_totals_and_the_risks_come_first(run):
    lines = run(rules="reckless.json").stdout.splitlines()
    assert lines[0].startswith("6 moves in 3 workloads, over 3 rounds")
    assert lines[1:3] == [
        "Left with no Ready pod (1 pod): default/ReplicaSet/wiki",
        "System-critical (2 pods): default/ReplicaSet/dns",
    ]


def test_a_baseline_shows_the_moves_that_only_one_policy_makes(run):
    baseline = json.loads(run("--baseline=taints.json", "-o=json", rules="reckless.json").stdout)["baseline"]
    assert sorted(move["pod"] for move in baseline["added"]) == ["default/dns-0", "default/dns-1"]
    assert (baseline["removed"], baseline["totals"]["moves"]) == ([], 4)
    assert "| Moves | 6 | 4 | -2 |" in run("--baseline=reckless.json", "-o=markdown").stdout


def test_every_workload_that_a_budget_holds_is_listed(run):
    held = [each for n in range(40) for each in (*workload(f"app{n}", ["a"] * 2), budget(f"app{n}", allowed=0))]
    text = run(items=[retiring("a"), node("b"), *held]).stdout
    assert all(f"default/app{n}-0 and 1 more" in text for n in range(40))


@pytest.mark.parametrize("command", ["plan", "simulate"])
def test_markdown_keeps_names_as_text_and_carries_the_warnings(run, command):
    name = "@team|<img src=x>[a](b)`\n# c"
    text = run(
        "-o=markdown",
        command=command,
        items=[retiring("a"), node("b"), *workload(name, ["a", None], cpu=1), *workload(name + "x", [None], cpu=9)],
    ).stdout
    assert r"@&#8203;team\|\<img src=x\>\[a\](b)\`\\n\# c" in text
    assert "> **Warning:** The dump has no" in text and "\n| --- |" in text
