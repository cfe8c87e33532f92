"""Wakes whoever waits for the mirrored cluster to change."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

from trimtab.live.mirror import Mirror

_TICK_SECONDS = 0.25


class Changes:
    def __init__(self, mirror: Mirror) -> None:
        self._mirror, self._changed = mirror, asyncio.Event()

    @contextmanager
    def noticed(self) -> Iterator[Self]:
        self._mirror.listeners.append(self.wake)
        try:
            yield self
        finally:
            self._mirror.listeners.remove(self.wake)

    def wake(self, *_: object) -> None:
        self._changed.set()

    async def wait(self) -> None:
        """Returns at once if there has been a change since the last call, and soon in any case, for time's sake."""
        await asyncio.sleep(0)
        with suppress(TimeoutError):
            async with asyncio.timeout(_TICK_SECONDS):
                await self._changed.wait()
        self._changed.clear()
