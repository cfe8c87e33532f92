"""Measured usage, from a real Prometheus and from metrics.k8s.io as the API server serves it."""

import urllib.request
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from lab.controlplane import free_port
from lab.controlplane.definitions import define
from tests.live.descheduler.scene import policy
from trimtab.descheduling.policy.reading import parse_policy
from trimtab.live.moves.usage import read_usage
from trimtab.testing import node, workload

LOAD = 'label_replace(vector(0.9), "instance", "hot", "", "") or label_replace(vector(0.1), "instance", "cold", "", "")'


def by_prometheus(url, query):
    args = {
        "thresholds": {"MetricResource": 30},
        "targetThresholds": {"MetricResource": 70},
        "metricsUtilization": {"source": "Prometheus", "prometheus": {"query": query}},
    }
    providers = [{"source": "Prometheus", "prometheus": {"url": url}}]
    return policy("LowNodeUtilization", args, "balance", metricsProviders=providers)


def by_metrics_api():
    args = {"thresholds": {"cpu": 30}, "targetThresholds": {"cpu": 70}}
    args["metricsUtilization"] = {"source": "KubernetesMetrics"}
    return policy("LowNodeUtilization", args, "balance", metricsProviders=[{"source": "KubernetesMetrics"}])


@pytest.fixture
def prometheus(plane, program, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    flags = f"--config.file={plane.write('prometheus', {})}", f"--storage.tsdb.path={tmp_path}"
    process = plane.run([program("prometheus"), *flags, f"--web.listen-address={address}"])

    def ready():
        with suppress(OSError):
            return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{address}/-/ready").read()

    process.wait_until(ready, "Prometheus")
    return f"http://{address}"


def serve_metrics_api(plane, readings, version="metrics.k8s.io/v1beta1"):
    """Custom resources give the same paths and shapes as metrics-server."""
    define(plane.api, version, "NodeMetrics", "nodes", namespaced=False)
    define(plane.api, version, "PodMetrics", "pods")
    for reading in readings:
        collection = "nodes" if reading["kind"] == "NodeMetrics" else "namespaces/default/pods"
        plane.api.request("POST", f"/apis/{version}/{collection}", reading | {"apiVersion": version})


async def test_prometheus_answers_that_cannot_be_used(client, prometheus):
    cases = {
        "vector(0.5)": "the label `instance`",
        'label_replace(vector(90), "instance", "hot", "", "")': "between 0 and 1",
        'label_replace(vector(NaN), "instance", "hot", "", "")': "between 0 and 1",
        "0.5": "not a query result with series",
        "vector(0.5)[2m:1m]": "no instant vector",
        "sum(": "parse error",
    }
    for query, message in cases.items():
        usage, (problem,) = await read_usage(client, parse_policy(by_prometheus(prometheus, query)), datetime.now(UTC))
        assert not usage.queries
        assert message in problem


def test_a_node_that_prometheus_finds_hot_gives_up_a_pod(plane, scene, prometheus):
    plane.load([node("hot"), node("cold"), *workload("web", ["hot"] * 3, cpu="100m")])
    scene.come_alive()
    scene.policy_file = plane.write("policy", by_prometheus(f"http://127.0.0.1:{free_port()}", LOAD))
    log = scene.run_once()
    assert "cannot use Prometheus" in log
    assert "totalEvicted=0" in log
    scene.policy_file = plane.write("policy", by_prometheus(prometheus, LOAD))
    assert "totalEvicted=1" in scene.run_once()
    assert scene.ready_on("cold") == 1


async def test_metrics_api_is_read_where_only_v1_is_served(plane, client):
    now = datetime.now(UTC)
    reading = {"kind": "NodeMetrics", "metadata": {"name": "a"}, "timestamp": now.isoformat(), "usage": {"cpu": "2"}}
    serve_metrics_api(plane, [reading], "metrics.k8s.io/v1")
    usage, problems = await read_usage(client, parse_policy(by_metrics_api()), now)
    assert (usage.nodes, problems) == ({"a": {"cpu": 2000}}, [])


async def test_metrics_api_missing_fresh_and_stale(plane, client):
    now, parsed = datetime.now(UTC), parse_policy(by_metrics_api())
    usage, (problem,) = await read_usage(client, parsed, now)
    assert "is metrics-server running?" in problem

    def reading(kind, name, age, **fields):
        return {
            "kind": kind,
            "metadata": {"name": name},
            "timestamp": (now - timedelta(minutes=age)).isoformat(),
            **fields,
        }

    used = {"usage": {"cpu": "1500000000n", "memory": "1Ki"}}
    nodes = reading("NodeMetrics", "fresh", 1, **used), reading("NodeMetrics", "stale", 6, **used)
    serve_metrics_api(plane, [*nodes, reading("PodMetrics", "web", 1, containers=[used, used])])
    usage, problems = await read_usage(client, parsed, now)
    assert problems == []
    assert usage.nodes == {"fresh": {"cpu": 1500, "memory": 1024}}
    assert usage.pods == {"default/web": {"cpu": 3000, "memory": 2048}}
