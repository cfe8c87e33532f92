"""The moves of one cycle: what is stored before each begins, and what is made of its end."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.brake import Attempt, incident
from trimtab.descheduling.cycle.flight import Flight, Result, Stage
from trimtab.descheduling.cycle.observer import Observer
from trimtab.descheduling.cycle.pipeline import Pipeline
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.cycle.state import Memory, State
from trimtab.descheduling.eligibility.budgets import budget_objection
from trimtab.descheduling.plan import Halt, Move
from trimtab.descheduling.planner.candidate import Command
from trimtab.objects.pod import Pod


class Moves:
    def __init__(
        self, request: Request, cluster: Cluster, memory: Memory, observer: Observer, timeout: timedelta
    ) -> None:
        self.pipeline, self.timeout = Pipeline(cluster, request.engine, timeout), timeout
        self.evicted: list[Move] = []
        self.in_doubt: list[Move] = []
        """Evictions that got no answer or began a migration. They may yet happen, so they count against the limits."""
        self.failures: list[str] = []
        self.halt: Halt | None = None
        self.steers = request.options.steer
        self.tries = 0
        self._cluster, self._memory, self._observer = cluster, memory, observer
        self._attempts: dict[Flight, Attempt] = {}
        self._landed: set[Flight] = set()
        self._made_at_once: set[str] = set()

    @property
    def state(self) -> State:
        return self._memory.state

    @property
    def spent(self) -> tuple[Move, ...]:
        done = (*self.evicted, *self.in_doubt)
        return (*done, *(flight.move for flight in self.pipeline.flights if flight.move not in done))

    @property
    def replacements(self) -> frozenset[str]:
        return self.pipeline.replacements | self._made_at_once

    def heal(self, now: datetime) -> None:
        brake = self.state.brake
        if brake.failures or brake.suspects:
            healed = brake.healed(self._cluster, now)
            self._memory.change(lambda state: state.brake.forgive(healed))

    def is_halted(self) -> bool:
        """Once it is, it stays so for the cycle."""
        if not self.halt and (halt := self.state.brake.halt() or incident(self._cluster)):
            self.halt = halt
            self._observer.braked(halt)
        return self.halt is not None

    def are_exiting(self, flights: Sequence[Flight]) -> bool:
        return any(pod.terminating for each in flights if (pod := each.old_pod(self._cluster)))

    def made_at_once(self, moves: Sequence[Move], new_pods: Collection[str], unreplaced: Sequence[Move]) -> None:
        """For a driver whose pods are Ready at once. `new_pods` are the UIDs of all that the round gave a node."""
        self.tries += len(moves)
        self.evicted += moves
        self._made_at_once.update(new_pods)
        self.pipeline.leave_alone |= {
            move.workload: f"the replacement of {move.pod} is not Ready" for move in unreplaced
        }

    def begin(self, command: Command, now: datetime) -> Attempt:
        """The move is stored first. That proves that a failure could be, and shows a pause that has come meanwhile."""
        attempt = Attempt.of(command, self._cluster, now, self.timeout)
        self._memory.change(lambda state: state.brake.begin(attempt))
        return attempt

    def forget(self, attempt: Attempt) -> None:
        self._memory.change(lambda state: state.brake.forget(attempt))

    def launch(self, command: Command, attempt: Attempt, now: datetime) -> Flight | None:
        """After the last look at the move. Its pod is to be evicted or released at once."""
        if self.is_halted() or not (fresh := self.pipeline.confirm(command, now)):
            return None
        self.tries += 1
        self._attempts[flight := self.pipeline.launch(fresh, now)] = attempt
        return flight

    def give_up(self, command: Command, why: str) -> None:
        self.tries += 1
        self.pipeline.bar(command, why)

    def abandon(self, flight: Flight, why: str, *, may_yet_happen: bool) -> None:
        """Its eviction or release was not accepted. In doubt it stays stored, and the next cycle looks."""
        attempt = self._attempts.pop(flight)
        self.pipeline.abandon(flight)
        self.pipeline.bar(flight.command, why)
        self.pipeline.has_outage_in_doubt |= may_yet_happen and flight.move.outage
        if not may_yet_happen:
            self.forget(attempt)

    def is_due(self, flight: Flight, now: datetime) -> bool:
        """Whether a surge's old pod is to go. A budget counts the replacement a moment after it is Ready."""
        if not self.pipeline.may_retire(flight, now) or self.is_halted():
            return False
        return not budget_objection(flight.old_pod(self._cluster) or flight.pod, self._cluster)

    def may_retire(self, flight: Flight, now: datetime) -> bool:
        """The last look before that. If the pod must stay after all, the surge ends."""
        if not self.is_due(flight, now):
            return False
        if refusal := self.pipeline.protection(flight, now):
            flight.end(Result.MOOT, f"{flight.move.pod} must stay: {refusal.detail}")
        return refusal is None

    def take_stock(self, now: datetime, certain_until: datetime | None = None) -> list[Flight]:
        """Concludes the flights that are over, and gives them.

        Only one that was overdue at `certain_until`, up to which the view of the cluster is known to be whole, expires.
        """
        for flight in self.pipeline.flights:
            if not flight.retired and flight.stage is not Stage.OVER and self.is_halted():
                flight.end(Result.MOOT, "the brake was set")
            if certain_until and flight.is_overdue(certain_until):
                flight.expire()
            if flight.replacement and flight.landing and flight not in self._landed:
                self._landed.add(flight)
                self._judge_landing(flight, flight.replacement, now)
        over = self.pipeline.collect()
        for flight in over:
            self._conclude(flight, self._attempts[flight], now)
        return over

    def fail(self, attempt: Attempt, replacement: Pod | None, why: str, now: datetime) -> None:
        def record(state: State) -> None:
            state.brake.fail(attempt, replacement, why, state.backoff.add(attempt.workload, why, now))

        self._memory.change(record)
        self.failures.append(why)
        self._leave_alone(attempt.workload, why)

    def back_off(self, workload: str, why: str, now: datetime) -> None:
        self._memory.change(lambda state: state.backoff.add(workload, why, now))
        self._leave_alone(workload, why)

    def judge_unfinished(self, attempt: Attempt, now: datetime) -> None:
        """A move that an earlier run or leader began, once it is no longer waited for."""
        cluster = self._cluster
        if attempt.strength.is_regained(cluster):
            self.forget(attempt)
        elif attempt.is_overdue(cluster, now):
            why = f"an earlier run moved {attempt.pod}, and its workload did not recover in time"
            self._observer.inherited_failure(attempt, why)
            self.fail(attempt, attempt.replacement(cluster), why, now)
        else:
            self.pipeline.leave_alone[attempt.workload] = f"{attempt.pod}, which was evicted, is still leaving"
            self.pipeline.has_outage_in_doubt |= attempt.strength.is_dark(cluster)

    def _leave_alone(self, workload: str, why: str) -> None:
        self.pipeline.leave_alone[workload] = why
        self.pipeline.discard()

    def _judge_landing(self, flight: Flight, replacement: Pod, now: datetime) -> None:
        move = flight.move
        if flight.miss:
            self._observer.missed(move, replacement, flight.miss)
            self.back_off(move.workload, flight.miss, now)
        elif move.replaced:
            self._observer.landed(move, replacement)
        if flight.steered:
            self._observer.steered(move, replacement, gated=flight.was_gated, was_on=self.steers)
            if self.steers and not (flight.was_gated and replacement.node_name == move.to):
                self.steers = False
                self.pipeline.discard()

    def _conclude(self, flight: Flight, attempt: Attempt, now: datetime) -> None:
        if flight.miss and flight.replacement and not flight.landing:
            self._observer.missed(flight.move, flight.replacement, flight.miss)
            self.back_off(flight.move.workload, flight.miss, now)
        self._observer.ended(flight)
        if flight.result is Result.FAILED:
            self.fail(attempt, flight.replacement, flight.why, now)
        elif flight.result is Result.SUCCEEDED:
            dark = self.state.brake.dark(self._cluster)
            self._memory.change(lambda state: state.brake.succeed(attempt, dark))
        else:
            self.forget(attempt)
            if flight.why and not flight.unwanted:
                self.pipeline.bar(flight.command, flight.why)
