"""What the Prometheus Operator would make of a release, and a stand-in for Slack."""

import json
import threading
import urllib.request
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlencode

from lab.chart.helm import NAMESPACE
from lab.controlplane import free_port
from lab.controlplane.definitions import define


def define_operator_kinds(plane):
    for kind in ("ServiceMonitor", "PrometheusRule"):
        define(plane.api, "monitoring.coreos.com/v1", kind, f"{kind.lower()}s")


class Prometheus:
    """Scrapes those of the pods that the installed ServiceMonitors select, and evaluates the installed rules."""

    def __init__(self, plane, program, pods):
        self._port = free_port()
        groups = [group for each in plane.api.list("PrometheusRule") for group in each["spec"]["groups"]]
        config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(plane.write("rules", {"groups": groups}))],
            "scrape_configs": [_job(plane, each["spec"], pods) for each in plane.api.list("ServiceMonitor")],
        }
        file = plane.write("prometheus", config)
        flags = f"--config.file={file}", f"--storage.tsdb.path={file}.data"
        self.process = plane.run([program, *flags, f"--web.listen-address=127.0.0.1:{self._port}"])

    def values(self, query):
        found = self._get(f"query?{urlencode({'query': query})}")
        return [float(each["value"][1]) for each in found.get("result", ()) if each["value"][1] != "NaN"]

    def wait_for(self, query):
        return self.process.wait_until(lambda: self.values(query), query)

    def rules(self):
        return [rule for group in self._get("rules")["groups"] for rule in group["rules"]]

    def _get(self, path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with suppress(OSError), opener.open(f"http://127.0.0.1:{self._port}/api/v1/{path}", timeout=60) as answer:
            return json.load(answer)["data"]
        return {}


def _job(plane, monitor, pods):
    (namespace,), (endpoint,) = monitor["namespaceSelector"]["matchNames"], monitor["endpoints"]
    selector = ",".join(f"{key}={value}" for key, value in monitor["selector"]["matchLabels"].items())
    (service,) = plane.api.list("Service", namespace, labels=selector)
    (port,) = (port for port in service["spec"]["ports"] if port["name"] == endpoint["port"])
    targets = [
        f"127.0.0.1:{pod.port}"
        for pod in pods
        if service["spec"]["selector"].items() <= pod.template["metadata"]["labels"].items()
        and port["targetPort"] == pod.container["ports"][0]["name"]
    ]
    return {
        "job_name": service["metadata"]["name"],
        "scheme": endpoint["scheme"],
        "honor_labels": endpoint["honorLabels"],
        "tls_config": {"insecure_skip_verify": endpoint["tlsConfig"]["insecureSkipVerify"]},
        "static_configs": [{"targets": targets, "labels": {"namespace": NAMESPACE}}],
    }


@contextmanager
def slack():
    """Gives a webhook's URL, and the list of messages that it receives."""
    messages = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            messages.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/hook", messages
        finally:
            server.shutdown()
