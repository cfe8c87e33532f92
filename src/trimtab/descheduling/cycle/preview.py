"""A whole cycle, played in the engine.

The live descheduler plans again once a round's replacements are Ready and the budgets have refilled, so the first
round can be a small part of what a cycle does.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import NamedTuple

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.rounds import make_plan
from trimtab.descheduling.eligibility.budgets import spend_budget
from trimtab.descheduling.landing.outcome import apply_plan
from trimtab.descheduling.measures.utilization import before_and_after
from trimtab.descheduling.options import Cycle, PlanOptions
from trimtab.descheduling.plan import Plan
from trimtab.descheduling.policy.reading import Policy
from trimtab.descheduling.workloads import frees_room
from trimtab.errors import PluginError
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine

_DEFAULT_OPTIONS = PlanOptions()
_NEW_CYCLE = Cycle()


class Played(NamedTuple):
    plan: Plan
    replacements: dict[str, Pod]
    """By the evicted pod's key."""


def preview_cycle(
    cluster: Cluster,
    policy: Policy,
    engine: Engine,
    now: datetime,
    options: PlanOptions = _DEFAULT_OPTIONS,
    cycle: Cycle = _NEW_CYCLE,
    progress: Callable[[str, str], None] | None = None,
) -> Plan:
    """`make_plan`, with the rounds that follow. The cluster is left as it was."""
    planning = partial(make_plan, cluster, policy, engine, now, options, progress=progress)
    if not options.verify:  # upstream plans once
        return planning(cycle)
    with cluster.trial():
        plans = [played.plan for played in play_rounds(planning, cluster, engine, now, cycle)]
    return joined(plans, cluster)


def play_rounds(
    planning: Callable[[Cycle], Plan], cluster: Cluster, engine: Engine, now: datetime, cycle: Cycle = _NEW_CYCLE
) -> Iterator[Played]:
    """Makes each round's moves in the cluster. The last round has none: no pod moves twice, so it comes."""
    bound = {pod.uid for pod in cluster.pods.values() if pod.node_name}
    plan = planning(cycle)
    cycle = replace(cycle, first_skipped=plan.skipped)
    while plan.moves:
        leaving = {move.pod: pod for move in plan.moves if frees_room(pod := cluster.pods[move.pod], cluster)}
        new = apply_plan(plan, cluster, engine, now)
        yield Played(plan, new)
        lost = [
            move
            for move in plan.moves
            if move.pod in leaving and not _is_made_good(leaving[move.pod], new.get(move.pod))
        ]
        for move in lost:
            spend_budget(leaving[move.pod], cluster)
        waiting = {move.workload: f"the replacement of {move.pod} is not Ready" for move in lost if move.replaced}
        cycle = replace(
            cycle,
            evicted=(*cycle.evicted, *plan.moves),
            replacements=cycle.replacements | {pod.uid for pod in cluster.pods.values() if pod.uid not in bound},
            leave_alone={**cycle.leave_alone, **waiting},
            classes=plan.classes,
        )
        try:
            plan = planning(cycle)
        except PluginError as error:  # which ends a live cycle too, with the earlier moves made
            plan = replace(plan, moves=(), warnings=(f"The cycle would end early, when it plans again: {error}",))
    yield Played(plan, {})


def _is_made_good(old: Pod, new: Pod | None) -> bool:
    """A pod that was not Ready is replaced once its replacement has a node."""
    return new is not None and (new.ready or bool(new.node_name and not old.ready))


def joined(plans: list[Plan], cluster: Cluster) -> Plan:
    """The first round, with the others as what comes later. The cluster is as it was before them all."""
    first, last = plans[0], plans[-1]
    later = tuple(replace(move, round=number) for number, plan in enumerate(plans[1:], 2) for move in plan.moves)
    resources = {name for each in first.classes for name in each.targets}
    final = before_and_after(cluster, (*first.moves, *later), resources) if later else first.nodes
    return replace(
        first,
        later=later,
        staying=last.skipped,
        freed=last.freed,
        nodes=tuple(replace(node, final=end.after) for node, end in zip(first.nodes, final, strict=True)),
        warnings=tuple(dict.fromkeys(warning for plan in plans for warning in plan.warnings)),
    )
