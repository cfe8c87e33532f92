import gzip
import json
from pathlib import Path

from typer.testing import CliRunner

from lab.controlplane import read_objects
from tests.descheduling.plans import deployment
from trimtab.cli.app import app
from trimtab.cluster.loading import load_dumps
from trimtab.live.fetch import fetch_cluster
from trimtab.objects.kinds import KINDS
from trimtab.objects.pod import Pod
from trimtab.testing import node, workload

DUMP = Path(__file__).parents[1] / "data/conformance/cluster-2/cluster.json.gz"


def snapshot(*arguments):
    return CliRunner().invoke(app, ["snapshot", *map(str, arguments)])


def plan(*source):
    policy = DUMP.parents[1] / "policies/node-taints.yaml"
    result = CliRunner().invoke(app, ["plan", "-o", "json", *map(str, ("--policy-config-file", policy, *source))])
    return json.loads(result.stdout)["moves"]


def lister(plane):
    """A kubeconfig whose only right is to list."""
    rules = [{"apiGroups": [kind.group], "resources": [kind.plural], "verbs": ["list"]} for kind in KINDS.values()]
    base = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "lister"}}
    subjects = [{"kind": "ServiceAccount", "namespace": "default", "name": "lister"}]
    plane.api.create(base | {"kind": "ClusterRole", "rules": rules})
    role = {"kind": "ClusterRole", "name": "lister"}
    plane.api.create(base | {"kind": "ClusterRoleBinding", "roleRef": role, "subjects": subjects})
    return plane.kubeconfig_for("default/lister")


def comparable(cluster):
    """A snapshot has no status messages."""
    return {(o.kind, o.key): o.changed(packed_status=b"") if isinstance(o, Pod) else o for o in cluster.objects()}


def test_a_snapshot_reads_back_as_the_live_cluster(plane, tmp_path):
    kubeconfig = lister(plane)
    plane.load(read_objects(DUMP))
    file = tmp_path / "dump.json.gz"
    assert snapshot(file, "--kubeconfig", kubeconfig).exit_code == 0
    live, version = fetch_cluster(kubeconfig, None)
    assert len(live.pods) == 270
    assert comparable(load_dumps([str(file)])) == comparable(live)
    about = json.loads(gzip.decompress(file.read_bytes()))["trimtabSnapshot"]
    assert (about["version"], about["serverVersion"]) == (1, version)
    plans = [plan("-f", file), plan("--kubeconfig", kubeconfig)]
    assert plans[0] == plans[1] != []


def test_secrets_are_left_out_of_pods_and_templates(plane):
    probe = {"httpGet": {"port": 80, "httpHeaders": [{"name": "Authorization", "value": "hush"}]}}
    container = {"name": "a", "image": "a", "env": [{"name": "A", "value": "hush"}], "args": ["hush"]}
    annotations = {"kubectl.kubernetes.io/last-applied-configuration": "hush", "db": "hush", "team/owner": "kept"}
    containers = [container | {"livenessProbe": probe}]
    plane.load(workload("web", [None], containers=containers, annotations=annotations, labels={"message": "stays"}))
    text = snapshot("--kubeconfig", plane.kubeconfig, "--keep-annotation", "team/").stdout
    assert "hush" not in text
    (pod,) = (item for item in json.loads(text)["items"] if item["kind"] == "Pod")
    assert pod["metadata"]["annotations"] == {"team/owner": "kept"}
    assert pod["metadata"]["labels"]["message"] == "stays"


def test_a_failure_leaves_the_earlier_snapshot(plane, tmp_path):
    (tmp_path / "dump.json").write_text("earlier")
    result = snapshot(tmp_path / "dump.json", "--kubeconfig", plane.kubeconfig_for("default/nobody"))
    assert result.exit_code == 1
    assert result.stderr.count("\n") == 1
    assert "list replicasets.apps" in result.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_deployments_are_saved_and_needed_only_for_a_surge(plane):
    plane.load([node("a"), node("b"), *deployment("web", ["a"])])
    kubeconfig = lister(plane)
    whole, partial = snapshot("--kubeconfig", plane.kubeconfig), snapshot("--kubeconfig", kubeconfig)
    assert "Deployment" in {item["kind"] for item in json.loads(whole.stdout)["items"]}
    assert "Deployment" not in {item["kind"] for item in json.loads(partial.stdout)["items"]}
    assert "surge" in partial.stderr and "surge" not in whole.stderr
    planning = ["plan", "--kubeconfig", str(kubeconfig)]
    assert CliRunner().invoke(app, [*planning, "--steer"]).exit_code == 0
    refused = CliRunner().invoke(app, [*planning, "--surge"])
    assert "deployments.apps" in f"{refused.exception}{refused.stderr}"
