import json
import socket
from pathlib import Path

import pytest
from typer.testing import CliRunner

from trimtab import testing
from trimtab.cli.app import app

ARGS = {
    "LowNodeUtilization": {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 50}},
    "HighNodeUtilization": {"thresholds": {"cpu": 20}},
}
TAINTS, SPREAD = "RemovePodsViolatingNodeTaints", "RemovePodsViolatingTopologySpreadConstraint"
CORDON = "node.kubernetes.io/unschedulable"
PACKING = {"pluginConfig": [{"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}}]}


def policy(*enabled, **args):
    names = dict.fromkeys([*enabled, *args])
    profile = {
        "pluginConfig": [{"name": name, "args": ARGS.get(name, {}) | args.get(name, {})} for name in names],
        "plugins": {"deschedule" if enabled == (TAINTS,) else "balance": {"enabled": list(enabled)}},
    }
    return {"kind": "DeschedulerPolicy", "profiles": [profile]}


def scheduler(profile):
    return {"kind": "KubeSchedulerConfiguration", "profiles": [profile]}


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Runs the command on files 0.yaml, 1.yaml... that hold the given text or data."""
    monkeypatch.chdir(tmp_path)

    def check(*contents, flags=()):
        for index, content in enumerate(contents):
            Path(f"{index}.yaml").write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
        files = [f"{index}.yaml" for index in range(len(contents))]
        return CliRunner().invoke(app, ["check", *files, *flags], catch_exceptions=False)

    return check


@pytest.mark.parametrize(
    ("contents", "warning"),
    [
        ([policy("RemoveDuplicates", "LowNodeUtilization"), scheduler({})], None),
        ([policy("RemoveDuplicates", LowNodeUtilization={})], "LowNodeUtilization is configured but not enabled"),
        ([policy()], "enables no strategy"),
        ([policy(SPREAD) | {"maxNoOfPodsToEvictTotal": 0}], "0 allows no eviction"),
        (["profiles: [{plugins: {balance: {enabled: [RemoveDuplicates]}}}]"], "upstream skips this profile"),
        ([policy("HighNodeUtilization", "RemoveDuplicates"), scheduler(PACKING)], "and RemoveDuplicates fight"),
        ([policy("HighNodeUtilization")], "scores with LeastAllocated"),
        ([policy("HighNodeUtilization"), scheduler(PACKING)], None),
        ([policy("LowNodeUtilization"), scheduler(PACKING)], "scores with MostAllocated"),
        (
            [policy(SPREAD), scheduler({"plugins": {"filter": {"disabled": [{"name": "PodTopologySpread"}]}}})],
            "ignores",
        ),
        ([scheduler({"plugins": {"preScore": {"disabled": [{"name": "*"}]}}})], "fails every pod"),
        ([policy(TAINTS)], "into a drain"),
        ([policy(TAINTS, **{TAINTS: {"excludedTaints": [CORDON]}})], None),
        ([policy(TAINTS, **{TAINTS: {"includedTaints": ["retired"]}})], None),
        ([policy("LowNodeUtilization", LowNodeUtilization={"metricsUtilization": {"metricsServer": True}})], "lacks"),
    ],
)
def test_warnings(check, contents, warning):
    result = check(*contents)
    warnings = [line for line in result.stdout.splitlines() if line.startswith("warning: ")]
    assert result.exit_code == 0
    assert [warning in line for line in warnings] == ([True] if warning else [])
    assert check(*contents, flags=["--strict"]).exit_code == bool(warning)


def test_every_error_of_every_file_is_reported(check):
    unknown = scheduler({"plugins": {"score": {"enabled": [{"name": "Custom"}]}}})
    result = check("kind: DeschedulerPolicy\nnodeFit: true\nprofile: []", "a:\n\tb: 1", unknown, flags=["-o", "json"])
    report = json.loads(result.stdout)
    assert (result.exit_code, report["valid"]) == (1, False)
    assert [(each["severity"], each["file"], each["line"], each["field"]) for each in report["findings"]] == [
        ("error", "0.yaml", 2, "nodeFit"),
        ("error", "0.yaml", 3, "profile"),
        ("error", "1.yaml", 2, ""),
        ("error", "2.yaml", 8, "profiles[0].plugins.score.enabled[0]"),
    ]


def test_a_file_that_cannot_be_checked_exits_2_and_the_others_are_still_checked(check):
    result = check("kind: Pod", policy(SPREAD), flags=["absent.yaml"])
    assert (result.exit_code, result.stdout) == (2, "1.yaml: DeschedulerPolicy: ok\n")
    assert "0.yaml: holds no DeschedulerPolicy" in result.stderr and "absent.yaml: cannot read" in result.stderr


def test_all_in_a_file_are_checked_unless_one_is_selected(check):
    both = {"day": policy(SPREAD), "night": policy("Nonsense")}
    result = check(both)
    assert result.exit_code == 1
    assert "0.yaml#1: DeschedulerPolicy in day (line 2): ok" in result.stdout and "0.yaml#2" in result.stdout
    assert [check(both, flags=["--select", name]).exit_code for name in ("day", "2", "noon")] == [0, 1, 2]


def test_print_writes_todays_version_which_passes_cleanly(check):
    old_scheduler = {"apiVersion": "kubescheduler.config.k8s.io/v1beta3", "kind": "KubeSchedulerConfiguration"}
    result = check({"strategies": {"RemoveDuplicates": {"enabled": True}}}, old_scheduler, flags=["--print"])
    assert result.stderr.count("converted from") == 2
    assert "descheduler/v1alpha2" in result.stdout and "name: TaintToleration\n        weight: 3" in result.stdout
    assert check(result.stdout, flags=["--print", "--strict"]).output == result.stdout


def test_print_writes_nothing_after_an_error(check):
    result = check(policy("Nonsense"), policy(SPREAD), flags=["--print"])
    assert (result.exit_code, result.stdout) == (1, "")


@pytest.mark.parametrize(
    ("spec", "blocks"),
    [
        ({"maxUnavailable": 0}, True),
        ({"maxUnavailable": "0%"}, True),
        ({"maxUnavailable": "1%"}, False),
        ({"minAvailable": 3}, True),
        ({"minAvailable": 2}, False),
        ({"minAvailable": "67%"}, True),
        ({"minAvailable": "66%"}, False),
    ],
)
def test_budgets_of_a_cluster(check, spec, blocks):
    web = testing.budget("web", allowed=0) | {"spec": {"selector": {"matchLabels": {"app": "web"}}, **spec}}
    overlapping = [testing.budget("db", allowed=1, name=name) for name in ("one", "two")]
    objects = [
        testing.node("a"),
        *testing.workload("web", ["a"] * 3),
        *testing.workload("db", ["a"]),
        web,
        *overlapping,
    ]
    Path("dump.json").write_text(json.dumps(objects))
    result = check(policy(SPREAD), flags=["-f", "dump.json"])
    assert result.exit_code == 0
    assert "default/one and default/two: overlap on default/db-0;" in result.stdout
    assert ("default/web: can never allow an eviction" in result.stdout) == blocks


def test_nothing_that_a_file_names_is_contacted(check):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        providers = {"metricsProviders": [{"source": "Prometheus", "prometheus": {"url": url}}]}
        named = {"extenders": [{"urlPrefix": url, "filterVerb": "f"}], "clientConnection": {"kubeconfig": "absent"}}
        assert check(policy(SPREAD) | providers, scheduler({}) | named).exit_code == 0
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("flags", [[], ["--print"], ["-o", "json"], ["-o", "yaml"]])
def test_control_characters_do_not_reach_the_terminal(check, flags):
    name = "\x1b[2J\x9b\r\u202e"
    valid = policy(SPREAD) | {"metadata": {"name": name}}
    valid["profiles"][0]["name"] = name
    for content in ({name: valid}, {name: policy(name) | {name: 1}}):
        assert not set(check(content, flags=flags).output) & set("\x1b\x9b\r\u202e")


@pytest.mark.parametrize(
    ("evictor", "strategy", "warned"),
    [
        ({"evictSystemCriticalPods": True}, {}, "system-critical pods in"),
        ({"podProtections": {"defaultDisabled": ["DaemonSetPods"]}}, {}, "DaemonSet pods in"),
        ({"evictSystemCriticalPods": True}, {"namespaces": {"exclude": ["shop"]}}, "system-critical"),
        ({"evictSystemCriticalPods": True}, {"namespaces": {"exclude": ["kube-system"]}}, None),
        ({"evictSystemCriticalPods": True}, {"namespaces": {"include": ["shop"]}}, None),
        ({"evictDaemonSetPods": True, "labelSelector": {"matchLabels": {"a": "b"}}}, {}, None),
        ({"evictLocalStoragePods": True}, {}, None),
    ],
)
def test_lifting_a_vital_protection_with_no_scope_fails_strict(check, evictor, strategy, warned):
    result = check(policy("RemoveDuplicates", DefaultEvictor=evictor, RemoveDuplicates=strategy), flags=["--strict"])
    assert result.exit_code == bool(warned) and (warned or "ok") in result.stdout


def test_a_packing_policy_fights_the_scheduler_only_unless_it_is_steered(check):
    packing = policy("Consolidate", Consolidate={"thresholds": {"cpu": 100, "memory": 100}})
    assert "Consolidate fights default-scheduler" in check(packing).stdout
    assert check(packing, flags=["--strict", "--steer"]).exit_code == 0
