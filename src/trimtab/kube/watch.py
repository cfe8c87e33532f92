"""Lists a resource in pages, and follows it with watches that survive dropped and silent connections.

A watch never proves that a view is fresh: an API server that is cut off from etcd serves watches, and ends them on
time. Only a consistent read does, since etcd must answer it.
"""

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
SHORT_LIST = 100
"""A collection of up to so many objects is confirmed by listing it."""
_CATCH_UP_SECONDS = 3  # The server sends a bookmark about 2 s before a watch ends, and none in a shorter one.
_SLICE_SECONDS = 0.01
_CALM_SECONDS = 10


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

    def confirm(self, delay: float = 0) -> None:
        """Asks for a proof, which moves `confirmed_at`. The open watch is given up, as it may have stalled."""
        if self._long_watch and self._long_watch.when() is None:
            self._long_watch.reschedule(asyncio.get_running_loop().time() + delay)
        self._must_confirm = True

    async def run(self) -> None:
        failures, failed_at = 0, -math.inf
        while True:
            try:
                if not self._version:
                    await self._list()
                await (self._confirm() if self._must_confirm else self._watch_at_length())
            except KubeError as error:
                failures = failures + 1 if time.monotonic() < failed_at + _CALM_SECONDS else 1
                failed_at = time.monotonic()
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
        # 410: our version is older than the server remembers. 504: newer than it knows. And a server that was away
        # may be back on a restored etcd, which gives our version to other changes.
        was_away = (self._must_confirm or isinstance(error.__cause__, TimeoutError)) and not 400 <= status < 500
        if status in (410, 504) or was_away:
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
            keys |= await self._take(page)
        self._sink.keep_only(keys)
        self._version = page.metadata.resource_version
        self._confirmed(started)

    async def _take(self, page: Page, seen_up_to: str = "") -> set[str]:
        keys = set()
        for item in page.items or ():
            if seen_up_to and _has_reached(seen_up_to, (metadata := metadata_of(item)).resource_version):
                keys.add(metadata.key)
            else:
                keys.add(self._sink.put(item))
            if time.monotonic() > self._slice_ends:
                await self._next_slice()
        return keys

    async def _confirm(self) -> None:
        """Reads the first page of a consistent list. Either that is all, or it names the version to catch up with."""
        started = time.monotonic()
        params = {"limit": str(SHORT_LIST), "fieldSelector": self.resource.field_selector}
        # Like a watch, it is outside the rate limit, or the proofs would use up what is meant for writes.
        answer = await self._client.request(
            "GET", self.resource.path(), params=params, timeout=GRACE_SECONDS, retries=0, paced=False
        )
        page = self._client.decode(answer, Page)
        latest = page.metadata.resource_version
        if not _has_reached(latest, self._version):  # etcd was restored
            self._version = ""
            self._set_health(False)
        elif not page.metadata.next_page:
            self._sink.keep_only(await self._take(page, self._version))
            self._version = latest
            self._confirmed(started)
        elif await self._catch_up(latest):
            self._confirmed(started)
        else:
            self._version = ""

    async def _catch_up(self, version: str) -> bool:
        """Watches for as long as that brings us nearer. In a quiet collection, only a bookmark does."""
        before = ""
        while self._version != before and not _has_reached(self._version, version):
            before = self._version
            await self._watch(_CATCH_UP_SECONDS, until=version)
        return _has_reached(self._version, version)

    def _confirmed(self, at: float) -> None:
        self.confirmed_at, self._must_confirm = at, False
        self._on_health()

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

    async def _watch(self, seconds: int, until: str = "") -> None:
        """Ends early at the version `until`."""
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
                for line in filter(None, lines):
                    self._apply(self._client.decode(line, _Event))
                    if time.monotonic() > self._slice_ends:
                        await self._next_slice()
                if until and _has_reached(self._version, until):
                    return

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


def _has_reached(version: str, goal: str) -> bool:
    """An aggregated API may have versions that are not numbers. Those cannot be ordered."""
    return int(version) >= int(goal) if version.isdecimal() and goal.isdecimal() else version == goal
