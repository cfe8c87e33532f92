"""What can happen between the API server and etcd: a server that is cut off, and a restore from a backup."""

import http.client
import shutil
import signal
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingTCPServer
from typing import Self

from lab.controlplane.plane import ControlPlane
from lab.controlplane.process import free_port


def back_up(plane: ControlPlane) -> Path:
    plane.etcd.send(signal.SIGSTOP)
    try:
        return shutil.copytree(plane.folder / "etcd", plane.folder / "backup", dirs_exist_ok=True)
    finally:
        plane.etcd.send(signal.SIGCONT)


@contextmanager
def restoring(plane: ControlPlane, backup: Path) -> Iterator[None]:
    """The control plane is down during the block, and comes back with the revision that the backup had."""
    plane.apiserver.kill()
    plane.etcd.kill()
    shutil.rmtree(plane.folder / "etcd")
    backup.rename(plane.folder / "etcd")
    try:
        yield
    finally:
        plane.etcd.start()
        plane.restart_apiserver()


class TwoServers:
    """A second API server that can be cut off from etcd, and a load balancer before both, at `kubeconfig`."""

    def __init__(self, plane: ControlPlane) -> None:
        self.requests: list[str] = []
        """Each as "METHOD path"."""
        self.to_second: Callable[[str], bool] = lambda request: False
        self.linked = threading.Event()
        """While it is clear, nothing passes between the second server and etcd."""
        self._plane, self._port = plane, free_port()

    def __enter__(self) -> Self:
        outer, plane = self, self._plane

        class Link(BaseRequestHandler):
            def handle(self) -> None:
                with socket.create_connection(("127.0.0.1", plane.etcd_port)) as etcd:
                    threading.Thread(target=outer._carry, args=(etcd, self.request), daemon=True).start()
                    outer._carry(self.request, etcd)

        class Balancer(BaseHTTPRequestHandler):
            def forward(self) -> None:
                with suppress(OSError, http.client.HTTPException):
                    outer._forward(self)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward

        self.linked.set()
        link = ThreadingTCPServer(("127.0.0.1", 0), Link)
        balancer = ThreadingHTTPServer(("127.0.0.1", 0), Balancer)
        self._listeners = link, balancer
        for listener in self._listeners:
            listener.daemon_threads = True
            listener.socket.listen(512)
            threading.Thread(target=listener.serve_forever, args=(0.05,), daemon=True).start()
        command = [word for word in plane.apiserver.command if not word.startswith(("--etcd-servers", "--secure-port"))]
        etcd = f"--etcd-servers=http://127.0.0.1:{link.server_address[1]}"
        self._second = plane.run([*command, etcd, f"--secure-port={self._port}"])
        self._second.wait_until(lambda: plane.scrape(self._port, "/readyz"), "the second API server", 240)
        server = f"http://127.0.0.1:{balancer.server_port}"
        self.kubeconfig = plane.write_kubeconfig({"token": plane.token}, {"server": server})
        return self

    def __exit__(self, *_: object) -> None:
        self._second.kill()
        self.linked.set()
        for listener in self._listeners:
            listener.shutdown()
            listener.server_close()

    def _carry(self, source: socket.socket, target: socket.socket) -> None:
        with suppress(OSError):
            while (data := source.recv(1 << 16)) and self.linked.wait():
                target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)

    def _forward(self, asked: BaseHTTPRequestHandler) -> None:
        self.requests.append(request := f"{asked.command} {asked.path}")
        port = self._port if self.to_second(request) else self._plane.port
        tls = ssl.create_default_context(cafile=self._plane.authority.ca_file)
        server = http.client.HTTPSConnection("127.0.0.1", port, context=tls)
        try:
            body = asked.rfile.read(int(asked.headers.get("Content-Length", 0)))
            server.request(asked.command, asked.path, body, dict(asked.headers))
            answer = server.getresponse()
            asked.send_response_only(answer.status)
            asked.end_headers()
            while data := answer.read1():
                asked.wfile.write(data)
        finally:
            server.close()
