"""Follows the pods between audits, and writes each disruption to the archive as it happens."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from trimtab.errors import TrimtabError
from trimtab.kube.credentials import Credentials
from trimtab.kube.resources import Resource
from trimtab.live.lifecycle import background, in_thread
from trimtab.live.logs import Log
from trimtab.live.mirror import Mirror
from trimtab.objects.decoder import Decoder, Json
from trimtab.objects.kinds import KINDS, KubeObject
from trimtab.objects.pod import Pod
from trimtab.sentinel.archive import ArchiveError, recall, record
from trimtab.sentinel.disruptions.actors import Statement
from trimtab.sentinel.disruptions.record import REMEMBERED, Disruption, Known, Period
from trimtab.sentinel.disruptions.tracker import Tracker
from trimtab.sentinel.sources.connection import connect
from trimtab.sentinel.sources.events import EVENT, OF_DISRUPTIONS, statement_in

_KINDS = ("Pod", "Node", "Service", "ReplicaSet", "ReplicationController", "StatefulSet", "Job")
_TICK_SECONDS, _REVIEW_SECONDS, _RETRY_SECONDS, _FIRST_LIST_SECONDS = 0.5, 15, 300, 60
_FOR_EVER = datetime.max.replace(tzinfo=UTC)
_log = Log(__name__)


class _Listening(Decoder):
    def __init__(self) -> None:
        super().__init__()
        self.hear: Callable[[Statement], None] = lambda statement: None

    def decode(self, kind: str, data: Json) -> KubeObject | None:
        if kind != EVENT.name:
            return super().decode(kind, data)
        if statement := statement_in(data):
            self.hear(statement)
        return None


class Following:
    def __init__(self, log_in: Callable[[], Credentials], timeout: float, archive: Path, cluster_name: str) -> None:
        self._log_in, self._timeout, self._archive, self._name = log_in, timeout, archive, cluster_name
        self._tracker: Tracker | None = None
        self._pods: Mapping[str, Pod] = {}
        self._periods: list[Period] = []  # those that the archive does not hold in full
        self._in_step = False
        self._problem = "the first list of the pods has not ended"
        self._tried = asyncio.Event()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """The block begins once the pods are followed, or it is clear that they will not be soon."""
        try:
            async with background(self._keep_following()):
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._tried.wait(), _FIRST_LIST_SECONDS)
                yield
        finally:
            self._mark(self._in_step)
            with suppress(ArchiveError):
                record(self._archive, self._name, self._unsaved(), self._periods)

    def known(self) -> Known:
        """What the archive may not hold yet. Whatever happens during an audit is left for the next."""
        periods = list(self._periods)
        if self._in_step:
            periods[-1] = Period(periods[-1].since, _FOR_EVER)
        found = dict(self._tracker.disruptions) if self._tracker else {}
        return Known(found, periods, "" if self._in_step else self._problem)

    def pod(self, key: str) -> Pod | None:
        """Safe in any thread. An audit that lists an equal pod keeps this one, so that no pod is in memory twice."""
        return self._pods.get(key)

    async def _keep_following(self) -> None:
        """Audits go on without it, as they must under a role that may only list."""
        while True:
            try:
                await self._follow()
            except TrimtabError as error:
                self._in_step, self._problem = False, str(error)
                _log.warning("Cannot follow the pods, so only what audits find is recorded", error=self._problem)
            self._tried.set()
            await asyncio.sleep(_RETRY_SECONDS)

    async def _follow(self) -> None:
        resources = [Resource.of(KINDS[kind]) for kind in _KINDS]
        resources += [Resource(EVENT.name, EVENT.api_version, EVENT.plural, fields) for fields in OF_DISRUPTIONS]
        async with await connect(self._log_in, self._timeout) as client:
            mirror = Mirror(client, decoder := _Listening(), resources)
            tracker = self._tracker = Tracker(mirror.cluster, await in_thread(self._recalled))
            decoder.hear, self._pods = tracker.heard, mirror.cluster.pods
            async with mirror.running():
                with suppress(TrimtabError):
                    await mirror.wait_synced()
                if not mirror.healthy:
                    self._problem = mirror.problem() or ""
                    self._tried.set()
                    await mirror.wait_synced(patient=True, fix="grant `watch` beside `list`")
                mirror.listeners.append(lambda old, new: tracker.changed(old, new, _now(), late=not mirror.healthy))
                await self._keep_saving(mirror, tracker)

    def _recalled(self) -> list[Disruption]:
        with suppress(ArchiveError):  # the audit reports it
            return list(recall(self._archive, self._name, _now() - REMEMBERED).disruptions.values())
        return []

    async def _keep_saving(self, mirror: Mirror, tracker: Tracker) -> None:
        due, is_saved = 0.0, False
        while True:
            self._mark(mirror.healthy)
            self._problem = mirror.problem() or ""
            self._tried.set()
            if is_due := mirror.healthy and time.monotonic() >= due:
                tracker.review(_now(), _now() - REMEMBERED)
                due = time.monotonic() + _REVIEW_SECONDS
            if is_due or tracker.unsaved or not is_saved:
                is_saved = await self._save(tracker)
            await asyncio.sleep(_TICK_SECONDS)

    def _mark(self, in_step: bool) -> None:
        if in_step:
            since = self._periods.pop().since if self._in_step else _now()
            self._periods.append(Period(since, _now()))
        self._in_step = in_step

    def _unsaved(self) -> list[Disruption]:
        return [self._tracker.disruptions[id] for id in self._tracker.unsaved] if self._tracker else []

    async def _save(self, tracker: Tracker) -> bool:
        """With the time up to which they are complete, so that after a crash the gap begins where the record ends."""
        found = self._unsaved()
        with suppress(ArchiveError):  # the next audit reports it, and they are kept until it can be written
            await in_thread(partial(record, self._archive, self._name, found, list(self._periods)))
            tracker.unsaved -= {each.id for each in found if tracker.disruptions[each.id] is each}
            del self._periods[:-1]
            return True
        return False


def _now() -> datetime:
    return datetime.now(UTC)
