"""What takes a cluster's network or its kubelets: the way to the webhook, and the Job that cleans up."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from lab.chart.helm import NAMESPACE, RELEASE
from lab.chart.pods import LocalPod
from lab.controlplane import ControlPlane, wait_for

BY_ENDPOINTS = "--enable-aggregator-routing=true"
"""An API server that gets the webhook needs this flag, or it dials the Service's cluster IP."""


def route_webhook(plane: ControlPlane, pod: LocalPod) -> None:
    """The API server still checks the pod's certificate against the Service's name and the installed authority."""
    name = f"{RELEASE}-webhook"
    (service,) = plane.api.list("Service", NAMESPACE, fields=f"metadata.name={name}")
    selects = service["spec"]["selector"].items() <= pod.template["metadata"]["labels"].items()
    if not selects or service["spec"]["ports"][0]["targetPort"] != pod.container["ports"][0]["name"]:
        raise RuntimeError(f"the Service {name} does not lead to this pod")
    plane.api.patch("Service", f"{NAMESPACE}/{name}", {"spec": {"type": "ExternalName", "externalName": "127.0.0.1"}})
    webhook = {"name": "steer.trimtab.io", "clientConfig": {"service": {"port": pod.port}}}
    plane.api.patch("MutatingWebhookConfiguration", name, {"webhooks": [webhook]}, strategic=True)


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
