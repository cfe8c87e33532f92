"""The audience's page. It is given the ballot alone, so it has nothing to show but node names and votes."""

import re
import secrets
import time
from collections.abc import Callable
from typing import Annotated

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from trimtab.web import guards
from trimtab.web.addresses import Room
from trimtab.web.replies import new_app, read_body, reply
from trimtab.web.vote.ballot import Ballot

_MOST_ADDRESSES = 4096
_HALL = 600  # phones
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
    turn: Annotated[int, msgspec.Meta(ge=0, le=10**9)] = 0


def audience_app(ballot: Ballot, room: Room) -> web.Application:
    # A whole hall may share one address, and opens the page and votes within seconds.
    reads, votes = RateLimit(per_second=500, burst=10 * _HALL), RateLimit(per_second=20, burst=_HALL)

    @web.middleware
    async def limited(request: web.Request, handler: Handler) -> web.StreamResponse:
        is_vote = request.method == "POST"
        if (votes if is_vote else reads).allows(request.remote or ""):
            return await handler(request)
        if is_vote:
            ballot.turn_away(_voter(request))
        raise web.HTTPTooManyRequests(text="too many requests", headers={"Retry-After": "1"})

    def state(voter: str) -> web.Response:
        nodes = [{"name": name, "votes": number} for name, number in ballot.tally().items()]
        (mine, turn), news = ballot.choice_of(voter), ballot.news and ballot.news._asdict()
        response = reply({"nodes": nodes, "mine": mine, "turn": turn, "round": ballot.round, "news": news})
        response.set_cookie(_COOKIE, voter, httponly=True, samesite="Strict")
        return response

    async def look(request: web.Request) -> web.Response:
        return state(_voter(request))

    async def vote(request: web.Request) -> web.Response:
        voter, given = _voter(request), await read_body(request, _Vote)
        ballot.cast(voter, given.node, given.turn)
        return state(voter)

    app = new_app([limited, guards.known_hosts(room.hosts), guards.same_origin], "audience.html", _ASSETS)
    app.add_routes([web.get("/ballot", look), web.post("/ballot", vote)])
    return app


def _voter(request: web.Request) -> str:
    given = request.cookies.get(_COOKIE, "")
    return given if _VOTER.fullmatch(given) else secrets.token_hex(16)
