"""Shares out the connections for bindings, so that those which hang hold up no others.

Admission webhooks pick bindings by namespace, so each namespace has a lane, and one for each priority. A lane in which
a binding is overdue is slow until one comes back in time. Slow lanes have connections of their own.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, field

from trimtab.objects.pod import Pod

CONNECTIONS = 32
_SLOW_CONNECTIONS = 4 * CONNECTIONS  # A request that hangs also takes a seat in the API server.
_OVERDUE_SECONDS = 0.5

StepAside = Callable[[], None]


@dataclass(slots=True)
class _Lane:
    connections: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(CONNECTIONS))
    members: set[StepAside] = field(default_factory=set)
    slow: bool = False


class Lanes:
    def __init__(self, held_back: Callable[[], float]) -> None:
        """`held_back` gives the seconds for which our own rate limit would delay a request."""
        self._held_back = held_back
        self._lanes: dict[tuple[str, int], _Lane] = {}
        self._usual, self._slow = asyncio.Semaphore(CONNECTIONS), asyncio.Semaphore(_SLOW_CONNECTIONS)

    @asynccontextmanager
    async def turn(self, pod: Pod, step_aside: StepAside) -> AsyncIterator[None]:
        """Send the binding inside the block. `step_aside` is called if its lane is slow, or becomes so."""
        key = pod.namespace, pod.priority
        lane = self._lanes.get(key) or self._lanes.setdefault(key, _Lane())
        lane.members.add(step_aside)
        try:
            if lane.slow:
                step_aside()
            async with lane.connections:
                with ExitStack() as connection:
                    pool = await self._connect(lane)
                    connection.callback(pool.release)
                    give_up = connection.close if pool is self._usual else lambda: None
                    loop, seconds = asyncio.get_running_loop(), _OVERDUE_SECONDS + self._held_back()
                    timer = loop.call_later(seconds, _slow_down, lane, give_up)
                    try:
                        yield
                    finally:
                        timer.cancel()
                        lane.slow = lane.slow and loop.time() >= timer.when()
        finally:
            lane.members.remove(step_aside)
            if not lane.members:
                del self._lanes[key]

    async def _connect(self, lane: _Lane) -> asyncio.Semaphore:
        if not lane.slow:
            await self._usual.acquire()
            if not lane.slow:
                return self._usual
            self._usual.release()
        await self._slow.acquire()
        return self._slow


def _slow_down(lane: _Lane, give_up_connection: Callable[[], None]) -> None:
    give_up_connection()
    if not lane.slow:
        lane.slow = True
        for step_aside in lane.members:
            step_aside()
