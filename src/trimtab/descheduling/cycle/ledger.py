"""What the interceptor's replicas tell each other, and every other trimtab process, about outsiders' evictions.

It is stored beside the brake and apart from its moves, so nothing here is ever judged as a descheduler's move.
"""

from datetime import datetime
from enum import IntEnum

import msgspec

from trimtab.descheduling.cycle.attempts import Attempt
from trimtab.descheduling.cycle.backoff import Backoff

INTERCEPTOR = "interceptor"
"""Its replicas make their claims under one name, so that each can go on where another stopped."""

# A ConfigMap holds 1 MiB, and most of that is the descheduler's.
MOST_CASES = 1200
MOST_BACK_OFFS = 60
_MOST_CLAIM_BYTES = 75_000
_IN_FLIGHT_SECONDS = 10


class Step(IntEnum):
    WAITING = 0
    SURGING = 1
    PASSED = 2
    RETURNING = 3
    """Its evictor has not come back, so the pod is given back."""
    EXPIRED = 4
    """It may be held no longer. If it was released, it is given back."""


class Case(msgspec.Struct, frozen=True, array_like=True):
    """One pod that somebody wants to evict. Times are Unix seconds, since there may be many of these."""

    step: Step
    workload: int
    """A checksum of its name."""
    since: float
    changed: float
    """When it came to this step."""
    asked: float


class Ledger(msgspec.Struct):
    version: int = 1
    cases: dict[str, Case] = {}
    """By the UID of the pod, as the claims are."""
    claims: dict[str, Attempt] = {}
    backoff: Backoff = msgspec.field(default_factory=Backoff)
    """Its own: that a descheduler's move has missed its goal is no reason to let a service go down."""

    def has_room_for(self, claim: Attempt) -> bool:
        return len(msgspec.json.encode([self.claims, claim.uid, claim])) <= _MOST_CLAIM_BYTES

    def is_leaving(self, uid: str, now: datetime) -> bool:
        """Its eviction has just been allowed. To give it back now would cost the workload both pods."""
        case = self.cases.get(uid)
        return case is not None and case.step is Step.PASSED and now.timestamp() < case.asked + _IN_FLIGHT_SECONDS
