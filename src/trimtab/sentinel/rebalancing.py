"""Asks the planner how the nodes stand against the policy's LowNodeUtilization, and what keeps them so."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.preview import preview
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.plan import Code, Plan
from trimtab.sentinel.nodes import Group
from trimtab.sentinel.observations import Utilization
from trimtab.sentinel.wording import counted, ranked, some

_STRATEGY = "LowNodeUtilization"
_OBSTACLES: dict[str, str] = {
    Code.BUDGET: "disruption budgets",
    Code.BACKING_OFF: "back-offs",
    Code.LIMIT: "the policy's limits",
    Code.PROTECTED: "not evictable",
    Code.WINDOW: "windows that are shut",
    Code.BAD_WINDOW: "windows that cannot be read",
    Code.NO_FIT: "no fit on another node",
    Code.WOULD_RETURN: "no fit on a node that the scheduler prefers",
    Code.NODE_FIT: "no fit on another node",
}


def assess(
    request: Request, cluster: Cluster, now: datetime, traders: Mapping[str, Group]
) -> tuple[Utilization | None, list[str]]:
    """The standing of the nodes that can trade pods, or else a note on why there is none."""
    if not any(each.plugin.name == _STRATEGY for profile in request.policy.profiles for each in profile.balance):
        return None, [f"the policy does not enable {_STRATEGY}, so thresholds are not judged"]
    plan = preview(request, cluster, now, first_round=True)
    classes = [each for each in plan.classes if each.strategy == _STRATEGY]
    if not classes:
        why = some([*plan.warnings, *plan.notes], "; ") or "it has no nodes to work on"
        return None, [f"{_STRATEGY} is not judged: {why}"]
    underused = {name for each in classes for name in each.underused}
    overused = {name for each in classes for name in each.overused}
    under, over = _partners(underused, overused, traders)
    apart = sorted((underused | overused) - {*under, *over})
    notes = [f"beyond the thresholds, with no node to trade pods with: {some(apart)}"] if apart else []
    return Utilization(under, over, sum(each.excess for each in classes), _reason(plan, set(over))), notes


def _partners(underused: set[str], overused: set[str], traders: Mapping[str, Group]) -> tuple[list[str], list[str]]:
    """Outside the main group, an idle node is underused only beside an overused one of its own group."""
    over = sorted(overused & traders.keys())
    wanted = {Group(), *(traders[name] for name in over)}
    under = sorted(name for name in underused if traders.get(name) in wanted)
    offered = {traders[name] for name in under}
    return under, [name for name in over if traders[name] in offered or not under]


def _reason(plan: Plan, overused: set[str]) -> str:
    moves = sum(move.source in overused for move in plan.moves)
    skips = [skip for skip in plan.skipped if skip.strategy == _STRATEGY]
    counts = Counter(_OBSTACLES.get(skip.code, str(skip.code)) for skip in skips)
    example = {_OBSTACLES.get(skip.code, str(skip.code)): f"{skip.pod}: {skip.detail}" for skip in reversed(skips)}
    obstacles = some(
        [f"{name} ({counted(counts[name], 'pod')}, as {example[name]})" for name in ranked(counts)], "; ", 3
    )
    if moves:
        held = f". The rest is held back by: {obstacles}" if obstacles else ""
        return f"the planner can move {counted(moves, 'pod')}, so either nothing evicts them or they return{held}"
    if obstacles:
        return f"the planner can move nothing: {obstacles}"
    return f"the planner can move nothing: {some(plan.notes, '; ') or 'nothing on the overused nodes is evictable'}"
