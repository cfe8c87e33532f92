"""What a drain check found, as plain data."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

from trimtab.analysis.remedies.blockers import spelled
from trimtab.descheduling.plan import Move

FORMAT_VERSION = 1


class Obstacle(StrEnum):
    BUDGET = "budget"
    VOLUME = "volume"
    SPREAD = "spread"
    CAPACITY = "capacity"
    PLACEMENT = "placement"  # its selector, affinity or tolerations admit no other node
    MARK = "mark"
    NO_OWNER = "no owner"
    OUTAGE = "outage"
    WORKLOAD = "workload"
    OPERATOR = "operator"
    TERMINATING = "terminating"
    OTHER = "other"


@dataclass(frozen=True)
class Stuck:
    pod: str
    node: str
    workload: str
    code: str
    cause: Obstacle
    detail: str


@dataclass(frozen=True)
class Answer:
    nodes: tuple[str, ...]
    moves: tuple[Move, ...]
    """In order, through all rounds."""
    stuck: tuple[Stuck, ...]
    missing: Mapping[str, int]
    """The requests of the pods that are stuck for lack of room."""
    order: tuple[str, ...]
    """The nodes that become empty, the earliest first."""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    batches: tuple[tuple[str, ...], ...] = ()
    """With --batch, the nodes in their order, once the spare nodes are there."""
    spare: tuple[str, ...] = ()
    """For each node that must be added before the batches can go through, the node that it should be like."""
    autoscaler: str | None = None
    """The one that would add the missing room."""

    @property
    def safe(self) -> bool:
        return not self.stuck

    @property
    def outages(self) -> list[str]:
        return sorted({move.workload for move in self.moves if move.outage})

    def to_document(self) -> dict[str, Any]:
        """The JSON of `trimtab drain --check`."""
        return {
            "version": FORMAT_VERSION,
            "safe": self.safe,
            "nodes": list(self.nodes),
            "stuck": [asdict(each) for each in self.stuck],
            "outages": self.outages,
            "missing": {resource: spelled(resource, amount) for resource, amount in self.missing.items()},
            "order": list(self.order),
            "batches": [list(batch) for batch in self.batches],
            "spare": {"count": len(self.spare), "like": list(self.spare)},
            "autoscaler": self.autoscaler,
            "moves": [move.to_document() for move in self.moves],
            "notes": list(self.notes),
            "warnings": list(self.warnings),
        }
