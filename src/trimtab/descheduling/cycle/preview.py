"""A whole cycle with pods that are Ready at once, as `plan`, the page, a drain's check and a simulation play it."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.machine import Cycle, Step
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.cycle.rounds import Progress
from trimtab.descheduling.eligibility.budgets import spend_budget
from trimtab.descheduling.landing.outcome import apply_plan
from trimtab.descheduling.measures.utilization import before_and_after
from trimtab.descheduling.plan import Move, Plan
from trimtab.descheduling.workloads import frees_room
from trimtab.errors import PluginError
from trimtab.objects.pod import Pod


class Played(NamedTuple):
    plan: Plan
    """Its `nodes` show only the first round."""
    replacements: dict[str, Pod]
    """By the evicted pod's key."""


def preview(
    request: Request, cluster: Cluster, now: datetime, progress: Progress | None = None, *, first_round: bool = False
) -> Plan:
    """What the next cycle would do if its brake let it. The cluster is left as it was."""
    halt = request.stored.halt(cluster, now)
    if first_round or not request.options.verify:
        return replace(Cycle(request, cluster, now).next_round(now)(cluster, progress).plan, brake=halt)
    with cluster.trial():
        plan = play(request, cluster, now, progress).plan
    resources = {name for each in plan.classes for name in each.targets}
    final = before_and_after(cluster, plan.all_moves, resources) if plan.later else plan.nodes
    nodes = tuple(replace(node, final=end.after) for node, end in zip(plan.nodes, final, strict=True))
    return replace(plan, nodes=nodes, brake=halt)


def play(request: Request, cluster: Cluster, now: datetime, progress: Progress | None = None) -> Played:
    """Makes the moves in the cluster. No pod moves twice, so it ends."""
    cycle, replacements, later = Cycle(request, cluster, now), dict[str, Pod](), list[Move]()
    rounds = _rounds(cycle, cluster, now, progress, replacements)
    first = last = next(rounds)
    warnings, number = dict.fromkeys(first.warnings), int(bool(first.moves))
    placed = list(first.placed)
    try:
        for last in rounds:
            placed += (each._replace(after_moves=each.after_moves or number > 0) for each in last.placed)
            number += bool(last.moves)
            later += (replace(move, round=number) for move in last.moves)
            warnings.update(dict.fromkeys(last.warnings))
    except PluginError as error:  # which ends a live cycle too, with the earlier moves made
        warnings[f"The cycle would end early, when it plans again: {error}"] = None
    if later and not first.moves:  # the first round that has moves is the one that probes a suspect node
        opening = tuple(move for move in later if move.round == 1)
        skipped = tuple(skip for skip in first.skipped if skip.pod not in {move.pod for move in opening})
        first, later = replace(first, moves=opening, skipped=skipped), later[len(opening) :]
    whole = replace(first, later=tuple(later), staying=tuple(cycle.staying), freed=last.freed, warnings=tuple(warnings))
    return Played(replace(whole, placed=tuple({each.pod: each for each in placed}.values())), replacements)


def _rounds(
    cycle: Cycle, cluster: Cluster, now: datetime, progress: Progress | None, replacements: dict[str, Pod]
) -> Iterator[Plan]:
    bound, step = {pod.uid for pod in cluster.pods.values() if pod.node_name}, Step.PLAN
    while step is Step.PLAN:
        planned = cycle.next_round(now)(cluster, progress)
        cycle.take(planned)
        if moves := planned.plan.moves:
            leaving = {move.pod: pod for move in moves if frees_room(pod := cluster.pods[move.pod], cluster)}
            new = apply_plan(planned.plan, cluster, cycle.request.engine, now)
            replacements |= new
            lost = [m for m in moves if m.pod in leaving and not _is_made_good(leaving[m.pod], new.get(m.pod))]
            for move in lost:
                spend_budget(leaving[move.pod], cluster)
            placed = [pod.uid for pod in cluster.pods.values() if pod.uid not in bound]
            cycle.moves.made_at_once(moves, placed, [move for move in lost if move.replaced])
        yield planned.plan
        del planned  # whose commands would be kept through the next round
        step = cycle.after_round()


def _is_made_good(old: Pod, new: Pod | None) -> bool:
    """A pod that was not Ready is replaced once its replacement has a node."""
    return new is not None and (new.ready or bool(new.node_name and not old.ready))
