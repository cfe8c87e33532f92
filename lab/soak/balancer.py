"""One address in front of every replica's webhook, as a Service is. A paused replica keeps its callers waiting."""

import socket
import ssl
from contextlib import suppress
from random import Random

import aiohttp
from aiohttp import web

from lab.controlplane import ControlPlane
from lab.soak.tally import Tally

GATED_BY = "pods gated by the {}"


class Balancer:
    def __init__(self, plane: ControlPlane, tally: Tally, seed: int) -> None:
        self.replicas: dict[str, int] = {}
        """Name to port."""
        self.leader = ""
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(*plane.authority.issue("balancer"))
        self._tally, self._random = tally, Random(f"balancer {seed}")

    async def handle(self, session: aiohttp.ClientSession, request: web.BaseRequest) -> web.Response:
        """The replica is chosen for each request, so that both are called all the time."""
        with suppress(aiohttp.ClientError, OSError):
            body, name = await request.read(), self._random.choice(list(self.replicas))
            async with session.post(f"https://127.0.0.1:{self.replicas[name]}{request.path}", data=body) as answer:
                review = await answer.json()
            if "patch" in review["response"]:
                self._tally.count(GATED_BY.format("leader" if name == self.leader else "standby"))
            return web.json_response(review)
        self._tally.count("admissions that no replica answered")
        return web.Response(status=503)
