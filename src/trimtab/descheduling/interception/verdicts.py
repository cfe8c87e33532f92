"""What may come of a request to evict a pod."""

from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from typing import NamedTuple


class Outcome(StrEnum):
    IGNORED = "ignored"
    """It costs no service, or it is trimtab's own."""
    SPARED = "spared"
    REPLACED = "replaced"
    IN_TURN = "in_turn"
    UNPROTECTED = "unprotected"
    TIMED_OUT = "timed_out"

    SURGING = "surging"
    WAITING = "waiting"
    COUNTING = "counting"
    """Another replica may have allowed an eviction that is not stored yet. A moment will tell."""

    WOULD_SURGE = "would_surge"
    WOULD_WAIT = "would_wait"

    PAUSED = "paused"
    STALE = "stale"
    OVERLOADED = "overloaded"
    ERROR = "error"


class Verdict(NamedTuple):
    outcome: Outcome
    why: str = ""
    seconds: float = 0
    """For how long the eviction has been held."""
    is_repeat: bool = False
    """It was allowed before, and something else refused it, such as a budget."""

    @property
    def allows(self) -> bool:
        return self.outcome not in (Outcome.SURGING, Outcome.WAITING, Outcome.COUNTING)


@dataclass(frozen=True, slots=True)
class Terms:
    owner: str
    """Signs the pods that this installation releases."""
    timeout: timedelta = timedelta(minutes=5)
    most_surges: int = 100
    replicas: int = 2
    """How many processes may answer at once."""
