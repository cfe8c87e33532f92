"""What an audit saw, as plain data. Sources fill these in; so can a simulation."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, NamedTuple

import msgspec

from trimtab.sentinel.disruptions.record import Disruption, Known
from trimtab.sentinel.manifest import Affected

Outcome = Literal["evicted", "errors", "refusals", "dry_runs", "unrecognised"]


class Counts(msgspec.Struct, frozen=True, omit_defaults=True):
    """Eviction attempts by outcome, then by strategy (`unrecognised`: by result label)."""

    evicted: dict[str, int] = {}
    errors: dict[str, int] = {}
    refusals: dict[str, int] = {}
    dry_runs: dict[str, int] = {}
    unrecognised: dict[str, int] = {}

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*(dict(ours + theirs) for ours, theirs in self._beside(other)))

    def __sub__(self, other: "Counts") -> "Counts":
        """Never negative."""
        return Counts(*(dict(ours - theirs) for ours, theirs in self._beside(other)))

    def __bool__(self) -> bool:
        return any(msgspec.structs.astuple(self))

    def _beside(self, other: "Counts") -> list[tuple[Counter[str], Counter[str]]]:
        pairs = zip(msgspec.structs.astuple(self), msgspec.structs.astuple(other), strict=True)
        return [(Counter(ours), Counter(theirs)) for ours, theirs in pairs]


def total(counts: Mapping[str, int]) -> int:
    return sum(counts.values())


def merged(counts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    return dict(sum(map(Counter, counts), Counter[str]()))


@dataclass(frozen=True)
class BrakeView:
    """What one source says of the brake of trimtab's descheduler."""

    reason: str = ""  # empty while it is released
    workloads: Sequence[str] = ()
    nodes: Sequence[str] = ()
    detail: str = ""


class BrakeEvent(NamedTuple):
    time: datetime
    brake: BrakeView


@dataclass(frozen=True)
class Reading:
    """One descheduler process's counters, all since it started."""

    address: str
    started: datetime | None = None
    counts: Counts = field(default_factory=Counts)
    cycles: int | None = None  # None: before 0.27 there is no such count
    strategy_runs: int = 0
    # Single series by a digest of their labels. Without a start time, only their fall shows a restart.
    series: Mapping[str, int] = field(default_factory=dict)
    brake: BrakeView | None = None  # None: upstream's descheduler has none

    @property
    def working(self) -> bool:
        """False for a standby replica, and for a leader that has not done anything yet."""
        return bool(self.cycles or self.counts)


@dataclass(frozen=True)
class MetricsView:
    readings: Sequence[Reading] = ()
    failures: Sequence[str] = ()
    # What Prometheus recorded since the previous audit, oldest first.
    earlier: Sequence[tuple[datetime, Sequence[Reading]]] = ()


@dataclass(frozen=True)
class EvictionEvent:
    uid: str
    pod: str  # namespace/name
    time: datetime
    strategy: str
    outcome: Outcome = "evicted"
    node: str | None = None
    count: int = 1
    first_time: datetime | None = None  # of an Event that repeats
    actor: str = ""


class Member(NamedTuple):
    """A pod of a workload."""

    created: datetime
    came_up: bool  # it is Ready, or has been
    ready_since: datetime | None = None


@dataclass(frozen=True)
class Workload:
    name: str
    desired: int
    ready: int
    pods: int
    pending: int = 0
    unready_since: datetime | None = None  # when its oldest pod that has not come up was created
    newest_on: Mapping[str, datetime] = field(default_factory=dict)  # by node, when its youngest pod there was created
    members: Sequence[Member] = ()  # oldest first
    service: bool = False  # its controller keeps a known number of pods running
    a_pod: str = ""  # the key of any one, whose labels tell its Services

    def affected(self, evicted_at: datetime, evicted: Mapping[str, int]) -> Affected:
        time = evicted_at.astimezone(UTC).replace(microsecond=0)
        return Affected(self.name, self.desired, self.ready, self.pending, total(evicted), time)


@dataclass(frozen=True)
class Pool:
    """The least and the most requested node of a pool, on the resource where they differ most."""

    name: str
    resource: str
    low: tuple[str, float]  # node, percent of its allocatable
    high: tuple[str, float]

    @property
    def spread(self) -> float:
        return self.high[1] - self.low[1]


@dataclass(frozen=True)
class Utilization:
    """Nodes against the policy's LowNodeUtilization thresholds."""

    under: Sequence[str]
    over: Sequence[str]
    excess: float  # percentage points above the target thresholds, summed over nodes and resources
    reason: str = ""  # what the planner makes of it


@dataclass(frozen=True)
class ClusterView:
    events: Sequence[EvictionEvent] | None = None  # None: a dump without Events
    workloads: Mapping[str, Workload] = field(default_factory=dict)  # by `workload_key` of their pods
    pools: Sequence[Pool] = ()
    utilization: Utilization | None = None
    notes: Sequence[str] = ()
    retired: Container[str] = ()  # the Events' nodes that are gone, or marked for removal
    brake: BrakeView | None = None  # from the state ConfigMap, if that was asked for
    brake_event: BrakeEvent | None = None  # the latest
    disruptions: Sequence[Disruption] = ()  # by anybody, oldest first
    known: Known = field(default_factory=Known)  # what was on record of them


@dataclass(frozen=True)
class Observations:
    """None means that the source was not asked for; a source that failed says so."""

    metrics: MetricsView | None = None
    cluster: ClusterView | None = None
    cluster_failure: str | None = None


# The API server cuts a generated name's prefix to this length, dash and all, and adds five characters.
_LONGEST_PREFIX = 58
_LONGEST_NAME = 63


def workload_key(pod_key: str) -> str:
    """What the pods of one owner share of their names. An Event names no owner, and its pod is gone."""
    namespace, _, name = pod_key.partition("/")
    stem, dash, suffix = name.rpartition("-")
    cut = len(name) == _LONGEST_NAME and len(suffix) > _LONGEST_NAME - _LONGEST_PREFIX
    return owner_key(f"{namespace}/{stem if dash and not cut else name}")


def owner_key(key: str) -> str:
    """The `workload_key` of the pods of the controller `namespace/name`."""
    namespace, _, name = key.partition("/")
    return f"{namespace}/{name[:_LONGEST_PREFIX].removesuffix('-')}"
