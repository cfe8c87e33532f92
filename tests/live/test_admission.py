"""Quotas and webhook configurations on a real API server."""

import pytest

from lab.controlplane import wait_for
from lab.controlplane.api import ApiFailure
from tests.cli.test_snapshot import lister, snapshot
from tests.descheduling.harm.test_no_replacement import DEADLINE, FAR, GPU, by_class, guard, quota
from tests.live.descheduler.rollouts import deployment
from trimtab.cluster.loading import load_dumps
from trimtab.descheduling.harm.replacement import no_room_for_extra
from trimtab.kube import watch
from trimtab.kube.client import Client
from trimtab.kube.credentials import load_credentials
from trimtab.kube.errors import KubeError
from trimtab.live.fetch import fetch_cluster, read_cluster
from trimtab.live.mirror import Mirror
from trimtab.objects.decoder import Decoder
from trimtab.objects.kinds import planning_kinds
from trimtab.testing import node, pod

CPU = {"requests": {"cpu": "1"}, "limits": {"cpu": "2"}}
SIDECAR = {"initContainers": [{"name": "side", "image": "x", "restartPolicy": "Always", "resources": CPU}]}
LIMITED = {"containers": [{"name": "main", "image": "x", "resources": CPU}]}
ONE_POD = [
    (quota({"pods": 1}), {}),
    (quota({"count/pods": 2}), {}),
    (quota({"cpu": "1999m"}), {"cpu": 1}),
    (quota({"cpu": 2}), {"cpu": 1}),
    (quota({"limits.cpu": 7}), LIMITED | SIDECAR),
    (quota({"limits.cpu": 8}), LIMITED | SIDECAR),
    (quota({"limits.memory": "1Ti"}), LIMITED),
    (quota({"limits.memory": "1Ti"}), {"resources": {"limits": {"memory": "1Gi"}}}),
    (quota({"limits.ephemeral-storage": 0}), {}),
    (quota({f"requests.{GPU}": 1}), {"requests": {GPU: 1}}),
    (quota({f"limits.{GPU}": 1}), {"requests": {GPU: 1}}),
    (quota({"pods": 1}, scopes=["BestEffort"]), {"cpu": 1}),
    (quota({"pods": 1}, scopes=["Terminating"]), DEADLINE),
    (quota({"pods": 1}, scopes=["CrossNamespacePodAffinity"]), FAR),
    (quota({"pods": 1}, **by_class("NotIn", "high")), {}),
    (quota({"pods": 1}, **by_class("Exists")), {}),
]


def test_the_api_server_refuses_the_same_extra_pods(plane):
    names = [f"case{n}" for n in range(len(ONE_POD))]
    for name, (limit, fields) in zip(names, ONE_POD, strict=True):
        plane.load([pod("first", namespace=name, **fields)])
        plane.api.create(limit | {"status": None, "metadata": {"name": "team", "namespace": name}})
    plane.start_controllers(["resourcequota"])
    wait_for(lambda: all(each["status"].get("hard") for each in plane.api.list("ResourceQuota")))
    state, _ = fetch_cluster(plane.kubeconfig, None, Decoder(planning_kinds()))

    def refused(name, fields):
        try:
            plane.api.create(pod("second", namespace=name, **fields))
        except ApiFailure as error:
            assert "quota" in str(error)
            return True
        return False

    theirs = {name: refused(name, fields) for name, (_, fields) in zip(names, ONE_POD, strict=True)}
    assert {name: bool(no_room_for_extra(state.pods[f"{name}/first"], state)) for name in names} == theirs
    assert set(theirs.values()) == {True, False}


def test_a_snapshot_keeps_quotas_and_webhooks_without_their_secrets(plane, tmp_path):
    client = {"service": {"namespace": "default", "name": "guard", "path": "/hunter2"}, "caBundle": "hunter22"}
    conditions = [{"name": "token", "expression": "request.name != 'hunter2'"}]
    valid = {"sideEffects": "None", "admissionReviewVersions": ["v1"], "objectSelector": {"matchLabels": {"a": "b"}}}
    configuration = guard(clientConfig=client, matchConditions=conditions, **valid)[1]
    by_url = {"name": "url.example.com", "clientConfig": {"url": "https://127.0.0.1:1/hunter2"}, **valid}
    configuration["webhooks"].append(by_url)
    plane.load([node("a"), quota({"pods": 3}), configuration | {"apiVersion": "admissionregistration.k8s.io/v1"}])
    file = tmp_path / "dump.json"
    assert snapshot(file, "--kubeconfig", plane.kubeconfig).exit_code == 0
    saved, (live, _) = load_dumps([str(file)]), fetch_cluster(plane.kubeconfig, None, Decoder(planning_kinds()))
    assert "hunter2" not in file.read_text()
    assert saved.admission.quotas_in("default") == live.admission.quotas_in("default") != ()
    assert saved.admission.webhooks_served_in("default") == live.admission.webhooks_served_in("default") != ()


async def test_what_is_withheld_is_named_and_deployments_need_network_policies(plane, until, monkeypatch):
    def grant(group, resource):
        rules = plane.api.get("ClusterRole", "lister")["rules"]
        rules = [*rules, {"apiGroups": [group], "resources": [resource]}]
        plane.api.patch("ClusterRole", "lister", {"rules": [each | {"verbs": ["list", "watch"]} for each in rules]})

    monkeypatch.setattr(watch, "WATCH_SECONDS", 1)
    plane.load([deployment("web")])
    credentials, notes = load_credentials(lister(plane)), []
    grant("apps", "deployments")
    async with Client(credentials) as client, Mirror(client, Decoder(planning_kinds())).running() as mirror:
        await until(lambda: mirror.healthy and all(each.kind != "Deployment" for each in mirror.excused()))
        once = await read_cluster(client, Decoder(planning_kinds()), notes.append)
        assert not once.all("Deployment") and not mirror.cluster.all("Deployment")
        assert notes == mirror.notes() and "resourcequotas, validatingwebhookconfigurations" in notes[0]
        with pytest.raises(KubeError, match="networkpolicies"):
            await read_cluster(client, Decoder(planning_kinds(must_surge=True)))
        grant("networking.k8s.io", "networkpolicies")
        await until(lambda: mirror.cluster.all("Deployment"))
