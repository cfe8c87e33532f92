"""A plan as a reviewer reads it: its totals, what is risky, what a new policy changes, and the limits it breaks."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import asdict, dataclass
from types import MappingProxyType
from typing import Any

from trimtab.descheduling.eligibility.evictor import SYSTEM_CRITICAL
from trimtab.descheduling.harm.data import MESH_VOLUMES, left_host_paths, lost_empty_dirs
from trimtab.descheduling.plan import Confidence, Move, Plan
from trimtab.descheduling.wording import count
from trimtab.objects.pod import Pod


@dataclass(frozen=True)
class Totals:
    """Of the whole cycle."""

    moves: int
    workloads: int
    rounds: int
    outages: int
    staying: int

    @classmethod
    def of(cls, plan: Plan) -> "Totals":
        moves = plan.all_moves
        return cls(
            moves=len(moves),
            workloads=len({move.workload for move in moves}),
            rounds=moves[-1].round if moves else 0,
            outages=sum(move.outage for move in moves),
            staying=len({skip.pod for skip in plan.last_skipped}),
        )


@dataclass(frozen=True)
class Risk:
    kind: str
    summary: str
    moves: int
    workloads: tuple[str, ...]
    pods: tuple[str, ...]


@dataclass(frozen=True)
class Baseline:
    """The same cluster under another policy."""

    totals: Totals
    added: tuple[Move, ...]
    removed: tuple[Move, ...]

    @classmethod
    def of(cls, old: Plan, new: Plan) -> "Baseline":
        return cls(Totals.of(old), _only_in(new, old), _only_in(old, new))

    def to_document(self) -> dict[str, Any]:
        added, removed = ([move.to_document() for move in moves] for moves in (self.added, self.removed))
        return {"totals": asdict(self.totals), "added": added, "removed": removed}


@dataclass(frozen=True)
class Review:
    totals: Totals
    risks: tuple[Risk, ...]
    exceeded: tuple[str, ...] = ()
    baseline: Baseline | None = None

    def to_document(self) -> dict[str, Any]:
        """Further keys for the JSON of `trimtab plan`."""
        document = {"totals": asdict(self.totals), "risks": list(map(asdict, self.risks)), "exceeded": self.exceeded}
        return document | ({"baseline": self.baseline.to_document()} if self.baseline else {})


def review_plan(
    plan: Plan,
    pods: Mapping[str, Pod] = MappingProxyType({}),
    baseline: Plan | None = None,
    max_moves: int | None = None,
    max_outages: int | None = None,
    scratch: Collection[str] = (),
) -> Review:
    """`scratch` names the emptyDirs that the policy says hold no data."""
    totals = Totals.of(plan)
    exceeded = tuple(
        f"the cycle has {count(number, noun)}, and --max-{noun}s is {limit:,}"
        for noun, number, limit in (("move", totals.moves, max_moves), ("outage", totals.outages, max_outages))
        if limit is not None and number > limit
    )
    risks = tuple(_risks(plan, pods, {*MESH_VOLUMES, *scratch}))
    return Review(totals, risks, exceeded, Baseline.of(baseline, plan) if baseline else None)


def _risks(plan: Plan, pods: Mapping[str, Pod], scratch: Collection[str]) -> Iterator[Risk]:
    def is_critical(move: Move) -> bool:
        return not move.finished and move.pod in pods and pods[move.pod].priority >= SYSTEM_CRITICAL

    def loses_data(move: Move) -> bool:
        if move.finished or (pod := pods.get(move.pod)) is None:
            return False
        return bool(lost_empty_dirs(pod, scratch) or (move.to != move.source and left_host_paths(pod)))

    def is_unverified(move: Move) -> bool:
        return move.certainty is Confidence.UNVERIFIED

    tests: tuple[tuple[str, str, Callable[[Move], bool]], ...] = (
        ("outage", "Left with no Ready pod", lambda move: move.outage),
        ("data", "Losing local data", loses_data),
        ("critical", "System-critical", is_critical),
        ("pending", "Left Pending", lambda move: move.replaced and not move.to and not is_unverified(move)),
        ("deleted", "Deleted, not moved", lambda move: not (move.replaced or move.finished)),
        ("unverified", "Landing not verified", lambda move: plan.verified and is_unverified(move)),
    )
    for kind, summary, test in tests:
        if moves := list(filter(test, plan.all_moves)):
            workloads, names = sorted({move.workload for move in moves}), sorted(move.pod for move in moves)
            yield Risk(kind, summary, len(moves), tuple(workloads), tuple(names))


def _only_in(plan: Plan, other: Plan) -> tuple[Move, ...]:
    others = {move.pod for move in other.all_moves}
    return tuple(move for move in plan.all_moves if move.pod not in others)
