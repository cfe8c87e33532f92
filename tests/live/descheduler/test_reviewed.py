import json

import pytest
from typer.testing import CliRunner

from lab.controlplane import wait_for
from tests.descheduling.plans import DUPLICATES, TAINTS, policy
from trimtab.cli.app import app
from trimtab.errors import InputError
from trimtab.live.descheduler.reviewed import SavedMove, SavedPlan
from trimtab.testing import budget, cluster, node, pod, workload

MOVE = {"pod": "default/p", "from": "a", "to": "b", "strategy": "RemoveDuplicates", "profile": "default"}


def save_plan(scene, path):
    flags = [f"--kubeconfig={scene.plane.kubeconfig}", f"--policy-config-file={scene.policy_file}", "-o=json"]
    flags += scene.flags
    path.write_text(CliRunner().invoke(app, ["plan", *flags]).stdout)
    return json.loads(path.read_text())


def test_only_the_reviewed_moves_are_made_through_all_rounds(scene, tmp_path):
    scene.tainted(2, budget("web", allowed=1), *workload("gone", ["old"]), *workload("pair", ["old", "new"]))
    scene.plane.load([node("other", unschedulable=True), *workload("unreviewed", ["other"] * 2)])
    scene.come_alive()
    wait_for(lambda: scene.api.get("PodDisruptionBudget", "default/web")["status"].get("disruptionsAllowed"))
    saved = save_plan(scene, tmp_path / "plan.json")
    assert (len(saved["moves"]), len(saved["later"])) == (3, 1)
    assert scene.run_once("--dry-run").count("Evicted pod in dry run mode") == 4
    scene.api.patch("ReplicaSet", "default/gone", {"spec": {"replicas": 0}})
    scene.api.patch(
        "Pod", "default/pair-1", {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}, "status"
    )
    scene.api.patch("Node", "other", {"spec": {"taints": [{"key": "retired", "effect": "NoSchedule"}]}})
    wait_for(lambda: not scene.api.get("Pod", "default/gone-0"))
    log = scene.run_once(f"--plan={tmp_path / 'plan.json'}")
    assert sorted(each["metadata"]["name"] for each in scene.staying_on("old")) == ["pair-0"], log
    assert scene.ready_on("other") == 2
    gone, dark = (line for line in log.splitlines() if "out of date" in line)
    assert "gone-0" in gone and "the pod is gone" in gone
    assert "pair-0" in dark and "only Ready pod" in dark


@pytest.mark.parametrize(
    ("uid", "destination", "why"),
    [
        ("pod-default-p", node("b"), None),
        ("", node("b"), None),
        ("earlier", node("b"), "the pod is gone from a"),
        ("", node("b", unschedulable=True), "b does not take it any more"),
        ("", node("b", taints=["x:NoSchedule"]), "b does not take it any more"),
        ("", node("c"), "b does not take it any more"),
    ],
)
def test_what_makes_a_move_out_of_date(uid, destination, why):
    move = SavedMove("default/p", "a", "b", "", "", uid=uid)
    assert move.outdated(cluster(node("a"), destination, pod("p", on="a"))) == why


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", [json.dumps({"version": 1, "moves": [MOVE]}), f"version: 1\r\nmoves: [{MOVE}]"])
def test_a_saved_plan_is_read_however_it_was_saved(tmp_path, text, encoding):
    (tmp_path / "plan").write_text(text, encoding)
    assert list(SavedPlan(str(tmp_path / "plan"), policy(DUPLICATES)).moves) == ["default/p"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "save one with"),
        ('{"version": 1, "moves": [', "save one with"),
        ("5 moves in 4 workloads", "save one with"),
        ('{"version": 2, "moves": []}', "version 2"),
        (
            json.dumps({"version": 1, "moves": [MOVE]}),
            "RemoveDuplicates in the profile 'default', which the policy lacks",
        ),
    ],
)
def test_a_wrong_file_is_refused(tmp_path, text, message):
    (tmp_path / "plan").write_text(text)
    with pytest.raises(InputError, match=message):
        SavedPlan(str(tmp_path / "plan"), policy(TAINTS))
