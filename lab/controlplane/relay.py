"""A loopback proxy in front of the API server, which can hold back or lose what passes through it."""

import re
import selectors
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from lab.controlplane.plane import ControlPlane

_REQUEST_LINE = re.compile(rb"(GET|POST|PUT|PATCH|DELETE) (\S+) HTTP/1\.1\r\n")


class Relay:
    """Every answer is the real server's. Clients connect through `kubeconfig`, over plain HTTP."""

    def __init__(self, plane: ControlPlane, token: str | None = None) -> None:
        self.requests: list[str] = []
        """Each as "METHOD path"."""
        self.before: Callable[[str], object] = lambda request: None
        """Runs before a request is passed on: the moment to win a race against the client."""
        self.stalls: Callable[[str], bool] = lambda request: False
        """While true of a request, its connection stays open and what the server says is lost."""
        self.loses_answer: Callable[[str], bool] = lambda request: False
        """If true of a request, the server gets it, and the connection is cut in place of the answer."""
        self._plane = plane
        self._tls = ssl.create_default_context(cafile=plane.authority.ca_file)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._clients: list[socket.socket] = []
        server = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.kubeconfig: Path = plane.write_kubeconfig({"token": token or plane.token}, {"server": server})

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        _hang_up(self._listener)
        self._listener.close()
        self.drop_connections()

    def drop_connections(self) -> None:
        while self._clients:
            _hang_up(self._clients.pop())

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self._clients.append(client)
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with (
            suppress(OSError),
            client,
            socket.create_connection(("127.0.0.1", self._plane.port)) as plain,
            self._tls.wrap_socket(plain, server_hostname="127.0.0.1") as server,
        ):
            self._pump(client, server)

    def _pump(self, client: socket.socket, server: ssl.SSLSocket) -> None:
        request, stalled = "", False
        with selectors.DefaultSelector() as selector:
            selector.register(client, selectors.EVENT_READ)
            selector.register(server, selectors.EVENT_READ)
            server.setblocking(False)
            while True:
                for ready, _ in selector.select():
                    source = client if ready.fileobj is client else server
                    try:
                        data = source.recv(1 << 16)  # More than a TLS record, so none is left in a buffer.
                    except ssl.SSLWantReadError:
                        continue
                    if not data or (source is server and self.loses_answer(request)):
                        return
                    if source is client:
                        request = self._announce(data) or request
                        server.setblocking(True)
                        server.sendall(data)
                        server.setblocking(False)
                    elif not (stalled := stalled or self.stalls(request)):
                        client.sendall(data)

    def _announce(self, data: bytes) -> str | None:
        if not (line := _REQUEST_LINE.match(data)):
            return None
        request = b" ".join(line.groups()).decode()
        self.requests.append(request)
        self.before(request)
        return request


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
