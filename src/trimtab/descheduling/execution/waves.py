"""A plan goes stale. These look at a move again, against the cluster as it is now, and leave it unchanged."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from trimtab.cluster.state import Cluster
from trimtab.descheduling.eligibility.budgets import spend_budget
from trimtab.descheduling.execution.rehearsal import first_upset
from trimtab.descheduling.goals import Rank
from trimtab.descheduling.landing.target import Target
from trimtab.descheduling.measures.nodes import suitable, uncordoned
from trimtab.descheduling.plan import Code, Move, Refusal, Skip
from trimtab.descheduling.planner.validator import Reviewer
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine


@dataclass(frozen=True, slots=True)
class Wave:
    moves: tuple[Move, ...] = ()
    """Safe to evict together, each with its landing as it now stands."""
    waiting: tuple[Move, ...] = ()
    """For a later wave."""
    refused: tuple[Skip, ...] = ()
    """Filled only when no move can go, since until then another move may yet clear the way."""
    postponed: tuple[Move, ...] = ()
    """Left for the next plan of the cycle."""


def next_wave(remaining: Sequence[Move], cluster: Cluster, engine: Engine, now: datetime, limit: int = 16) -> Wave:
    """The earliest moves that still hold, one for each owner, in whatever order their replacements arrive.

    Moves for load use up the empty nodes. So they are postponed while others can go, and the next plan first offers
    that room to the rules, spread and duplicates that a budget held back.
    """
    for_load = [move for move in remaining if (move.intent.goal.rank or 0) >= Rank.LOAD]
    others = [move for move in remaining if (move.intent.goal.rank or 0) < Rank.LOAD]
    first = _cut(others, cluster, engine, now, limit)
    if first.moves:
        return replace(first, postponed=tuple(for_load))
    second = _cut(for_load, cluster, engine, now, limit)
    if second.moves:
        return replace(second, postponed=tuple(others))
    return Wave(refused=first.refused + second.refused)


def _cut(remaining: Sequence[Move], cluster: Cluster, engine: Engine, now: datetime, limit: int) -> Wave:
    if not remaining:
        return Wave()
    refused: list[Skip] = []
    with cluster.trial():
        reviewer = _reviewer(remaining[0], cluster, engine, now)
        with cluster.trial():
            chosen = _choose(remaining, reviewer, limit, refused)
        while len(chosen) > 1 and (upset := first_upset(chosen, reviewer.forecast, cluster, engine, now)):
            chosen.remove(upset)
    if not chosen:
        return Wave(refused=tuple(refused))
    going = {move.pod for move in chosen}
    return Wave(tuple(chosen), tuple(move for move in remaining if move.pod not in going))


def recheck(
    move: Move, cluster: Cluster, engine: Engine, now: datetime, in_flight: Sequence[Move] = ()
) -> Refusal | None:
    """Why the pod should not be evicted after all.

    With other moves of its wave `in_flight`, the cluster is in between states. Then the pod, its protections, its
    owner and its budget are checked, and that its node is still open to it; the wave vouches for the rest.
    """
    with cluster.trial():
        if not in_flight:
            result = _review(move, _reviewer(move, cluster, engine, now))
        else:
            result = _admit_in_flight(move, Reviewer(cluster, engine, now, move.intent.terms.options))
    if isinstance(result, Refusal):
        return result
    if in_flight and move.to and not _is_open(move.to, result.intent.pod, cluster):
        return Refusal(Code.UNCERTAIN, f"{move.to} no longer accepts it")
    return None


def judge(move: Move, replacement: Pod, cluster: Cluster) -> str | None:
    """Why a bound replacement is a miss, or None if it meets the move's goal."""
    intent, node = move.intent, replacement.node_name
    if intent.goal.rank is None or node == move.to:
        return None
    if node == move.source:
        return f"it came back to {node}"
    with cluster.trial():
        cluster.remove("Pod", replacement.key)
        cluster.put(intent.pod)
        target = Target(intent.pod, intent.goal, move.strategy, (), cluster)
        if node not in cluster.nodes or target.good[cluster.columns.row_of[node]]:
            return None
    return f"it landed on {node}, which does not {intent.goal.aim}"


def _reviewer(move: Move, cluster: Cluster, engine: Engine, now: datetime) -> Reviewer:
    options = move.intent.terms.options
    reviewer = Reviewer(cluster, engine, now, options)
    if options.verify:
        reviewer.forecast.pending.place_all()
    return reviewer


def _choose(remaining: Sequence[Move], reviewer: Reviewer, limit: int, refused: list[Skip]) -> list[Move]:
    chosen: dict[str, Move] = {}  # by owner
    groups: dict[int, Refusal | None] = {}
    for move in remaining:
        owner = move.owner_uid or move.pod
        if len(chosen) >= limit:
            break
        if owner in chosen or (chosen and not _go_together(move, next(iter(chosen.values())))):
            continue
        if move.group is not None and move.group not in groups:
            groups[move.group] = next(_group_refusals(move.group, remaining, reviewer), None)
        with reviewer.cluster.trial():
            result = (move.group is not None and groups[move.group]) or _review(move, reviewer)
        if isinstance(result, Refusal):
            refused.append(
                Skip(move.pod, move.strategy, move.profile, result.code, result.detail, move.workload, move.source)
            )
        else:
            spend_budget(result.intent.pod, reviewer.cluster)
            chosen[owner] = result
    return list(chosen.values())


def _go_together(one: Move, other: Move) -> bool:
    first, second = one.intent.goal, other.intent.goal
    return first is second or not (first.alone or second.alone)


def _group_refusals(group: int, remaining: Sequence[Move], reviewer: Reviewer) -> Iterator[Refusal]:
    """A group goes on only while all that is left of it still can. A pod that has gone by itself is no obstacle."""
    with reviewer.cluster.trial():
        results = [(move, _review(move, reviewer)) for move in remaining if move.group == group]
    for move, result in results:
        if isinstance(result, Refusal) and result.code != Code.GONE:
            yield Refusal(result.code, f"{move.pod}, of its group, stays: {result.detail}")


def _admit(move: Move, reviewer: Reviewer) -> Move | Refusal:
    """The move with its pod as it is now, if nothing speaks against evicting it."""
    pod = reviewer.cluster.pods.get(move.pod)
    if pod is None or pod.uid != move.uid or pod.terminating or pod.node_name not in reviewer.cluster.nodes:
        return Refusal(Code.GONE, "it is gone, or already leaving")
    if pod.phase != move.intent.pod.phase:
        return Refusal(Code.GONE, f"it is now {pod.phase}")
    if pod.labels != move.intent.pod.labels:
        return Refusal(Code.NO_GAIN, "its labels have changed since the plan")  # the strategy picked it by them
    intent = replace(move.intent, pod=pod)
    return reviewer.filtered(pod, intent.terms.filters) or reviewer.objection(intent) or replace(move, intent=intent)


def _admit_in_flight(move: Move, reviewer: Reviewer) -> Move | Refusal:
    """nodeFit alone is passed over: the wave's old pods and their replacements both hold room for now."""
    fresh = _admit(move, reviewer)
    if isinstance(fresh, Refusal):
        return fresh
    refusals = (reviewer.filtered(fresh.intent.pod, [check]) for check in move.intent.terms.pre_eviction_filters)
    return next((each for each in refusals if each and each.code != Code.NODE_FIT), fresh)


def _review(move: Move, reviewer: Reviewer) -> Move | Refusal:
    fresh = _admit(move, reviewer)
    if isinstance(fresh, Refusal):
        return fresh
    result = reviewer.carry_out(fresh.intent)
    if isinstance(result, Refusal):
        return result
    return replace(fresh, to=result.node, confidence=result.confidence, among=result.among)


def _is_open(node: str, pod: Pod, cluster: Cluster) -> bool:
    return node in cluster.nodes and bool((suitable(pod, cluster) & uncordoned(cluster))[cluster.columns.row_of[node]])
