"""The moves of one cycle, from the plan to their end: which starts next, and when to plan again."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import datetime, timedelta
from typing import NamedTuple

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.admission import Admission, admission, starting_sibling
from trimtab.descheduling.cycle.flight import Flight, Stage
from trimtab.descheduling.cycle.pace import MOST_IN_FLIGHT, Pace, may_probe, risk
from trimtab.descheduling.cycle.review import protection
from trimtab.descheduling.goals import Goal, Rank
from trimtab.descheduling.plan import Code, Refusal, Skip
from trimtab.descheduling.planner.candidate import Command
from trimtab.descheduling.planner.validator import Validator
from trimtab.scheduling.engine import Engine


class Exclusive(NamedTuple):
    """A goal that has the pipeline to itself."""

    goal: Goal
    moves: int


class Pipeline:
    """It reads the cluster as its owner keeps it, and leaves it as it was."""

    def __init__(self, cluster: Cluster, engine: Engine, timeout: timedelta) -> None:
        self.pace = Pace(cluster)
        self.flights: list[Flight] = []
        self.ended: list[Flight] = []
        self.leave_alone: dict[str, str] = {}
        """Workload to reason, for the rest of the cycle."""
        self.suspects: Collection[str] = ()
        """Suspect nodes that may be probed."""
        self.refused: dict[str, Skip] = {}
        self.exclusive: Exclusive | None = None
        self.has_outage_in_doubt = False
        """An eviction of a workload's last Ready pod got no answer, so it may be the one outage that is allowed."""
        self.is_claimed: Callable[[Command], bool] = lambda _: False
        """Whether another process is moving pods that this one's stand in for."""
        self._cluster, self._engine, self._timeout = cluster, engine, timeout
        self.before_plan()
        self.load(())

    @property
    def under_way(self) -> list[Flight]:
        return [flight for flight in self.flights if not flight.is_done]

    @property
    def done(self) -> list[Flight]:
        """Also those whose replacement has yet to be proven."""
        return [*self.ended, *(flight for flight in self.flights if flight.is_done)]

    def wake(self) -> None:
        """Something has changed that no flight shows."""
        self._is_idle = False

    def before_plan(self) -> None:
        """Call it when the cluster is copied for a plan. Moves go on while that is made."""
        self._ended_before_plan, self._is_spoiled = set(self.done), False
        self._load_must_wait = any(not _is_for_load(flight.command) for flight in self.under_way)

    def load(self, commands: Sequence[Command], held_back: Collection[str] = ()) -> None:
        """Takes a fresh plan in place of the last. `held_back` are the workloads that had no budget left in it."""
        self._queue, self._held_back = [] if self._is_spoiled else list(commands), held_back
        self._deferred: set[str] = set()  # refused while other moves, which may yet clear the way, were under way
        self._begun: set[int] = set()  # groups
        self._is_idle = False
        self.refused.clear()

    def next(self, now: datetime) -> Command | None:
        """The first move that may start now, validated against the cluster as it is."""
        if self._is_idle or not self.pace.has_slot(self.flights, now):
            return None
        self._drop_barred()
        while any(self._turns()):
            with self._look(self._queue[0], now) as look:
                command = self._first_to_pass(look)
            if command is None:
                break
            if not self._bar_if_starting(command, now):
                return command
        self._is_idle = True
        return None

    def confirm(self, command: Command, now: datetime) -> Command | None:
        """Looks at a move once more, after it has been prepared for. It must still be the move that was."""
        if not self.pace.has_slot(self.flights, now) or self._bar_if_starting(command, now):
            return None
        with self._look(command, now) as look:
            fresh = self._review(command, look)
            is_same = fresh is not None and _manner(fresh) == _manner(command)
            if fresh and is_same and self._has_turn(fresh) and look.can_join(fresh):
                return fresh
        return None

    def protection(self, flight: Flight, now: datetime) -> Refusal | None:
        validator = Validator(self._cluster, self._engine, now, flight.command.candidate.terms.options)
        return protection(flight.command, flight.old_pod(self._cluster) or flight.pod, validator)

    def may_retire(self, flight: Flight, now: datetime) -> bool:
        """Not once it is overdue, as after a laptop's sleep: others may have given its pod back since."""
        return flight.stage is Stage.RETIRING and not flight.is_overdue(now)

    def launch(self, command: Command, now: datetime) -> Flight:
        self._queue = [each for each in self._queue if each.move.pod != command.move.pod]
        self._load_must_wait |= not _is_for_load(command)
        self.refused.pop(command.move.pod, None)
        if command.move.group is not None:
            self._begun.add(command.move.group)
        if command.goal.alone and not self.exclusive:
            self.exclusive = Exclusive(command.goal, 1 + sum(each.goal is command.goal for each in self._queue))
        self.flights.append(Flight(command, self._cluster, now, self._timeout))
        return self.flights[-1]

    def advance(self, now: datetime) -> None:
        for flight in self.flights:
            before, was_done = (flight.stage, flight.is_available), flight.is_done
            if flight.surges and not flight.retired:
                flight.may_retire_early = self._is_covered(flight)
            flight.advance(self._cluster, now)
            self._is_idle &= (flight.stage, flight.is_available) == before
            if flight.stage is Stage.PROVING:
                self.pace.learn(flight)
            if flight.is_done and not was_done and not self.under_way:
                self._deferred.clear()
            if new := flight.replacement:
                for other in self.flights:
                    other.ignore(new)

    def _is_covered(self, flight: Flight) -> bool:
        workload = flight.move.workload
        return workload in self.pace.proven and self.pace.can_spare(flight.pod, workload, self.flights)

    def collect(self) -> list[Flight]:
        """Takes out the flights that are over."""
        over = [flight for flight in self.flights if flight.stage is Stage.OVER]
        for flight in over:
            self.flights.remove(flight)
            self.ended.append(flight)
            self.pace.learn(flight)
            self._is_idle = False
        if over and not self.under_way:
            self._deferred.clear()
        return over

    def bar(self, command: Command, why: str) -> None:
        """Leaves its workload alone. The rest of its group has lost its point."""
        self.leave_alone[command.move.workload] = why
        self._drop(command)
        self._drop_barred()

    def discard(self) -> None:
        """What is left of the plan rests on something that has turned out wrong."""
        self._queue.clear()
        self._is_spoiled, self._is_idle = True, False

    def end_exclusive(self) -> list[Flight] | None:
        """Once the exclusive goal has nothing left to do: its flights if all were made, else none."""
        if not self.exclusive or self.under_way:
            return None
        (goal, moves), rest = self.exclusive, [each for each in self._queue if each.goal is not self.exclusive.goal]
        if len(rest) < len(self._queue) and (self.flights or not self._is_idle):
            return None
        self._queue, self.exclusive, self._is_idle = rest, None, False
        made = [flight for flight in self.done if flight.command.goal is goal and flight.retired and not flight.miss]
        return made if len(made) == moves else []

    @property
    def needs_plan(self) -> bool:
        """Nothing is left to wait for, or a budget has refilled and a slot is free. No group is left half done."""
        if not self._is_idle or self.exclusive:
            return False
        if not self.flights or self._is_spoiled:
            return True
        refilled = {flight.move.workload for flight in self.done if flight not in self._ended_before_plan}.intersection(
            self._held_back
        )
        refilled -= {each.move.workload for each in self._queue}
        return bool(refilled) and all(each.move.group not in self._begun for each in self._queue)

    def abandon(self, flight: Flight) -> None:
        """Its pod was not evicted or released after all."""
        self.flights.remove(flight)

    @property
    def queued(self) -> Sequence[Command]:
        return self._queue

    @property
    def replacements(self) -> frozenset[str]:
        return frozenset(each.replacement.uid for each in (*self.ended, *self.flights) if each.replacement)

    def _look(self, planned: Command, now: datetime) -> AbstractContextManager[Admission]:
        return admission(self.flights, self.ended, self._cluster, self._engine, now, planned.candidate.terms.options)

    def _first_to_pass(self, look: Admission) -> Command | None:
        rehearsals = MOST_IN_FLIGHT  # they are dear, and one that fails is likely to pass a moment later
        for command in self._turns():
            if (fresh := self._review(command, look)) and self._has_turn(fresh):
                if look.can_join(fresh):
                    return fresh
                if not (rehearsals := rehearsals - 1):
                    break
        return None

    def _turns(self) -> Iterator[Command]:
        """Moves for load use up the empty nodes. They wait for a plan in which nothing else can go, so that the room
        is first offered to the rules, spread and duplicates that a budget held back.
        """
        queue = _least_risky_first(self._queue) if self.pace.slots == 1 and not self._begun else self._queue[:]
        for for_load in (False, True):
            for command in queue:
                if _is_for_load(command) is not for_load or command.move.pod in self._deferred:
                    continue
                must_wait = for_load and self._load_must_wait and command.move.group not in self._begun
                if not must_wait and self._has_turn(command):
                    yield command

    def _has_turn(self, command: Command) -> bool:
        goal, flights = command.goal, self.flights
        if (goal is not self.exclusive.goal) if self.exclusive else (goal.alone and self.under_way):
            return False
        if (command.move.outage and self.has_outage_in_doubt) or self.is_claimed(command):
            return False
        return self.pace.admits(command, flights) and may_probe(command, self.suspects, flights, self._cluster)

    def _review(self, command: Command, look: Admission) -> Command | None:
        if command.move.workload in self.leave_alone or all(each.move.pod != command.move.pod for each in self._queue):
            return None  # its group may have been dropped a moment ago
        result = look.review(command, self._queue)
        if isinstance(result, Command):
            self._queue = [result if each.move.pod == command.move.pod else each for each in self._queue]
            return result
        self.refused[command.move.pod] = command.move.refused(result)
        if self.flights and result.code != Code.GONE:
            self._deferred.add(command.move.pod)
        else:
            self._drop(command, whole_group=result.code != Code.GONE)
        return None

    def _bar_if_starting(self, command: Command, now: datetime) -> bool:
        """Asked of a whole group, before its first pod goes."""
        group, ours = command.move.group, self.replacements
        for each in [command] if group is None else [each for each in self._queue if each.move.group == group]:
            if sibling := starting_sibling(each.pod, ours, self._cluster, now, self._timeout):
                why = f"its new pod {sibling.key} is not Ready yet"
                self.refused[each.move.pod] = each.move.refused(Refusal(Code.UNSETTLED, why))
                self.bar(each, why)
                return True
        return False

    def _drop(self, command: Command, *, whole_group: bool = True) -> None:
        pod, group = command.move.pod, command.move.group if whole_group else None
        self._queue = [e for e in self._queue if e.move.pod != pod and (group is None or e.move.group != group)]

    def _drop_barred(self) -> None:
        broken = {each.move.group for each in self._queue if each.move.workload in self.leave_alone} - {None}
        self._queue = [e for e in self._queue if e.move.workload not in self.leave_alone and e.move.group not in broken]


def _least_risky_first(queue: Sequence[Command]) -> list[Command]:
    """A group keeps its order, since one of its moves may clear the way for the next."""
    worst = {each.move.group: risk(each) for each in sorted(queue, key=risk)}
    return sorted(queue, key=lambda each: risk(each) if each.move.group is None else worst[each.move.group])


def _is_for_load(command: Command) -> bool:
    return (command.goal.rank or 0) >= Rank.LOAD


def _manner(command: Command) -> tuple[object, ...]:
    return command.move.method, command.move.steered, command.move.outage
