"""The chart on a real API server. Each component runs with its rendered arguments and its ServiceAccount's token."""

import json
import re

import pytest
import yaml

from lab.chart.helm import CHART, COMPONENTS, NAMESPACE, Helm
from lab.chart.pods import LocalPod, template_of
from lab.controlplane import Api, ApiFailure, is_ready, wait_for
from tests.chart.monitoring import Prometheus, define_operator_kinds, slack
from tests.chart.releases import EVERYTHING, ON, UPSTREAM, dashboards, queries
from trimtab.testing import node, pod, workload

pytestmark = pytest.mark.timeout(900)  # a dozen programs start, on a machine that may be busy

WEB = 3
PLUGIN = (CHART.parents[1] / "examples" / "plugins" / "trimtab_costs" / "avoid_spot.py").read_text()
PROFILE = {"schedulerName": "trimtab", "plugins": {"multiPoint": {"enabled": [{"name": "AvoidSpot"}]}}}
DEFAULT_PROFILES = yaml.safe_load((CHART / "values.yaml").read_text())["deschedulerPolicy"]["profiles"]
PRICING = {  # only Consolidate gives the price of the nodes
    "name": "pricing",
    "pluginConfig": [{"name": "Consolidate", "args": {"thresholds": {"cpu": 1, "memory": 1}}}],
    "plugins": {"balance": {"enabled": ["Consolidate"]}},
}

# Requests, and who may make them once the descheduler is live.
RIGHTS = {
    ("GET", "/api/v1/secrets"): (),
    ("GET", f"/api/v1/namespaces/{NAMESPACE}/secrets/trimtab-ui"): (),
    ("GET", "/api/v1/configmaps"): (),
    ("PATCH", f"/api/v1/namespaces/{NAMESPACE}/configmaps/trimtab-descheduler"): (),
    ("PATCH", f"/api/v1/namespaces/{NAMESPACE}/configmaps/trimtab-state"): ("descheduler",),
    ("GET", f"/api/v1/namespaces/{NAMESPACE}/configmaps/trimtab-state"): ("descheduler", "sentinel", "ui"),
    ("PATCH", "/api/v1/nodes/none"): (),
    ("POST", "/api/v1/namespaces/default/pods"): (),
    ("PATCH", "/api/v1/namespaces/default/pods/none"): (),
    ("PATCH", "/apis/apps/v1/namespaces/default/replicasets/none"): (),
    ("PUT", "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-scheduler"): (),
    ("POST", "/api/v1/namespaces/default/pods/none/eviction"): ("descheduler",),
    ("POST", "/api/v1/namespaces/default/pods/none/binding"): ("scheduler",),
    ("DELETE", "/api/v1/namespaces/default/pods/none"): ("scheduler",),
    ("GET", "/api/v1/events"): ("sentinel",),
}


@pytest.fixture
def installer(plane, program):
    return Helm(program("helm"), plane.kubeconfig)


def drift(plane):
    """The pods of `web` sit on a tainted node, and only trimtab's scheduler will bind their replacements."""
    nodes = node("old", taints=["retired=true:NoSchedule"]), node("new"), node("spare")
    plane.load([*nodes, *workload("web", ["old"] * WEB, cpu="100m", schedulerName="trimtab")])
    plane.start_controllers(["replicaset", "disruption"])
    plane.start_kubelets()


def web_nodes(plane):
    return [each["spec"]["nodeName"] for each in plane.api.list("Pod", labels="app=web") if is_ready(each)]


def allowed(plane, component):
    account = template_of(plane, component)["spec"]["serviceAccountName"]
    api = Api(plane.port, plane.authority.ca_file, plane.token_for(f"{NAMESPACE}/{account}"))

    def is_refused(method, path):
        try:
            api.raw(method, path, None if method == "GET" else {})
        except ApiFailure as failure:
            return failure.status == 403
        return False

    return {request for request in RIGHTS if not is_refused(*request)}


def assert_pods_are_restricted(plane, components):
    plane.api.patch(
        "Namespace", NAMESPACE, {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}
    )
    for component in components:
        manifest = {"metadata": {"name": component}, "spec": template_of(plane, component)["spec"]}
        plane.api.request("POST", f"/api/v1/namespaces/{NAMESPACE}/pods?dryRun=All&fieldValidation=Strict", manifest)


def test_the_default_is_a_dry_run_and_a_cronjob_evicts(plane, installer):
    drift(plane)
    assert re.search(
        "DRY RUN.*--set dryRun=false", installer.install({"cmdOptions": {"own-scheduler": "trimtab"}}), re.S
    )
    rehearsal = LocalPod(plane, "descheduler")
    rehearsal.process.wait_for_log("Cycle ended")
    assert f"trimtab_descheduler_last_cycle_evictions {WEB}.0" in rehearsal.ask("/metrics")[1]
    assert rehearsal.process.stop() == 0
    assert web_nodes(plane) == ["old"] * WEB
    assert {method for method, _ in allowed(plane, "descheduler")} == {"GET"}

    # No scheduler runs, so the replacement is never Ready, and the back-off needs the state ConfigMap.
    notes = installer.install(
        UPSTREAM | {"dryRun": False, "cmdOptions": {"recovery-timeout": "1s", "min-ready": "0s"}, "sentinel": ON}
    )
    assert "LIVE" in notes
    assert_pods_are_restricted(plane, ["descheduler"])
    job = LocalPod(plane, "descheduler").process
    assert job.wait() == 1 and "1 move failed" in job.log(), job.log()
    assert "default/ReplicaSet/web" in plane.api.get("ConfigMap", f"{NAMESPACE}/trimtab-state")["data"]["backoff.json"]
    sentinel = LocalPod(plane, "sentinel")
    sentinel.wait_until_ready()
    assert 'trimtab_sentinel_evictions_total{result="success"} 1.0' in sentinel.ask("/metrics")[1]

    installer.run("uninstall", "trimtab")
    assert [claim["metadata"].get("deletionTimestamp") for claim in plane.api.list("PersistentVolumeClaim")] == [None]


def test_a_monitored_and_highly_available_release(plane, installer, program):
    drift(plane)
    define_operator_kinds(plane)
    with slack() as (webhook, messages):
        values = {
            "replicas": 2,
            "rbac": {"brake": True},
            "deschedulingInterval": "5s",
            "plugins": {"avoid_spot": PLUGIN},
            "scheduler": ON | {"replicas": 2, "config": {"profiles": [PROFILE]}},
            "sentinel": ON | {"slack": {"webhookUrl": webhook}, "cmdOptions": {"max-evictions-per-window": 1}},
        }
        installer.install(EVERYTHING | values)
        token = plane.api.get("Secret", f"{NAMESPACE}/trimtab-ui")["data"]
        installer.install({"dryRun": False, "cmdOptions": {"min-ready": "0s"}}, "--reuse-values")  # as the notes say
        assert plane.api.get("Secret", f"{NAMESPACE}/trimtab-ui")["data"] == token
        assert_pods_are_restricted(plane, COMPONENTS)
        for component in COMPONENTS:
            assert allowed(plane, component) == {request for request, who in RIGHTS.items() if component in who}
        installer.install({"deschedulerPolicy": {"profiles": [*DEFAULT_PROFILES, PRICING]}}, "--reuse-values")

        scheduler, page, leader = (LocalPod(plane, component) for component in ("scheduler", "ui", "descheduler"))
        leader.process.wait_for_log("Cycle ended")
        assert len(web_nodes(plane)) == WEB and "old" not in web_nodes(plane)
        standby, sentinel = LocalPod(plane, "descheduler"), LocalPod(plane, "sentinel", {"descheduler": leader})
        pods = scheduler, page, leader, standby, sentinel
        for each in pods:
            each.wait_until_ready()
        sentinel.process.wait_until(lambda: messages, "a message in Slack")
        assert "velocity" in messages[0]

    assert page.ask("/api/scenes/0/map")[0] == 401
    assert "spare" in json.dumps(json.loads(page.ask("/api/scenes/0/map", page.bearer())[1]))

    prometheus = Prometheus(plane, program("prometheus"), pods)
    prometheus.wait_for("sum(up) == 4")
    preempt_for_a_pod_with_a_volume(plane)
    assert_everything_is_monitored(plane, prometheus)
    assert [each.process.log() for each in pods if "forbidden" in each.process.log().lower()] == []


def preempt_for_a_pod_with_a_volume(plane):
    """The scheduler's rarer rights: it deletes a victim, nominates a node, and chooses one for a claim."""
    storage = {"provisioner": "example.com/disk", "volumeBindingMode": "WaitForFirstConsumer"}
    claim = {
        "storageClassName": "late",
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "1Gi"}},
    }
    ours = {"cpu": 3, "schedulerName": "trimtab", "nodeSelector": {"kubernetes.io/hostname": "batch"}}
    ours["tolerations"] = [{"key": "batch", "operator": "Exists"}]
    plane.load(
        [
            {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "late"}, **storage},
            {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": claim},
            {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "high"}, "value": 9},
            node("batch", taints=["batch=true:NoSchedule"]),
            pod("victim", **ours),
        ]
    )
    wait_for(lambda: is_ready(plane.api.get("Pod", "default/victim")), "the victim to run")
    plane.load([pod("urgent", claims=["data"], priorityClassName="high", **ours)])
    wait_for(lambda: "batch" in str(plane.api.get("PersistentVolumeClaim", "default/data")["metadata"]), "the claim")
    assert plane.api.get("Pod", "default/victim") is None


def assert_everything_is_monitored(plane, prometheus):
    jobs = {"descheduler": "trimtab-descheduler", "scheduler": "trimtab-scheduler", "balance": "trimtab-sentinel"}
    shown = {}
    installed = dashboards(plane.api.list("ConfigMap", NAMESPACE))
    del installed["interceptor"]  # this release has none: see test_interceptor.py
    for name, dashboard in installed.items():
        metric = re.fullmatch(r"label_values\((\w+), job\)", dashboard["templating"]["list"][1]["query"])[1]
        assert prometheus.wait_for(f'count({metric}) == count({metric}{{job="{jobs[name]}"}})')
        for panel in dashboard["panels"]:
            for query in queries(panel, jobs[name], "10m"):
                shown[name, panel["title"]] = prometheus.wait_for(query)
    assert shown["descheduler", "Evicted"] == [WEB]  # although all came before the first scrape
    assert sorted(shown["descheduler", "Leader"]) == [0, 1]
    assert shown["balance", "Status"] == [2]

    prometheus.wait_for('ALERTS{alertname="TrimtabSentinelCheckFiring", check="velocity", alertstate="firing"}')
    for rule in prometheus.rules():
        for selector in re.findall(r"\w+\{[^}]*\}", rule["query"]):
            assert prometheus.values(selector), f"{rule['name']} reads {selector}, which no component serves"
