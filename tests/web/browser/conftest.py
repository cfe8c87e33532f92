"""One Chromium for all these tests. It lives on the session's event loop, and so must they."""

from contextlib import AsyncExitStack
from urllib.parse import urljoin

import pytest_asyncio
from playwright.async_api import async_playwright, expect

from trimtab.web.addresses import Listening
from trimtab.web.serving import serve_page

PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def chromium(program):
    path = program("chromium")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=path)
        yield browser
        await browser.close()


@pytest_asyncio.fixture(loop_scope="session")
async def visit(chromium):
    """Opens a URL as a new visitor. A script error, a CSP violation or a call elsewhere fails the test."""
    faults = []
    async with AsyncExitStack() as stack:

        async def open_page(url, **options):
            context = await stack.enter_async_context(await chromium.new_context(**options))
            context.set_default_timeout(PATIENCE_MS)
            page, home = await context.new_page(), urljoin(url, ".")
            page.on("pageerror", faults.append)
            page.on("console", lambda said: "Failed to load resource" in said.text or faults.append(said.text))
            page.on("request", lambda request: request.url.startswith(home) or faults.append(request.url))
            await page.goto(url)
            return page

        yield open_page
    assert not faults


@pytest_asyncio.fixture(loop_scope="session")
async def show(visit):
    """Serves the scenes, and opens the page."""
    async with AsyncExitStack() as stack:

        async def start(*scenes, at="", **options):
            links = await stack.enter_async_context(serve_page(scenes, Listening()))
            return await visit(links.page + at, **options)

        yield start
