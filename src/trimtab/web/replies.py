"""Reading requests and writing replies, the same way for the page and for the vote."""

from collections.abc import Iterable
from pathlib import PurePath
from typing import Any, TypeVar

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from trimtab.errors import InputError, TrimtabError
from trimtab.web.guards import add_headers
from trimtab.web.report import asset

T = TypeVar("T")

_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_LARGEST_REQUEST = 64 * 1024


def new_app(guards: Iterable[Middleware], page: str, assets: Iterable[str]) -> web.Application:
    """An application that serves `page` at its root, and only the named files beside it."""
    app = web.Application(middlewares=[_errors_in_words, *guards], client_max_size=_LARGEST_REQUEST)
    app.on_response_prepare.append(add_headers)
    app.router.add_get("/", _file(page))
    app.add_routes(web.get(f"/static/{name}", _file(name)) for name in assets)
    return app


def reply(document: Any) -> web.Response:
    """Bytes are taken to be JSON already."""
    body = document if isinstance(document, bytes) else msgspec.json.encode(document)
    return web.Response(body=body, content_type="application/json")


async def read_body(request: web.Request, shape: type[T]) -> T:
    if request.content_type != "application/json":
        raise web.HTTPUnsupportedMediaType(text="send application/json")
    try:
        return msgspec.json.decode(await request.read(), type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"cannot read the request: {error}") from None


def read_query(request: web.Request, shape: type[T]) -> T:
    try:
        return msgspec.convert(dict(request.query), shape)
    except msgspec.ValidationError as error:
        raise InputError(f"cannot read the request: {error}") from None


def _file(name: str) -> Handler:
    body = asset(name).read_bytes()

    async def send(_: web.Request) -> web.Response:
        return web.Response(body=body, content_type=_TYPES[PurePath(name).suffix], charset="utf-8")

    return send


@web.middleware
async def _errors_in_words(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except InputError as error:
        raise web.HTTPBadRequest(text=str(error)) from None
    except TrimtabError as error:
        raise web.HTTPInternalServerError(text=str(error)) from None
