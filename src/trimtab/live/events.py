"""Writes Events in the background. Recording one never waits, and never fails the work that it describes."""

import asyncio
import itertools
import socket
import time
from collections import Counter, OrderedDict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

from trimtab.kube.client import Client
from trimtab.kube.errors import KubeError
from trimtab.kube.lease import micro_time
from trimtab.kube.resources import EVENTS
from trimtab.live.lifecycle import background
from trimtab.live.logs import Log

_BACKLOG = 20_000  # of warnings, and as many of the others
_QUIET_SECONDS = 300
_NOTE_BYTES = 1024
_log = Log(__name__)


def reference(key: str, uid: str, kind: str = "Pod", api_version: str = "v1") -> dict[str, str]:
    namespace, _, name = key.rpartition("/")
    return {"apiVersion": api_version, "kind": kind, "namespace": namespace, "name": name, "uid": uid}


class EventWriter:
    def __init__(self, client: Client, controller: str) -> None:
        self.dropped = 0
        """Events that were refused, or that found the backlog full."""
        self.turn: Callable[[], Awaitable[None]] = lambda: asyncio.sleep(0)
        """Awaited before each write, so that Events can give way to work that matters more."""
        self._client, self._controller = client, controller
        self._host = socket.gethostname()
        # Warnings come last: there is no end to those about Pending pods, and each will be said again.
        self._queue: asyncio.PriorityQueue[tuple[bool, int, dict[str, Any]]] = asyncio.PriorityQueue()
        self._waiting: Counter[bool] = Counter()
        self._numbers = itertools.count()
        self._recent: OrderedDict[int, float] = OrderedDict()  # when each warning was queued, the oldest first
        self._warned_at = -float(_QUIET_SECONDS)

    @property
    def backlog(self) -> int:
        return self._queue.qsize()

    def record(
        self,
        regarding: dict[str, str],
        reason: str,
        action: str,
        note: str,
        *,
        warning: bool = False,
        related: dict[str, str] | None = None,
        controller: str | None = None,
        annotations: dict[str, str] | None = None,
    ) -> None:
        """`regarding` and `related` come from `reference`. The same warning is written once in five minutes."""
        gist = hash((regarding["uid"], reason, note))
        if warning and self._repeats(gist):
            return
        if self._waiting[warning] >= _BACKLOG:
            self._drop("the backlog is full")
            return
        if warning:
            self._recent[gist] = time.monotonic()
        controller = controller or self._controller
        name = f"{regarding['name'][:230].rstrip('.-')}.{time.time_ns():x}"
        event = {
            "metadata": {"name": name, "namespace": regarding["namespace"] or "default", "annotations": annotations},
            "eventTime": micro_time(),
            "reportingController": controller,
            "reportingInstance": f"{controller}-{self._host}"[:128],
            "type": "Warning" if warning else "Normal",
            "reason": reason[:128],
            "action": action,
            "note": note.encode()[:_NOTE_BYTES].decode(errors="ignore"),
            "regarding": regarding,
            "related": related,
        }
        self._waiting[warning] += 1
        self._queue.put_nowait((warning, next(self._numbers), event))

    @asynccontextmanager
    async def running(self, workers: int = 4, qps: float = 0, burst: int = 0) -> AsyncIterator[None]:
        """Writes during the block, on connections and a rate limit of its own. Enter it as the leader."""
        async with self._client.sibling(qps, burst) as client:
            client.before_write = lambda: self._client.before_write()
            async with background(*(self._write(client) for _ in range(workers))):
                try:
                    yield
                except BaseException:
                    await self._flush(5)
                    raise
                await self._flush(30)

    async def _flush(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._queue.join()

    async def _write(self, client: Client) -> None:
        while True:
            warning, _, event = await self._queue.get()
            self._waiting[warning] -= 1
            try:
                await self.turn()
                await client.request("POST", EVENTS.path(f"{event['metadata']['namespace']}/"), event, timeout=15)
            except KubeError as error:
                self._drop(str(error))
            finally:
                self._queue.task_done()

    def _repeats(self, gist: int) -> bool:
        """It forgets by age alone. The backlog and the rate of writes bound how much that keeps."""
        while self._recent and next(iter(self._recent.values())) + _QUIET_SECONDS <= time.monotonic():
            self._recent.popitem(last=False)
        return gist in self._recent

    def _drop(self, cause: str) -> None:
        self.dropped += 1
        if time.monotonic() >= self._warned_at + _QUIET_SECONDS:
            self._warned_at = time.monotonic()
            _log.warning("Dropping Events", error=cause)
