"""Puts the page, and the vote if there is one, on their ports."""

import asyncio
import secrets
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import NamedTuple
from urllib.parse import quote

from aiohttp import web

from trimtab.live.lifecycle import run_until_signalled
from trimtab.live.server import serve
from trimtab.web import guards
from trimtab.web.addresses import Listening, Room, is_loopback
from trimtab.web.replies import new_app
from trimtab.web.report import asset_names
from trimtab.web.routes import SceneRoutes
from trimtab.web.scene import Scene
from trimtab.web.vote.audience import audience_app
from trimtab.web.vote.ballot import Ballot
from trimtab.web.vote.deployer import Deployer
from trimtab.web.vote.presenter import Presenter
from trimtab.web.vote.rehearsal import Rehearsal


class Links(NamedTuple):
    page: str
    """With the token, if one was made up."""
    vote: str | None


def show(scenes: Sequence[Scene], listening: Listening, room: Room | None = None) -> None:
    """Serves until the process is told to end."""
    run_until_signalled(keep_serving(scenes, listening, room))


async def keep_serving(
    scenes: Sequence[Scene], listening: Listening, room: Room | None = None, deployer: Deployer | None = None
) -> None:
    async with serve_page(scenes, listening, room, deployer) as links:
        print(f"The page is at {links.page}", flush=True)
        if links.vote:
            print(f"The audience votes at {links.vote}", flush=True)
        if not (is_loopback(listening.address) or listening.tls):
            print("warning: without TLS, others on the network can read the token and the page", file=sys.stderr)
        await asyncio.Event().wait()


@asynccontextmanager
async def serve_page(
    scenes: Sequence[Scene], listening: Listening, room: Room | None = None, deployer: Deployer | None = None
) -> AsyncIterator[Links]:
    """The vote belongs to the scene that opens on it; failing that, if there is a room, to the last."""
    voting = next((scene for scene in scenes if scene.view == "vote"), scenes[-1] if room else None)
    made_up = None if listening.token or is_loopback(listening.address) else secrets.token_urlsafe(24)
    deployer = deployer or (Rehearsal(voting) if voting else None)
    app = _page_app(SceneRoutes(scenes, voting, deployer.guests if deployer else tuple), listening.token or made_up)
    async with AsyncExitStack() as vote, AsyncExitStack() as ports:
        vote_link = presenter = None
        if voting and deployer:
            room, ballot = room or Room(), Ballot(voting.cluster)
            port = await ports.enter_async_context(serve(audience_app(ballot, room), room.address, room.port))
            vote_link = room.link(port)
            presenter = Presenter(ballot, deployer, vote_link)
            app.add_routes(presenter.table())
        port = await ports.enter_async_context(serve(app, listening.address, listening.port, listening.tls))
        if presenter:  # last to start, or a run that finds its port taken would erase the votes of the one that has it
            await vote.enter_async_context(presenter.running())
        yield Links(listening.link(port) + (f"?token={quote(made_up)}" if made_up else ""), vote_link)


def _page_app(routes: SceneRoutes, token: str | None) -> web.Application:
    # A rebound name has no cookie, so with a token the page may go by any name, such as a Service's.
    gate = guards.token_required(token) if token else guards.known_hosts()
    app = new_app([guards.same_origin, gate], "index.html", asset_names())
    app.add_routes([web.get(guards.PROBE, _alive), *routes.table()])
    return app


async def _alive(_: web.Request) -> web.Response:
    return web.Response(text="ok")
