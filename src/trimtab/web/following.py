"""A live cluster behind the page. It lists and watches, and writes nothing."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from datetime import UTC, datetime

from trimtab.descheduling.cycle.state import State
from trimtab.kube.client import Client
from trimtab.kube.credentials import Credentials
from trimtab.live.lifecycle import background
from trimtab.live.mirror import Mirror
from trimtab.live.state.reading import Reading, find_and_read_state, unread
from trimtab.objects.decoder import Decoder
from trimtab.objects.kinds import Kind, KubeObject

_PROOF_EVERY, _PATIENCE, _GLANCE = 15, 10, 3  # seconds
_SILENT = "the API server does not answer"


class Following:
    def __init__(self, client: Client, mirror: Mirror, server_version: str, state: str | None = None) -> None:
        self.client = client
        self.mirror = mirror
        self.server_version = server_version
        self.changes = 0
        self.reading = Reading(State())
        self.brake: str | None = None
        """What to say of a brake that is set, or cannot be read."""
        self._state = state
        self._watched = asyncio.Event()
        self._unproven_since: float | None = None
        mirror.listeners.append(self._count)

    def problem(self) -> str | None:
        """Why the cluster that is shown may not be the real one."""
        self._watched.set()
        silent = self._unproven_since is not None and time.monotonic() - self._unproven_since > _PATIENCE
        return self.mirror.problem() or (_SILENT if silent else None)

    def warnings(self) -> list[str]:
        unread = [f"Cannot read the {kind} {key}: {cause}" for (kind, key), cause in self.mirror.unreadable.items()]
        return [*unread, *self.mirror.notes()]

    async def look_at_the_brake(self, patience: float | None = _GLANCE) -> Reading:
        """If it cannot be read, what was last seen stands, with a warning."""
        try:
            async with asyncio.timeout(patience):
                reading = await find_and_read_state(self.client, self._state)
        except TimeoutError:
            reading = unread(_SILENT)
        if reading.warnings:
            reading = reading._replace(state=self.reading.state)
        halt = reading.state.halt(self.mirror.cluster, datetime.now(UTC))
        seen = reading, " ".join([*([halt.notice] if halt else []), *reading.warnings]) or None
        self.changes += seen != (self.reading, self.brake)
        self.reading, self.brake = seen
        return reading

    async def keep_proving(self) -> None:
        """A stalled watch looks like a quiet one. Proof costs requests, so it is sought only while a page is open."""
        while await self._watched.wait():
            self._watched.clear()
            self._unproven_since = time.monotonic()
            await self.mirror.confirm()
            self._unproven_since = None
            await self.look_at_the_brake()
            await asyncio.sleep(_PROOF_EVERY)

    def _count(self, old: KubeObject | None, new: KubeObject | None) -> None:
        self.changes += old != new  # a node's heartbeat changes nothing that we keep


@asynccontextmanager
async def follow(
    credentials: Credentials, extra_kinds: Iterable[Kind] = (), state: str | None = None
) -> AsyncIterator[Following]:
    """Enters the block once the whole cluster has been read."""
    async with Client(credentials) as client:
        version = await client.server_version()
        async with Mirror(client, Decoder(extra_kinds)).running() as mirror:
            await mirror.wait_synced(fix="ask for a role that grants list and watch across all namespaces")
            following = Following(client, mirror, version, state)
            await following.look_at_the_brake(None)
            async with background(following.keep_proving()):
                yield following
