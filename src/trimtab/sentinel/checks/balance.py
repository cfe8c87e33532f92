"""Are the nodes balanced, and if not, is that getting better?"""

from collections.abc import Sequence

from trimtab.sentinel.manifest import Check, verdict
from trimtab.sentinel.observations import Pool, Utilization
from trimtab.sentinel.state import State
from trimtab.sentinel.thresholds import Thresholds
from trimtab.sentinel.wording import counted, some


def remember(state: State, nodes: Utilization, limits: Thresholds) -> None:
    """Overused nodes count only beside underused ones: without those, no descheduler has anywhere to move pods."""
    unbalanced = bool(nodes.under and nodes.over)
    state.unbalanced = state.unbalanced + 1 if unbalanced else 0
    kept = max(limits.rebalance_audits, limits.threshold_audits)
    state.excess = [*state.excess, round(nodes.excess, 2)][-kept:]


def thresholds(state: State, nodes: Utilization, limits: Thresholds) -> Check | None:
    needed = limits.threshold_audits
    if state.unbalanced and len(state.excess) < needed:
        return None
    detail = describe(nodes)
    if state.unbalanced:
        detail += f", for {counted(state.unbalanced, 'audit')} in a row (alerts at {needed})"
    return verdict("thresholds", state.unbalanced >= needed, detail, state.unbalanced, needed)


def describe(nodes: Utilization) -> str:
    def named(names: Sequence[str]) -> str:
        return counted(len(names), "node") + (f" ({some(names)})" if names else "")

    return f"{named(nodes.under)} under and {named(nodes.over)} over the LowNodeUtilization thresholds"


def rebalancing_stall(state: State, nodes: Utilization, limits: Thresholds) -> Check | None:
    needed = limits.rebalance_audits
    recent = state.excess[-needed:]
    if len(recent) < needed:
        return None
    stalled = state.unbalanced >= needed and recent[-1] >= recent[0]
    course = " → ".join(f"{excess:g}" for excess in recent)
    detail = f"the excess over the target thresholds went {course} percentage points in {needed} audits"
    return verdict(
        "rebalancing_stall", stalled, f"{detail}: {nodes.reason}" if stalled else detail, recent[-1], recent[0]
    )


def imbalance(pools: Sequence[Pool], limits: Thresholds) -> Check | None:
    if not pools:
        return None
    widest = sorted(pools, key=lambda pool: (-pool.spread, pool.name))
    beyond = [pool for pool in widest if pool.spread > limits.max_imbalance]
    spreads = [
        f"{pool.name}: {pool.resource} requests differ by {pool.spread:.0f} points,"
        f" from {pool.low[1]:.0f}% on {pool.low[0]} to {pool.high[1]:.0f}% on {pool.high[0]}"
        for pool in beyond or widest[:1]
    ]
    detail = f"{some(spreads, '; ', 3)} (limit {limits.max_imbalance:g})"
    return verdict("imbalance", bool(beyond), detail, widest[0].spread, limits.max_imbalance)
