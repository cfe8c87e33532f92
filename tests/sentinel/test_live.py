"""A real descheduler misbehaves on the test control plane, and the sentinel has to notice."""

import json
from datetime import UTC, datetime, timedelta

from lab.controlplane import free_port, wait_for
from tests.sentinel.commands import audit, firing
from tests.sentinel.policies import LOW_UTILIZATION, policy
from trimtab.kube import credentials
from trimtab.objects.kinds import KINDS
from trimtab.sentinel.sources.events import EVENT
from trimtab.testing import budget, node, workload

EVERY_POD = policy({"PodLifeTime": {"maxPodLifeTimeSeconds": 0}}, "deschedule", evictionFailureEventNotification=True)


def start_cluster(plane, *objects):
    plane.load(objects)
    plane.start_controllers(["replicaset", "disruption"])
    plane.start_kubelets()


def deschedule(plane, rules, *flags):
    file = plane.write("policy", rules)
    return plane.trimtab("descheduler", f"--kubeconfig={plane.kubeconfig}", f"--policy-config-file={file}", *flags)


def first_cycle(plane, rules, *flags):
    """Leaves a descheduler running after one cycle, and gives the flags that scrape it."""
    port = free_port()
    serving = ["--descheduling-interval=1h", "--bind-address=127.0.0.1", f"--secure-port={port}"]
    process = deschedule(plane, rules, *serving, *flags)
    process.wait_until(lambda: "descheduler_loop_duration_seconds_count 1" in (plane.scrape(port) or ""), "a cycle")
    return [f"--metrics-url=https://127.0.0.1:{port}", "--insecure-skip-tls-verify"]


def wait_for_budget(plane, name):
    wait_for(lambda: plane.api.get("PodDisruptionBudget", f"default/{name}")["status"].get("expectedPods"), "a budget")


def wait_for_events(plane, count):
    wait_for(lambda: sum(event.get("action") == "Descheduled" for event in plane.api.list("Event")) >= count, "Events")


def test_burst_errors_and_harm_show_in_metrics_and_in_events_alike(plane):
    """No scheduler runs, so every replacement stays Pending."""
    pods = [*workload("web", ["a"] * 26), *workload("db", ["b"] * 3)]
    start_cluster(plane, node("a"), node("b"), *pods, budget("db", allowed=0))
    wait_for_budget(plane, "db")

    dry = audit(*first_cycle(plane, EVERY_POD, "--no-verify", "--dry-run"), "--cluster=dry")
    assert (dry["status"], dry["pods_evicted"]) == ("NOMINAL", 0) and dry["dry_run_evictions"] >= 26

    scraped = audit(*first_cycle(plane, EVERY_POD, "--no-verify"))
    assert (scraped["pods_evicted"], scraped["eviction_errors"], scraped["strategy_runs"]) == (26, 3, 1)
    assert (list(firing(scraped)), scraped["degraded_strategies"]) == (["burst", "errors"], ["PodLifeTime"])

    wait_for_events(plane, 29)
    cluster = [f"--kubeconfig={plane.kubeconfig}", "--cycle-gap=1h"]
    seen = audit(*cluster)
    assert (seen["cluster_name"], seen["pods_evicted"], seen["eviction_errors"]) == ("lab", 26, 3)
    assert list(firing(seen)) == ["burst", "errors", "outage"]

    wait_for(lambda: len(plane.api.list("Pod", fields="status.phase=Pending")) == 26, "the replacements")
    later = f"--now={(datetime.now(UTC) + timedelta(minutes=6)).isoformat()}"
    harmed = audit(*cluster, later)
    assert harmed["pods_evicted"] == 0 and list(firing(harmed)) == ["harm", "outage"]
    assert "default/ReplicaSet/web has 0 of 26 pods Ready and 26 Pending" in firing(harmed)["harm"]

    plane.start_scheduler()
    wait_for(lambda: len(plane.api.list("Pod", fields="status.phase=Running")) == 29, "recovery")
    assert list(firing(ended := audit(*cluster, later))) == ["outage"]
    assert "web had no Ready pod for up to" in firing(ended)["outage"]
    assert audit(*cluster, later)["status"] == "NOMINAL"


def test_churn_shows_in_the_events_that_a_cron_job_leaves(plane):
    start_cluster(plane, node("a"), node("b"), *workload("web", ["a"]))
    plane.start_scheduler()
    process = deschedule(plane, EVERY_POD, "--no-verify", "--descheduling-interval=500ms", "--secure-port=0")
    wait_for_events(plane, 3)
    process.stop()
    manifest = audit(f"--kubeconfig={plane.kubeconfig}")
    assert "default/ReplicaSet/web (1 pod) was evicted" in firing(manifest)["churn"]
    assert manifest["degraded_strategies"] == ["PodLifeTime"]


def test_a_budget_stalls_rebalancing_until_it_is_lifted(plane):
    start_cluster(plane, node("a"), node("b"), *workload("web", ["a"] * 4, cpu="900m"), budget("web", allowed=0))
    plane.start_scheduler()
    wait_for_budget(plane, "web")
    rules = policy(LOW_UTILIZATION)
    flags = [f"--kubeconfig={plane.kubeconfig}", f"--policy-config-file={plane.write('policy', rules)}"]
    metrics = first_cycle(plane, rules)
    *_, third = [firing(audit(*flags, *metrics)) for _ in range(3)]
    assert list(third) == ["imbalance", "thresholds", "rebalancing_stall"]
    assert "40 → 40 → 40" in third["rebalancing_stall"] and "disruption budgets" in third["rebalancing_stall"]

    plane.api.delete("PodDisruptionBudget", "default/web")
    metrics = first_cycle(plane, rules)
    wait_for(lambda: len(plane.api.list("Pod", fields="spec.nodeName=a")) == 2, "the evicted pods to go")
    resolved = audit(*flags, *metrics)
    assert (resolved["status"], resolved["pods_evicted"], resolved["overused_nodes"]) == ("NOMINAL", 2, 0)


def test_thresholds_on_measured_usage(plane, serve):
    samples = [{"metric": {"instance": name}, "value": [0, share]} for name, share in (("a", "0.9"), ("b", "0.1"))]
    prometheus = serve(json.dumps({"data": {"result": samples}}).encode())
    arguments = {
        "thresholds": {"MetricResource": 20},
        "targetThresholds": {"MetricResource": 50},
        "metricsUtilization": {"source": "Prometheus", "prometheus": {"query": "busy"}},
    }
    providers = [{"source": "Prometheus", "prometheus": {"url": prometheus.url}}]
    rules = plane.write("policy", policy({"LowNodeUtilization": arguments}, metricsProviders=providers))
    plane.load([node("a"), node("b")])
    flags = [f"--kubeconfig={plane.kubeconfig}", f"--policy-config-file={rules}", "--threshold-audits=1"]
    assert "1 node (b) under and 1 node (a) over" in firing(audit(*flags))["thresholds"]
    prometheus.body = b"<html>"
    assert "cannot use Prometheus" in firing(audit(*flags))["blind"]


def test_a_cluster_that_may_not_be_read_is_unknown(plane):
    manifest = audit(f"--kubeconfig={plane.kubeconfig_for('default/nobody')}")
    assert (manifest["status"], manifest["pods_evicted"]) == ("UNKNOWN", None)
    assert "events" in firing(manifest)["blind"]


def test_the_right_to_list_is_enough_from_inside_the_cluster(plane, tmp_path, monkeypatch):
    rules = [
        {"apiGroups": [kind.group], "resources": [kind.plural], "verbs": ["list"]} for kind in (EVENT, *KINDS.values())
    ]
    rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "sentinel"}}
    account = {"kind": "ServiceAccount", "namespace": "default", "name": "sentinel"}
    binding = {
        "kind": "ClusterRoleBinding",
        "roleRef": {"kind": "ClusterRole", "name": "sentinel"},
        "subjects": [account],
    }
    plane.load([rbac | {"kind": "ClusterRole", "rules": rules}, rbac | binding])
    files = {
        "token": plane.token_for("default/sentinel"),
        "ca.crt": plane.authority.ca_file.read_text(),
        "namespace": "default",
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    monkeypatch.setattr(credentials, "SERVICE_ACCOUNT", tmp_path)
    env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(plane.port)}
    wait_for(lambda: audit("--in-cluster", env=env)["status"] == "NOMINAL", "the role to take effect")
