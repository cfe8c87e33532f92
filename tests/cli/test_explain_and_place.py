import json

import pytest
import yaml
from typer.testing import CliRunner

from trimtab.cli.app import app
from trimtab.testing import node, pod

NODES = [node("a", taints=["gpu:NoSchedule"]), node("b", cpu=4), node("c", cpu=2)]


@pytest.fixture
def run(tmp_path):
    def run(command, *arguments, items):
        dump = tmp_path / "dump.json"
        dump.write_text(json.dumps({"kind": "List", "items": [*NODES, *items]}))
        return CliRunner().invoke(app, [command, "-f", str(dump), *arguments])

    return run


def test_explain_gives_each_nodes_verdict(run):
    result = run("explain", "-o", "json", items=[pod("p", cpu=1, memory="4Gi")])
    common = {"TaintToleration": 300, "ImageLocality": 0}
    assert json.loads(result.stdout)["pods"] == [
        {
            "pod": "default/p",
            "node": "b",
            "message": None,
            "nominatedNode": None,
            "victims": [],
            "nodes": {
                "a": {"rejectedBy": "TaintToleration", "reasons": ["node(s) had untolerated taint(s)"]},
                "b": {
                    "scores": common | {"NodeResourcesFit": 75, "NodeResourcesBalancedAllocation": 100},
                    "total": 475,
                },
                "c": {"scores": common | {"NodeResourcesFit": 62, "NodeResourcesBalancedAllocation": 87}, "total": 449},
            },
        }
    ]


def test_explain_offers_every_pod_the_same_cluster_and_place_does_not(run):
    items = [pod("first", cpu=3, priority=1), pod("second", cpu=3, priority=1)]
    assert [each["node"] for each in json.loads(run("explain", "-o", "json", items=items).stdout)["pods"]] == ["b", "b"]
    placed = yaml.safe_load(run("place", "-o", "yaml", items=items).stdout)
    assert [each["node"] for each in placed["placements"]] == ["b", None]
    assert placed["placements"][1]["message"].startswith(
        "0/3 nodes are available: 1 node(s) had untolerated taint(s), 2 "
    )
    assert set(placed["seconds"]) == {"load", "decide"}


def test_both_show_preemption(run):
    items = [pod("old", on="b", cpu=3), pod("new", cpu=3, priority=10)]
    (explained,) = json.loads(run("explain", "-o", "json", items=items).stdout)["pods"]
    assert (explained["node"], explained["nominatedNode"], explained["victims"]) == (None, "b", ["default/old"])
    (placed,) = json.loads(run("place", "-o", "json", items=items).stdout)["placements"]
    assert (placed["node"], placed["victims"]) == ("b", ["default/old"])
    assert "preempting default/old" in run("explain", items=items).stdout


def test_short_flags_may_be_spelled_as_for_kubectl(run):
    assert json.loads(run("explain", "-o=json", items=[]).stdout) == {"pods": []}


def test_a_running_pod_is_decided_as_if_it_were_gone(run):
    assert "default/old → b" in run("explain", "old", items=[pod("old", on="b", cpu=3)]).stdout


def test_place_keeps_queue_order_and_gates(run):
    items = [pod("low", cpu=1), pod("high", cpu=1, priority=5), pod("gated", schedulingGates=[{"name": "quota"}])]
    placements = json.loads(run("place", "-o", "json", items=items).stdout)["placements"]
    assert [each["pod"] for each in placements] == ["default/high", "default/gated", "default/low"]
    assert placements[1]["message"] == "waiting for scheduling gates: [quota]"


def test_an_unknown_scheduler_is_warned_of(run):
    result = run("place", items=[pod("p", schedulerName="volcano")])
    assert "default/p is unverified" in result.stderr
    assert "1 of 1 pending pod placed" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["web"], "there is no pod 'web'; did you mean shop/web?"),
        (["--kubernetes-version", "new"], "'new' is not a version"),
        (["--now", "noon"], "'noon' is not an RFC 3339 time"),
        (["--context", "prod"], "not both"),
    ],
)
def test_bad_flags_exit_2(run, arguments, message):
    result = run("explain", *arguments, items=[pod("web", namespace="shop")])
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize("command", ["explain", "place"])
def test_names_cannot_alter_the_terminal(run, command):
    shown = run(command, items=[pod("[red]p\x1b[2J\x9b")]).stdout
    assert "[red]p\\x1b[2J\\x9b" in shown
