"""Carries out preemptions, while other pods are being scheduled."""

import asyncio
import time

from trimtab.errors import TrimtabError
from trimtab.kube.client import STRATEGIC_PATCH
from trimtab.kube.errors import ApiError, KubeError
from trimtab.kube.resources import PODS
from trimtab.live.scheduler.binder import Binder
from trimtab.live.scheduler.parts import Parts
from trimtab.live.scheduler.statuses import condition
from trimtab.objects.pod import Pod
from trimtab.scheduling.contract import FAULTS
from trimtab.scheduling.framework import Preemption, Unschedulable
from trimtab.scheduling.queue import Entry, Place
from trimtab.scheduling.queue_hints import Change

_CONNECTIONS = 16
_WATCH_SECONDS = 30


class Preemptor:
    def __init__(self, parts: Parts, binder: Binder) -> None:
        self._parts, self._binder = parts, binder
        self._tasks: set[asyncio.Task[None]] = set()
        self._connections = asyncio.Semaphore(_CONNECTIONS)
        self._evicting: dict[str, asyncio.Event] = {}  # by UID; set once the watch shows that the victim is leaving

    @property
    def busy(self) -> bool:
        return bool(self._tasks)

    def start(self, entry: Entry, pod: Pod, preemption: Preemption, awaits: frozenset[Change]) -> None:
        """Holds the room at once. The pod stays out of the queue until its victims show as leaving."""
        parts, node = self._parts, preemption.node
        for other in list(parts.cluster.nominated.get(node, {}).values()):
            if other.priority < pod.priority and other.scheduler_name in parts.engine.profiles:
                parts.assumptions.nominate(other, "")
                parts.reporter.displaced(other, pod)
                parts.waiting.wake(other.key)
        parts.assumptions.nominate(pod, node)
        parts.metrics.victims.observe(len(preemption.victims))
        task = asyncio.create_task(self._run(entry, preemption, awaits))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def on_leaving(self, pod: Pod) -> None:
        if seen := self._evicting.pop(pod.uid, None):
            seen.set()

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def _run(self, entry: Entry, preemption: Preemption, awaits: frozenset[Change]) -> None:
        parts, node, started = self._parts, preemption.node, time.monotonic()
        evictions = (self._evict(victim, entry, node) for victim in preemption.victims)
        try:
            for error in filter(None, await asyncio.gather(*evictions, return_exceptions=True)):
                raise error
        except FAULTS as error:
            parts.retry(entry, error, started)
            return
        parts.waiting.park(entry, awaits)
        remaining = map(parts.current, preemption.victims)
        if not any(victim and victim.node_name for victim in remaining):
            parts.waiting.activate([entry.pod.key])

    async def _evict(self, victim: Pod, entry: Entry, node: str) -> None:
        if self._binder.call_off(victim, Unschedulable(f"preempted by {entry.pod.key} before it was bound")):
            self._parts.reporter.preempted(victim, entry.pod, node)
            return
        while seen := self._evicting.get(victim.uid):  # for another preemptor, which may yet give up
            await seen.wait()
        seen = self._evicting[victim.uid] = asyncio.Event()
        try:
            if await self._delete(victim, entry, node):
                async with asyncio.timeout(_WATCH_SECONDS):
                    await seen.wait()
        except (KubeError, TimeoutError) as error:
            cause = str(error) or "its deletion was accepted but has not been seen"
            raise TrimtabError(f"preempting {victim.key}: {cause}") from error
        finally:
            if not seen.is_set():
                self._evicting.pop(victim.uid).set()

    async def _delete(self, victim: Pod, entry: Entry, node: str) -> bool:
        """False if there turned out to be no need."""
        client, pod = self._parts.client, entry.pod
        message = f"{pod.scheduler_name}: preempting to accommodate a higher priority pod"
        async with self._connections:
            if not self._still_wanted(victim, entry, node):
                return False
            target = condition("DisruptionTarget", "True", "PreemptionByScheduler", message)
            patch = {"metadata": {"uid": victim.uid}, "status": {"conditions": [target]}}
            try:
                await client.request("PATCH", PODS.path(victim.key, "status"), patch, content_type=STRATEGIC_PATCH)
                await client.request("DELETE", PODS.path(victim.key), {"preconditions": {"uid": victim.uid}})
            except ApiError as error:
                if error.status == 404 or (error.status in (409, 422) and "uid" in error.message.lower()):
                    return True  # It is gone, or another pod has its name. The watch will say so.
                raise
        self._parts.reporter.preempted(victim, pod, node)
        return True

    def _still_wanted(self, victim: Pod, entry: Entry, node: str) -> bool:
        latest, pod = self._parts.current(victim), self._parts.current(entry.pod)
        in_the_way = latest is not None and latest.node_name == node and not latest.terminating
        nominated = entry.place is Place.TAKEN and pod is not None and pod.nominated_node == node
        return in_the_way and nominated and node in self._parts.cluster.nodes
