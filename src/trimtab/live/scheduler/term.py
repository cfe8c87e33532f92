"""One term as the leader. It begins from the mirrored cluster alone, and leaves no assumption behind."""

import asyncio
import math
import time
from contextlib import suppress
from functools import partial

from trimtab.errors import TrimtabError
from trimtab.kube.client import Client
from trimtab.live.events import EventWriter
from trimtab.live.lifecycle import background
from trimtab.live.logs import Log
from trimtab.live.mirror import Mirror
from trimtab.live.scheduler.assumptions import Assumptions
from trimtab.live.scheduler.binder import Binder
from trimtab.live.scheduler.cycle import Cycle
from trimtab.live.scheduler.devices.writer import ClaimWriter
from trimtab.live.scheduler.extenders import Extenders
from trimtab.live.scheduler.lanes import CONNECTIONS
from trimtab.live.scheduler.manifests import Manifests
from trimtab.live.scheduler.metrics import Metrics
from trimtab.live.scheduler.parts import Parts
from trimtab.live.scheduler.preemptor import Preemptor
from trimtab.live.scheduler.reporter import Reporter
from trimtab.live.scheduler.settings import Settings
from trimtab.live.scheduler.statuses import Statuses
from trimtab.live.scheduler.waiting import Waiting
from trimtab.objects.kinds import KubeObject
from trimtab.objects.node import Node
from trimtab.objects.pod import Pod
from trimtab.scheduling.contract import FAULTS
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.queue import Place, Queue
from trimtab.scheduling.queue_hints import is_edited

_STATUS_WRITERS = 8
_EVENT_WRITERS = CONNECTIONS  # so that Events keep pace with bindings once they no longer yield
_EVENTS_URGENT = 10_000  # half of what the writer can hold of one type
_EVENTS_YIELD_SECONDS = 30
_STOP_SECONDS = 3
_QUEUES = (Place.ACTIVE, Place.BACKOFF, Place.PARKED, Place.GATED)
_log = Log(__name__)


class Term:
    def __init__(
        self,
        settings: Settings,
        engine: Engine,
        client: Client,
        mirror: Mirror,
        manifests: Manifests,
        extenders: Extenders,
        events: EventWriter,
        metrics: Metrics,
    ) -> None:
        config, cluster = settings.config, mirror.cluster
        self._settings, self._mirror, self._manifests, self._events = settings, mirror, manifests, events
        self._queue = Queue(config.pod_initial_backoff_seconds, config.pod_max_backoff_seconds, settings.longest_parked)
        waiting = Waiting(self._queue, engine, cluster)
        self._statuses = Statuses(client, self._lookup)
        reporter, assumptions = Reporter(metrics, events, self._statuses), Assumptions(cluster, waiting.on_change)
        claims = ClaimWriter(mirror, client, waiting.on_change)
        self._parts = Parts(engine, cluster, client, extenders, metrics, reporter, waiting, assumptions, claims)
        self._binder = Binder(self._parts)
        self._preemptor = Preemptor(self._parts, self._binder)
        self._yielding_since: float | None = None

    async def run(self) -> None:
        settings = self._settings
        writers = (self._statuses.work() for _ in range(_STATUS_WRITERS))
        async with self._events.running(_EVENT_WRITERS, settings.qps, settings.burst), background(*writers):
            try:
                self._begin()
                await Cycle(self._parts, self._binder, self._preemptor, self._until_fit).run()
            finally:
                await self._end()

    def _begin(self) -> None:
        parts, mirror = self._parts, self._mirror
        mirror.adjust, mirror.on_unreadable = parts.assumptions.adjust, self._on_unreadable
        mirror.listeners.append(self._on_change)
        self._events.turn = self._events_turn
        parts.metrics.binding.set_function(self._binder.__len__)
        for place in _QUEUES:
            parts.metrics.pending.labels(place).set_function(partial(self._queue.sizes.__getitem__, place))
        ours = [pod for pod in parts.cluster.waiting.values() if pod.scheduler_name in parts.engine.profiles]
        for pod in sorted(ours, key=lambda pod: (pod.created.timestamp() if pod.created else 0, pod.key)):
            self._admit(pod)
        for (kind, key), cause in mirror.causes().items():
            self._on_unreadable(kind, key, "", cause)
        _log.info("Scheduling", profiles=",".join(parts.engine.profiles), waiting=len(ours))

    async def _end(self) -> None:
        self._preemptor.stop()
        self._yielding_since = -math.inf
        try:
            await self._binder.stop(_STOP_SECONDS)
        finally:
            with suppress(ValueError):
                self._mirror.listeners.remove(self._on_change)
            self._mirror.adjust, self._mirror.on_unreadable = (lambda arriving: arriving), (lambda *_: None)
            self._parts.assumptions.clear()
            self._parts.claims.stop()
            self._parts.metrics.binding.set_function(float)
            self._queue.sizes.clear()

    async def _until_fit(self) -> None:
        await self._mirror.wait_healthy()
        self._parts.client.before_write()  # Raises if the Lease has run out, which ends the term.

    async def _events_turn(self) -> None:
        """An Event costs the API server as much as a binding, so in a burst the bindings go first."""
        while self._binder.busy or self._preemptor.busy:
            now = time.monotonic()
            self._yielding_since = self._yielding_since or now
            if self._events.backlog >= _EVENTS_URGENT or now > self._yielding_since + _EVENTS_YIELD_SECONDS:
                return
            await asyncio.sleep(0.2)
        if not self._events.backlog:
            self._yielding_since = None

    def _on_change(self, old: KubeObject | None, new: KubeObject | None) -> None:
        if new is None and old is not None:
            self._parts.assumptions.on_deleted(old)
        if isinstance(new, Pod):
            self._on_pod(old if isinstance(old, Pod) else None, new)
        elif isinstance(old, Pod):
            self._on_pod_done(old)
            self._preemptor.on_leaving(old)
        elif new is None and isinstance(old, Node):
            for pod in list(self._parts.cluster.pods_on(old.key)):
                self._binder.call_off(pod, TrimtabError(f'node "{old.key}" was deleted before the pod was bound'))
            self._parts.waiting.activate(self._parts.cluster.nominated.get(old.key, ()))
        else:
            self._parts.claims.on_change(old, new)
        self._parts.waiting.on_change(old, new)

    def _on_pod(self, old: Pod | None, new: Pod) -> None:
        if new.deleted:
            self._preemptor.on_leaving(new)
        if new.scheduler_name not in self._parts.engine.profiles:
            return
        if not self._parts.assumptions.real(new).waiting:
            self._on_pod_done(new)
        elif new.key not in self._queue or old is None or is_edited(old, new):
            self._admit(new, edited=old is not None)

    def _on_pod_done(self, pod: Pod) -> None:
        if pod.key in self._queue:
            self._queue.remove(pod.key)
            self._binder.call_off(pod, TrimtabError("the pod no longer waits for a node"))

    def _admit(self, pod: Pod, *, edited: bool = False) -> None:
        try:
            self._parts.waiting.admit(pod, edited=edited)
        except FAULTS as error:
            self._parts.reporter.failed(pod, error, time.monotonic())

    def _on_unreadable(self, kind: str, key: str, _: str, cause: str) -> None:
        if kind == "Pod" and (ours := self._manifests.unreadable_pods.get(key)):
            self._parts.reporter.unreadable(key, *ours, cause)

    def _lookup(self, key: str) -> tuple[Pod, Pod] | None:
        pod = self._parts.cluster.pods.get(key)
        return (pod, self._parts.assumptions.real(pod)) if pod else None
