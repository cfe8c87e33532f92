from contextlib import AsyncExitStack

import aiohttp
import pytest

from trimtab.web.addresses import Listening
from trimtab.web.serving import serve_page


@pytest.fixture
async def served():
    """`await served(scene, ...)` gives the links."""
    async with AsyncExitStack() as stack:

        async def start(*scenes, token=None, room=None):
            return await stack.enter_async_context(serve_page(scenes, Listening(token=token), room))

        yield start


@pytest.fixture
async def http():
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as session:
        yield session
