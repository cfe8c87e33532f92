"""Keeps a Cluster in step with the API server."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from typing import Self

import msgspec

from trimtab.cluster.state import Cluster
from trimtab.errors import InputError
from trimtab.kube.client import Client
from trimtab.kube.errors import KubeError, combine
from trimtab.kube.resources import Resource, unchecked_admission
from trimtab.kube.watch import Follower, metadata_of
from trimtab.live.lifecycle import background
from trimtab.live.logs import Log
from trimtab.live.quarantine import Quarantine
from trimtab.objects.decoder import Decoder
from trimtab.objects.kinds import KubeObject
from trimtab.objects.pod import Pod

Listener = Callable[[KubeObject | None, KubeObject | None], None]
"""Called with the old and the new object, after the cluster has changed. None stands for absent."""

_PROOFS_APART_SECONDS = 0.008  # each opens a TLS connection, and twenty at once would hold up the webhook
_log = Log(__name__)


class Mirror:
    """Use as `async with Mirror(client).running() as mirror`, then `await mirror.wait_synced()`.

    It changes `cluster` only between awaits, on the event loop. Decide nothing unless it is `healthy`.
    """

    def __init__(
        self, client: Client, decoder: Decoder | None = None, resources: Iterable[Resource] | None = None
    ) -> None:
        """`resources` defaults to every kind that the decoder reads."""
        self.cluster = Cluster()
        self.decoder = decoder or Decoder()
        self.listeners: list[Listener] = []
        self.adjust: Callable[[KubeObject], KubeObject] = lambda obj: obj
        """Sees each arriving object and gives what to store, so that an event cannot undo an assumed binding."""
        self.unreadable: dict[tuple[str, str], str] = {}
        """Kind and key to the cause, for objects that cannot be decoded and may matter to any node.

        Their last readable state stays. Pods and nodes are not here, but in `quarantine`.
        """
        self.quarantine = Quarantine(self.cluster, self._announce)
        self.on_unreadable: Callable[[str, str, str, str], None] = lambda kind, key, uid, cause: None
        self.healthy = False
        """Every resource has been listed, and no watch is known to be broken."""
        self._changed = asyncio.Event()
        self._outage = False
        self._noted: list[str] = []
        self._aside: Cluster | None = None
        """Holds the Deployments while network policies are withheld, since a surge must know both."""
        resources = map(Resource.of, self.decoder.kinds.values()) if resources is None else resources
        self._followers = [Follower(client, r, _KindSink(self, r.kind), self._review) for r in resources]

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        async with background(*(follower.run() for follower in self._followers)):
            yield self

    def problem(self) -> str | None:
        """Why it is not healthy, in one line."""
        if self.healthy:
            return None
        failures = self._failures()
        waiting = ", ".join(str(follower.resource) for follower in self._followers if not follower.healthy)
        return str(combine(failures)) if failures else f"still reading {waiting}"

    def excused(self) -> list[Resource]:
        """The resources that count as empty, since the server lacks them or withholds them."""
        return [follower.resource for follower in self._followers if follower.excused]

    def notes(self) -> list[str]:
        """What to grant, if something is withheld that a plan should know."""
        return unchecked_admission(self.excused())

    async def wait_synced(self, patient: bool = False, fix: str = "") -> None:
        """Waits for the first full view. Raises if a right is missing, with `fix` as advice.

        If the server cannot be reached it raises too, unless `patient`.
        """
        while not self.healthy:
            await self._wait(lambda: all(follower.healthy or follower.error for follower in self._followers))
            failures = self._failures()
            if failures and (not patient or any(error.is_refusal for error in failures.values())):
                raise combine(failures, fix)
            if failures:
                self._note_outage()
                await self._changed.wait()

    async def wait_healthy(self) -> None:
        await self._wait(lambda: self.healthy)

    async def confirm(self, max_age: float = 0, apart: float = _PROOFS_APART_SECONDS) -> None:
        """Waits for proof that every change up to `max_age` seconds ago has arrived. That takes up to a few seconds.

        A stalled watch, or a server without etcd, looks like a quiet cluster. Call this before what cannot be undone.
        """
        asked = time.monotonic()

        def confirmed() -> bool:
            since = time.monotonic() - max_age if max_age else asked  # proofs age while a slow watch is awaited
            behind = [follower for follower in self._followers if follower.confirmed_at < since]
            for place, follower in enumerate(behind):
                follower.confirm(place * apart)
            return self.healthy and not behind

        await self._wait(confirmed)

    def causes(self) -> dict[tuple[str, str], str]:
        """Kind and key to the cause, for every object that cannot be decoded."""
        return self.unreadable | self.quarantine.causes

    def _announce(self, old: KubeObject | None, new: KubeObject | None) -> None:
        for listener in self.listeners:
            listener(old, new)

    async def _wait(self, condition: Callable[[], bool]) -> None:
        while not condition():
            await self._changed.wait()

    def _failures(self) -> dict[str, KubeError]:
        return {str(follower.resource): follower.error for follower in self._followers if follower.error}

    def _home_of(self, kind: str) -> Cluster:
        return self._aside if self._aside and kind == "Deployment" else self.cluster

    def _pair_surge_kinds(self) -> None:
        withheld = any(each.kind == "NetworkPolicy" for each in self.excused())
        if withheld != bool(self._aside):
            old, self._aside = self._home_of("Deployment"), Cluster() if withheld else None
            for deployment in list(old.all("Deployment").values()):
                old.discard("Deployment", deployment.key)
                self._home_of("Deployment").put(deployment)

    def _review(self) -> None:
        self._pair_surge_kinds()
        was_healthy, self.healthy = self.healthy, all(follower.healthy for follower in self._followers)
        if was_healthy and self._failures():
            self._note_outage()
        elif self.healthy and self._outage:
            self._outage = False
            _log.info("In step with the cluster again")
        if self.healthy and self._noted != (notes := self.notes()):
            self._noted = notes
            for note in notes:
                _log.warning("A right is missing", detail=note)
        self._changed.set()
        self._changed = asyncio.Event()

    def _note_outage(self) -> None:
        if not self._outage:
            _log.warning("Out of step with the cluster; deciding nothing until that ends", error=self.problem())
        self._outage = True


class _KindSink:
    def __init__(self, mirror: Mirror, kind: str) -> None:
        self._mirror, self._kind = mirror, kind

    @property
    def _cluster(self) -> Cluster:
        return self._mirror._home_of(self._kind)

    def put(self, data: msgspec.Raw) -> str:
        mirror = self._mirror
        try:
            new = mirror.decoder.decode(self._kind, data)
        except InputError as error:
            return self._reject(data, str(error))
        if new is None:
            return metadata_of(data).key
        self._forgive(new.key)
        new, old = mirror.adjust(mirror.quarantine.shown(new)), self._cluster.get(self._kind, new.key)
        if isinstance(old, Pod) and isinstance(new, Pod) and old.uid != new.uid:  # Made again between two lists.
            self._discard(old.key)
            old = None
        self._cluster.put(new)
        mirror._announce(old, new)
        return new.key

    def remove(self, key: str) -> None:
        self._discard(key)
        self._forgive(key)

    def keep_only(self, keys: set[str]) -> None:
        known = self._cluster.all(self._kind)
        for key in (*known, *(key for kind, key in self._mirror.causes() if kind == self._kind)):
            if key not in keys:
                self.remove(key)

    def _discard(self, key: str) -> None:
        if (old := self._cluster.get(self._kind, key)) is not None:
            self._cluster.discard(self._kind, key)
            self._mirror._announce(old, None)

    def _forgive(self, key: str) -> None:
        if self._mirror.unreadable or self._mirror.quarantine.causes:
            self._mirror.unreadable.pop((self._kind, key), None)
            self._mirror.quarantine.forget(self._kind, key)

    def _reject(self, data: msgspec.Raw, cause: str) -> str:
        mirror, metadata = self._mirror, metadata_of(data)
        identity = self._kind, metadata.key
        is_news = cause not in (mirror.unreadable.get(identity), mirror.quarantine.causes.get(identity))
        if not mirror.quarantine.confine(self._kind, data, cause):
            mirror.unreadable[identity] = cause
        elif self._kind == "Pod":  # What it was before must not be evicted, nor counted as Ready.
            self._discard(metadata.key)
        if is_news:
            _log.error("Cannot read an object", error=cause)
            mirror.on_unreadable(self._kind, metadata.key, metadata.uid, cause)
        return metadata.key
