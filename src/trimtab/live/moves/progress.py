"""What one cycle has done so far, and what it makes of each move's end."""

import time
from datetime import UTC, datetime, timedelta

from trimtab.descheduling.cycle.brake import Attempt, Halt, incident
from trimtab.descheduling.cycle.flight import Flight, Result
from trimtab.descheduling.cycle.pipeline import Pipeline
from trimtab.descheduling.plan import Move
from trimtab.live.moves.executor import Services
from trimtab.live.state.store import State
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine

_PATIENCE_SECONDS = 30


class Progress:
    def __init__(self, services: Services, engine: Engine) -> None:
        settings = services.settings
        self.timeout = timedelta(seconds=settings.recovery_timeout)
        self.pipeline = Pipeline(services.mirror.cluster, engine, self.timeout)
        self.evicted: list[Move] = []
        self.in_doubt: list[Move] = []
        """Evictions that got no answer or began a migration. They may yet happen, so they count against the limits."""
        self.failures: list[str] = []
        self.halt: Halt | None = None
        self.steers = settings.options.steer
        self.attempts = 0
        self._deadline = time.monotonic() + settings.cycle_deadline
        self._services, self._store, self._reporter = services, services.store, services.reporter

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def is_long_over(self) -> bool:
        """Only a long grace period keeps a move going for so long. It is stored, so the next cycle can judge it."""
        return self.seconds_left < -2 * self.timeout.total_seconds() - _PATIENCE_SECONDS

    @property
    def spent(self) -> tuple[Move, ...]:
        surging = (
            flight.move for flight in self.pipeline.flights if flight.move not in (*self.evicted, *self.in_doubt)
        )
        return (*self.evicted, *self.in_doubt, *surging, *self._services.evacuations.moves)

    async def confirm_view(self, anew: bool = False) -> None:
        """Sits out an outage for as long as the cycle has left."""
        await self._services.confirm_view(max(self.seconds_left, _PATIENCE_SECONDS), anew)

    def is_halted(self) -> bool:
        """Once it is, it stays so for the cycle."""
        if not self.halt and (halt := self._store.state.brake.halt() or incident(self._services.mirror.cluster)):
            self.halt = halt
            self._reporter.braked(halt, self._store)
        return self.halt is not None

    def may_go_on(self) -> bool:
        return not self.is_halted() and self.seconds_left > 0

    def landed(self, flight: Flight, replacement: Pod) -> None:
        move = flight.move
        if flight.miss:
            self._reporter.missed(move, replacement, flight.miss)
            self.back_off(move.workload, flight.miss)
        elif move.replaced:
            self._reporter.landed(move, replacement)
        if flight.steered:
            gated = self._services.steering.was_gated(flight)
            self._reporter.steered(move, replacement, gated=gated, was_on=self.steers)
            if self.steers and not (gated and replacement.node_name == move.to):
                self.steers = False
                self.pipeline.discard()

    def conclude(self, flight: Flight, attempt: Attempt) -> None:
        move = flight.move
        if flight.miss and flight.replacement and not flight.landing:
            self._reporter.missed(move, flight.replacement, flight.miss)
            self.back_off(move.workload, flight.miss)
        if flight.surges and not flight.has_relapsed:
            self._reporter.surged(move, completed=flight.retired, why=flight.why)
        if flight.result is Result.FAILED:
            self._reporter.unrecovered(move, flight.replacement, flight.why)
            self.fail(attempt, flight.replacement, flight.why)
        elif flight.result is Result.SUCCEEDED:
            dark = self._store.state.brake.dark(self._services.mirror.cluster)
            self._store.change(lambda state: state.brake.succeed(attempt, dark))
        else:
            self._store.change(lambda state: state.brake.forget(attempt))
            if flight.unwanted:
                self._reporter.unwanted(move, flight.why)
            elif flight.why:
                self.pipeline.bar(flight.command, flight.why)

    def fail(self, attempt: Attempt, replacement: Pod | None, why: str) -> None:
        now = datetime.now(UTC)

        def record(state: State) -> None:
            state.brake.fail(attempt, replacement, why, state.backoff.add(attempt.workload, why, now))

        self._store.change(record)
        self.failures.append(why)
        self.pipeline.leave_alone[attempt.workload] = why
        self.pipeline.discard()

    def back_off(self, workload: str, why: str) -> None:
        now = datetime.now(UTC)
        self._store.change(lambda state: state.backoff.add(workload, why, now))
        self.pipeline.leave_alone[workload] = why
        self.pipeline.discard()
