"""The base class of strategies."""

from collections.abc import Iterable

from trimtab.descheduling.goals import Guard
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.plugin import Plugin


class Strategy(Plugin):
    """Picks pods and offers them to `planner.try_move`. It never changes the cluster itself.

    Override `deschedule` or `balance`: every profile's `deschedule` strategies run before any `balance` strategy.
    """

    _POINTS = (("deschedule", "deschedule"), ("balance", "balance"))

    def prepare(self, planner: Planner) -> Iterable[Guard]:
        """Sees the cluster before anything moves. Returns the measures that other moves must not worsen."""
        return ()

    def deschedule(self, planner: Planner) -> None:
        raise NotImplementedError

    def balance(self, planner: Planner) -> None:
        raise NotImplementedError
