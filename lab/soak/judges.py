"""The judges that need more than etcd's record: who wrote, in which cycle, how long a pod waited, and memory."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from lab.soak.record import Eviction, Term
from lab.soak.tally import Tally

LEASE, LIMIT, PENDING = "no write without the Lease", "no broken limit", "no schedulable pod left Pending"
STATE, MEMORY, ALIVE = "state equal to a fresh list", "flat memory", "no crash or traceback"
SENTINEL, BUSY = "the sentinel sees, and invents no eviction", "every kind of fault and work happened"
BRAKE = "no eviction under the brake"
LIMITS = {"Total": 5, "PerNamespace": 4, "PerNode": 3}
LONGEST_WAIT = 180  # A stalled watch is noticed within 60 s, and a failover or another stall may follow.
MOST_GROWTH = 0.05


@dataclass(slots=True)
class Write:
    """A request that came to the proxy, other than a read, a write of a Lease or the lifting of a gate."""

    time: float
    replica: str
    lease: str
    identity: str
    request: str
    cycle: int = 0
    evicts: str = ""
    """The pod's UID, if it is an eviction that the API server got and did not refuse."""


def judge_leases(writes: Iterable[Write], terms: Mapping[str, Sequence[Term]], tally: Tally) -> None:
    for write in writes:
        history = terms.get(write.lease, ())
        begun = bisect_right(history, write.time, key=lambda term: term.start)
        term = history[begun - 1] if begun else None
        if not (term and write.identity and term.holder == write.identity and write.time < term.end):
            tally.violate(LEASE, f"{write.replica} sent {write.request} at {write.time:.3f}, under {term}")


def judge_limits(writes: Iterable[Write], evicted: Mapping[str, Eviction], tally: Tally) -> list[int]:
    """Gives the evictions of each cycle that made any. One whose reply was lost counts like any other."""
    cycles: defaultdict[tuple[str, int], list[Eviction]] = defaultdict(list)
    for uid, write in {write.evicts: write for write in writes if write.evicts in evicted}.items():
        cycles[write.replica, write.cycle].append(evicted[uid])
    for (replica, cycle), evictions in cycles.items():
        most = {
            "Total": len(evictions),
            "PerNamespace": max(Counter(each.namespace for each in evictions).values()),
            "PerNode": max(Counter(each.node for each in evictions).values()),
        }
        for name, limit in LIMITS.items():
            if most[name] > limit:
                tally.violate(LIMIT, f"cycle {cycle} of {replica} evicted {most[name]}; the {name} limit is {limit}")
    return [len(evictions) for evictions in cycles.values()]


def judge_brake(writes: Iterable[Write], evicted: Mapping[str, Eviction], tally: Tally) -> None:
    for write in writes:
        if write.evicts in evicted and evicted[write.evicts].braked:
            tally.violate(BRAKE, f"{write.replica} sent {write.request}")


class Waits:
    """How long each pod has been in one state at every look: by default, Pending with room for it."""

    def __init__(self, tally: Tally, rule: str = PENDING, state: str = "had room") -> None:
        self.longest = 0.0
        self._tally, self._rule, self._state = tally, rule, state
        self._since: dict[str, float] = {}

    def look(self, uids: Iterable[str], now: float) -> None:
        self._since = {uid: self._since.get(uid, now) for uid in uids}
        for uid, since in self._since.items():
            self.longest = max(self.longest, now - since)
            if now - since > LONGEST_WAIT:
                self._tally.violate(self._rule, f"the pod with UID {uid} {self._state} for over {LONGEST_WAIT} s")


def differences(held: Mapping[str, str], listed: Mapping[str, str]) -> list[str]:
    return sorted(part for part in held.keys() | listed.keys() if held.get(part) != listed.get(part))


def fifths(samples: Sequence[float]) -> list[float]:
    """The median of each fifth of a run."""
    return [median(samples[len(samples) * n // 5 : len(samples) * (n + 1) // 5]) for n in range(5)]


def judge_memory(replica: str, mebibytes: Sequence[float], tally: Tally) -> None:
    """The first fifth is for warming up."""
    _, early, _, _, late = fifths(mebibytes)
    if late > early * (1 + MOST_GROWTH):
        tally.violate(MEMORY, f"{replica} grew from {early:.1f} to {late:.1f} MiB")


def judge_sentinel(seeing_audits: int, counted: int, witnessed: int, tally: Tally) -> None:
    """It may count fewer: what a killed replica did after its last scrape cannot be seen."""
    if not seeing_audits or counted > witnessed or (witnessed and not counted):
        tally.violate(SENTINEL, f"{seeing_audits} audits could see, and counted {counted} of {witnessed} evictions")


def judge_activity(required: Iterable[str], tally: Tally) -> None:
    if missing := [what for what in required if not tally.counts[what]]:
        tally.violate(BUSY, f"there were no {'; no '.join(missing)}")


def judge_log(replica: str, log: str, tally: Tally) -> None:
    for line in log.splitlines():
        if "Traceback" in line or "never retrieved" in line:
            tally.violate(ALIVE, f"{replica} logged {line[:2000]}")
