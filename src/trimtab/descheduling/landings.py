"""Holds a scheduler's decision against a move's target, and says why it falls short."""

from collections import Counter

import numpy as np

from trimtab.cluster.arrays import Mask, Rows
from trimtab.cluster.state import Cluster
from trimtab.descheduling.plan import Code, Refusal
from trimtab.descheduling.target import Target
from trimtab.scheduling.decision import Decision
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.sampling import sample_size, windows

_WINDOWS = 16
_CLOSE = 10  # points by which a sample's best good node leads its best bad one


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
        if target.worthwhile[rows].any():
            return None
        bad = rows
    row = target.source if target.source in bad else _first_by_name(bad, decision)
    code, fault = target.fault(row, decision.names[row])
    if len(bad) < len(rows):
        return Refusal(Code.UNCERTAIN, f"{len(rows)} nodes tie, and by chance it could {fault}")
    return Refusal(code, f"it would {fault}: {_cause(decision, row, target.good & target.worthwhile)}")


def sampling_risk(decision: Decision, target: Target, cluster: Cluster, engine: Engine) -> Refusal | None:
    """Whether a sample of the nodes, from any of several offsets, could have a bad node as its best.

    Scoring every sample afresh would cost many times the decision. The whole cluster's scores rank the samples, and
    only a close call is scored as kube-scheduler would, normalized over the sample alone.
    """
    profile, (scored, totals, _) = engine.profile_for(decision.pod), decision.scoring
    size = sample_size(len(cluster.nodes), profile.config.percentage_of_nodes_to_score)
    order = _visiting_order(cluster)
    ring = order[decision.outcome.feasible[order]]
    ring = np.concatenate((ring, ring[:size]))
    by_row = np.zeros(len(target.good), np.int64)
    by_row[scored] = totals
    scores, good = by_row[ring], target.good[ring]
    starts = np.arange(_WINDOWS) * len(scored) // _WINDOWS
    edges = np.column_stack((starts, starts + size)).ravel()
    best_good = np.maximum.reduceat(np.where(good, scores, -_CLOSE), edges)[::2]
    leads = best_good - np.maximum.reduceat(np.where(good, -_CLOSE, scores), edges)[::2]
    if leads.min() >= _CLOSE:
        return None
    start = starts[leads.argmin()]
    rows = ring[start : start + size]
    if leads.min() > 0:
        rows = profile.choose(decision.pod, cluster, decision.outcome, np.sort(rows)).best_rows
    else:
        rows = rows[by_row[rows] == by_row[rows].max()]
    if not len(bad := rows[~target.good[rows]]):
        return None
    row = _first_by_name(bad, decision)
    _, fault = target.fault(row, decision.names[row])
    sample = f"kube-scheduler scores only {size} of the {len(scored)} nodes that fit"
    return Refusal(Code.UNCERTAIN, f"{sample}, so it could {fault}")


def _visiting_order(cluster: Cluster) -> Rows:
    def compute() -> Rows:
        return np.concatenate(list(windows(cluster, cluster.columns.alive, 1, len(cluster.nodes))))

    return cluster.memo.of_nodes("windows of one", compute)


def _cause(decision: Decision, winner: int, good: Mask) -> str:
    scored, totals, _ = decision.scoring
    open_ = good[scored]
    if not open_.any():
        return _filtered_out(decision, good)
    rival = decision.names[_first_by_name(scored[open_ & (totals == totals[open_].max())], decision)]
    ours, theirs = decision.scores(decision.names[winner]), decision.scores(rival)
    if ours == theirs:
        return f"it ties with {rival} and wins the tie"
    plugin = max(ours, key=lambda name: ours[name] - theirs[name])
    return f"{plugin} gives that node {ours[plugin]} against {theirs[plugin]} for {rival}"


def _filtered_out(decision: Decision, good: Mask) -> str:
    reasons: Counter[str] = Counter()
    for _, rejection in decision.outcome.told():
        reasons[rejection.reason] += int(np.count_nonzero(rejection.mask & good))
    listed = ", ".join(f"{number} {reason}" for reason, number in sorted(reasons.items()) if number)
    return f"no better node can take it ({listed})" if listed else "there is no better node"


def _first_by_name(rows: Rows, decision: Decision) -> int:
    row: int = min(rows.tolist(), key=decision.names.__getitem__)
    return row
