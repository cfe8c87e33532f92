"""Points an API server at the steering webhook of a descheduler on loopback."""

import base64

from lab.controlplane.plane import ControlPlane


def register_steering(plane: ControlPlane, port: int, timeout_seconds: int = 2) -> list[str]:
    """Gives the flags with which `trimtab descheduler` presents a certificate that the API server trusts."""
    hook = {
        "name": "steer.trimtab.io",
        "clientConfig": {
            "url": f"https://127.0.0.1:{port}/steer",
            "caBundle": base64.b64encode(plane.authority.ca_file.read_bytes()).decode(),
        },
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "NoneOnDryRun",
        "failurePolicy": "Ignore",
        "timeoutSeconds": timeout_seconds,
    }
    kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration"}
    plane.api.create(kind | {"metadata": {"name": "trimtab-steer"}, "webhooks": [hook]})
    cert, key = plane.authority.issue("steer")
    return ["--steer", f"--tls-cert-file={cert}", f"--tls-private-key-file={key}"]
