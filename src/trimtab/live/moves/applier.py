"""Carries out what the pipeline decides: stores a move, starts it, and follows it to its end.

It is one task, so nothing here races with anything else here.
"""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import TypeVar

from trimtab.descheduling.cycle.attempts import Attempt
from trimtab.descheduling.cycle.flight import Flight, Result
from trimtab.descheduling.cycle.machine import Cycle
from trimtab.descheduling.planner.candidate import Command
from trimtab.descheduling.ways import Way
from trimtab.kube.errors import KubeError, NotLeader
from trimtab.live.logs import Log
from trimtab.live.moves.changes import Changes
from trimtab.live.moves.disruptions import Disruptions
from trimtab.live.moves.evictions import Cause, Failure
from trimtab.live.moves.services import PATIENCE_SECONDS, Services
from trimtab.live.moves.ways.way import Needs
from trimtab.live.stopping import check_running

T = TypeVar("T")
_UNDO_SECONDS = 15
_STATE_SECONDS = 1
_QUIET_SECONDS = 5
_RETIRE_PAUSE_SECONDS = 2
_WORTH_RETRYING = (Cause.BUDGET, Cause.STALE_BUDGET, Cause.THROTTLED, Cause.NO_ANSWER, Cause.CHANGED)
_log = Log(__name__)


def _now() -> datetime:
    return datetime.now(UTC)


def _may_restart(failure: Failure) -> bool:
    return failure.cause != Cause.EVACUATING and "webhook" in failure.message and "denied" in failure.message


class Applier:
    def __init__(self, services: Services, cycle: Cycle, deadline: float) -> None:
        self._services, self._moves, self._pipeline = services, cycle.moves, cycle.moves.pipeline
        self._cluster, self._store, self._deadline = services.mirror.cluster, services.store, deadline
        self.disruptions = Disruptions(services, cycle.request.policy, cycle.moves, self.confirm_view)
        self._changes = Changes(services.mirror)
        self._retire_after: dict[Flight, float] = {}
        self._synced_at = time.monotonic()
        self._kept: frozenset[Way] = frozenset()  # while the pod that room was made for is awaited

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def longest_move(self) -> timedelta:
        return self._moves.timeout + self._services.settings.options.min_ready

    def may_go_on(self) -> bool:
        return not self._moves.is_halted() and self.seconds_left > 0

    async def confirm_view(self, anew: bool = False) -> None:
        """Sits out an outage for as long as the cycle has left."""
        await self._services.confirm_view(max(self.seconds_left, PATIENCE_SECONDS), anew)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """However the block ends, holds and surges are undone. Evictions under way stay stored, for the next cycle."""
        try:
            with self._changes.noticed():
                yield
                # Only a long grace period keeps a move going for longer. It is stored, so the next cycle can judge it.
                overtime = 2 * self.longest_move.total_seconds() + PATIENCE_SECONDS
                await self.until(lambda: not self._pipeline.flights or self.seconds_left < -overtime)
                await self._store.save()
        finally:
            with suppress(TimeoutError):
                async with asyncio.timeout(_UNDO_SECONDS):
                    await self._services.recover()
            await self._let_go()

    async def _let_go(self) -> None:
        """If that cannot be written, the claims lapse."""
        store = self._store
        store.change(lambda state: state.brake.renew(store.runner, None))
        with suppress(TimeoutError, KubeError):
            async with asyncio.timeout(_QUIET_SECONDS):
                await store.save()

    async def settle_unfinished(self) -> None:
        """Judges the moves that an earlier run or leader began and did not see through, waiting for each to end.

        Without this, a descheduler that dies after each eviction would take down one more service at every start.
        """
        cluster, moves = self._cluster, self._moves
        if not (attempts := moves.unfinished(_now())):
            return
        await self.confirm_view(anew=True)  # The view must be younger than the eviction.
        for attempt in (each for each in attempts if moves.is_awaited(each, _now())):
            _log.info("Waiting for a move that an earlier run began", pod=attempt.pod, workload=attempt.workload)
        await self.until(lambda: not (any(moves.is_awaited(each, _now()) for each in attempts) and self.may_go_on()))
        if not all(attempt.strength.is_regained(cluster) for attempt in attempts):
            await self.confirm_view(anew=True)
        await self._store.load()  # Another process may have judged them meanwhile.
        for attempt in set(attempts).intersection(moves.unfinished(_now())):
            moves.judge_unfinished(attempt, _now())
        await self._store.save()

    async def apply(self) -> None:
        """Goes on until a fresh plan is due, or no more may start. Moves may still be under way then."""
        pipeline = self._pipeline
        while True:
            await self.confirm_view()
            await self._follow()
            await self.settle_unfinished()
            if not self.may_go_on():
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

    async def wait_while(self, condition: Callable[[], bool]) -> None:
        limit = _now() + self.longest_move
        await self.until(lambda: not (condition() and _now() < limit and self.may_go_on()))

    async def _start(self, command: Command) -> None:
        attempt, flight = self._moves.begin(command, _now()), None
        try:
            await self._store.save()
            stored_at = time.monotonic()
            await self._heed_claims()
            is_ours = self._store.state.brake.holds(attempt, _now())
            if is_ours and self.may_go_on() and await self._prepare(command, attempt):
                await self._look_afresh(stored_at)
                flight = self._moves.launch(command, attempt, _now()) if self.may_go_on() else None
        finally:
            if flight is None:
                self._moves.forget(attempt)
        if flight:
            await self._disturb(flight)

    async def _look_afresh(self, state_read_at: float = -math.inf) -> None:
        """At the cluster and at the brake. The wait for either can be long enough to make the other stale."""
        await self.confirm_view()
        if time.monotonic() > state_read_at + _STATE_SECONDS:
            self._moves.renew_claims(_now())  # or a move that is slow to prepare could never start
            await self._store.save()  # a claim counts only as others see it
            await self.confirm_view()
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
            self._moves.give_up(command, f"its move cannot be prepared: {error}")
            return False
        return True

    async def _disturb(self, flight: Flight) -> None:
        disruptions, move = self.disruptions, flight.move
        if failure := await (disruptions.release(flight) if flight.surges else disruptions.evict(move, flight.pod)):
            if _may_restart(failure) and not flight.surges:
                self._moves.denied(flight)
                await self._store.save()
                return
            why = f"moving {move.pod} in this cycle gave: {failure.message}"
            self._moves.abandon(flight, why, may_yet_happen=failure.cause == Cause.NO_ANSWER)

    async def _follow(self) -> None:
        check_running()
        await self._keep_in_step()
        pipeline, failed = self._pipeline, len(self._moves.failures) + len(self._moves.earlier_failures)
        pipeline.advance(_now())
        for flight in pipeline.flights:
            for way in self._services.ways:
                await way.execute(flight)
            if self._moves.is_due(flight, _now()) and time.monotonic() > self._retire_after.get(flight, 0):
                await self._retire(flight)
        asked, certain_until = _now(), None
        if any(flight.is_overdue(asked) for flight in pipeline.flights):
            await self.confirm_view(anew=True)  # Blame no workload for our own blindness.
            pipeline.advance(_now())
            certain_until = asked
        over = self._moves.take_stock(_now(), certain_until)
        await self._undo_the_rest()
        has_failed = len(self._moves.failures) + len(self._moves.earlier_failures) > failed
        if has_failed or any(flight.miss for flight in over):
            await self._store.save()

    async def _keep_in_step(self) -> None:
        """Writes the claims that were renewed or have ended, and sees what others have claimed."""
        store = self._store
        pause = _STATE_SECONDS if self._moves.claims or store.has_changes else _QUIET_SECONDS
        if time.monotonic() > self._synced_at + pause:
            try:
                await store.save()
            except NotLeader:
                raise
            except KubeError as error:
                _log.warning("Cannot renew the claims on workloads", error=error)
            self._synced_at = time.monotonic()
        await self._heed_claims()

    async def _heed_claims(self) -> None:
        if self._moves.heed_claims(_now()):
            await self.confirm_view(anew=True)  # The view must show all that the other process did.

    async def _retire(self, flight: Flight) -> None:
        await self._look_afresh()
        if not self._moves.may_retire(flight, _now()):
            return
        failure = await self.disruptions.retire(flight)
        if failure is None:
            flight.retired = True
            self._services.surges.retire(flight)
            self._changes.wake()
        elif _may_restart(failure):
            self._moves.denied(flight)
        elif failure.cause in (*_WORTH_RETRYING, Cause.GONE):  # if it is gone, the flight is about to see that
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
            await self.confirm_view(anew=True)

    async def _await_beneficiary(self, flights: Sequence[Flight]) -> None:
        """The scheduler may be backing off from the pod, and until it tries again any other could take its room."""
        if not (flights and (key := flights[0].command.goal.awaits)):
            return
        self._kept = frozenset([flights[0].command.goal.way])
        await self.wait_while(lambda: self._moves.are_exiting(flights))
        limit = _now() + self._moves.timeout
        await self.until(lambda: key not in self._cluster.waiting or _now() > limit)
        self._kept = frozenset()
        if key in self._cluster.waiting:
            _log.warning("Room was made for a pod that is still Pending", pod=key)
            for move in (flight.move for flight in flights):
                why = f"{key} stayed Pending after {move.pod} had made room for it"
                self._moves.back_off(move.workload, why, _now())
            await self._store.save()
