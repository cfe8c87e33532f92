"""One audit from end to end: lock, look, judge, record, and only then notify."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import ExitStack, asynccontextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from trimtab.errors import TrimtabError
from trimtab.formats.text import safe
from trimtab.live.cron import Schedule
from trimtab.live.lifecycle import in_thread
from trimtab.sentinel.archive import Archive, ArchiveError, locked
from trimtab.sentinel.audit import judge, observe, unknown, with_checks
from trimtab.sentinel.disruptions.record import REMEMBERED, Known
from trimtab.sentinel.manifest import Check, Manifest, Severity, Status
from trimtab.sentinel.notify.channels import Channel
from trimtab.sentinel.notify.notices import pass_on, post, reconcile
from trimtab.sentinel.observations import ClusterView, Observations
from trimtab.sentinel.sources.metrics import MetricsSource
from trimtab.sentinel.state import Outbox, State, new_state
from trimtab.sentinel.thresholds import Thresholds

_RETENTION = timedelta(days=90)


@dataclass(frozen=True)
class Result:
    manifest: Manifest
    state: State
    warnings: Sequence[str] = ()


def wall_clock() -> datetime:
    return datetime.now(UTC)


@dataclass
class Sentinel:
    cluster_name: str
    limits: Thresholds = field(default_factory=Thresholds)
    metrics: MetricsSource | None = None
    cluster: Callable[[datetime, Known], ClusterView] | None = None  # blocks, so it is called in a thread
    channels: Sequence[Channel] = ()
    archive: Path | None = None
    retention: timedelta | None = None  # 0 is for ever
    timeout: float = 10.0
    clock: Callable[[], datetime] = wall_clock
    min_severity: Severity = Severity.WARNING  # of what the channels hear
    schedule: Schedule | None = None
    witnessed: Callable[[], Known] = Known  # what `watch` has seen, and may not have archived yet
    # While the archive cannot be used, notifying goes on from memory. `_stored` is what the archive last held.
    _outboxes: dict[str, Outbox] = field(default_factory=dict, init=False)
    _stored: dict[str, Outbox] = field(default_factory=dict, init=False)

    async def audit(self, carried: State | None = None) -> Result:
        """`carried` takes the place of the archive's state."""
        if carried:
            self._recall(carried)
        try:
            async with self._opened() as archive:
                previous = carried or self._recall(archive.state(self.cluster_name) if archive else new_state())
                return await self._audit(archive, previous)
        except ArchiveError as error:
            manifest = unknown(_archive_check(error), self.cluster_name, self.clock())
            return await self._without_archive(manifest, deepcopy(carried) or new_state())

    async def scrape(self) -> None:
        """Count between audits. Whatever fails here fails again in the next audit, which reports it."""
        async with self._opened() as archive:
            if archive and self.metrics:
                state, now = archive.state(self.cluster_name), self.clock()
                view = await self.metrics.read(_last_seen(state), now)
                archive.save(self.cluster_name, observe(view, state, now, self.limits))

    @asynccontextmanager
    async def _opened(self) -> AsyncIterator[Archive | None]:
        """Waits for the lock in a thread that a program which is told to end leaves behind."""
        with ExitStack() as stack:
            yield await in_thread(partial(stack.enter_context, locked(self.archive))) if self.archive else None

    def _recall(self, state: State) -> State:
        self._outboxes, self._stored = reconcile(state.outboxes, self._stored, self._outboxes), deepcopy(state.outboxes)
        return state

    async def _audit(self, archive: Archive | None, previous: State) -> Result:
        now = self.clock()
        seen = await self._look(archive, previous, now)
        manifest, state = judge(seen, previous, now, self.limits, self.cluster_name)
        if self.schedule:
            due = self.schedule.next_after(now)
            period = self.schedule.next_after(due) - due
            manifest = replace(manifest, next_audit=due.astimezone(UTC), period_seconds=period.total_seconds())
        try:
            return await self._record_and_notify(archive, manifest, state, seen.cluster)
        except ArchiveError as error:
            return await self._without_archive(with_checks(manifest, _archive_check(error)), state)

    async def _look(self, archive: Archive | None, previous: State, now: datetime) -> Observations:
        metrics = await self.metrics.read(_last_seen(previous), now) if self.metrics else None
        if self.cluster is None:
            return Observations(metrics)
        known = self._known(archive, previous, now)
        try:
            return Observations(metrics, await in_thread(partial(self.cluster, now, known)))
        except TrimtabError as error:
            return Observations(metrics, cluster_failure=str(error))

    def _known(self, archive: Archive | None, state: State, now: datetime) -> Known:
        """Read before the cluster is, so that no outage is taken as over because of pods that were listed before it."""
        since = min(state.looked or now, now) - REMEMBERED
        stored, live = archive.recall(self.cluster_name, since) if archive else Known(), self.witnessed()
        seen = {id: each for id, each in live.disruptions.items() if each.witnessed}
        return Known(
            {**{each.id: each for each in state.down}, **stored.disruptions, **seen},
            [*stored.followed, *live.followed],
            live.problem,
            {key: each.since for key, each in state.outages.items() if not each.over},
        )

    async def _record_and_notify(
        self, archive: Archive | None, manifest: Manifest, state: State, seen: ClusterView | None
    ) -> Result:
        self._queue(manifest, state)
        if archive:
            retention = self._retention(state)
            # A made-up time must not empty the archive.
            keep_from = min(manifest.audit_timestamp, wall_clock()) - retention if retention else None
            archive.save(self.cluster_name, state, manifest, keep_from, seen)
        self._outboxes, self._stored = state.outboxes, deepcopy(state.outboxes)
        if not any(outbox.waiting for outbox in state.outboxes.values()):
            return Result(manifest, state)
        warnings = await self._deliver(state)
        try:
            if archive:
                archive.save(self.cluster_name, state)
            self._stored = deepcopy(state.outboxes)
        except ArchiveError as error:
            warnings.append(f"{error}; the next audit may repeat this notification")
        return Result(manifest, state, warnings)

    def _retention(self, state: State) -> timedelta:
        """An audit by hand must not delete what the scheduled ones were told to keep."""
        if self.retention is not None:
            state.retention = self.retention.total_seconds()
            return self.retention
        return timedelta() if state.retention == 0 else max(_RETENTION, timedelta(seconds=state.retention or 0))

    async def _without_archive(self, manifest: Manifest, state: State) -> Result:
        self._queue(manifest, state)
        self._outboxes = state.outboxes
        return Result(manifest, state, await self._deliver(state))

    def _queue(self, manifest: Manifest, state: State) -> None:
        """An audit by hand, beside a scheduled one, leaves what is critical for the channels that it was not given."""
        state.outboxes, heard = deepcopy(self._outboxes), manifest.at_least(self.min_severity)
        for channel in self.channels:
            post(state.outboxes.setdefault(channel.name, Outbox()), heard, channel.remind_after)
        for name in state.outboxes.keys() - {channel.name for channel in self.channels}:
            pass_on(state.outboxes[name], manifest)

    async def _deliver(self, state: State) -> list[str]:
        if not self.channels:
            return []
        from trimtab.sentinel.notify.delivery import deliver

        failures = await asyncio.gather(*(deliver(c, state.outboxes[c.name], self.timeout) for c in self.channels))
        return [failure for failure in failures if failure]


def _last_seen(state: State) -> datetime | None:
    return max((process.seen for process in state.processes), default=None)


def _archive_check(error: ArchiveError) -> Check:
    return Check("archive", Status.UNKNOWN, safe(str(error)))
