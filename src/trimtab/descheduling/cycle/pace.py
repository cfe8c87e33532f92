"""How many moves may be under way, and which may be under way together."""

from collections.abc import Collection, Sequence
from datetime import datetime

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.brake import has_started_a_pod
from trimtab.descheduling.cycle.flight import Flight, Result, Stage
from trimtab.descheduling.goals import Rank
from trimtab.descheduling.plan import Method, Move
from trimtab.descheduling.planner.candidate import Command
from trimtab.descheduling.workloads import Return, return_of

MOST_IN_FLIGHT = 16


def risk(command: Command) -> tuple[bool, bool, int]:
    """The least risky move sorts first."""
    return command.move.outage, command.pod.ready and command.move.method is not Method.SURGE, command.pod.priority


class Pace:
    """Slow start: one move, then twice as many with each success, and one again after a failure."""

    def __init__(self, cluster: Cluster) -> None:
        self.slots = 1
        self._cluster = cluster
        self._proven: set[str] = set()  # workloads whose replacements have been seen to start

    def learn(self, flight: Flight) -> None:
        if flight.result is Result.SUCCEEDED and not flight.has_relapsed:
            self.slots = min(2 * self.slots, MOST_IN_FLIGHT)
            self._proven.add(flight.move.workload)
        elif flight.result is Result.FAILED:
            self.slots = 1

    def has_slot(self, flights: Sequence[Flight], now: datetime) -> bool:
        """A replacement that is not created or bound promptly is a first sign of trouble, long before it fails."""
        return len(flights) < self.slots and not any(flight.is_stalling(now) for flight in flights)

    def admits(self, command: Command, flights: Sequence[Flight]) -> bool:
        move = command.move
        if move.outage and any(flight.move.outage for flight in flights):
            return False
        own = [flight for flight in flights if flight.move.workload == move.workload]
        if own and not self._may_overlap(command, own):
            return False
        landings = {
            node for flight in flights for node in ([flight.landing] if flight.landing else _nodes(flight.move))
        }
        return all(has_started_a_pod(node, self._cluster) for node in landings.intersection(_nodes(move)))

    def _may_overlap(self, command: Command, own: Sequence[Flight]) -> bool:
        """Only a budget says that a workload can spare more than one pod.

        The earlier replacements must be bound, to be told from the next, and the goal must not be about siblings.
        """
        cluster, budgets = self._cluster, self._cluster.budgets_for(command.pod)
        if command.move.workload not in self._proven or return_of(command.pod, cluster) is not Return.AT_ONCE:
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


def _nodes(move: Move) -> frozenset[str]:
    return move.among | {move.to} if move.to else move.among
