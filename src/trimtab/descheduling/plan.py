"""What the planner hands back: moves, refusals and their reasons, as plain data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple

from trimtab.descheduling.freed import Freed

FORMAT_VERSION = 1


class Confidence(StrEnum):
    """How sure a landing is."""

    EXACT = "exact"
    TIED = "tied"
    ESTIMATED = "estimated"
    UNVERIFIED = "unverified"


class Method(StrEnum):
    """How a pod is replaced."""

    EVICT = "evict"
    SURGE = "surge"  # the replacement is Ready before the old pod goes
    DELETE = "delete"  # no scheduler places a replacement


class Code(StrEnum):
    """Why a pod stays. A plugin may use codes of its own."""

    PROTECTED = "Protected"
    NODE_FIT = "NodeFit"
    LIMIT = "LimitReached"
    BUDGET = "DisruptionBudget"
    BACKING_OFF = "BackingOff"
    ALREADY_MOVED = "AlreadyMoved"
    UNSETTLED = "WorkloadUnsettled"
    JOB = "JobWouldRestart"
    NOT_REPLACED = "NotReplaced"
    SHARED_VOLUME = "SharedVolume"
    UNVERIFIED = "Unverified"
    NO_GAIN = "NoGain"
    NO_FIT = "WouldBePending"
    WOULD_PREEMPT = "WouldPreempt"
    WOULD_RETURN = "WouldReturn"
    WOULD_MISS = "WouldMissGoal"
    WOULD_WORSEN = "WouldWorsen"
    UNCERTAIN = "LandingUncertain"
    GROUP = "GroupRefused"
    NO_USAGE = "NoUsage"
    GONE = "PodGone"
    OUTAGE = "WouldCauseOutage"
    NO_REPLACEMENT = "NoReplacement"
    UNAVAILABLE = "WorkloadDegraded"
    WOULD_NOT_RUN = "WouldNotRun"
    WOULD_BLOCK = "WouldBlockScaling"
    WINDOW = "OutsideWindow"
    BAD_WINDOW = "WindowUnreadable"


class Cause(StrEnum):
    """What lies behind a code, where a note or a metric tells such refusals apart."""

    SAMPLING = "sampling"
    CYCLE_LIMIT = "cycle"
    NODE_LIMIT = "node"
    NAMESPACE_LIMIT = "namespace"
    NO_DEPLOYMENTS = "deployments"
    NO_RIGHT = "right"


@dataclass(frozen=True, slots=True)
class Refusal:
    code: str
    detail: str
    cause: Cause | None = None

    def after(self, words: str) -> "Refusal":
        """The same refusal, with words that lead up to its detail."""
        return Refusal(self.code, f"{words} {self.detail}", self.cause)


@dataclass(frozen=True, slots=True)
class Move:
    pod: str
    uid: str
    strategy: str
    profile: str
    source: str
    to: str | None
    """None for a deletion, a pod left Pending on purpose, and an unverified eviction."""
    certainty: Confidence
    reason: str
    workload: str
    """`namespace/Kind/name` of the top owner: a Deployment rather than its ReplicaSet."""
    owner_uid: str | None
    replaced: bool
    """Whether a controller is expected to create a pod in this one's place."""
    group: int | None
    """Moves that share a number were accepted together, all or nothing."""
    among: frozenset[str] = frozenset()
    """`to`, and the nodes that tie with it."""
    restart: bool = False
    """The point is a new pod, and the same node will do."""
    finished: bool = False
    """The pod had already ended."""
    method: Method = Method.EVICT
    no_surge: str = ""
    """Where a surge was wanted, why the pod is evicted all the same."""
    round: int = 1
    """In a preview, which of the cycle's plans makes it."""
    harm: str = ""
    """Why a workload or a Service is down, or a set without its majority, until the replacement is Ready."""
    steered: bool = False
    """trimtab chooses the landing, and does not predict it."""

    @property
    def confidence(self) -> str:
        """As users see it."""
        return "steered" if self.steered else self.certainty

    critical: bool = False
    """The pod runs at a system priority."""
    loses_data: bool = False
    """An emptyDir goes with the pod, or what it wrote to a hostPath stays behind."""
    loses_work: bool = False
    """The pod runs to completion, as a Job's does, and has started."""

    @property
    def outage(self) -> bool:
        return bool(self.harm)

    @property
    def namespace(self) -> str:
        return self.pod.partition("/")[0]

    def refused(self, refusal: Refusal) -> "Skip":
        code, detail, cause = refusal.code, refusal.detail, refusal.cause
        return Skip(self.pod, self.strategy, self.profile, code, detail, self.workload, self.source, cause)

    def to_document(self) -> dict[str, Any]:
        return {
            "pod": self.pod,
            "uid": self.uid,
            "strategy": self.strategy,
            "profile": self.profile,
            "from": self.source,
            "to": self.to,
            "confidence": str(self.confidence),
            "reason": self.reason,
            "workload": self.workload,
            "replaced": self.replaced,
            "group": self.group,
            "method": str(self.method),
            **({"noSurge": self.no_surge} if self.no_surge else {}),
            "round": self.round,
            "outage": self.outage,
            **({"harm": self.harm} if self.harm else {}),
        }


@dataclass(frozen=True, slots=True)
class Skip:
    pod: str
    strategy: str
    profile: str
    code: str
    detail: str
    workload: str
    node: str
    cause: Cause | None = None

    def to_document(self) -> dict[str, Any]:
        return {
            "pod": self.pod,
            "strategy": self.strategy,
            "profile": self.profile,
            "code": str(self.code),
            "detail": self.detail,
            "workload": self.workload,
            "node": self.node,
        }


@dataclass(frozen=True, slots=True)
class NodeClasses:
    """How one utilization strategy saw the nodes at the start of the cycle."""

    strategy: str
    profile: str
    underused: tuple[str, ...]
    overused: tuple[str, ...]
    targets: Mapping[str, float]
    """Percent by resource, with deviation thresholds resolved."""
    excess: float
    """Percentage points above the targets, summed over nodes and resources."""
    group_targets: tuple[tuple[tuple[str, ...], Mapping[str, float]], ...] = ()
    """Nodes that trade pods only among themselves, with the targets that their own mean gives."""
    kept: Any = None
    """Plain data of the strategy's own, for its later rounds."""

    def to_document(self) -> dict[str, Any]:
        return {
            "strategy": self.strategy,
            "profile": self.profile,
            "underused": list(self.underused),
            "overused": list(self.overused),
            "targets": {resource: round(percent, 1) for resource, percent in self.targets.items()},
            "excess": round(self.excess, 1),
            "groups": [
                {"nodes": list(nodes), "targets": {resource: round(limit, 1) for resource, limit in targets.items()}}
                for nodes, targets in self.group_targets
            ],
        }


@dataclass(frozen=True, slots=True)
class NodeUtilization:
    """Requests as a percentage of allocatable, by resource."""

    name: str
    before: Mapping[str, float]
    after: Mapping[str, float]
    final: Mapping[str, float] | None = None
    """After the whole cycle, where `after` is after its first round."""

    def to_document(self) -> dict[str, Any]:
        return {"before": dict(self.before), "after": dict(self.after), "final": dict(self.final or self.after)}


class Placed(NamedTuple):
    """A Pending pod that the plan expects to get a node."""

    pod: str
    node: str
    after_moves: bool
    """It fits only once the moves have made room."""
    victims: tuple[str, ...] = ()
    """The scheduler preempts these for it."""

    def to_document(self) -> dict[str, Any]:
        return {"pod": self.pod, "node": self.node, "afterMoves": self.after_moves, "victims": list(self.victims)}


class Reason(StrEnum):
    PAUSED = "paused"
    FAILURES = "failures"
    INCIDENT = "incident"


class Halt(NamedTuple):
    """Why nothing is evicted."""

    reason: Reason
    detail: str
    workloads: tuple[str, ...] = ()
    nodes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"The brake is set, so nothing is evicted: {self.detail}"

    @property
    def notice(self) -> str:
        """To stand above a plan."""
        return f"{self}. No move below is made while it is set."

    def to_document(self) -> dict[str, Any]:
        causes = {"workloads": list(self.workloads), "nodes": list(self.nodes)}
        return {"reason": str(self.reason), "detail": self.detail, **causes}


class Totals(NamedTuple):
    moves: int
    workloads: int
    rounds: int
    outages: int
    staying: int


class Risk(NamedTuple):
    """The moves that a reviewer should look at for one reason."""

    kind: str
    summary: str
    moves: int
    workloads: list[str]
    pods: list[str]


@dataclass(frozen=True, slots=True)
class Plan:
    moves: tuple[Move, ...] = ()
    """In the order they were verified: each assumes that those before it are done."""
    skipped: tuple[Skip, ...] = ()
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    nodes: tuple[NodeUtilization, ...] = ()
    classes: tuple[NodeClasses, ...] = ()
    verified: bool = True
    later: tuple[Move, ...] = ()
    """The rest of the cycle, which plans again as budgets refill. `moves` and `skipped` are its first round."""
    staying: tuple[Skip, ...] | None = None
    """The pods that no round moves, each with the last reason given. None if only one round was planned."""
    freed: Freed | None = None
    """With Consolidate, once `moves` and `later` are made."""
    brake: Halt | None = None
    placed: tuple[Placed, ...] = ()

    @property
    def all_moves(self) -> tuple[Move, ...]:
        return self.moves + self.later

    @property
    def last_skipped(self) -> tuple[Skip, ...]:
        return self.skipped if self.staying is None else self.staying

    @property
    def totals(self) -> Totals:
        moves = self.all_moves
        return Totals(
            moves=len(moves),
            workloads=len({move.workload for move in moves}),
            rounds=moves[-1].round if moves else 0,
            outages=sum(move.outage for move in moves),
            staying=len({skip.pod for skip in self.last_skipped}),
        )

    @property
    def risks(self) -> list[Risk]:
        blind = Confidence.UNVERIFIED
        tests: tuple[tuple[str, str, Callable[[Move], bool]], ...] = (
            ("outage", "Left with no Ready pod", lambda move: move.outage),
            ("data", "Losing local data", lambda move: move.loses_data),
            ("work", "Losing unfinished work", lambda move: move.loses_work),
            ("critical", "System-critical", lambda move: move.critical),
            ("pending", "Left Pending", lambda move: move.replaced and not move.to and move.certainty is not blind),
            ("deleted", "Deleted, not moved", lambda move: not (move.replaced or move.finished)),
            ("unverified", "Landing not verified", lambda move: self.verified and move.certainty is blind),
        )
        return [
            Risk(kind, summary, len(moves), sorted({m.workload for m in moves}), sorted(m.pod for m in moves))
            for kind, summary, test in tests
            if (moves := list(filter(test, self.all_moves)))
        ]

    def first_round(self) -> "Plan":
        return replace(self, later=(), staying=None, nodes=tuple(replace(node, final=None) for node in self.nodes))

    @property
    def underused(self) -> frozenset[str]:
        return frozenset(name for classes in self.classes for name in classes.underused)

    @property
    def overused(self) -> frozenset[str]:
        return frozenset(name for classes in self.classes for name in classes.overused)

    def to_document(self) -> dict[str, Any]:
        """What `trimtab plan`, the page, a report and the library all show."""
        return {
            **({"brake": self.brake.to_document()} if self.brake else {}),
            "version": FORMAT_VERSION,
            "verified": self.verified,
            "totals": self.totals._asdict(),
            "risks": [risk._asdict() for risk in self.risks],
            "moves": [move.to_document() for move in self.moves],
            "later": [move.to_document() for move in self.later],
            "skipped": [skip.to_document() for skip in self.skipped],
            "staying": [skip.to_document() for skip in self.last_skipped],
            "notes": list(self.notes),
            "warnings": list(self.warnings),
            "nodes": {node.name: node.to_document() for node in self.nodes},
            "classes": [classes.to_document() for classes in self.classes],
            **({"placed": [each.to_document() for each in self.placed]} if self.placed else {}),
            **({"freed": self.freed.to_document()} if self.freed else {}),
        }
