"""The record of one disruption. It is archived and printed, so its field names are a public format."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

UNKNOWN = "unknown"
REMEMBERED = timedelta(hours=2)
"""How long a disruption that is over stays at hand for the checks. Events usually last for one hour."""


class Kind(StrEnum):
    EVICTION = "eviction"
    PREEMPTION = "preemption"
    TAINT = "taint"
    PRESSURE = "node-pressure"
    LOST_NODE = "lost-node"


class Evidence(StrEnum):
    """What names the actor, the weakest first."""

    NONE = "none"
    NODE = "node"
    POD = "pod"
    EVENT = "event"
    INTERCEPTOR = "interceptor"

    @property
    def weight(self) -> int:
        return list(Evidence).index(self)


class Downtime(msgspec.Struct, frozen=True, gc=False):
    """It begins with its disruption."""

    subject: str  # namespace/Kind/name of a workload or a Service
    until: datetime | None = None
    abandoned: bool = False  # it ended because the subject was deleted or scaled to zero


class Disruption(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    time: datetime
    pod: str  # namespace/name
    workload: str = ""  # namespace/Kind/name; empty if nothing tells any more
    node: str = ""
    kind: Kind = Kind.EVICTION
    actor: str = UNKNOWN
    program: str = ""  # what an Event calls the actor, which the interceptor knows by its user name
    evidence: Evidence = Evidence.NONE
    reason: str = ""
    strategy: str = ""  # a descheduler's
    down_seconds: float | None = None  # of the longest outage, as of the last look; None if that cannot be told
    still_down: bool = False
    outages: tuple[Downtime, ...] = ()
    was_ready: bool | None = None  # None if only an Event tells of it
    witnessed: bool = False  # by `watch`, as it happened
    surged_at: datetime | None = None  # its replacement may have been started from then on
    id: str  # the pod's UID; with a time, for a pod that is left on a lost node and may come back

    def is_by(self, actors: Collection[str]) -> bool:
        """Anybody will do if none is given."""
        return not actors or self.actor in actors or self.program in actors

    @property
    def ended(self) -> datetime | None:
        """None while something is down."""
        return None if self.still_down else max([self.time, *(each.until for each in self.outages if each.until)])

    def with_outages(self, outages: Iterable[Downtime], now: datetime) -> "Disruption":
        """One that turns out to have ended before it began was none."""
        kept = tuple(each for each in outages if each.until is None or each.until > self.time)
        seconds = max((((each.until or now) - self.time).total_seconds() for each in kept), default=0.0)
        still_down = any(each.until is None for each in kept)
        return replace(self, outages=kept, down_seconds=round(max(seconds, 0.0), 1), still_down=still_down)


class Period(NamedTuple):
    since: datetime
    until: datetime


@dataclass(frozen=True)
class Known:
    """What earlier audits and `watch` have recorded."""

    disruptions: Mapping[str, Disruption] = field(default_factory=dict)  # by id
    followed: Sequence[Period] = ()  # when `watch` saw every change to a pod
    problem: str = ""  # why it does not now
    # By `workload_key`, since when it has been down, from a state that is older than the record of disruptions.
    inherited: Mapping[str, datetime] = field(default_factory=dict)

    def was_followed(self, time: datetime) -> bool:
        return any(since <= time <= until for since, until in self.followed)


def gaps(followed: Iterable[Period], since: datetime, until: datetime) -> list[Period]:
    """The parts of that time in which the pods were not followed."""
    found = []
    for each in sorted(followed):
        if since < (end := min(each.since, until)):
            found.append(Period(since, end))
        since = max(since, each.until)
    return [*found, Period(since, until)] if since < until else found
