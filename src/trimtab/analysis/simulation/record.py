"""What a simulation found, as plain data."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from trimtab.descheduling.measures.disorder import Disorder
from trimtab.descheduling.measures.price import Spending

FORMAT_VERSION = 1


class Eviction(NamedTuple):
    workload: str
    strategy: str
    returned: bool  # its replacement landed on the node that it was meant to leave
    again: bool  # it was itself the replacement of an evicted pod


@dataclass(frozen=True)
class CycleRecord:
    evictions: Sequence[Eviction]
    refused: int  # attempts that a disruption budget turned down
    stranded: int  # replacements that are Pending at the cycle's end
    disorder: Disorder
    in_use: Spending

    @property
    def returned(self) -> int:
        return sum(each.returned for each in self.evictions)

    def to_document(self) -> dict[str, Any]:
        counts = {"evictions": len(self.evictions), "returned": self.returned, "refused": self.refused}
        return counts | {"stranded": self.stranded, "disorder": self.disorder._asdict(), "inUse": self.in_use._asdict()}


class Loop(NamedTuple):
    """A workload whose replacements were evicted in their turn."""

    workload: str
    evictions: int
    again: int
    strategies: list[str]


@dataclass(frozen=True)
class Run:
    cycles: Sequence[CycleRecord]

    @property
    def evictions(self) -> list[Eviction]:
        return [each for cycle in self.cycles for each in cycle.evictions]

    @property
    def returned(self) -> int:
        return sum(cycle.returned for cycle in self.cycles)

    @property
    def loops(self) -> list[Loop]:
        """The worst first."""
        by_workload: dict[str, list[Eviction]] = {}
        for each in self.evictions:
            by_workload.setdefault(each.workload, []).append(each)
        loops = [
            Loop(name, len(own), sum(each.again for each in own), sorted({each.strategy for each in own}))
            for name, own in by_workload.items()
        ]
        return sorted((loop for loop in loops if loop.again), key=lambda loop: (-loop.again, loop.workload))

    def to_document(self) -> dict[str, Any]:
        return {
            "evictions": len(self.evictions),
            "returned": self.returned,
            "stranded": self.cycles[-1].stranded,
            "disorder": self.cycles[-1].disorder._asdict(),
            "inUse": self.cycles[-1].in_use._asdict(),
            "cycles": [cycle.to_document() for cycle in self.cycles],
            "loops": [loop._asdict() for loop in self.loops],
        }


@dataclass(frozen=True)
class PendingPods:
    """Pods of one workload that have no node, for one reason."""

    workload: str
    count: int
    message: str


class Harm(NamedTuple):
    """The workloads and Services that are left with no Ready pod, and the StatefulSets that lose their majority."""

    dark: tuple[str, ...] = ()
    majority: tuple[str, ...] = ()
    services: tuple[str, ...] = ()


@dataclass(frozen=True)
class Simulation:
    before: Disorder
    upstream: Run
    trimtab: Run
    in_use: Spending  # before the first cycle
    packs: bool  # so that duplicates and excess are no disorder
    pending: int = 0  # pods with no node before the first cycle
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    pending_pods: Sequence[PendingPods] = ()  # the most first
    harm: Harm | None = None  # of the what-if, if there was one
    changes: Sequence[str] = ()  # what the manifests and the what-if did; the notes begin with them

    def to_document(self) -> dict[str, Any]:
        """The JSON of `trimtab simulate`."""
        return {
            "version": FORMAT_VERSION,
            "before": self.before._asdict(),
            "inUse": self.in_use._asdict(),
            "packs": self.packs,
            "pending": self.pending,
            "pendingPods": [asdict(each) for each in self.pending_pods],
            "whatIf": self.harm and self.harm._asdict(),
            "changes": list(self.changes),
            "upstream": self.upstream.to_document(),
            "trimtab": self.trimtab.to_document(),
            "notes": list(self.notes),
            "warnings": list(self.warnings),
        }
