"""What a release stored opens whole. Each folder holds files that the commit of its name wrote: never edit them."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

import trimtab
from lab.controlplane import read_objects
from trimtab import testing
from trimtab.cli.app import app
from trimtab.live.state.store import ConfigMap, encoded

HERE = Path(__file__).parent
SHOP = HERE / "ff4acdd"
releases = pytest.mark.parametrize("release", [HERE / "65fffb2", SHOP], ids=lambda folder: folder.name)


def printed(*words):
    result = CliRunner().invoke(app, [*map(str, words), "-o", "json"], catch_exceptions=False)
    assert result.stdout, result.stderr
    return json.loads(result.stdout)


def leaves(document, path=""):
    """Each value by its path, so that a later release may add keys."""
    if isinstance(document, dict | list):
        parts = document.items() if isinstance(document, dict) else enumerate(document)
        return {leaf for key, value in parts for leaf in leaves(value, f"{path}.{key}")}
    return {(path, document)}


def run(plane, *words):
    process = plane.trimtab(*words, f"--kubeconfig={plane.kubeconfig}")
    assert process.wait() == 0, process.log()
    return process.log()


def dated(file, year):
    """The file's text, with its times long past or far off."""
    return re.sub(r"\d{4}(?=-\d\d-\d\dT)", str(year), file.read_text())


@releases
def test_a_snapshot_has_every_node_and_pod(release):
    cluster, objects = trimtab.load_dump(release / "snapshot.json"), read_objects(release / "snapshot.json")
    nodes, pods = ([each for each in objects if each["kind"] == kind] for kind in ("Node", "Pod"))
    assert {name: (dict(node.labels), len(node.taints)) for name, node in cluster.nodes.items()} == {
        each["metadata"]["name"]: (each["metadata"]["labels"], len(each["spec"].get("taints", []))) for each in nodes
    }
    assert {pod.uid: (pod.name, pod.node_name or None, pod.phase) for pod in cluster.pods.values()} == {
        each["metadata"]["uid"]: (each["metadata"]["name"], each["spec"].get("nodeName"), each["status"]["phase"])
        for each in pods
    }


def test_the_first_snapshot_has_its_room_and_budgets():
    cluster = trimtab.load_dump(HERE / "65fffb2/snapshot.json")
    assert dict(cluster.nodes["busy"].allocatable) == {"cpu": 8000, "memory": 16 << 30, "pods": 110}
    skipped = trimtab.plan(cluster, HERE / "policy.json").skipped
    assert {skip.pod for skip in skipped if skip.code == "DisruptionBudget"} == {"default/db-0", "default/db-1"}


def test_a_snapshot_has_what_a_surge_needs():
    plan = printed("plan", "--surge", "-f", SHOP / "snapshot.json")
    assert ("shop/checkout-0", "surge") in {(move["pod"], move["method"]) for move in plan["moves"]}
    assert plan["nodes"]["node-2"]["before"]["cpu"] == 62.5


@releases
def test_an_archive_lists_every_audit_as_it_was_written(release, tmp_path):
    archive = shutil.copy(release / "sentinel.db", tmp_path)
    with closing(sqlite3.connect(archive)) as database:
        written = [json.loads(text) for (text,) in database.execute("SELECT manifest FROM audits ORDER BY time")]
    assert [each["status"] for each in written] == ["UNKNOWN", "ALERT"]
    assert leaves(written) <= leaves(printed("sentinel", "history", "--state", archive))


@releases
@pytest.mark.parametrize("kept_in", ["archive", "state"])
def test_the_next_audit_counts_on_from_the_last(release, kept_in, tmp_path, monkeypatch):
    monkeypatch.chdir(HERE)
    archive = shutil.copy(release / "sentinel.db", tmp_path)
    before = printed("sentinel", "history", "--state", archive)
    flag = f"--state={archive}" if kept_in == "archive" else f"--state-json={(release / 'state.json').read_text()}"
    cluster = f"--cluster={before[-1]['cluster_name']}"
    audit = printed("sentinel", "audit", "--metrics-url=later.prom", "--now=2026-01-01T00:40:00Z", cluster, flag)
    assert (audit["evictions_by_strategy"], audit["eviction_errors"]) == ({"RemoveDuplicates": 37}, 1)
    assert (audit["first_audit"], audit["counted_since"]) == (False, "2026-01-01T00:20:00Z")
    assert printed("sentinel", "history", "--state", archive)[:2] == before


@releases
def test_an_archive_gains_the_disruptions_and_goes_on_with_its_outages(release, tmp_path):
    """That release audited `outages.json` at 12:10: `down` had no Ready pod, and `back` had one again."""
    archive = f"--state={shutil.copy(release / 'outages.db', tmp_path)}"
    before = printed("sentinel", "history", archive)
    assert printed("sentinel", "disruptions", archive) == []
    dump = json.loads((HERE / "outages.json").read_text())
    dump["items"] = [each for each in dump["items"] if each["metadata"]["name"] != "down-gone0.1"]  # it has expired
    (tmp_path / "dump.json").write_text(json.dumps(dump))
    for minute in 20, 30:
        flags = ["-f", f"{tmp_path / 'dump.json'}", f"--now=2026-03-01T12:{minute}:00Z", "--retention=0"]
        checks = {each["name"]: each for each in printed("sentinel", "audit", archive, *flags)["checks"]}
        assert [each["name"] for each in checks["harm"]["workloads"]] == ["default/ReplicaSet/down"]
        if release == SHOP:  # the first had no such check
            assert [each["name"] for each in checks["outage"]["workloads"]] == ["default/ReplicaSet/down"]
    seconds = sorted(each["down_seconds"] for each in printed("sentinel", "disruptions", archive))
    assert seconds == ([30, 1800] if release == SHOP else [30])
    assert printed("sentinel", "history", archive)[:1] == before


def test_the_state_is_written_back_with_all_that_it_held():
    data = json.loads((SHOP / "configmap.json").read_text())["data"]
    state = ConfigMap(data=data).state()
    before, after = (
        {key: json.loads(each[key]) for key in ("backoff.json", "brake.json")} for each in (data, encoded(state))
    )
    latest = before["brake.json"].pop("latest")  # it has become one of the recent moves
    assert leaves(before) <= leaves(after)
    assert after["brake.json"]["recent"] == {
        latest["uid"]: {key: latest[key] for key in ("pod", "uid", "workload", "strength", "since")}
    }
    assert state.brake.paused.reason == "release week"


def test_a_plan_heeds_the_stored_pause_and_back_off(plane):
    plane.load([*read_objects(SHOP / "snapshot.json"), json.loads(dated(SHOP / "configmap.json", 2999))])
    plan = printed("plan", f"--kubeconfig={plane.kubeconfig}")
    assert plan["brake"]["reason"] == "paused"
    assert "release week" in plan["brake"]["detail"]
    assert {skip["workload"] for skip in plan["skipped"] if skip["code"] == "BackingOff"} == {"shop/Deployment/web"}


def test_a_plan_heeds_the_first_back_offs(plane):
    metadata = {"namespace": "kube-system", "name": "trimtab-descheduler"}
    data = json.loads(dated(HERE / "65fffb2/backoff.json", 2999))
    state = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}
    plane.load([state, testing.node("a"), testing.node("b"), *testing.workload("web", ["a", "a", "a"])])
    plan = printed("plan", f"--kubeconfig={plane.kubeconfig}")
    assert (plan["moves"], {skip["code"] for skip in plan["skipped"]}) == ([], {"BackingOff"})


def test_a_saved_plan_is_followed(plane):
    """Its pods have other UIDs on this server."""
    plane.load(read_objects(SHOP / "snapshot.json"))
    [move] = json.loads(text := (SHOP / "plan.json").read_text())["moves"]
    saved = json.loads(text.replace(move["uid"], plane.api.get("Pod", move["pod"])["metadata"]["uid"]))
    log = run(plane, "descheduler", "--dry-run", "--surge", "--secure-port=0", f"--plan={plane.write('plan', saved)}")
    assert re.findall(r"dry run mode pod=(\S+)", log) == [move["pod"]], log


def test_a_released_pod_is_given_back(plane):
    """Its process was killed in mid-surge. Its owners have other UIDs on this server."""
    text = dated(SHOP / "released.json", 2020)
    owners = [each for each in json.loads(text)["items"] if each["kind"] != "Pod"]
    plane.load(owners)
    for owner in owners:
        now = plane.api.get(owner["kind"], f"shop/{owner['metadata']['name']}")
        text = text.replace(owner["metadata"]["uid"], now["metadata"]["uid"])
    plane.load(each for each in json.loads(text)["items"] if each["kind"] == "Pod")
    assert "pod-template-hash" not in plane.api.get("Pod", "shop/checkout-0")["metadata"]["labels"]

    run(plane, "cleanup")
    pod = plane.api.get("Pod", "shop/checkout-0")["metadata"]
    assert pod["labels"]["pod-template-hash"] == "v1"
    assert [(each["name"], each["controller"]) for each in pod["ownerReferences"]] == [("checkout-v1", True)]
    assert not {"trimtab.io/released", "deletionTimestamp"} & {*pod, *pod.get("annotations", {})}
