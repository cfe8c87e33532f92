"""What one audit hands to the next. This is a stored format: add fields with defaults, never rename one."""

from datetime import datetime
from typing import Literal

import msgspec

from trimtab.errors import InputError
from trimtab.sentinel.disruptions.record import Disruption
from trimtab.sentinel.manifest import Manifest, Status
from trimtab.sentinel.observations import Counts, total

VERSION = 1


class Process(msgspec.Struct, omit_defaults=True):
    """A descheduler process as it was last seen."""

    address: str
    seen: datetime
    progressed: datetime  # when its cycle count was last seen to move
    started: datetime | None = None
    counts: Counts = msgspec.field(default_factory=Counts)
    cycles: int | None = None
    strategy_runs: int = 0
    idle_cycles: int = 0
    open_cycle: dict[str, int] = {}  # evictions of a cycle that had not ended
    series: dict[str, int] = {}


class Burst(msgspec.Struct, frozen=True, omit_defaults=True):
    """Evictions over so many cycles; None if the descheduler does not count its cycles."""

    evicted: dict[str, int]
    cycles: int | None

    @property
    def mean(self) -> float:
        return sum(self.evicted.values()) / (self.cycles or 1)


class Stretch(msgspec.Struct, frozen=True, omit_defaults=True):
    """Evictions that happened at unknown moments between two times."""

    since: datetime
    until: datetime
    evicted: dict[str, int]


class Peak(msgspec.Struct, frozen=True, omit_defaults=True):
    """The evictions of one window."""

    evicted: dict[str, int]
    until: datetime
    estimated: bool = False  # a stretch straddles an end of it


class Tally(msgspec.Struct, omit_defaults=True):
    """What has been counted and not yet reported."""

    counts: Counts = msgspec.field(default_factory=Counts)
    cycles: int | None = None
    worst: Burst | None = None
    since: datetime | None = None
    undated: bool = False  # holds totals that reach back before the window
    notes: list[str] = []
    peak: Peak | None = None

    def add_peak(self, peak: Peak) -> None:
        if self.peak is None or total(peak.evicted) >= total(self.peak.evicted):
            self.peak = peak

    def add_burst(self, burst: Burst) -> None:
        if self.worst is None or burst.mean > self.worst.mean:
            self.worst = burst

    def reach_back(self, time: datetime) -> None:
        self.since = min(self.since or time, time)

    def note(self, text: str) -> None:
        # Bounded: a crash loop adds one at every scrape.
        if text not in self.notes and len(self.notes) < 10:
            self.notes.append(text)


class EventMark(msgspec.Struct, frozen=True, omit_defaults=True):
    """Events before the horizon are counted. Of later ones, `seen` says how many repeats are."""

    horizon: datetime
    seen: dict[str, int] = {}


class Harm(msgspec.Struct, frozen=True):
    """A workload that has not recovered, remembered because its Events expire."""

    first: datetime
    last: datetime
    evicted: dict[str, int]  # by strategy, which is empty for what no descheduler did
    actors: tuple[str, ...] = ()


class Outage(msgspec.Struct, frozen=True, omit_defaults=True):
    """How an outage was kept before disruptions were. The next audit of the cluster takes it into `down` or `told`."""

    since: datetime
    evicted: dict[str, int]
    over: bool = False  # and reported as such


class Notice(msgspec.Struct, frozen=True, omit_defaults=True):
    kind: Literal["alert", "reminder", "resolved"]
    manifest: Manifest
    resolved: tuple[str, ...] = ()  # checks that fired before and no longer do
    held: dict[str, str] = {}  # checks that fired before and cannot be judged, with their last evidence


class Outbox(msgspec.Struct, omit_defaults=True):
    """What a channel was last told, and what has still to reach it."""

    status: Status = Status.NOMINAL
    firing: tuple[str, ...] = ()
    told: datetime | None = None
    waiting: list[Notice] = []
    evidence: dict[str, str] = {}  # of the checks in `firing`


class State(msgspec.Struct, omit_defaults=True):
    version: int
    counted: datetime | None = None  # the last audit that could count
    audits: int = 0  # how many could
    processes: list[Process] = []
    tally: Tally = msgspec.field(default_factory=Tally)
    recent: list[Stretch] = []
    events: EventMark | None = None
    throttled: int = 0
    unbalanced: int = 0
    excess: list[float] = []
    harmed: dict[str, Harm] = {}
    outboxes: dict[str, Outbox] = {}
    recovered: dict[str, datetime] = {}  # by workload, the last eviction after which it was seen whole
    outages: dict[str, Outage] = {}
    retention: float | None = None  # the last that was asked for, in seconds; 0 is for ever
    looked: datetime | None = None  # the last audit that read the cluster
    disruptions: EventMark | None = None  # those that are counted
    down: list[Disruption] = []  # those with an outage that lasts
    told: list[str] = []  # the ids of those whose outages are over, and reported as such


def new_state() -> State:
    return State(VERSION)


def dump_state(state: State) -> str:
    return msgspec.json.encode(state).decode()


class _Versioned(msgspec.Struct):
    version: int


def load_state(text: str) -> State:
    """Read what `dump_state` wrote. An empty value, `{}` and `null` mean that there was no audit before."""
    if text.strip() in ("", "{}", "null"):
        return new_state()
    try:
        version = msgspec.json.decode(text, type=_Versioned).version
        if version != VERSION:
            raise InputError(f"the carried state has format version {version}, and this trimtab reads {VERSION}")
        return msgspec.json.decode(text, type=State)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"the carried state is not one that an audit wrote: {error}") from None
