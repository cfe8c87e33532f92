"""How many moves may be under way, and which may be under way together."""

from collections.abc import Collection, Sequence
from datetime import datetime

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.brake import has_started_a_pod
from trimtab.descheduling.cycle.flight import Flight, Result, Stage
from trimtab.descheduling.goals import Rank
from trimtab.descheduling.harm.availability import outage_of, stays
from trimtab.descheduling.plan import Method, Move
from trimtab.descheduling.planner.candidate import Command
from trimtab.descheduling.workloads import Return, return_of
from trimtab.objects.pod import Pod

MOST_IN_FLIGHT = 16
_MOST_WATCHED = 200
"""With those that are only waited on, such as a surge's two pods while the new one proves itself."""


def risk(command: Command) -> tuple[bool, bool, int]:
    """The least risky move sorts first."""
    return command.move.outage, command.pod.ready and command.move.method is not Method.SURGE, command.pod.priority


class Pace:
    """Slow start: one move, then twice as many with each success, and one again after a failure."""

    def __init__(self, cluster: Cluster) -> None:
        self.slots = 1
        self._cluster = cluster
        self.proven: set[str] = set()
        """The workloads of which a replacement has proven itself in this cycle."""
        self._came_up: set[Flight] = set()

    def learn(self, flight: Flight) -> None:
        """A move counts as a success as soon as it is Ready, so that the waits for proof overlap."""
        if flight.result is Result.SUCCEEDED:
            self.proven.add(flight.move.workload)
        if flight.result is Result.FAILED:
            self.slots = 1
        elif (flight.stage is Stage.PROVING or flight.result is Result.SUCCEEDED) and flight not in self._came_up:
            self._came_up.add(flight)
            self.slots = min(2 * self.slots, MOST_IN_FLIGHT)

    def has_slot(self, flights: Sequence[Flight], now: datetime) -> bool:
        """A replacement that is not created or bound promptly is a first sign of trouble, long before it fails."""
        busy = sum(flight.stage not in (Stage.PROVING, Stage.DENIED) for flight in flights)
        return busy < self.slots and len(flights) < _MOST_WATCHED and not any(f.is_stalling(now) for f in flights)

    def can_spare(self, pod: Pod, workload: str, flights: Sequence[Flight]) -> bool:
        """Whether the pod may go while these flights' replacements are not yet proven.

        A workload's first replacement must be, before it loses another pod. After that, it keeps a proven pod, as does
        each Service, and a set its proven majority.
        """
        unproven = {flight.replacement.uid for flight in flights if flight.replacement and flight.proof}
        if not unproven:
            return True
        if workload not in self.proven and any(flight.move.workload == workload for flight in flights):
            return False
        return not outage_of(pod, self._cluster, lambda each: each.uid not in unproven and stays(each))

    def admits(self, command: Command, flights: Sequence[Flight]) -> bool:
        move = command.move
        if move.outage and any(flight.is_outage for flight in flights):
            return False
        waiting = [flight for flight in flights if flight.move.workload == move.workload or not _needs_no_cover(move)]
        if not self.can_spare(command.pod, move.workload, waiting):
            return False
        own = [flight for flight in flights if flight.move.workload == move.workload and not flight.is_done]
        if own and not self._may_overlap(command, own):
            return False
        flights = [flight for flight in flights if not flight.is_done]
        landings = {
            node for flight in flights for node in ([flight.landing] if flight.landing else _nodes(flight.move))
        }
        return all(has_started_a_pod(node, self._cluster) for node in landings.intersection(_nodes(move)))

    def _may_overlap(self, command: Command, own: Sequence[Flight]) -> bool:
        """Only a budget says that a workload can spare more than one pod.

        The earlier replacements must be bound, to be told from the next, and the goal must not be about siblings.
        """
        cluster, budgets = self._cluster, self._cluster.budgets_for(command.pod)
        if command.move.workload not in self.proven or return_of(command.pod, cluster) is not Return.AT_ONCE:
            return False
        if (command.goal.rank or 0) > Rank.SOFT_TAINT or command.move.method is Method.SURGE:
            return False
        all_bound = all(flight.stage in (Stage.STARTING, Stage.SETTLING) and not flight.surges for flight in own)
        return all_bound and bool(budgets) and all(budget.disruptions_allowed > 0 for budget in budgets)


def may_probe(command: Command, suspects: Collection[str], flights: Sequence[Flight], cluster: Cluster) -> bool:
    """One failure does not tell a bad node from a bad workload, so one Ready pod of another may go there, alone.

    A workload's last Ready pod is not staked on a node that runs nothing.
    """
    if not (nodes := _nodes(command.move) & set(suspects)):
        return True
    if command.move.outage and not all(has_started_a_pod(node, cluster) for node in nodes):
        return False
    return command.pod.ready and not flights


def _needs_no_cover(move: Move) -> bool:
    """It counts on no other workload's pod: it brings its own cover, or its outage was accepted."""
    return move.outage or move.method is Method.SURGE


def _nodes(move: Move) -> frozenset[str]:
    return move.among | {move.to} if move.to else move.among
