"""Asks whether a write may go out wherever aiohttp may have waited, since a Lease can run out meanwhile.

Kubernetes cannot fence a write by a Lease, so a freeze between the last check and the socket could let one through.
"""

from collections.abc import Callable
from typing import Any

import aiohttp
from aiohttp.abc import AbstractStreamWriter

from trimtab.errors import TrimtabError

Check = Callable[[], None]


class CheckedConnector(aiohttp.TCPConnector):
    """Asks once connected, also when aiohttp resends a write. One without a body goes out straight after."""

    def __init__(self, check: Check) -> None:
        super().__init__(limit=0)
        self._check = check

    async def connect(self, req: aiohttp.ClientRequest, *arguments: Any, **named: Any) -> aiohttp.connector.Connection:
        connection = await super().connect(req, *arguments, **named)
        try:
            if req.method != "GET":
                self._check()
        except BaseException:
            connection.close()
            raise
        return connection


class CheckedBody(aiohttp.BytesPayload):
    """Asks just before the bytes go to the socket, which can be a turn of the event loop after connecting."""

    def __init__(self, data: bytes, check: Check) -> None:
        super().__init__(data)
        self._check = check
        self.refusal: TrimtabError | None = None  # aiohttp reports it as a broken connection

    async def write(self, writer: AbstractStreamWriter) -> None:
        try:
            self._check()
        except TrimtabError as refusal:
            self.refusal = refusal
            raise
        await super().write(writer)

    async def write_with_length(self, writer: AbstractStreamWriter, content_length: int | None) -> None:
        await self.write(writer)
