"""Lists a resource in pages, and follows it with watches that survive dropped and silent connections."""

import asyncio
import math
import random
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import aclosing
from typing import Protocol

import msgspec

from trimtab.kube.client import Client
from trimtab.kube.errors import ApiError, KubeError
from trimtab.kube.pacing import backoff
from trimtab.kube.resources import Resource

PAGE_SIZE = 1000
WATCH_SECONDS = 30
"""The server ends each watch after this long, or up to half as long again. One that outlasts that has stalled."""
GRACE_SECONDS = 15
_SLICE_SECONDS = 0.01
_BACKLOG = 100
_EARLY_ENDS = 3


class Metadata(msgspec.Struct, rename="camel", gc=False):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    next_page: str = msgspec.field(default="", name="continue")

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name


class Page(msgspec.Struct):
    metadata: Metadata
    items: Sequence[msgspec.Raw] | None = None


class _Object(msgspec.Struct, gc=False):
    metadata: Metadata


class _Event(msgspec.Struct, gc=False):
    type: str
    object: msgspec.Raw


_decode_object = msgspec.json.Decoder(_Object).decode


def metadata_of(data: msgspec.Raw) -> Metadata:
    return _decode_object(data).metadata


async def pages(client: Client, resource: Resource) -> AsyncIterator[Page]:
    """One consistent list. Raises a 410 if reading takes so long that the server has forgotten that moment."""
    params = {"limit": str(PAGE_SIZE), "fieldSelector": resource.field_selector}
    while True:
        page = await client.get(resource.path(), Page, params)
        yield page
        if not page.metadata.next_page:
            return
        params["continue"] = page.metadata.next_page


class Sink(Protocol):
    """Takes one resource's objects as JSON. That shares the memory of a whole page: decode it, do not keep it."""

    def put(self, data: msgspec.Raw) -> str:
        """Adds or replaces an object, and returns its key."""

    def remove(self, key: str) -> None: ...

    def keep_only(self, keys: set[str]) -> None:
        """A list has ended. Whatever it did not have was deleted while nobody watched."""


class Follower:
    """Keeps a sink in step with one resource, for as long as `run` runs."""

    def __init__(self, client: Client, resource: Resource, sink: Sink, on_health: Callable[[], None]) -> None:
        self.resource = resource
        self.healthy = False
        self.error: KubeError | None = None
        """Why it is not healthy; None while it is only listing."""
        self.confirmed_at = -math.inf
        """The monotonic time up to which every change is known to have arrived."""
        self.excused = False
        """The server lacks the resource or withholds it, and it counts as empty."""
        self._client, self._sink, self._on_health = client, sink, on_health
        self._version = ""
        self._long_watch: asyncio.Timeout | None = None
        self._must_confirm = False
        self._slice_ends = 0.0

    def confirm(self) -> None:
        """Swaps the open watch, which may have stalled, for one of a second. Its orderly end moves `confirmed_at`."""
        self._must_confirm = True
        if self._long_watch and not self._long_watch.expired():
            self._long_watch.reschedule(0)

    async def run(self) -> None:
        failures = 0
        while True:
            try:
                if not self._version:
                    await self._list()
                await (self._confirm() if self._must_confirm else self._watch_at_length())
                failures = 0
            except KubeError as error:
                failures += 1
                await self._recover(error, failures)

    async def _recover(self, error: KubeError, failures: int) -> None:
        status = error.status if isinstance(error, ApiError) else 0
        if self.resource.is_excused_by(status):
            self.excused = True
            self._version, self.confirmed_at = "", math.inf
            self._sink.keep_only(set())
            self._set_health(True)
            await asyncio.sleep(WATCH_SECONDS)
            return
        # 410: our version is older than the server remembers. 504: newer than it knows, as after a restore.
        if status in (410, 504):
            self._version = ""
        self._must_confirm = True
        self._set_health(False, None if status == 410 else error)
        await asyncio.sleep(backoff(failures, getattr(error, "retry_after", None), longest=5))

    async def _list(self) -> None:
        started, keys = time.monotonic(), set()
        async for page in pages(self._client, self.resource):
            if self.excused:  # Half a list of claims would show taken devices as free.
                self.excused, self.confirmed_at = False, -math.inf
                self._set_health(False)
            for item in page.items or ():
                keys.add(self._sink.put(item))
                if time.monotonic() > self._slice_ends:
                    await self._next_slice()
        self._sink.keep_only(keys)
        self._version, self.confirmed_at = page.metadata.resource_version, started

    async def _confirm(self) -> None:
        """Repeats while the server keeps us busy, since it ends a watch on time even with a backlog."""
        started = time.monotonic()
        events = await self._watch_for_a_second()
        if events is None:
            await self._list()
        if events is None or events < _BACKLOG or time.monotonic() - started < 2:
            self._must_confirm = False
            self.confirmed_at = started
            self._set_health(True)

    async def _watch_for_a_second(self) -> int | None:
        """None if it keeps being ended early, by a proxy or a server that is stopping, perhaps with events unsent."""
        for failures in range(1, _EARLY_ENDS + 1):
            started = time.monotonic()
            events = await self._watch(1)
            if time.monotonic() - started > 0.9:
                return events
            await asyncio.sleep(backoff(failures))
        return None

    async def _watch_at_length(self) -> None:
        started = time.monotonic()
        try:
            async with asyncio.timeout(None) as self._long_watch:
                await self._watch(random.randint(WATCH_SECONDS, WATCH_SECONDS * 3 // 2))
        except TimeoutError:
            return
        finally:
            self._long_watch = None
        await asyncio.sleep(started + 1 - time.monotonic())  # A proxy may end every watch at once.

    async def _watch(self, seconds: int) -> int:
        """Returns the number of events."""
        events = 0
        params = {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": self._version,
            "timeoutSeconds": str(seconds),
            "fieldSelector": self.resource.field_selector,
        }
        async with aclosing(self._client.stream(self.resource.path(), params, seconds + GRACE_SECONDS)) as batches:
            async for lines in batches:
                if not self.healthy and not self._must_confirm:
                    self._set_health(True)
                events += len(lines)
                for line in filter(None, lines):
                    self._apply(self._client.decode(line, _Event))
                    if time.monotonic() > self._slice_ends:
                        await self._next_slice()
        return events

    def _apply(self, event: _Event) -> None:
        if event.type == "ERROR":
            raise ApiError.from_answer(0, bytes(event.object))
        metadata = metadata_of(event.object)
        if event.type == "DELETED":
            self._sink.remove(metadata.key)
        elif event.type != "BOOKMARK":
            self._sink.put(event.object)
        self._version = metadata.resource_version

    async def _next_slice(self) -> None:
        """Lets the Lease be renewed and the probes be answered during a long list or backlog."""
        await asyncio.sleep(0)
        self._slice_ends = time.monotonic() + _SLICE_SECONDS

    def _set_health(self, healthy: bool, error: KubeError | None = None) -> None:
        self.healthy, self.error = healthy, error
        self._on_health()
