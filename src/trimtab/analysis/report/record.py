"""What a report found, as plain data. Its JSON is these structs."""

from enum import StrEnum
from typing import Any, Literal

import msgspec

FORMAT_VERSION = 1


class Record(msgspec.Struct, frozen=True, rename="camel"):
    pass


class Severity(StrEnum):
    CRITICAL = "critical"
    WARNING = "warning"
    INFO = "info"

    def reaches(self, other: "Severity") -> bool:
        return list(Severity).index(self) <= list(Severity).index(other)


class Finding(Record, frozen=True):
    severity: Severity
    kind: str
    subject: str
    detail: str
    fix: str
    """A sentence. Further lines are a command, or lines of a manifest."""
    size: int = 1
    """Of pods, or of whatever else it counts. A change that raises it has added to the finding."""
    members: tuple[str, ...] = ()
    """What one line stands for."""


Cause = Literal["capacity", "spread", "volume", "placement"]


class Stranded(Record, frozen=True):
    workload: str
    count: int
    message: str
    cause: Cause


class Loss(Record, frozen=True):
    scope: Literal["node", "zone"]
    name: str
    dark: tuple[str, ...] = ()
    majority: tuple[str, ...] = ()
    services: tuple[str, ...] = ()
    pending: tuple[Stranded, ...] = ()

    @property
    def stranded(self) -> int:
        return sum(each.count for each in self.pending)


class Block(Record, frozen=True):
    node: str
    cause: Literal["budget", "no room", "no owner", "mark"]
    pod: str
    workload: str
    detail: str
    lifted_by_interceptor: bool = False
    lacking: Cause | None = None
    """Why there is no room."""


class Upgrade(Record, frozen=True):
    """Of draining each node in turn, as `kubectl drain` does."""

    blocked: tuple[Block, ...]
    marked: tuple[Block, ...]
    """An annotation holds autoscalers and `trimtab drain` there, but not `kubectl drain`."""
    down: tuple[str, ...]
    down_with_interceptor: tuple[str, ...]


class Headroom(Record, frozen=True):
    autoscaler: str
    workload: str
    replicas: int
    maximum: int
    fit: int
    limit: Literal["", "quota", "nodes", "unchecked"] = ""
    """`unchecked`: at least `fit` do."""
    detail: str = ""
    new_node: str | None = None
    """A node whose empty copy would take a further replica, so that a node autoscaler could add the rest."""


class Holder(Record, frozen=True):
    reason: str
    nodes: tuple[str, ...]
    price: float
    example: str


class Savings(Record, frozen=True):
    """A month. `nodes` are those that can go: `empty` ones, and those that Consolidate frees."""

    before: float
    after: float
    estimated: bool
    currency: str
    nodes: tuple[str, ...]
    empty: tuple[str, ...]
    empty_price: float
    moves: int
    held: tuple[Holder, ...]

    def money(self, amount: float) -> str:
        return f"{self.currency}{amount:,.0f}" if amount >= 100 or not amount else f"{self.currency}{amount:,.2f}"


class Change(Record, frozen=True):
    """What the manifests add."""

    applied: tuple[str, ...]
    pods: int
    unplaced: int
    cost: float
    """A month: the change in what the pods' requests are worth, as shares of their nodes' prices."""
    known: int
    """How many findings the cluster has without them."""


class Report(Record, frozen=True):
    nodes: int
    zones: int
    pods: int
    findings: tuple[Finding, ...]
    """The worst first. With manifests, only what they add."""
    losses: tuple[Loss, ...]
    upgrade: Upgrade
    autoscalers: tuple[Headroom, ...]
    savings: Savings
    change: Change | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    def to_document(self) -> dict[str, Any]:
        return {"version": FORMAT_VERSION, **msgspec.to_builtins(self)}
