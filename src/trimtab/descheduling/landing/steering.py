"""Choosing a landing. The scheduler tries a nominated node first, and binds there if every filter passes."""

import numpy as np

from trimtab.cluster.arrays import Rows
from trimtab.cluster.state import Cluster
from trimtab.descheduling.goals import Goal
from trimtab.descheduling.landing.shortcut import minds_departures, only_fills_its_node
from trimtab.descheduling.landing.shortfall import filtered_out
from trimtab.descheduling.landing.target import Target
from trimtab.descheduling.measures.measure import Amounts, Lower
from trimtab.descheduling.methods.moments import Replacing, When
from trimtab.descheduling.plan import Code, Refusal
from trimtab.descheduling.plugin import call
from trimtab.objects.pod import Pod
from trimtab.scheduling.filtering import Outcome
from trimtab.scheduling.profile import Profile
from trimtab.scheduling.ties import tie_ranks

STEER = "trimtab.io/steer"
"""The webhook is not called for a pod with this label set to "false", as trimtab's own have it."""
_PREFERENCES = frozenset({"NodeAffinity", "InterPodAffinity", "TaintToleration"})
_PREFERENCES_AND_SPREAD = _PREFERENCES | {"PodTopologySpread"}
_FLEETING = Refusal(Code.WOULD_MISS, "its rules would hold only until the old pod, or one that terminates, goes")


def pointing_to_steering(refusal: Refusal, outcome: Outcome, target: Target) -> Refusal:
    """Says so if a good node could take the pod, and only the scheduler's choice is in the way."""
    if np.count_nonzero(outcome.feasible & target.good & target.worthwhile):
        return Refusal(refusal.code, f"{refusal.detail} (see --steer)", refusal.cause)
    return refusal


class Choosy(Goal):
    """A goal that likes some of its landings better than others."""

    def drawbacks(self, pod: Pod, cluster: Cluster) -> Amounts:
        """For each row. Steering picks among the lowest."""
        raise NotImplementedError


class Choice:
    """Picks a good node that takes one replacement at every moment of its move. Made with the old pod in place."""

    def __init__(self, old: Pod, target: Target, planned: str, profile: Profile, cluster: Cluster) -> None:
        self._old, self._target, self._profile, self._cluster = old, target, profile, cluster
        self._planned = cluster.columns.row_of.get(planned)
        self._open = target.good  # once the goal's own destinations are full, another node may serve it better
        self._lesser_measures = [target.worthwhile, *target.lesser_measures(old, cluster)]
        goal, self._change, self._noise = target.goal, None, 0.0
        if isinstance(goal, Lower):
            self._change = call(type(goal.measure).__name__, goal.measure.change, old, cluster)
            self._noise = goal.measure.noise
        elif isinstance(goal, Choosy):
            self._change = goal.drawbacks(old, cluster)

    def pick(self, new: Pod, method: Replacing) -> str | Refusal | None:
        """The move has begun. None leaves it to prediction: the replacement may do well by waiting."""
        if not self._narrow(new, self._cluster):
            return None if method.old_goes_first and not self._outcome.feasible.any() else self._refusal()
        with self._cluster.trial() as trial:
            for moment in method.further_moments(self._old):
                if self._could_narrow(moment.when, new):
                    with moment.cluster as cluster:
                        self._narrow(new, cluster)
            if not self._open.any():
                return None if method.old_goes_first else _FLEETING
            trial.keep()
        return self._best(new)

    def _could_narrow(self, when: When, new: Pod) -> bool:
        if when is When.OLD_TERMINATES:
            return self._open[self._target.source] or not only_fills_its_node(self._old, self._profile, self._cluster)
        return when not in (When.OTHERS_GONE, When.ALL_GONE) or minds_departures(new, self._profile)

    def _narrow(self, new: Pod, cluster: Cluster) -> bool:
        """Keeps the nodes that take the replacement at this moment too, and says whether any are left."""
        self._outcome = self._profile.filters.judge(new, cluster)
        self._open = self._open & self._outcome.feasible
        return bool(np.count_nonzero(self._open))

    def _refusal(self) -> Refusal:
        target, outcome = self._target, self._outcome
        spoilt = (outcome.feasible & target.better & target.worthwhile).nonzero()[0].tolist()
        if not spoilt:
            return Refusal(Code.NO_GAIN, filtered_out(outcome, target.good & target.worthwhile))
        names = self._cluster.columns.names
        row = min(spoilt, key=names.__getitem__)
        code, fault = target.fault(row, names[row])
        return Refusal(code, f"at best it would {fault}")

    def _best(self, new: Pod) -> str:
        """The planned node. Else what serves the goal, then lesser measures, the pod's author, and the scores."""
        names = self._cluster.columns.names
        if self._planned is not None and self._open[self._planned]:
            return names[self._planned]
        rows = self._open.nonzero()[0]
        if self._change is not None:
            change = self._change[rows]
            rows = rows[change <= change.min() + self._noise]
        for sparing in self._lesser_measures:
            rows = spared if len(spared := rows[sparing[rows]]) else rows
        if len(rows) > 1:
            rows = self._preferred(new, rows)
        return names[int(rows[tie_ranks(new, self._cluster, rows).argmin() if len(rows) > 1 else 0])]

    def _preferred(self, new: Pod, rows: Rows) -> Rows:
        _, totals, parts = self._profile.choose(new, self._cluster, self._outcome, rows).scoring
        own = _PREFERENCES_AND_SPREAD if new.spread else _PREFERENCES  # default spreading is not the author's wish
        wishes = [weight * part for name, weight, part in parts if name in own and not isinstance(part, int)]
        if wishes:
            liked = np.add.reduce(wishes)
            totals = np.where(liked == liked.max(), totals, -1)
        return rows.compress(totals == totals.max())
