"""What takes a cluster's network or its kubelets: the way to the webhook, and the Job that cleans up."""

import shutil
import socket
import ssl
from base64 import b64decode, b64encode
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from lab.chart.helm import NAMESPACE, RELEASE
from lab.chart.pods import LocalPod
from lab.controlplane import ControlPlane, wait_for

BY_ENDPOINTS = "--enable-aggregator-routing=true"
"""An API server that gets the webhook needs this flag, or it dials the Service's cluster IP."""


def route_webhook(plane: ControlPlane, pod: LocalPod, kind: str = "MutatingWebhookConfiguration") -> None:
    """Checks the API server's way to the pod, and then gives it one over loopback, with a certificate for that."""
    name = f"{RELEASE}-{'interceptor-' * (pod.container['name'] == 'interceptor')}webhook"
    (webhook,) = plane.api.request("GET", plane.api.path(kind, name))["webhooks"]
    target, authority = webhook["clientConfig"]["service"], b64decode(webhook["clientConfig"]["caBundle"]).decode()
    service = plane.api.request("GET", plane.api.path("Service", f"{target['namespace']}/{target['name']}"))["spec"]
    ports = {port["port"]: port["targetPort"] for port in service["ports"]}
    selects = service["selector"].items() <= pod.template["metadata"]["labels"].items()
    if not selects or ports.get(target["port"]) != pod.container["ports"][0]["name"]:
        raise RuntimeError(f"the Service {name} does not lead to this pod")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.load_verify_locations(cadata=authority)
    with socket.create_connection(("127.0.0.1", pod.port), timeout=60) as connection:
        tls.wrap_socket(connection, server_hostname=f"{target['name']}.{target['namespace']}.svc").close()

    certificate, key = plane.authority.issue(name)
    shutil.copyfile(key, pod.root / "etc/webhook/tls.key")
    shutil.copyfile(certificate, pod.root / "etc/webhook/tls.crt")
    trusted = b64encode(plane.authority.ca_file.read_bytes()).decode()
    webhook["clientConfig"] = {"url": f"https://127.0.0.1:{pod.port}{target['path']}", "caBundle": trusted}
    plane.api.patch(kind, name, {"webhooks": [webhook]})


def with_cleanup(plane: ControlPlane, helm_command: Callable[[], object]) -> None:
    """Runs the Job that the command waits for."""
    key = f"{NAMESPACE}/{RELEASE}-cleanup"
    with ThreadPoolExecutor(1) as pool:
        command = pool.submit(helm_command)
        wait_for(lambda: command.done() or plane.api.get("Job", key), "the cleanup Job")
        if command.done():
            raise RuntimeError(f"Helm ran no cleanup: {command.result()}")
        process = LocalPod(plane, "cleanup").process
        failed, now = process.wait(), f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        conditions = [{"type": each, "status": "True"} for each in ("SuccessCriteriaMet", "Complete")]
        status = {"startTime": now, "completionTime": now, "succeeded": 1, "conditions": conditions}
        plane.api.patch("Job", key, {"status": status}, "status")
        command.result()
    if failed:
        raise RuntimeError(f"the cleanup failed:\n{process.log()}")
