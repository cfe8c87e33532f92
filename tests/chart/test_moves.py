"""Surges and steering as the chart installs them, on an API server that enforces owner references."""

import json

import pytest

from lab.chart.helm import NAMESPACE, Helm
from lab.chart.hooks import BY_ENDPOINTS, route_webhook, with_cleanup
from lab.chart.pods import LocalPod, template_of
from lab.controlplane import Api, ApiFailure, is_ready, wait_for
from tests.chart.releases import ON
from trimtab.descheduling.methods.surge import REVISION_LABEL
from trimtab.descheduling.release import AUTOSCALER_MARKS, DO_NOT_DISRUPT, SAFE_TO_EVICT, SURPLUS
from trimtab.descheduling.workloads import RELEASED
from trimtab.live.moves.ways.surplus import COST, LOWEST_COST
from trimtab.live.moves.ways.webhook import GATE
from trimtab.testing import node, pod, workload

pytestmark = pytest.mark.timeout(900)

STRICT = "--enable-admission-plugins=OwnerReferencesPermissionEnforcement"
VALUES = {"dryRun": False, "steer": True, "deschedulingInterval": "2s", "leaderElection": ON}
VALUES["cmdOptions"] = {"min-ready": "0s"}
OTHER = {"apiVersion": "v1", "kind": "ConfigMap", "name": "other", "uid": "other"}


def test_the_service_account_surges_and_steers_and_does_nothing_else(own_plane, program):
    with own_plane(STRICT, BY_ENDPOINTS) as plane:
        helm, kubelets = Helm(program("helm"), plane.kubeconfig), serve(plane)
        helm.install(VALUES | {"surge": True})
        certificate = certificate_of(plane)
        account = Api(plane.port, plane.authority.ca_file, plane.token_for(f"{NAMESPACE}/trimtab-descheduler"))
        assert "can't delete" in refusal(account, web(plane)[0], release(web(plane)[0]))

        helm.install(VALUES | {"surge": ON | {"ownerRights": True}})
        assert certificate_of(plane) == certificate
        assert_confined(plane, account)

        wait_for(lambda: offer(plane, workload("any", [None])[1]) == [1, 1], "the webhook to fail open")
        descheduler = LocalPod(plane, "descheduler")
        descheduler.wait_until_ready()
        route_webhook(plane, descheduler)
        assert_only_replacements_are_offered(plane)
        retire(plane, "old")
        for line in 'surges_total{result="completed"} 1.0', 'steered_total{result="landed"} 1.0':
            descheduler.process.wait_until(lambda line=line: line in descheduler.ask("/metrics")[1], line)
        (moved,) = wait_for(lambda: len(pods := web(plane)) == 1 and pods, "the old pod to go")
        assert moved["status"]["nominatedNodeName"] == moved["spec"]["nodeName"] != "old"

        kubelets.starts = lambda _: False
        retire(plane, moved["spec"]["nodeName"])
        wait_for(lambda: len(web(plane)) == 2, "a second surge")
        assert descheduler.process.stop() == 0
        assert_as_before(plane, moved)
        assert "forbidden" not in descheduler.process.log().lower()

        killed = LocalPod(plane, "descheduler").process
        wait_for(lambda: len(web(plane)) == 2, "a third surge")
        killed.kill()
        plane.load([pod("left", schedulingGates=[{"name": GATE}])])
        with_cleanup(plane, lambda: helm.install({"dryRun": True}, "--reuse-values"))
        assert_as_before(plane, moved)
        assert (gates(plane, "gated"), gates(plane, "left")) == (["theirs"], [])

        helm.install(VALUES)
        plane.load([pod("late", schedulingGates=[{"name": GATE}])])
        with_cleanup(plane, lambda: helm.run("uninstall", "trimtab"))
        assert gates(plane, "late") == []
        for kind in ("ClusterRoleBinding", "ValidatingAdmissionPolicy", "MutatingWebhookConfiguration"):
            assert plane.api.list(kind, labels="app.kubernetes.io/instance=trimtab") == []


def serve(plane):
    """A Deployment of one replica on the node `old`, and two nodes to go to."""
    (deployment, _) = workload("web", [None], kind="Deployment", cpu="100m")
    plane.load([node("old"), deployment])
    plane.start_controllers(["deployment", "replicaset", "disruption"])
    plane.start_scheduler()
    kubelets = plane.start_kubelets()
    wait_for(lambda: any(map(is_ready, web(plane))), "the service")
    plane.load([node("new"), node("spare"), pod("gated", schedulingGates=[{"name": GATE}, {"name": "theirs"}])])
    return kubelets


def web(plane):
    return plane.api.list("Pod", labels="app=web")


def gates(plane, name):
    return [gate["name"] for gate in plane.api.get("Pod", f"default/{name}")["spec"].get("schedulingGates", ())]


def retire(plane, name):
    plane.api.patch("Node", name, {"spec": {"taints": [{"key": "retired", "effect": "NoSchedule"}]}})


def certificate_of(plane):
    (webhook,) = plane.api.get("MutatingWebhookConfiguration", "trimtab-webhook")["webhooks"]
    return webhook["clientConfig"]["caBundle"], plane.api.get("Secret", f"{NAMESPACE}/trimtab-webhook")["data"]


def offer(plane, manifest):
    """How often creating this pod calls the webhook, and how often that fails."""

    def calls():
        lines = plane.api.raw("GET", "/metrics").decode().splitlines()
        ours = [line.rpartition(" ") for line in lines if "steer.trimtab.io" in line]
        names = "apiserver_admission_webhook_request_total", "apiserver_admission_webhook_fail_open_count"
        return [sum(int(value) for series, _, value in ours if series.startswith(name)) for name in names]

    before = calls()
    plane.api.request("POST", "/api/v1/namespaces/default/pods?dryRun=All", manifest)
    return [after - each for after, each in zip(calls(), before, strict=True)]


def assert_only_replacements_are_offered(plane):
    wait_for(lambda: offer(plane, workload("any", [None])[1]) == [1, 0], "the webhook to answer")
    own = workload("own", [None], labels=template_of(plane, "descheduler")["metadata"]["labels"])
    for manifest in own[1], pod("bare"), workload("agent", [None], kind="DaemonSet")[1]:
        assert offer(plane, manifest) == [0, 0]


def assert_as_before(plane, before):
    (now,) = wait_for(lambda: len(pods := web(plane)) == 1 and pods, "the replacement to go")
    for field in ("uid", "labels", "annotations", "ownerReferences"):
        assert now["metadata"].get(field) == before["metadata"].get(field)


def release(of, *owners):
    (owner,) = of["metadata"]["ownerReferences"]
    note = json.dumps({"replicaSetUid": owner["uid"], "deploymentUid": "web"}, separators=(",", ":"))
    deployment = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": "web"}
    changed = [{"uid": owner["uid"], "$patch": "delete"}, deployment, *owners]
    return {"metadata": {"labels": {REVISION_LABEL: None}, "annotations": {RELEASED: note}, "ownerReferences": changed}}


def refusal(account, of, patch, subresource="", method="PATCH"):
    path = account.path("Pod", f"default/{of['metadata']['name']}", subresource)
    try:
        account.raw(method, f"{path}?dryRun=All", patch, "strategic-merge-patch")
    except ApiFailure as failure:
        return str(failure)
    return ""


def assert_confined(plane, account):
    (running,), gated = web(plane), plane.api.get("Pod", "default/gated")
    image = {"spec": {"containers": [{"name": running["spec"]["containers"][0]["name"], "image": "other"}]}}
    wait_for(lambda: "nothing in a pod's spec" in refusal(account, running, image), "the policy to be in force")
    wait_for(lambda: not refusal(account, running, release(running)), "a release to be allowed")
    nomination, releasing = {"status": {"nominatedNodeName": "new"}}, release(running)["metadata"]
    second = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "other", "uid": "other"}
    for of, patch, subresource, words in [
        (running, image | release(running), "", "spec"),
        (running, {"spec": {"activeDeadlineSeconds": 1}}, "", "spec"),
        (gated, {"spec": {"schedulingGates": [{"name": "theirs", "$patch": "delete"}]}}, "", "spec"),
        (running, {"metadata": {"labels": {"team": "other"}}}, "", "no label"),
        (running, {"metadata": {"labels": {"team": "other"}}}, "status", "no label"),
        (running, {"metadata": {"labels": {REVISION_LABEL: "other"}}}, "", "no label"),
        (running, {"metadata": releasing | {"labels": {REVISION_LABEL: None, "app": None}}}, "", "no label"),
        (running, {"metadata": {"annotations": {"other": ""}}}, "", "no annotation"),
        (gated, {"metadata": {"annotations": releasing["annotations"]}}, "", "no annotation"),
        (running, {"metadata": {"ownerReferences": None}}, "", "no owner"),
        (running, release(running, OTHER), "", "no owner"),
        (running, release(running, second), "", "no owner"),
        (running, {"metadata": {"finalizers": ["example.com/other"]}}, "", "no other metadata"),
        (running, nomination, "status", "pod's status"),
        (gated, {"status": {"phase": "Failed"}}, "status", "pod's status"),
    ]:
        assert words in refusal(account, of, patch, subresource).partition("denied request")[2], patch
    assert_marks_are_confined(plane, account, running)
    assert "not delete it" in refusal(account, running, None, method="DELETE")
    assert not refusal(account, gated, nomination, "status")
    assert not refusal(plane.api, running, image)


def assert_marks_are_confined(plane, account, running):
    def noting(annotations):
        return {"metadata": {"annotations": annotations}}

    def text(**fields):
        return json.dumps(fields, separators=(",", ":"))

    def releasing(before):
        patch = release(running)
        notes = patch["metadata"]["annotations"]
        notes |= {RELEASED: text(**json.loads(notes[RELEASED]), before=before), **AUTOSCALER_MARKS}
        return patch

    before = {DO_NOT_DISRUPT: None, SAFE_TO_EVICT: 'a "yes"'}
    surplus = {SURPLUS: text(of="old", before={COST: "7"}), **LOWEST_COST}
    marked = pod("marked", annotations={RELEASED: text(by="us", before=before), **AUTOSCALER_MARKS, **surplus})
    plane.load([marked])
    for of, patch in [
        (running, releasing(dict.fromkeys(AUTOSCALER_MARKS))),
        (running, noting({SURPLUS: text(of="old", before={COST: None}), **LOWEST_COST})),
        (marked, noting({RELEASED: None, **before})),
        (marked, noting({RELEASED: text(by="us"), **before})),
        (marked, noting({SURPLUS: None, COST: "7"})),
    ]:
        assert not refusal(account, of, patch), patch
    for of, patch, words in [
        (running, noting(AUTOSCALER_MARKS), "a mark"),
        (running, noting(LOWEST_COST), "a mark"),
        (running, noting(surplus), "a mark"),
        (running, releasing(before), "a mark"),
        (marked, noting(before), "a mark"),
        (marked, noting({RELEASED: None, SAFE_TO_EVICT: "true"}), "a mark"),
        (marked, noting({SURPLUS: None, COST: "8"}), "a mark"),
        (marked, noting({RELEASED: text(by="them"), **before}), "no annotation"),
    ]:
        assert words in refusal(account, of, patch).partition("denied request")[2], patch
    plane.api.delete("Pod", "default/marked")
