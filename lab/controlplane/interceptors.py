"""Runs replicas of `trimtab interceptor` behind one address on loopback, and points the API server at it."""

import base64
import http.client
import itertools
import json
import ssl
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

from lab.controlplane.api import ApiFailure, Object
from lab.controlplane.plane import ControlPlane
from lab.controlplane.process import Process, free_port, wait_for

_PROBE = "no-such-pod"


def review(pod: str, user: str = "admin", **eviction: object) -> bytes:
    """What the API server sends when somebody asks to evict "namespace/name"."""
    namespace, _, name = pod.partition("/")
    body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"namespace": namespace, "name": name}}
    request = {"uid": f"review-{name}", "operation": "CREATE", "subResource": "eviction", "dryRun": False}
    about = {"namespace": namespace, "name": name, "userInfo": {"username": user}, "object": body | eviction}
    header = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
    return json.dumps(header | {"request": request | about}).encode()


class Interceptors:
    """Each request goes to the next replica that answers, so a retry reaches another one."""

    def __init__(self, plane: ControlPlane, *flags: str, count: int = 2, kubeconfigs: Sequence[Path] = ()) -> None:
        self.ports = [free_port() for _ in range(count)]
        self._plane, self._turns, self._is_heard = plane, itertools.count(), False
        self._tls = ssl.create_default_context(cafile=plane.authority.ca_file)
        self._cert, self._key = plane.authority.issue("interceptor")
        common = "interceptor", "--bind-address=127.0.0.1", f"--replicas={count}", *flags
        tls = f"--tls-cert-file={self._cert}", f"--tls-private-key-file={self._key}"
        self.replicas: list[Process] = [
            plane.trimtab(*common, *tls, f"--secure-port={port}", f"--kubeconfig={kubeconfig}")
            for port, kubeconfig in zip(self.ports, kubeconfigs or [plane.kubeconfig] * count, strict=True)
        ]

    def __enter__(self) -> Self:
        outer = self

        class Balancer(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                with suppress(OSError):
                    answer = outer._forward(self.path, self.rfile.read(int(self.headers["Content-Length"])))
                    self.send_response_only(200 if answer else 502)
                    self.send_header("Content-Type", "application/json")
                    self.send_header("Content-Length", str(len(answer)))
                    self.end_headers()
                    self.wfile.write(answer)

        self._balancer, tls = ThreadingHTTPServer(("127.0.0.1", 0), Balancer), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self._cert, self._key)
        self._balancer.socket.listen(512)
        self._balancer.socket = tls.wrap_socket(self._balancer.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self._balancer.serve_forever, args=(0.05,), daemon=True).start()
        self.wait_until_ready()
        self._register()
        return self

    def __exit__(self, *_: object) -> None:
        self._balancer.shutdown()
        self._balancer.server_close()
        for replica in self.replicas:
            replica.kill()
        with suppress(ApiFailure, ConnectionError):
            self._plane.api.delete("ValidatingWebhookConfiguration", "trimtab-interceptor")

    def wait_until_ready(self) -> None:
        for replica, port in zip(self.replicas, self.ports, strict=True):
            replica.wait_until(lambda: self._plane.scrape(port, "/readyz"), "the interceptor", 600)  # noqa: B023

    def connect(self, replica: int) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection("127.0.0.1", self.ports[replica], context=self._tls, timeout=60)

    def ask(self, replica: int, body: bytes, path: str = "/evict") -> bytes:
        """Straight to one replica, so nothing is evicted."""
        with closing(self.connect(replica)) as connection:
            connection.request("POST", path, body, {"Content-Type": "application/json"})
            return connection.getresponse().read()

    def answer(self, replica: int, pod: str, **eviction: Any) -> Object:
        return dict(json.loads(self.ask(replica, review(pod, **eviction)))["response"])

    def _forward(self, path: str, body: bytes) -> bytes:
        first, count = next(self._turns), len(self.ports)
        self._is_heard = True
        for turn in range(first, first + count):
            with suppress(OSError, http.client.HTTPException):
                return self.ask(turn % count, body, path)
        return b""

    def _register(self) -> None:
        plane = self._plane
        hook = {
            "name": "evict.trimtab.io",
            "clientConfig": {
                "url": f"https://127.0.0.1:{self._balancer.server_port}/evict",
                "caBundle": base64.b64encode(plane.authority.ca_file.read_bytes()).decode(),
            },
            "rules": [
                {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods/eviction"]}
            ],
            "admissionReviewVersions": ["v1"],
            "sideEffects": "NoneOnDryRun",
            "failurePolicy": "Ignore",
            "timeoutSeconds": 10,
        }
        kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
        plane.api.create(kind | {"metadata": {"name": "trimtab-interceptor"}, "webhooks": [hook]})

        def is_asked() -> bool:
            evict(plane, f"default/{_PROBE}")
            return self._is_heard

        wait_for(is_asked, "the API server to call the webhook")


def evict(plane: ControlPlane, pod: str) -> ApiFailure | None:
    """Asks once, as any evictor would."""
    namespace, _, name = pod.partition("/")
    body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"namespace": namespace, "name": name}}
    try:
        plane.api.raw("POST", plane.api.path("Pod", pod, "eviction"), body)
    except ApiFailure as failure:
        return failure
    return None
