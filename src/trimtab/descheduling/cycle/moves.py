"""The moves of one cycle: what is stored before each begins, and what is made of its end."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.attempts import CLAIM, Attempt, Moved
from trimtab.descheduling.cycle.brake import incident
from trimtab.descheduling.cycle.flight import Flight, Result, Stage
from trimtab.descheduling.cycle.observer import Observer
from trimtab.descheduling.cycle.pipeline import Pipeline
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.cycle.state import Memory, State
from trimtab.descheduling.eligibility.budgets import budget_objection
from trimtab.descheduling.plan import Halt, Move
from trimtab.descheduling.planner.candidate import Command
from trimtab.objects.pod import Pod

_LOOK_BACK_EVERY = timedelta(milliseconds=250)


class Moves:
    def __init__(
        self, request: Request, cluster: Cluster, memory: Memory, observer: Observer, timeout: timedelta
    ) -> None:
        self.pipeline, self.timeout = Pipeline(cluster, request.engine, timeout), timeout
        self.evicted: list[Move] = []
        self.in_doubt: list[Move] = []
        """Evictions that got no answer or began a migration. They may yet happen, so they count against the limits."""
        self.failures: list[str] = []
        self.earlier_failures: list[str] = []
        """Of moves that other cycles had completed."""
        self.halt: Halt | None = None
        self.steers = request.options.steer
        self.tries = 0
        self._cluster, self._memory, self._observer = cluster, memory, observer
        self._attempts: dict[Flight, Attempt] = {}
        self._landed: set[Flight] = set()
        self._told: set[Flight] = set()
        self._made_at_once: set[str] = set()
        self._settled: set[Attempt] = set()
        self._min_ready, self._next_look = request.options.min_ready, datetime.min.replace(tzinfo=UTC)
        self.claims: list[Attempt] = []
        """Those of other processes."""
        self.pipeline.is_claimed = lambda command: self.claim_on(command) is not None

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
            healed = brake.healed(self._cluster, now, self._min_ready)
            self._memory.change(lambda state: state.brake.forgive(healed))

    def is_halted(self) -> bool:
        """Once it is, it stays so for the cycle."""
        self._halt(self.state.brake.halt() or incident(self._cluster))
        return self.halt is not None

    def look_back(self, now: datetime) -> None:
        """Judges every move of the last hour again, whoever made it."""
        self._next_look, ours = now + _LOOK_BACK_EVERY, {move.uid for move in self.evicted}
        for moved in self.state.brake.watched(now):
            if not moved.failed and (new := moved.crashed(self._cluster)):
                why = f"{new.key}, which replaced {moved.pod}, has stopped serving"
                self._observer.failed_later(moved, why)
                self.fail(moved, new, why, now, late=True)
                if moved.uid not in ours:
                    self.earlier_failures.append(self.failures.pop())
        if not self.is_halted():
            self._halt(self.state.brake.down(self._cluster, now))

    def heed_claims(self, now: datetime) -> bool:
        """Says whether another process has let go of a workload."""
        before, self.claims = self.claims, self.state.brake.claims_of_others(self._memory.runner, now)
        if has_let_go := not {each.uid for each in before} <= {each.uid for each in self.claims}:
            self.pipeline.wake()
        return has_let_go

    def claim_on(self, command: Command) -> Attempt | None:
        if not self.claims:
            return None
        ours = Attempt.of(command, self._cluster, self.claims[0].since, self.timeout)
        return next(filter(ours.clashes_with, self.claims), None)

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
        """The move is stored first. That claims its workload, and shows a pause that has come meanwhile."""
        attempt = Attempt.of(command, self._cluster, now, self.timeout, self._memory.runner)
        self._memory.change(lambda state: state.brake.begin(attempt, now))
        return attempt

    def forget(self, attempt: Attempt) -> None:
        self._memory.change(lambda state: state.brake.forget(attempt))

    def launch(self, command: Command, attempt: Attempt, now: datetime) -> Flight | None:
        """After the last look at the move. Its pod is to be evicted or released at once."""
        self.look_back(now)
        self.heed_claims(now)
        if why := self.state.backoff.active(now).get(attempt.workload):  # another process may have failed with it
            self.pipeline.bar(command, why)
        if self.halt or self.unfinished(now):  # a process has let go of a move since, and the view may not show it
            return None
        if not self._holds(attempt, now) or not (fresh := self.pipeline.confirm(command, now)):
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

    def denied(self, flight: Flight) -> None:
        """A webhook may have the pod restarted all the same. So it counts against the limits, and is followed."""
        attempt = self._attempts[flight]
        self.in_doubt += [] if flight.move in self.in_doubt else [flight.move]
        self._memory.change(lambda state: state.brake.deny(attempt))
        flight.deny()

    def is_due(self, flight: Flight, now: datetime) -> bool:
        """Whether a surge's old pod is to go. A budget counts the replacement a moment after it is Ready."""
        if not self.pipeline.may_retire(flight, now) or self.is_halted():
            return False
        return not budget_objection(flight.old_pod(self._cluster) or flight.pod, self._cluster)

    def may_retire(self, flight: Flight, now: datetime) -> bool:
        """The last look before that. If the pod must stay after all, the surge ends."""
        self.look_back(now)
        if not self.is_due(flight, now):
            return False
        if not self._holds(self._attempts[flight], now):
            flight.end(Result.MOOT, f"the claim on {flight.move.workload} has lapsed")
            return False
        if refusal := self.pipeline.protection(flight, now):
            flight.end(Result.MOOT, f"{flight.move.pod} must stay: {refusal.detail}")
        return refusal is None

    def take_stock(self, now: datetime, certain_until: datetime | None = None) -> list[Flight]:
        """Concludes the flights that are over, and gives them.

        Only one that was overdue at `certain_until`, up to which the view of the cluster is known to be whole, expires.
        """
        self.renew_claims(now)
        if now >= self._next_look:
            self.look_back(now)
        for flight in self.pipeline.flights:
            self._tell(flight)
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

    def fail(self, move: Attempt | Moved, replacement: Pod | None, why: str, now: datetime, late: bool = False) -> None:
        def record(state: State) -> None:
            state.brake.fail(move, replacement, why, state.backoff.add(move.workload, why, now), late)

        self.pipeline.pace.slots = 1
        self._memory.change(record)
        self.failures.append(why)
        self._leave_alone(move.workload, why)

    def back_off(self, workload: str, why: str, now: datetime) -> None:
        self._memory.change(lambda state: state.backoff.add(workload, why, now))
        self._leave_alone(workload, why)

    def unfinished(self, now: datetime) -> list[Attempt]:
        """The moves that some process began, and no longer sees to."""
        ours = {flight.move.uid for flight in self.pipeline.flights}
        stored = (each for each in self.state.brake.attempts.values() if each.uid not in ours)
        return [each for each in stored if not each.is_claimed(now) and each not in self._settled]

    def is_awaited(self, attempt: Attempt, now: datetime) -> bool:
        return attempt.is_awaited(self._cluster, now, self._min_ready)

    def judge_unfinished(self, attempt: Attempt, now: datetime) -> None:
        cluster = self._cluster
        self._settled.add(attempt)
        if self.is_awaited(attempt, now) or attempt.unproven(cluster, now, self._min_ready):  # the next cycle looks
            self.pipeline.leave_alone[attempt.workload] = f"the move of {attempt.pod} has not ended"
        elif attempt.is_unheeded(cluster):
            self.forget(attempt)
            self.back_off(attempt.workload, f"a webhook denied the eviction of {attempt.pod}", now)
        elif attempt.strength.is_regained(cluster):
            self.forget(attempt)
            if not attempt.old_pod(cluster) and (new := next((p for p in attempt.new_pods(cluster) if p.ready), None)):
                self._remember(attempt, new)
        elif attempt.is_overdue(cluster, now):
            why = f"an earlier run moved {attempt.pod}, and its workload did not recover in time"
            self._observer.failed_later(attempt, why)
            self.fail(attempt, attempt.replacement(cluster), why, now)
        else:
            self.pipeline.leave_alone[attempt.workload] = f"{attempt.pod}, which was evicted, is still leaving"
            self.pipeline.has_outage_in_doubt |= attempt.strength.is_dark(cluster)

    def renew_claims(self, now: datetime) -> None:
        runner = self._memory.runner
        ends = (each.claimed_until for each in self.state.brake.attempts.values() if each.by == runner)
        if any(end and end < now + 0.75 * CLAIM for end in ends):
            self._memory.change(lambda state: state.brake.renew(runner, now))

    def _holds(self, attempt: Attempt, now: datetime) -> bool:
        """For long enough that a write which is sent now lands under the claim."""
        return self.state.brake.holds(attempt, now + CLAIM / 4)

    def _halt(self, halt: Halt | None) -> None:
        if halt and not self.halt:
            self.halt = halt
            self._observer.braked(halt)

    def _remember(self, attempt: Attempt, new: Pod) -> None:
        if attempt.strength.ready and not new.runs_once:
            moved = Moved.of(attempt, new)
            self._memory.change(lambda state: state.brake.remember(moved))

    def _tell(self, flight: Flight) -> None:
        if flight.retired and (flight.surges or flight.was_denied) and flight.move not in self.evicted:
            self.evicted.append(flight.move)
            self.in_doubt = [move for move in self.in_doubt if move != flight.move]
            self._observer.left(flight.move)
        if flight.stage is Stage.PROVING and flight.landing and flight in self._landed and flight not in self._told:
            self._told.add(flight)
            self._observer.proving(flight)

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
            self.fail(attempt, flight.replacement, flight.why, now, late=flight.was_ready)
        elif flight.result is Result.SUCCEEDED:
            unmended = self.state.brake.unmended(self._cluster)
            self._memory.change(lambda state: state.brake.succeed(attempt, unmended))
            if flight.replacement:
                self._remember(attempt, flight.replacement)
        else:
            self.forget(attempt)
            if flight.was_denied and not flight.retired:
                self.back_off(attempt.workload, f"a webhook denied the eviction of {attempt.pod}", now)
            elif flight.why and not flight.unwanted:
                self.pipeline.bar(flight.command, flight.why)
