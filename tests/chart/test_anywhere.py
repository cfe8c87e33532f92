"""Installing after other runs, beside another release, under Argo CD, and on OpenShift."""

import json

import pytest

from lab.chart.helm import CHART, NAMESPACE, Helm, HelmFailure
from tests.chart.releases import EVERYTHING, named, of_kind, pod
from trimtab.live.state.store import DEFAULT_CONFIG_MAP

EDITING = EVERYTHING | {"dryRun": False, "surge": True, "interceptor": True}
OPENSHIFT = "--api-versions=security.openshift.io/v1"


@pytest.mark.parametrize(("given", "hooked"), [({}, False), ({"cleanupHook": True}, True)])
def test_a_rendering_with_no_cluster_has_no_hooks_unless_asked(helm, given, hooked):
    assert ("helm.sh/hook" in json.dumps(helm.render(EDITING | given))) == hooked


def test_no_config_map_has_the_name_of_a_state(everything):
    names = {each["metadata"]["name"] for each in of_kind(everything, "ConfigMap")}
    assert names.isdisjoint({DEFAULT_CONFIG_MAP.partition("/")[2], "trimtab-state"})
    assert pod(everything)["volumes"][0]["configMap"]["name"] in names


def test_openshift_chooses_the_user_and_group_unless_you_do(helm, everything):
    own = {"cleanupHook": True, "ui": {"enabled": True, "pod": {"securityContext": {"runAsUser": 1000680000}}}}
    objects = helm.render(EDITING | own, OPENSHIFT)
    assert "65532" not in json.dumps(objects) and named(objects, "Job", "cleanup")
    assert pod(objects, "sentinel")["initContainers"][0]["securityContext"]["runAsNonRoot"]
    assert pod(objects, "ui")["containers"][0]["securityContext"] == {"runAsUser": 1000680000}
    assert pod(everything, "sentinel")["securityContext"]["fsGroup"] == 65532


@pytest.mark.live
def test_it_installs_after_a_move_and_a_second_release_needs_its_own_lease(plane, program):
    helm, api = Helm(program("helm"), plane.kubeconfig), plane.api
    values = {"namespaceOverride": "kube-system", "dryRun": False, "replicas": 2, "surge": True}
    paused = {"paused": "by hand"}
    metadata = {"namespace": "kube-system", "name": "trimtab-descheduler"}
    plane.load([{"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": paused}])

    assert "Earlier runs left their state" in helm.install(values)
    assert api.get("ConfigMap", DEFAULT_CONFIG_MAP)["data"] == paused
    assert "trimtab-cleanup" in helm.run("get", "hooks", "trimtab")

    second = "install", "second", CHART, "--dry-run=server"
    with pytest.raises(HelmFailure, match=f"{NAMESPACE}/trimtab uses the Lease kube-system/descheduler"):
        helm.run(*second, values=values)
    own = {"leaderElection": {"resourceName": "second"}, "cleanupHook": False}
    assert "helm.sh/hook" not in helm.run(*second, values=values | own)

    # As an earlier version of the chart made it, and an old `trimtab pause` wrote to it.
    owner = {"meta.helm.sh/release-name": "trimtab", "meta.helm.sh/release-namespace": NAMESPACE}
    adopted = {"annotations": owner, "labels": {"app.kubernetes.io/managed-by": "Helm"}}
    api.patch("ConfigMap", DEFAULT_CONFIG_MAP, {"metadata": adopted})
    helm.install(values)
    assert api.get("ConfigMap", DEFAULT_CONFIG_MAP)["data"].keys() >= {"paused", "policy.yaml"}
