"""Holds a scheduler's decision against a move's target, and says why it falls short."""

from collections import Counter

import numpy as np

from trimtab.cluster.arrays import Mask, Rows
from trimtab.descheduling.landing.target import Target
from trimtab.descheduling.plan import Code, Refusal
from trimtab.scheduling.decision import Decision
from trimtab.scheduling.filtering import Outcome


def possible_rows(decision: Decision, *, predictable: bool) -> Rows:
    """Where the pod may land if every node is scored: kube-scheduler picks at random among equals."""
    if predictable and decision.node is not None:
        return np.array([decision.outcome.row_of[decision.node]])
    return decision.best_rows


def shortfall(decision: Decision, target: Target, *, predictable: bool) -> Refusal | None:
    """For a decision that found a node."""
    rows = possible_rows(decision, predictable=predictable)
    bad = rows[~target.good[rows]]
    if not len(bad):
        if np.count_nonzero(target.worthwhile[rows]):
            return None
        bad = rows
    row = target.source if target.source in bad else first_by_name(bad, decision)
    code, fault = target.fault(row, decision.names[row])
    if len(bad) < len(rows):
        return Refusal(Code.UNCERTAIN, f"{len(rows)} nodes tie, and by chance it could {fault}")
    return Refusal(code, f"it would {fault}: {_cause(decision, row, target.good & target.worthwhile)}")


def _cause(decision: Decision, winner: int, good: Mask) -> str:
    scored, totals, _ = decision.scoring
    open_ = good[scored]
    if not open_.any():
        return filtered_out(decision.outcome, good)
    rival = decision.names[first_by_name(scored[open_ & (totals == totals[open_].max())], decision)]
    ours, theirs = decision.scores(decision.names[winner]), decision.scores(rival)
    if ours == theirs:
        return f"it ties with {rival} and wins the tie"
    plugin = max(ours, key=lambda name: ours[name] - theirs[name])
    return f"{plugin} gives that node {ours[plugin]} against {theirs[plugin]} for {rival}"


def filtered_out(outcome: Outcome, good: Mask) -> str:
    reasons: Counter[str] = Counter()
    for _, rejection in outcome.told():
        reasons[rejection.reason] += int(np.count_nonzero(rejection.mask & good))
    listed = ", ".join(f"{number} {reason}" for reason, number in sorted(reasons.items()) if number)
    return f"no better node can take it ({listed})" if listed else "there is no better node"


def first_by_name(rows: Rows, decision: Decision) -> int:
    row: int = min(rows.tolist(), key=decision.names.__getitem__)
    return row
