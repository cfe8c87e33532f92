"""Carries out what the pipeline decides: stores a move, starts it, and follows it to its end.

It is one task, so nothing here races with anything else here.
"""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from typing import TypeVar

from trimtab.descheduling.cycle.brake import Attempt
from trimtab.descheduling.cycle.flight import Flight, Result, Stage
from trimtab.descheduling.eligibility.budgets import budget_objection
from trimtab.descheduling.planner.candidate import Command
from trimtab.descheduling.policy.reading import Policy
from trimtab.descheduling.ways import Way
from trimtab.kube.errors import KubeError, NotLeader
from trimtab.live.logs import Log
from trimtab.live.moves.changes import Changes
from trimtab.live.moves.disruptions import Disruptions
from trimtab.live.moves.evictions import Cause
from trimtab.live.moves.executor import Services
from trimtab.live.moves.progress import Progress
from trimtab.live.moves.ways.way import Needs
from trimtab.live.stopping import check_running

T = TypeVar("T")
_UNDO_SECONDS = 15
_STATE_SECONDS = 1
_RETIRE_PAUSE_SECONDS = 2
_WORTH_RETRYING = (Cause.BUDGET, Cause.STALE_BUDGET, Cause.THROTTLED, Cause.NO_ANSWER)
"""Giving a pod back after an eviction that may yet happen could lose both it and its replacement."""
_log = Log(__name__)


def _now() -> datetime:
    return datetime.now(UTC)


class Applier:
    def __init__(self, services: Services, policy: Policy, progress: Progress) -> None:
        self._services, self._progress, self._pipeline = services, progress, progress.pipeline
        self._cluster, self._store = services.mirror.cluster, services.store
        self._disruptions = Disruptions(services, policy, progress)
        self._changes = Changes(services.mirror)
        self._attempts: dict[Flight, Attempt] = {}
        self._landed: set[Flight] = set()
        self._retire_after: dict[Flight, float] = {}
        self._kept: frozenset[Way] = frozenset()  # while the pod that room was made for is awaited

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """However the block ends, holds and surges are undone. Evictions under way stay stored, for the next cycle."""
        try:
            with self._changes.noticed():
                yield
                await self.until(lambda: not self._pipeline.flights or self._progress.is_long_over)
                await self._store.save()
        finally:
            with suppress(TimeoutError):
                async with asyncio.timeout(_UNDO_SECONDS):
                    await self._services.recover()

    async def apply(self, commands: Sequence[Command], held_back: Collection[str] = ()) -> None:
        """Goes on until a fresh plan is due, or no more may start. Moves may still be under way then."""
        pipeline, progress = self._pipeline, self._progress
        pipeline.load(commands, held_back)
        while True:
            await progress.confirm_view()
            await self._follow()
            if not progress.may_go_on():
                return
            if (made := pipeline.end_exclusive()) is not None:
                await self._await_beneficiary(made)
            elif command := pipeline.next(_now()):
                await self._start(command)
            elif pipeline.needs_plan:
                return
            else:
                await self._changes.wait()

    async def until(self, condition: Callable[[], bool]) -> None:
        """Follows the moves under way meanwhile."""
        await self._follow()
        while not condition():
            await self._changes.wait()
            await self._follow()

    async def during(self, work: Awaitable[T]) -> T:
        task = asyncio.ensure_future(work)
        task.add_done_callback(self._changes.wake)
        try:
            await self.until(task.done)
            return task.result()
        finally:
            task.cancel()

    async def await_exits(self, flights: Sequence[Flight]) -> bool:
        """Waits for their old pods to be gone, and says whether there were any."""
        limit = _now() + self._progress.timeout

        def exiting() -> bool:
            return any(pod.terminating for each in flights if (pod := each.old_pod(self._cluster)))

        if were_any := exiting():
            await self.until(lambda: not (exiting() and _now() < limit and self._progress.may_go_on()))
        return were_any and not exiting()

    async def _start(self, command: Command) -> None:
        """The move is stored first. That proves that a failure could be, and shows a pause that has come meanwhile."""
        attempt = Attempt.of(command, self._cluster, _now(), self._progress.timeout)
        self._store.change(lambda state: state.brake.begin(attempt))
        flight = None
        try:
            await self._store.save()
            stored_at = time.monotonic()
            if self._progress.may_go_on() and await self._prepare(command, attempt):
                await self._look_afresh(stored_at)
                if self._progress.may_go_on() and (fresh := self._pipeline.confirm(command, _now())):
                    flight = self._pipeline.launch(fresh, _now())
        finally:
            if flight is None:
                self._store.change(lambda state: state.brake.forget(attempt))
        if flight:
            await self._disturb(flight, attempt)

    async def _look_afresh(self, state_read_at: float = -math.inf) -> None:
        """At the cluster and at the brake. The wait for either can be long enough to make the other stale."""
        await self._progress.confirm_view()
        if time.monotonic() > state_read_at + _STATE_SECONDS:
            await self._store.load()
            await self._progress.confirm_view()
        self._pipeline.advance(_now())

    async def _prepare(self, command: Command, attempt: Attempt) -> bool:
        try:
            for way in self._services.ways:
                await way.prepare(command, attempt)
        except NotLeader:
            raise
        except KubeError as error:
            self._services.reporter.metrics.errors.labels("api").inc()
            _log.error("Cannot prepare a move, so its pod stays", pod=command.move.pod, error=error)
            self._progress.attempts += 1
            self._pipeline.bar(command, f"its move cannot be prepared: {error}")
            return False
        return True

    async def _disturb(self, flight: Flight, attempt: Attempt) -> None:
        disruptions, move = self._disruptions, flight.move
        self._progress.attempts += 1
        failure = await (disruptions.release(flight) if flight.surges else disruptions.evict(move, flight.pod))
        if failure is None:
            self._attempts[flight] = attempt
            return
        self._pipeline.abandon(flight)
        self._pipeline.bar(flight.command, f"moving {move.pod} in this cycle gave: {failure.message}")
        if failure.cause != Cause.NO_ANSWER:  # else it may yet happen, and the next cycle looks
            self._store.change(lambda state: state.brake.forget(attempt))
        if failure.cause == Cause.NO_ANSWER and move.outage:
            self._pipeline.has_outage_in_doubt = True

    async def _follow(self) -> None:
        check_running()
        pipeline, progress = self._pipeline, self._progress
        pipeline.advance(_now())
        for flight in pipeline.flights:
            await self._execute(flight)
        asked = _now()
        if any(flight.is_overdue(asked) for flight in pipeline.flights):
            await progress.confirm_view(anew=True)  # Blame no workload for our own blindness.
            pipeline.advance(_now())
            for flight in (flight for flight in pipeline.flights if flight.is_overdue(asked)):
                flight.expire()
        for flight in pipeline.flights:
            if flight.replacement and flight.landing and flight not in self._landed:
                self._landed.add(flight)
                progress.landed(flight, flight.replacement)
        over = pipeline.collect()
        for flight in over:
            progress.conclude(flight, self._attempts[flight])
        await self._undo_the_rest()
        if any(flight.result is Result.FAILED or flight.miss for flight in over):
            await self._store.save()

    async def _execute(self, flight: Flight) -> None:
        for way in self._services.ways:
            await way.execute(flight)
        if self._pipeline.may_retire(flight, _now()) and time.monotonic() > self._retire_after.get(flight, 0):
            await self._retire(flight)
        if not flight.retired and flight.stage is not Stage.OVER and self._progress.is_halted():
            flight.end(Result.MOOT, "the brake was set")

    async def _retire(self, flight: Flight) -> None:
        """A budget counts the replacement a moment after it is Ready, and has the last word."""
        if budget_objection(flight.old_pod(self._cluster) or flight.pod, self._cluster):
            return
        await self._look_afresh()
        if not self._pipeline.may_retire(flight, _now()) or self._progress.is_halted():
            return
        if refusal := self._pipeline.protection(flight, _now()):
            flight.end(Result.MOOT, f"{flight.move.pod} must stay: {refusal.detail}")
            return
        failure = await self._disruptions.evict(flight.move, flight.pod)
        if failure is None:
            flight.retired = True
            self._services.surges.retire(flight)
            self._changes.wake()
        elif failure.cause in _WORTH_RETRYING:
            self._retire_after[flight] = time.monotonic() + _RETIRE_PAUSE_SECONDS
        else:
            flight.end(Result.MOOT, f"evicting {flight.move.pod} gave: {failure.message}")

    async def _undo_the_rest(self) -> None:
        flights, exclusive, holds = self._pipeline.flights, self._pipeline.exclusive, self._services.holds
        goals = [flight.command.goal for flight in flights] + ([exclusive.goal] if exclusive else [])
        needs = Needs(frozenset(flight.move.uid for flight in flights), frozenset(goal.way for goal in goals))
        released = holds.released
        for way in self._services.ways:
            await way.undo(needs._replace(ways=needs.ways | self._kept))
        if holds.released != released:
            await self._progress.confirm_view(anew=True)

    async def _await_beneficiary(self, flights: Sequence[Flight]) -> None:
        """The scheduler may be backing off from the pod, and until it tries again any other could take its room."""
        if not (flights and (key := flights[0].command.goal.awaits)):
            return
        self._kept = frozenset([flights[0].command.goal.way])
        await self.await_exits(flights)
        limit = _now() + self._progress.timeout
        await self.until(lambda: key not in self._cluster.waiting or _now() > limit)
        self._kept = frozenset()
        if key in self._cluster.waiting:
            _log.warning("Room was made for a pod that is still Pending", pod=key)
            for move in (flight.move for flight in flights):
                self._progress.back_off(move.workload, f"{key} stayed Pending after {move.pod} had made room for it")
            await self._store.save()
