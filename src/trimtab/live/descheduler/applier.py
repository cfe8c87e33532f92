"""Carries out moves: checks each again, evicts, waits for the replacements, and judges where they landed."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from trimtab.descheduling.execution.waves import Wave, judge, next_wave, recheck
from trimtab.descheduling.plan import Code, Move, Refusal, Skip
from trimtab.descheduling.planner.candidate import Command
from trimtab.descheduling.policy.reading import Policy
from trimtab.kube.client import Client
from trimtab.kube.errors import KubeError, MissingRights, NotLeader
from trimtab.live.descheduler.backoff import Backoff
from trimtab.live.descheduler.evacuations import Evacuations
from trimtab.live.descheduler.evictions import Cause, Failure, evict
from trimtab.live.descheduler.flights import Flight, Flights
from trimtab.live.descheduler.holds import Holds
from trimtab.live.descheduler.reporter import Reporter
from trimtab.live.descheduler.settings import Settings
from trimtab.live.descheduler.tracing import Span
from trimtab.live.logs import Log
from trimtab.live.mirror import Mirror
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine

FRESH_SECONDS = 10
"""Every eviction rests on a view that was confirmed at most this long ago."""
_WAVE_SECONDS = 30  # After that, the moves that a wave has not started are planned again.
_BUDGET_SECONDS = 5
_PATIENCE_SECONDS = 30
_log = Log(__name__)


class StaleData(KubeError):
    """Our view of the cluster cannot be trusted, so the cycle ends."""


@dataclass(frozen=True, slots=True)
class Services:
    """What every cycle of a process works with."""

    settings: Settings
    client: Client
    mirror: Mirror
    reporter: Reporter
    backoff: Backoff
    evacuations: Evacuations
    span: Span
    holds: Holds


@dataclass(slots=True)
class Progress:
    """What one cycle has done so far."""

    deadline: float
    evicted: list[Move] = field(default_factory=list)
    in_doubt: list[Move] = field(default_factory=list)
    """Evictions that got no answer or began a migration. They may yet happen, so they count against the limits."""
    replacements: set[str] = field(default_factory=set)
    leave_alone: dict[str, str] = field(default_factory=dict)
    refused: list[Skip] = field(default_factory=list)
    attempts: int = 0

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()


class Applier:
    def __init__(self, services: Services, policy: Policy, engine: Engine, progress: Progress) -> None:
        self._services, self._policy, self._engine, self._progress = services, policy, engine, progress
        self._mirror, self._reporter = services.mirror, services.reporter
        self._cluster = services.mirror.cluster

    async def confirm_view(self, anew: bool = False) -> None:
        """Sits out an outage for as long as the cycle has left. With `anew`, no earlier proof will do."""
        max_age = 0 if anew else FRESH_SECONDS
        try:
            await asyncio.wait_for(self._mirror.confirm(max_age), max(self._progress.seconds_left, _PATIENCE_SECONDS))
        except TimeoutError:
            raise StaleData(f"evicting nothing on stale data: {self._mirror.problem() or 'a watch stalled'}") from None
        if cause := next(iter(self._mirror.unreadable.values()), None):
            raise StaleData(f"evicting nothing, since part of the cluster cannot be read: {cause}")

    async def apply(self, moves: Sequence[Command]) -> None:
        """Goes on until the rest no longer holds and must be planned again, or the cycle's time is up."""
        holds = self._services.holds
        try:
            while moves := self._still_allowed(moves):
                await self.confirm_view()
                if self._progress.seconds_left <= 0:
                    return
                wave = next_wave(moves, self._cluster, self._engine, datetime.now(UTC))
                self._progress.refused += wave.refused
                if self._breaks_a_group(wave):
                    continue
                if not wave.moves or not await self._hold_for(wave.moves) or not await self._run_wave(wave.moves):
                    return
                goal, moves = wave.moves[0].goal, wave.waiting
                if all(move.goal is not goal for move in moves):
                    if goal.awaits and not await self._await_binding(goal.awaits, wave.moves):
                        return
                    if await holds.release():
                        await self.confirm_view(anew=True)
        finally:
            await holds.release()

    def _still_allowed(self, moves: Sequence[Command]) -> list[Command]:
        """A group is dropped whole if one of its workloads is to be left alone."""
        barred = self._progress.leave_alone
        broken = {move.move.group for move in moves if move.move.workload in barred} - {None}
        return [move for move in moves if move.move.workload not in barred and move.move.group not in broken]

    def _breaks_a_group(self, wave: Wave) -> bool:
        """Asks of a whole group, before its first pod goes, what `_launch` asks of each. It bars the workload."""
        groups, now = {move.move.group for move in wave.moves} - {None}, datetime.now(UTC)
        members = (move for move in (*wave.moves, *wave.waiting) if move.move.group in groups)
        return any(self._starting(move.move, now) for move in members if move.move.pod in self._cluster.pods)

    async def _hold_for(self, moves: Sequence[Command]) -> bool:
        """Whether the nodes are held just as the wave's forecast assumed."""
        holds, nodes = self._services.holds, {node for move in moves for node in getattr(move.goal.way, "nodes", ())}
        if holds.any_but(nodes):
            return False
        try:
            await holds.place(nodes)
        except NotLeader:
            raise
        except KubeError as error:
            self._reporter.metrics.errors.labels("api").inc()
            _log.error("Cannot hold a node, so its pods stay", error=error)
            self._progress.attempts += 1
            self._progress.leave_alone |= {move.move.workload: f"its node cannot be held: {error}" for move in moves}
            return False
        return True

    async def _await_binding(self, key: str, moves: Sequence[Command]) -> bool:
        """The scheduler may be backing off from the pod, and until it tries again any other could take its room."""
        with Flights(self._mirror).following() as changes:
            await changes.wait(lambda: key not in self._cluster.waiting, self._services.settings.recovery_timeout)
        if key not in self._cluster.waiting:
            return True
        _log.warning("Room was made for a pod that is still Pending", pod=key)
        for move in moves:
            self._back_off(move.move, f"{key} stayed Pending after {move.move.pod} had made room for it")
        await self._services.backoff.save(datetime.now(UTC))
        return False

    async def apply_blindly(self, commands: Sequence[Command]) -> None:
        """As upstream: one after the other, with no look at what comes of it."""
        for command in commands:
            move = command.move
            await self.confirm_view()
            pod = self._cluster.pods.get(move.pod)
            if pod and pod.uid == move.uid and self._progress.seconds_left > 0:
                await self._evict(Flight(command, pod))

    async def _run_wave(self, moves: Sequence[Command]) -> bool:
        """Whether all went as planned. If not, the rest (of a group, above all) must be planned again."""
        with Flights(self._mirror).following() as flights:
            stale_at = time.monotonic() + _WAVE_SECONDS
            for move in moves:
                await self.confirm_view()
                if time.monotonic() > min(stale_at, self._progress.deadline):
                    break
                if not await self._launch(move, flights) and move.move.group is not None:
                    break
            await self._see_through(flights)
            return sum(not flight.missed for flight in flights.all) == len(moves)

    async def _launch(self, move: Command, flights: Flights) -> bool:
        now, under_way = datetime.now(UTC), [flight.command for flight in flights.all]
        refusal = recheck(move, self._cluster, self._engine, now, in_flight=under_way) or self._starting(move.move, now)
        if refusal:
            self._progress.refused.append(move.move.refused(refusal))
            return False
        flight = flights.add(move)
        if not (evicted := await self._evict(flight)):
            flights.all.remove(flight)
        return evicted

    def _starting(self, move: Move, now: datetime) -> Refusal | None:
        """An earlier run or leader may have ended before the replacement of its last eviction was Ready."""
        if not move.owner_uid or not self._cluster.pods[move.pod].ready:
            return None
        since = now - timedelta(seconds=self._services.settings.recovery_timeout)
        for pod in self._cluster.pods_of(move.owner_uid):
            if _is_starting(pod) and pod.created and pod.created > since:
                reason = self._progress.leave_alone[move.workload] = f"its new pod {pod.key} is not Ready yet"
                self._progress.attempts += 1
                return Refusal(Code.UNSETTLED, reason)
        return None

    async def _evict(self, flight: Flight) -> bool:
        move = flight.move
        self._progress.attempts += 1
        with self._services.span("EvictPod", {"podName": move.pod, "strategy": move.strategy, "reason": move.reason}):
            failure = await evict(self._services.client, move, self._policy.grace_period_seconds)
        if failure and failure.cause == Cause.NO_ANSWER:
            if await self._went_through(move):
                failure = None
            else:
                self._progress.in_doubt.append(move)
        if failure:
            self._fail(flight, failure)
            return False
        self._progress.evicted.append(move)
        self._reporter.evicted(move)
        return True

    async def _went_through(self, move: Move) -> bool:
        await self.confirm_view(anew=True)
        pod = self._cluster.pods.get(move.pod)
        return pod is None or pod.uid != move.uid or pod.terminating

    def _fail(self, flight: Flight, failure: Failure) -> None:
        move = flight.move
        self._progress.leave_alone[move.workload] = f"evicting {move.pod} in this cycle gave: {failure.message}"
        if failure.cause == Cause.EVACUATING:
            if self._services.evacuations.applies_to(flight.pod):
                self._services.evacuations.add(move)
                self._reporter.evacuating(move)
                return
            self._progress.in_doubt.append(move)
        self._reporter.failed(move, failure, self._policy.eviction_failure_event_notification)
        if failure.cause == Cause.FORBIDDEN:
            raise MissingRights(["create pods/eviction"], "bind it to the descheduler's ClusterRole")

    async def _see_through(self, flights: Flights) -> None:
        def settled() -> bool:
            return all(flight.settled for flight in flights.all)

        await flights.wait(settled, self._services.settings.recovery_timeout)
        if not settled():
            await self.confirm_view(anew=True)  # Blame no workload for our own blindness.
        for flight in flights.all:
            self._conclude(flight)
        await self._services.backoff.save(datetime.now(UTC))
        # A budget refills a moment after the replacement is Ready; a plan made in between would stop short.
        await flights.wait(lambda: all(map(self._refilled, flights.all)), _BUDGET_SECONDS)

    def _conclude(self, flight: Flight) -> None:
        move, replacement = flight.move, flight.replacement
        if replacement:
            self._progress.replacements.add(replacement.uid)
        if move.replaced and not flight.recovered:
            self._progress.leave_alone[move.workload] = f"the replacement of {move.pod} is not Ready"
        if replacement and (miss := self._miss(flight, replacement)):
            flight.missed = True
            self._reporter.missed(move, replacement, miss)
            self._back_off(move, miss)
        elif replacement and replacement.node_name:
            self._reporter.landed(move, replacement)
        if flight.should_recover and not flight.recovered:
            state = f"its replacement {replacement.key} was not Ready" if replacement else "nothing had replaced it"
            why = f"{self._services.settings.recovery_timeout:g}s after evicting {move.pod}, {state}"
            self._reporter.unrecovered(move, replacement, why)
            if move.workload not in self._services.backoff.active(datetime.now(UTC)):
                self._back_off(move, why)

    def _miss(self, flight: Flight, replacement: Pod) -> str | None:
        if replacement.node_name:
            return judge(flight.command, replacement, self._cluster)
        return f"{replacement.key} is still Pending, and was expected on {flight.move.to}" if flight.move.to else None

    def _back_off(self, move: Move, why: str) -> None:
        self._services.backoff.add(move.workload, why, datetime.now(UTC))
        self._progress.leave_alone[move.workload] = why

    def _refilled(self, flight: Flight) -> bool:
        budgets = self._cluster.budgets_for(flight.pod) if flight.recovered else ()
        return all(budget.disruptions_allowed > 0 for budget in budgets)


def _is_starting(pod: Pod) -> bool:
    """A pod that the scheduler has turned down is not starting; the planner allows for those."""
    turned_down = pod.waiting and pod.condition("PodScheduled") is not None
    return not (pod.ready or pod.finished or pod.terminating or turned_down)
