"""Who may ask, and what a browser may do with the answer."""

import hashlib
import hmac
from collections.abc import Collection
from urllib.parse import unquote

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from trimtab.web.addresses import host_of, is_loopback

_HEADERS = {
    # Trusted Types make the browser refuse to parse any string as markup.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
    " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
    " require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
PROBE = "/healthz"  # the kubelet asks by the pod's address, and has no token


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def known_hosts(others: Collection[str] = ()) -> Middleware:
    """Stops DNS rebinding, in which a stranger's name is made to point at this machine."""

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        host = host_of(f"//{request.headers.get('Host', '')}")
        if not (is_loopback(host) or host in others or request.path == PROBE):
            raise web.HTTPForbidden(text=f"this page is not served under the name {host!r}")
        return await handler(request)

    return check


@web.middleware
async def same_origin(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Another site may link to the page, and do nothing else. The scheme may differ behind a proxy that ends TLS."""
    origin = request.headers.get("Origin")
    foreign = origin is not None and origin.partition("://")[2].lower() != request.host.lower()
    from_afar = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    if foreign or (from_afar and request.path != "/"):
        raise web.HTTPForbidden(text="requests from other sites are refused")
    return await handler(request)


def token_required(token: str) -> Middleware:
    """The token comes as a bearer header, or once in the link, which trades it for a cookie."""
    # Cookies are shared by all ports of a host, so each token has a cookie of its own.
    digest = hashlib.sha256(f"trimtab ui {token}".encode()).hexdigest()
    cookie, session = f"trimtab-{digest[:8]}", digest[8:]

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path == "/" and any(_equal(given, token) for given in _tokens_in_link(request)):
            response = web.Response(status=303, headers={"Location": "./"})
            response.set_cookie(cookie, session, httponly=True, samesite="Lax", secure=request.secure)
            return response
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if request.path == PROBE or _equal(bearer, token) or _equal(request.cookies.get(cookie, ""), session):
            return await handler(request)
        raise web.HTTPUnauthorized(
            text="this page needs its token: open it as /?token=TOKEN", headers={"WWW-Authenticate": "Bearer"}
        )

    return check


def _tokens_in_link(request: web.Request) -> tuple[str, ...]:
    """People paste a token as it is, and then its `+` is no space and its `&` ends nothing."""
    pasted = request.raw_path.partition("?token=")[2]
    return request.query.get("token", ""), pasted, unquote(pasted)


def _equal(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())
