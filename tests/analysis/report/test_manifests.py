import json

import pytest
import yaml
from typer.testing import CliRunner

from tests.analysis.report.test_report import NODES, deployment
from trimtab.cli.app import app
from trimtab.objects.node import ZONE
from trimtab.testing import node, workload


def manifest(name="shop", replicas=2, kind="Deployment", cpu=None, image="new", pod=(), **spec):
    container = {"name": "main", "image": image, "resources": {"requests": {"cpu": cpu}} if cpu else {}}
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container], **dict(pod)}}
    spec |= {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    return {
        "apiVersion": "batch/v1" if kind == "Job" else "apps/v1",
        "kind": kind,
        "metadata": {"name": name},
        "spec": spec,
    }


def stored(kind, api_version="v1", **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "x", "uid": kind}, **fields}


@pytest.fixture
def ask(tmp_path):
    def ask(command, dump, *manifests, flags=()):
        (tmp_path / "dump.json").write_text(json.dumps({"kind": "List", "items": dump}))
        (tmp_path / "app.yaml").write_text(yaml.safe_dump_all(json.loads(json.dumps(manifests))))
        files = [f"-f={tmp_path / name}" for name in ("app.yaml", "dump.json")]
        result = CliRunner().invoke(app, [command, *files, "-o", "json", *flags])
        return json.loads(result.stdout or "null"), result

    return ask


def nodes(document):
    return [each["node"] for each in document["placements"]]


def test_a_workload_that_fits_nowhere_is_pending_in_every_command(ask):
    large = manifest(replicas=20, cpu=12)
    assert nodes(ask("place", NODES, large)[0]) == [None] * 20
    assert ask("explain", NODES, large)[0]["pods"][0]["remedies"]
    assert ask("simulate", NODES, large, flags=["--cycles=1"])[0]["pending"] == 20
    document, result = ask("report", NODES, large, flags=["--fail-on=critical"])
    assert (document["change"]["unplaced"], document["findings"][0]["kind"], result.exit_code) == (20, "pending", 1)


def test_only_what_the_change_adds_counts(ask):
    dump = [*NODES, *workload("piled", ["a1", "a1"]), *workload("lone", ["b1"])]
    document, result = ask("report", dump, manifest(replicas=3, cpu=1), flags=["--fail-on=warning"])
    assert (document["findings"], result.exit_code) == ([], 0)
    assert document["change"]["cost"] == pytest.approx(3 * 730 * 0.031611, abs=0.01)
    (lone,) = ask("report", dump, manifest(replicas=1))[0]["findings"][-1:]
    assert lone["members"] == ["default/Deployment/shop"]


def test_a_new_budget_that_blocks_drains_is_a_finding(ask):
    spec = {"minAvailable": "100%", "selector": {"matchLabels": {"app": "web"}}}
    budget = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "web"}, "spec": spec}
    dump = [*NODES, *workload("web", ["a1", "b1"])]
    assert [each["kind"] for each in ask("report", dump, budget)[0]["findings"]] == ["drain-budget"]
    spec["minAvailable"] = 1
    assert ask("report", dump, budget)[0]["findings"] == []


def test_a_limit_range_gives_defaults_and_refuses(ask):
    ranges = stored("LimitRange", spec={"limits": [{"type": "Container", "max": {"cpu": "3"}}]})
    assert nodes(ask("place", [node("a"), ranges], manifest())[0]) == ["a", None]
    document, result = ask("place", [node("a"), ranges], manifest(cpu=4))
    assert nodes(document) == []
    assert "2 pods of default/Deployment/shop would be refused: container main requests more cpu" in result.stderr


def test_a_quota_counts_what_its_status_says_is_used(ask):
    quota = stored("ResourceQuota", spec={"hard": {"cpu": "5"}}, status={"used": {"cpu": "2"}})
    document, _ = ask("place", [*NODES, quota], manifest(replicas=5, cpu=1))
    assert (len(nodes(document)), document["refused"][0]["count"]) == (3, 2)


@pytest.mark.parametrize(
    ("strategy", "landings"),
    [({}, [None]), ({"type": "Recreate"}, ["a", "b"]), ({"rollingUpdate": {"maxUnavailable": 1}}, ["a", "b"])],
)
def test_a_rollout_needs_room_for_its_surge(ask, strategy, landings):
    dump = [node("a"), node("b"), *deployment("shop", ["a", "b"], cpu=3)]
    document, _ = ask("place", dump, manifest(cpu=3, strategy=strategy))
    assert sorted(nodes(document), key=str) == landings
    assert ("stuck" in document["notes"][0]) == (landings == [None])


def test_the_same_template_is_only_scaled(ask):
    running = deployment("shop", ["a1", "b1"], cpu=1)
    again = manifest(replicas=3)
    again["spec"]["template"]["spec"] = running[1]["spec"]["template"]["spec"]
    document, _ = ask("place", [*NODES, *running], again)
    assert (len(nodes(document)), document["notes"]) == (1, ["default/Deployment/shop is scaled from 2 to 3."])


def test_an_exported_and_edited_workload_is_rolled_out(ask):
    running = workload("db", ["a1", "b1"], kind="StatefulSet", cpu=1)
    edited = manifest("db", kind="StatefulSet", cpu=9) | {"metadata": running[0]["metadata"]}
    document, _ = ask("place", [*NODES, *running], edited)
    assert [(each["pod"], each["node"]) for each in document["placements"]] == [("default/db-1", None)]


def test_claims_follow_the_default_storage_class(ask):
    topology = [{"matchLabelExpressions": [{"key": "topology.kubernetes.io/zone", "values": ["b"]}]}]
    waits = stored("StorageClass", "storage.k8s.io/v1", provisioner="p", volumeBindingMode="WaitForFirstConsumer")
    waits["metadata"]["annotations"] = {"storageclass.kubernetes.io/is-default-class": "true"}
    claims = [{"metadata": {"name": "data"}, "spec": {"accessModes": ["ReadWriteOnce"]}}]
    members = manifest(kind="StatefulSet", volumeClaimTemplates=claims)
    assert set(nodes(ask("place", [*NODES, waits | {"allowedTopologies": topology}], members)[0])) == {"b1", "b2"}
    assert all(nodes(ask("place", NODES, members)[0]))


def test_a_daemon_set_gets_a_pod_on_each_node_that_suits_it(ask):
    dump = [node("a"), node("b", cpu=1), node("c", taints=["x:NoSchedule"])]
    assert nodes(ask("place", dump, manifest(kind="DaemonSet", cpu=2))[0]) == ["a", None]


def test_a_manifest_with_no_namespace_takes_that_of_the_flag(ask):
    assert ask("place", NODES, manifest(), flags=["-n", "team"])[0]["placements"][0]["pod"].startswith("team/")


@pytest.mark.parametrize(
    "broken",
    [
        manifest(replicas="two"),
        manifest(replicas=10**6),
        manifest(cpu="lots"),
        manifest(pod={"containers": None}),
        manifest(pod={"volumes": ["x"]}),
        manifest() | {"spec": None},
        manifest("old", strategy={"rollingUpdate": {"maxUnavailable": "half"}}),
    ],
)
def test_a_broken_manifest_is_named(ask, broken):
    _, result = ask("place", [*NODES, *deployment("old", ["a1"])], broken)
    assert result.exit_code == 2
    assert "app.yaml: Deployment default/" in result.stderr


def test_a_custom_workload_is_not_left_out_without_a_word(ask):
    _, result = ask("place", NODES, manifest(kind="Rollout") | {"apiVersion": "argoproj.io/v1alpha1"})
    assert "what pods it makes: Rollout shop" in result.stderr


def test_the_fix_for_a_change_is_in_its_manifest_and_removes_the_finding(ask):
    dump = [node("a1", zone="a", cpu=64), node("a2", zone="a", cpu=64), node("b1", zone="b"), node("b2", zone="b")]
    near = {"weight": 100, "preference": {"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["a"]}]}}
    fields = {"affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [near]}}}
    (finding,) = ask("report", dump, manifest(cpu=1, pod=fields))[0]["findings"]
    fields |= yaml.safe_load(finding["fix"].partition("\n")[2])
    assert (finding["kind"], ask("report", dump, manifest(cpu=1, pod=fields))[0]["findings"]) == ("one-zone", [])
