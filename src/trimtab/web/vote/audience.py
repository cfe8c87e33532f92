"""The audience's page. It is given the ballot alone, so it has nothing to show but node names and votes."""

import re
import secrets
import time
from collections.abc import Callable

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from trimtab.web import guards
from trimtab.web.addresses import Room
from trimtab.web.replies import new_app, read_body, reply
from trimtab.web.vote.ballot import Ballot

_MOST_ADDRESSES = 4096
_COOKIE = "trimtab-voter"
_VOTER = re.compile("[0-9a-f]{32}")
_ASSETS = ("audience.js", "dom.js", "format.js", "http.js", "theme.css", "audience.css", "icon.svg")


class RateLimit:
    """A token bucket for each address. The address that has been quiet for longest is forgotten first."""

    def __init__(self, per_second: float, burst: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._per_second, self._burst, self._clock = per_second, burst, clock
        self._buckets: dict[str, tuple[float, float]] = {}

    def allows(self, address: str) -> bool:
        now = self._clock()
        tokens, then = self._buckets.pop(address, (self._burst, now))
        tokens = min(self._burst, tokens + (now - then) * self._per_second)
        self._buckets[address] = (tokens - 1 if tokens >= 1 else tokens), now
        if len(self._buckets) > _MOST_ADDRESSES:
            del self._buckets[next(iter(self._buckets))]
        return tokens >= 1


class _Vote(msgspec.Struct, forbid_unknown_fields=True):
    node: str


def audience_app(ballot: Ballot, room: Room) -> web.Application:
    def state(voter: str) -> web.Response:
        nodes = [{"name": name, "votes": votes} for name, votes in ballot.tally().items()]
        response = reply({"nodes": nodes, "mine": ballot.choice_of(voter), "winner": ballot.winner})
        response.set_cookie(_COOKIE, voter, httponly=True, samesite="Strict")
        return response

    async def look(request: web.Request) -> web.Response:
        return state(_voter(request))

    async def vote(request: web.Request) -> web.Response:
        voter = _voter(request)
        ballot.cast(voter, (await read_body(request, _Vote)).node)
        return state(voter)

    app = new_app([_limited(), guards.known_hosts(room.hosts), guards.same_origin], "audience.html", _ASSETS)
    app.add_routes([web.get("/ballot", look), web.post("/ballot", vote)])
    return app


def _voter(request: web.Request) -> str:
    given = request.cookies.get(_COOKIE, "")
    return given if _VOTER.fullmatch(given) else secrets.token_hex(16)


def _limited() -> Middleware:
    # A whole room may share one address, so the bursts are a room's worth.
    reads, votes = RateLimit(per_second=200, burst=1000), RateLimit(per_second=2, burst=60)

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not (votes if request.method == "POST" else reads).allows(request.remote or ""):
            raise web.HTTPTooManyRequests(text="too many requests: try again in a moment", headers={"Retry-After": "1"})
        return await handler(request)

    return check
