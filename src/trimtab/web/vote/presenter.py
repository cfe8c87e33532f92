"""The presenter's side of the vote, on the guarded page."""

import asyncio
import io
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import segno
from aiohttp import web

from trimtab.live.lifecycle import background
from trimtab.web.addresses import host_of, is_loopback
from trimtab.web.replies import read_body, reply
from trimtab.web.vote.ballot import Ballot, News
from trimtab.web.vote.deployer import Deployer, Landing

_ANNOUNCE_EVERY = 0.5  # seconds


class Presenter:
    def __init__(self, ballot: Ballot, deployer: Deployer, link: str) -> None:
        self._ballot, self._deployer, self._link = ballot, deployer, link
        self._earlier = 0  # landings of the rounds before this one

    def table(self) -> list[web.RouteDef]:
        return [
            web.get("/api/vote", self.state),
            web.get("/api/vote/code.svg", self.code),
            web.post("/api/vote/deploy", self.deploy),
            web.post("/api/vote/clear", self.clear),
        ]

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._deployer.running(self._ballot), background(self._keep_announcing()):
            yield

    async def _keep_announcing(self) -> None:
        """Phones hear of a landing whatever the presenter's page shows."""
        while True:
            self._announce()
            await asyncio.sleep(_ANNOUNCE_EVERY)

    def _announce(self) -> list[Landing]:
        landings = self._deployer.landings()
        number = len(landings) - self._earlier
        self._ballot.news = News(number, landings[-1].node, not landings[-1].message) if number else None
        return landings

    async def state(self, _: web.Request) -> web.Response:
        landings, obstacles = self._announce(), self._deployer.obstacles()
        tally = self._ballot.tally()
        return reply(
            {
                "link": self._link,
                "open": not is_loopback(host_of(self._link)),
                "real": self._deployer.real,
                "turnedAway": len(self._ballot.turned_away),
                "nodes": [{"name": name, "votes": tally[name], "obstacle": obstacles.get(name)} for name in tally],
                "landings": [landing._asdict() for landing in landings],
            }
        )

    async def code(self, _: web.Request) -> web.Response:
        picture = io.BytesIO()
        segno.make(self._link, micro=False).save(picture, kind="svg", light="#fff", border=3, omitsize=True)
        return web.Response(body=picture.getvalue(), content_type="image/svg+xml")

    async def deploy(self, request: web.Request) -> web.Response:
        await read_body(request, dict)
        await self._deployer.deploy(self._ballot.tally())
        return await self.state(request)

    async def clear(self, request: web.Request) -> web.Response:
        await read_body(request, dict)
        self._ballot.clear()
        self._earlier = len(self._deployer.landings())
        return await self.state(request)
