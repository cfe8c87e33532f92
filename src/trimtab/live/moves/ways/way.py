"""The live half of a way to move: what is done to the cluster for a move, and undone whatever becomes of it."""

import hashlib
from typing import NamedTuple

from trimtab.descheduling.cycle.attempts import Attempt
from trimtab.descheduling.cycle.flight import Flight
from trimtab.descheduling.cycle.ledger import INTERCEPTOR
from trimtab.descheduling.planner.candidate import Command
from trimtab.descheduling.ways import Way


class Needs(NamedTuple):
    """What the moves under way rest on."""

    pods: frozenset[str] = frozenset()  # UIDs
    ways: frozenset[Way] = frozenset()


class LiveWay:
    async def prepare(self, command: Command, attempt: Attempt) -> None:
        """Before the last look at a move. Raises KubeError, and then its pod stays."""

    async def execute(self, flight: Flight) -> None:
        """Called again and again while the move is under way."""

    async def undo(self, needs: Needs) -> None:
        """Takes back all that is no longer needed. A failure is only logged, since it is called again."""

    async def recover(self) -> None:
        """While no move is under way, takes back what an earlier process has left behind, too."""
        await self.undo(Needs())


def signature(installation: str) -> str:
    """Marks what one installation has done to the cluster, so that it leaves what others do alone."""
    return hashlib.sha256(installation.encode()).hexdigest()[:12]


def interceptors_signature(config_map: str) -> str:
    """Not the descheduler's, which gives back whatever bears its own when it starts."""
    return signature(f"{INTERCEPTOR} {config_map}")
