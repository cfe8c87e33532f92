"""Whether a move is safe when kube-scheduler scores only a sample of the nodes that fit."""

from typing import NamedTuple

import numpy as np

from trimtab.cluster.arrays import Rows
from trimtab.cluster.state import Cluster
from trimtab.descheduling.landing.shortfall import first_by_name
from trimtab.descheduling.landing.target import Target
from trimtab.descheduling.plan import Cause, Code, Refusal
from trimtab.scheduling.decision import Decision, Scoring
from trimtab.scheduling.profile import Profile
from trimtab.scheduling.sampling import Samples

_CLOSE = 10  # points by which a sample's best good node leads its best bad one


class Risk(NamedTuple):
    """A refusal, with the rows and the scores that led to it. No sample stands for all rows."""

    refusal: Refusal
    sample: Rows | None
    scoring: Scoring | None = None


def barren_sample(samples: Samples, target: Target) -> Risk | None:
    """A refusal that needs no scores, and the commonest on a large cluster, whose new nodes are visited together.

    If no sample has a good node, sampling is not the cause, and the decision will tell what is.
    """
    has_good = samples.highest(target.good.take(samples.ring))
    if 0 < np.count_nonzero(has_good) < len(has_good):
        return Risk(
            _refusal(samples, "and some such samples hold no good landing"), samples.rows(int(has_good.argmin()))
        )
    return None


def sampling_risk(
    samples: Samples, decision: Decision, target: Target, profile: Profile, cluster: Cluster
) -> Risk | None:
    """Whether a sample could have a bad node as its best.

    Scoring every sample afresh would cost many times the decision. The whole cluster's scores rank the samples, and
    only a close call is scored as kube-scheduler would, normalized over the sample alone.
    """
    by_row = np.zeros(len(target.good), np.int64)
    by_row[decision.scoring.rows] = decision.scoring.totals
    scores, good = by_row.take(samples.ring), target.good.take(samples.ring)
    leads = samples.highest(np.where(good, scores, -_CLOSE)) - samples.highest(np.where(good, -_CLOSE, scores))
    closest = int(leads.argmin())
    if leads[closest] >= _CLOSE:
        return None
    sample = np.sort(samples.rows(closest))
    if leads[closest] > 0:
        scoring = profile.choose(decision.pod, cluster, decision.outcome, sample).scoring
    else:
        scoring = Scoring(sample, by_row.take(sample), [])
    rows = sample[scoring.totals == scoring.totals.max()]
    if not len(bad := rows[~target.good[rows]]):
        return None
    row = first_by_name(bad, decision)
    _, fault = target.fault(row, decision.names[row])
    return Risk(_refusal(samples, f"so it could {fault}"), sample, scoring)


def _refusal(samples: Samples, consequence: str) -> Refusal:
    detail = f"kube-scheduler scores only {samples.size} of the {samples.fitting} nodes that fit, {consequence}"
    return Refusal(Code.UNCERTAIN, detail, Cause.SAMPLING)
