"""Serves /metrics, /healthz and /readyz over HTTPS, as Kubernetes' own components do."""

import os
import ssl
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest

from trimtab.errors import InputError, TrimtabError
from trimtab.live.logs import Log
from trimtab.live.tls import server_tls

_log = Log(__name__)


@dataclass(frozen=True, slots=True)
class Serving:
    bind_address: str
    port: int
    """0 serves nothing."""
    cert_file: Path | None = None
    key_file: Path | None = None
    minimum_tls: ssl.TLSVersion = ssl.TLSVersion.TLSv1_2


def new_registry() -> CollectorRegistry:
    """A registry with the process's CPU, memory and start time, and without `_created` series."""
    from prometheus_client import disable_created_metrics

    disable_created_metrics()  # type: ignore[no-untyped-call]
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    return registry


@asynccontextmanager
async def serve_status(
    serving: Serving,
    registry: CollectorRegistry | None,
    problem: Callable[[], str | None] = lambda: None,
    routes: Iterable[web.RouteDef] = (),
) -> AsyncIterator[None]:
    """Serves for the length of the block. /readyz answers 503 with `problem()` while there is one."""
    if not serving.port:
        yield
        return
    tls = server_tls(serving.cert_file, serving.key_file)
    tls.minimum_version = serving.minimum_tls
    app = status_app(registry, problem)
    app.add_routes(routes)
    async with serve(app, serving.bind_address, serving.port, tls):
        _log.info("Serving HTTPS", address=serving.bind_address, port=serving.port)
        yield


def status_app(registry: CollectorRegistry | None, problem: Callable[[], str | None]) -> web.Application:
    async def alive(_: web.Request) -> web.Response:
        return web.Response(text="ok")

    async def ready(_: web.Request) -> web.Response:
        cause = problem()
        return web.Response(text=cause or "ok", status=503 if cause else 200)

    async def metrics(_: web.Request) -> web.Response:
        if registry is None:
            raise web.HTTPNotFound(text="metrics are disabled")
        content_type = "text/plain; version=0.0.4; charset=utf-8"
        return web.Response(body=generate_latest(registry), headers={"Content-Type": content_type})

    app = web.Application()
    routes = {"/healthz": alive, "/livez": alive, "/readyz": ready, "/metrics": metrics}
    app.add_routes(web.get(path, handler) for path, handler in routes.items())
    return app


@asynccontextmanager
async def serve(app: web.Application, address: str, port: int, tls: ssl.SSLContext | None = None) -> AsyncIterator[int]:
    """Serves any application for the length of the block, and gives the port: for port 0, a free one."""
    if not 0 <= port < 65536:
        raise InputError(f"{port} is not a port")
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            # As in Go, the unspecified address means every interface of both families.
            host = None if address in ("", "0.0.0.0", "::") and port else address
            await web.TCPSite(runner, host, port, ssl_context=tls).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror or error
            raise TrimtabError(f"cannot listen on {address}:{port}: {cause}") from error
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()
