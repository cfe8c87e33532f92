"""The queue on a clock: lets pods in, wakes them when the cluster changes, and sleeps until one is due."""

import asyncio
import math
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from numbers import Real

from trimtab.cluster.state import Cluster
from trimtab.errors import PluginError
from trimtab.objects.kinds import KubeObject
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.queue import Entry, Order, Queue
from trimtab.scheduling.queue_hints import Change, changes


class Waiting:
    def __init__(self, queue: Queue, engine: Engine, cluster: Cluster) -> None:
        self.queue = queue
        self._engine, self._cluster = engine, cluster
        self._stirred = asyncio.Event()

    def admit(self, pod: Pod, *, edited: bool = False) -> None:
        """Raises PluginError, and then keeps the pod out until it changes."""
        try:
            unmade = any(each.claim is None for each in pod.resource_claims)  # the claim controller has yet to act
            order = None if unmade or self._engine.profile_for(pod).held_back(pod) else self._order(pod)
        except BaseException:
            self.queue.gate(pod)
            raise
        if order is None:
            self.queue.gate(pod)
            return
        self.queue.add(pod, order)
        if edited:
            self.queue.wake(pod.key)
        self._stirred.set()

    def on_change(self, old: KubeObject | None, new: KubeObject | None) -> None:
        for change in changes(old, new):
            if self.queue.notify(change):
                self._stirred.set()
            if change is Change.ROOM_FREED and isinstance(old, Pod):
                self.activate(self._cluster.nominated.get(old.node_name, ()))

    def activate(self, keys: Iterable[str]) -> None:
        for key in keys:
            self.queue.activate(key)
            self._stirred.set()

    def wake(self, key: str) -> None:
        self.queue.wake(key)
        self._stirred.set()

    def park(self, entry: Entry, awaits: frozenset[Change]) -> None:
        self.queue.park(entry, awaits, time.monotonic())
        self._stirred.set()

    def back_off(self, entry: Entry) -> None:
        self.queue.back_off(entry, time.monotonic())
        self._stirred.set()

    async def until_due(self) -> None:
        while (seconds := self.queue.next_due() - time.monotonic()) > 0:
            self._stirred.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(None if seconds == math.inf else seconds):
                    await self._stirred.wait()

    def _order(self, pod: Pod) -> Order:
        return tuple(map(self._comparable, self._engine.queue_key(pod)))

    def _comparable(self, part: object) -> tuple[int, object]:
        """One key that could not be compared with another would break the queue for every pod."""
        if isinstance(part, int | Real):
            return 0, part
        if isinstance(part, datetime):
            return 0, part.timestamp()
        if isinstance(part, str):
            return 1, part
        plugin = next(iter(self._engine.profiles.values())).at["queueSort"][0]
        raise PluginError(plugin.name, f"queue_key gave a {type(part).__name__}, not a number, a time or text")
