"""A loopback proxy with a port for each replica. It notes their writes, and spoils requests and watches."""

import asyncio
import json
import socket
import ssl
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from random import Random
from typing import Any

import aiohttp
from aiohttp import web
from yarl import URL

from lab.controlplane import ControlPlane
from lab.soak.balancer import Balancer
from lab.soak.judges import Write
from lab.soak.tally import Tally

DROPPED, ENDED, STALLED = "watches dropped", "watches ended early", "watches stalled"
EXPIRED = "watches answered 410"
THROTTLED, FAILED = "answered 429", "answered 500"
LOST, MASKED = "carried out, reply lost", "carried out, answered 500"
_WATCH_FAULTS = {DROPPED: 4, ENDED: 2, EXPIRED: 3, STALLED: 1.5}
_SECONDS_BETWEEN_WATCH_FAULTS = 2
_PASSED_ON = ("Authorization", "Accept", "Content-Type")
_BUSY = ("pods", "nodes", "replicasets", "poddisruptionbudgets")
_CHANCES = {"reads": 0.004, "Lease writes": 0.02, "bindings": 0.03, "evictions": 0.09, "other writes": 0.03}
"""Of each fault, for one request."""
FAULTS = (
    *_WATCH_FAULTS,
    *(f"{sort} {fault}" for sort in _CHANCES for fault in (THROTTLED, FAILED)),
    *(f"{sort} {fault}" for sort in _CHANCES if sort != "reads" for fault in (LOST, MASKED)),
)


@dataclass(slots=True)
class Caller:
    name: str
    lease: str
    identity: str = ""
    """The holder that it last tried to write into its Lease."""
    cycle: int = 0
    """A descheduler begins each by asking for the server's version."""
    url: str = ""


@dataclass(slots=True, eq=False)
class _Watch:
    resource: str
    fault: "asyncio.Future[str]" = field(default_factory=asyncio.Future)


class Proxy:
    def __init__(self, plane: ControlPlane, tally: Tally, seed: int) -> None:
        self.faulty = False
        self.writes: list[Write] = []
        self._plane, self._tally, self._random = plane, tally, Random(f"proxy {seed}")
        self._watches: list[_Watch] = []
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="proxy", daemon=True).start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()

    def admit(self, name: str, lease: str) -> Caller:
        listener = socket.create_server(("127.0.0.1", 0))
        caller = Caller(name, lease, url=f"http://127.0.0.1:{listener.getsockname()[1]}")

        async def serve() -> None:
            server = web.Server(partial(self._handle, caller), access_log=None)
            await self._loop.create_server(server, sock=listener)

        asyncio.run_coroutine_threadsafe(serve(), self._loop).result()
        return caller

    def serve(self, balancer: Balancer) -> None:
        async def serve() -> None:
            server = web.Server(partial(balancer.handle, self._session), access_log=None)
            await self._loop.create_server(server, sock=balancer.listener, ssl=balancer.tls)

        asyncio.run_coroutine_threadsafe(serve(), self._loop).result()

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._spoiler.cancel)
        asyncio.run_coroutine_threadsafe(self._session.close(), self._loop).result()

    async def _start(self) -> None:
        tls = ssl.create_default_context(cafile=self._plane.authority.ca_file)
        connector = aiohttp.TCPConnector(limit=0, ssl=tls)
        self._session = aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout())
        self._spoiler = asyncio.create_task(self._spoil_watches())

    async def _spoil_watches(self) -> None:
        while True:
            await asyncio.sleep(self._random.expovariate(1 / _SECONDS_BETWEEN_WATCH_FAULTS))
            if self.faulty and (watches := [watch for watch in self._watches if not watch.fault.done()]):
                (watch,) = self._random.choices(watches, [8 if each.resource in _BUSY else 1 for each in watches])
                watch.fault.set_result(*self._random.choices(list(_WATCH_FAULTS), list(_WATCH_FAULTS.values())))

    async def _handle(self, caller: Caller, request: web.BaseRequest) -> web.StreamResponse:
        arrived = time.time()
        with suppress(aiohttp.ClientError, OSError):
            body, sort = await request.read(), _sort_of(request)
            write = Write(arrived, caller.name, caller.lease, caller.identity, f"{request.method} {request.path}")
            if sort == "Lease writes":
                caller.identity = json.loads(body)["spec"]["holderIdentity"] or caller.identity
            elif sort != "reads" and not _only_lifts_gate(request, body):
                self.writes.append(write)
            caller.cycle += request.path == "/version"
            write.cycle = caller.cycle
            return await self._answer(request, body, sort, write)
        return _cut(request)  # The API server is away, or the caller is.

    async def _answer(self, request: web.BaseRequest, body: bytes, sort: str, write: Write) -> web.StreamResponse:
        fault = self._choose_fault(sort)
        if fault in (THROTTLED, FAILED):
            self._tally.count(f"{sort} {fault}")
            return _refusal(429 if fault == THROTTLED else 500)
        if sort == "evictions":
            write.evicts = json.loads(body)["deleteOptions"]["preconditions"]["uid"]
        headers = {name: request.headers[name] for name in _PASSED_ON if name in request.headers}
        url = URL(self._plane.url).join(request.rel_url)
        async with self._session.request(request.method, url, data=body, headers=headers) as answer:
            if answer.status == 200 and "watch" in request.query:
                return await self._stream(request, answer)
            content = await answer.read()
        if answer.status == 401:
            self._tally.count("requests refused for a revoked token")
        if 400 <= answer.status < 500:
            write.evicts = ""
        if fault and answer.ok:
            self._tally.count(f"{sort} {fault}")
            return _cut(request) if fault == LOST else _refusal(500)
        kept = {name: answer.headers[name] for name in ("Content-Type", "Retry-After") if name in answer.headers}
        return web.Response(status=answer.status, body=content, headers=kept)

    def _choose_fault(self, sort: str) -> str | None:
        faults = (THROTTLED, FAILED) if sort == "reads" else (THROTTLED, FAILED, LOST, MASKED)
        happens = self.faulty and self._random.random() < _CHANCES[sort] * len(faults)
        return self._random.choice(faults) if happens else None

    async def _stream(self, request: web.BaseRequest, answer: aiohttp.ClientResponse) -> web.StreamResponse:
        response, watch = web.StreamResponse(), _Watch(request.path.rpartition("/")[2])
        await response.prepare(request)
        copying = asyncio.create_task(_copy(answer, response))
        self._watches.append(watch)
        outcomes: list[asyncio.Future[Any]] = [copying, watch.fault]
        await asyncio.wait(outcomes, return_when=asyncio.FIRST_COMPLETED)
        self._watches.remove(watch)
        if copying.done():
            return response if copying.result() else _cut(request)
        copying.cancel()
        answer.close()
        self._tally.count(fault := watch.fault.result())
        if fault == EXPIRED:
            await response.write(json.dumps({"type": "ERROR", "object": _status(410)}).encode() + b"\n")
        while fault == STALLED and request.transport:  # until the caller gives up
            await asyncio.sleep(1)
        return _cut(request) if fault == DROPPED else response


async def _copy(answer: aiohttp.ClientResponse, response: web.StreamResponse) -> bool:
    """Whether the watch came to an orderly end."""
    with suppress(aiohttp.ClientError, OSError):
        async for line in answer.content:
            await response.write(line)
        return True
    return False


def _sort_of(request: web.BaseRequest) -> str:
    if request.method == "GET":
        return "reads"
    if "/leases" in request.path:
        return "Lease writes"
    return {"binding": "bindings", "eviction": "evictions"}.get(request.path.rpartition("/")[2], "other writes")


def _only_lifts_gate(request: web.BaseRequest, body: bytes) -> bool:
    """Any replica may do that, with or without the Lease."""
    patch = json.loads(body) if request.method == "PATCH" and "/pods/" in request.path else {}
    lift = {"schedulingGates": [{"name": "trimtab.io/steer", "$patch": "delete"}]}
    return bool(patch == {"metadata": {"uid": patch.get("metadata", {}).get("uid")}, "spec": lift})


def _status(code: int) -> dict[str, object]:
    return {"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "message": "an injected fault"}


def _refusal(code: int) -> web.Response:
    return web.json_response(_status(code), status=code, headers={"Retry-After": "1"} if code == 429 else None)


def _cut(request: web.BaseRequest) -> web.Response:
    if request.transport:
        request.transport.abort()
    return web.Response()
