"""A plan goes stale. These look at a move again, against the cluster as it is now, and leave it unchanged."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from trimtab.cluster.state import Cluster
from trimtab.descheduling.eligibility.availability import is_last_ready
from trimtab.descheduling.eligibility.budgets import spend_budget
from trimtab.descheduling.execution.rehearsal import first_upset
from trimtab.descheduling.goals import Rank
from trimtab.descheduling.landing.target import Target
from trimtab.descheduling.measures.nodes import suitable, uncordoned
from trimtab.descheduling.plan import Code, Refusal, Skip
from trimtab.descheduling.planner.candidate import Command
from trimtab.descheduling.planner.validator import OUTAGE, Validator
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine


@dataclass(frozen=True, slots=True)
class Wave:
    moves: tuple[Command, ...] = ()
    """Safe to evict together, each with its landing as it now stands."""
    waiting: tuple[Command, ...] = ()
    """For a later wave."""
    refused: tuple[Skip, ...] = ()
    """Filled only when no move can go, since until then another move may yet clear the way."""
    postponed: tuple[Command, ...] = ()
    """Left for the next plan of the cycle."""


def next_wave(remaining: Sequence[Command], cluster: Cluster, engine: Engine, now: datetime, limit: int = 16) -> Wave:
    """The earliest moves that still hold, one for each owner, in whatever order their replacements arrive.

    Moves for load use up the empty nodes. So they are postponed while others can go, and the next plan first offers
    that room to the rules, spread and duplicates that a budget held back.
    """
    for_load = [move for move in remaining if (move.goal.rank or 0) >= Rank.LOAD]
    others = [move for move in remaining if (move.goal.rank or 0) < Rank.LOAD]
    first = _cut(others, cluster, engine, now, limit)
    if first.moves:
        return replace(first, postponed=tuple(for_load))
    second = _cut(for_load, cluster, engine, now, limit)
    if second.moves:
        return replace(second, postponed=tuple(others))
    return Wave(refused=first.refused + second.refused)


def _cut(remaining: Sequence[Command], cluster: Cluster, engine: Engine, now: datetime, limit: int) -> Wave:
    if not remaining:
        return Wave()
    refused: list[Skip] = []
    with cluster.trial():
        validator = _validator(remaining[0], cluster, engine, now)
        with cluster.trial():
            chosen = _choose(remaining, validator, limit, refused)
        while len(chosen) > 1 and (upset := first_upset(chosen, validator.forecast, cluster, engine, now)):
            chosen.remove(upset)
    if not chosen:
        return Wave(refused=tuple(refused))
    going = {move.move.pod for move in chosen}
    return Wave(tuple(chosen), tuple(move for move in remaining if move.move.pod not in going))


def recheck(
    move: Command, cluster: Cluster, engine: Engine, now: datetime, in_flight: Sequence[Command] = ()
) -> Refusal | None:
    """Why the pod should not be evicted after all.

    With other moves of its wave `in_flight`, the cluster is in between states. Then the pod, its protections, its
    owner and its budget are checked, and that its node is still open to it; the wave vouches for the rest.
    """
    with cluster.trial():
        if not in_flight:
            result = _review(move, _validator(move, cluster, engine, now))
        else:
            result = _admit_in_flight(move, Validator(cluster, engine, now, move.candidate.terms.options))
    if isinstance(result, Refusal):
        return result
    if in_flight and move.move.to and not _is_open(move.move.to, result.pod, cluster):
        return Refusal(Code.UNCERTAIN, f"{move.move.to} no longer accepts it")
    return None


def judge(move: Command, replacement: Pod, cluster: Cluster) -> str | None:
    """Why a bound replacement is a miss, or None if it meets the move's goal."""
    candidate, node = move.candidate, replacement.node_name
    if candidate.goal.rank is None or node == move.move.to:
        return None
    if node == move.move.source:
        return f"it came back to {node}"
    with cluster.trial():
        cluster.remove("Pod", replacement.key)
        cluster.put(candidate.pod)
        target = Target(candidate.pod, candidate.goal, move.move.strategy, (), cluster)
        if node not in cluster.nodes or target.good[cluster.columns.row_of[node]]:
            return None
    return f"it landed on {node}, which does not {candidate.goal.aim}"


def _validator(move: Command, cluster: Cluster, engine: Engine, now: datetime) -> Validator:
    validator = Validator(cluster, engine, now, move.candidate.terms.options)
    validator.place_pending()
    return validator


def _choose(remaining: Sequence[Command], validator: Validator, limit: int, refused: list[Skip]) -> list[Command]:
    chosen: dict[str, Command] = {}  # by owner
    groups: dict[int, Refusal | None] = {}
    for move in remaining:
        owner = move.move.owner_uid or move.move.pod
        if len(chosen) >= limit:
            break
        if owner in chosen or (chosen and not _go_together(move, next(iter(chosen.values())))):
            continue
        if move.move.group is not None and move.move.group not in groups:
            groups[move.move.group] = next(_group_refusals(move.move.group, remaining, validator), None)
        with validator.cluster.trial():
            result = (move.move.group is not None and groups[move.move.group]) or _review(move, validator)
        if isinstance(result, Refusal):
            refused.append(move.move.refused(result))
        else:
            spend_budget(result.pod, validator.cluster)
            chosen[owner] = result
    return list(chosen.values())


def _go_together(one: Command, other: Command) -> bool:
    first, second = one.goal, other.goal
    return first is second or not (first.alone or second.alone)


def _group_refusals(group: int, remaining: Sequence[Command], validator: Validator) -> Iterator[Refusal]:
    """A group goes on only while all that is left of it still can. A pod that has gone by itself is no obstacle."""
    with validator.cluster.trial():
        results = [(move, _review(move, validator)) for move in remaining if move.move.group == group]
    for move, result in results:
        if isinstance(result, Refusal) and result.code != Code.GONE:
            yield result.after(f"{move.move.pod}, of its group, stays:")


def _admit(move: Command, validator: Validator) -> Command | Refusal:
    """The move with its pod as it is now, if nothing speaks against evicting it."""
    pod = validator.cluster.pods.get(move.move.pod)
    if pod is None or pod.uid != move.move.uid or pod.terminating or pod.node_name not in validator.cluster.nodes:
        return Refusal(Code.GONE, "it is gone, or already leaving")
    if pod.phase != move.pod.phase:
        return Refusal(Code.GONE, f"it is now {pod.phase}")
    if pod.labels != move.pod.labels:
        return Refusal(Code.NO_GAIN, "its labels have changed since the plan")  # the strategy picked it by them
    candidate = replace(move.candidate, pod=pod)
    return (
        validator.filtered(pod, candidate.terms.filters)
        or validator.objection(candidate)
        or replace(move, candidate=candidate)
    )


def _admit_in_flight(move: Command, validator: Validator) -> Command | Refusal:
    """nodeFit alone is passed over: the wave's old pods and their replacements both hold room for now."""
    fresh = _admit(move, validator)
    if isinstance(fresh, Refusal):
        return fresh
    if move.candidate.terms.options.no_outage and is_last_ready(fresh.pod, validator.cluster):
        return OUTAGE
    refusals = (validator.filtered(fresh.pod, [check]) for check in move.candidate.terms.pre_eviction_filters)
    return next((each for each in refusals if each and each.code != Code.NODE_FIT), fresh)


def _review(move: Command, validator: Validator) -> Command | Refusal:
    fresh = _admit(move, validator)
    if isinstance(fresh, Refusal):
        return fresh
    with move.goal.way.arranged(validator.cluster):
        result = validator.carry_out(fresh.candidate)
    if isinstance(result, Refusal):
        return result
    landed = replace(fresh.move, to=result.node, confidence=result.confidence, among=result.among, outage=result.outage)
    return replace(fresh, move=landed)


def _is_open(node: str, pod: Pod, cluster: Cluster) -> bool:
    return node in cluster.nodes and bool((suitable(pod, cluster) & uncordoned(cluster))[cluster.columns.row_of[node]])
