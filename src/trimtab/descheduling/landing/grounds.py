"""What a refusal rests on, so that a later round can tell without a scheduler that it still holds.

It counts on the default scoring of resources. There a node that gains a pod scores no higher, and one that loses a pod
rises by at most the pod's largest share of it, in percent. Both hold but for rounding.
"""

from dataclasses import dataclass

import numpy as np

from trimtab.cluster.arrays import Mask
from trimtab.descheduling.plan import Refusal
from trimtab.scheduling.decision import Scoring
from trimtab.scheduling.filtering import Outcome

OUT_OF_REACH = 255
_RIVALS_KEPT = 12
_BY_RULE = frozenset({"NodeUnschedulable", "TaintToleration", "NodeAffinity", "PodTopologySpread", "InterPodAffinity"})


@dataclass(frozen=True, slots=True)
class Lasting(Refusal):
    rivals: tuple[int, ...] = ()
    """Rows that would beat every node which meets the goal. One is enough, and none is needed if there are none."""
    behind: bytes = b""
    """For each row, the points by which it would have to rise before the refusal is in doubt."""


def short_only_of_room(outcome: Outcome) -> Mask:
    """The nodes that take the pod, or may once any pod has left them."""
    nodes = outcome.alive
    for plugin, rejections in outcome.steps:
        for each in rejections if plugin in _BY_RULE else ():
            nodes = nodes > each.mask
    return nodes


def for_want_of(refusal: Refusal, wanted: Mask) -> Refusal:
    """None of the wanted nodes will do, and none can before it has lost a pod."""
    behind = (~wanted).view(np.uint8) * OUT_OF_REACH
    return Lasting(refusal.code, refusal.detail, refusal.cause, (), behind.tobytes())


def outranked(refusal: Refusal, scoring: Scoring, better: Mask, wanted: Mask, *, ties_lose: bool) -> Refusal:
    """Other nodes outscore all that are both better and wanted. Guards play no part, since they may read anything."""
    rows, totals, _ = scoring
    is_better, is_wanted = better.take(rows), wanted.take(rows)
    best = totals[is_better & is_wanted].max(initial=-1)
    (rivals,) = (totals + (~is_better if ties_lose else 0) > best).nonzero()
    if not len(rivals):
        return refusal
    rivals = rivals[totals[rivals].argsort()[-_RIVALS_KEPT:]]
    behind = (~wanted).view(np.uint8) * OUT_OF_REACH  # one that does not fit may come to, with any score
    gaps = totals[rivals[0]] - totals[is_wanted]
    behind[rows[is_wanted]] = np.minimum(np.maximum(gaps, 0), OUT_OF_REACH - 1)
    return Lasting(refusal.code, refusal.detail, refusal.cause, tuple(rows[rivals].tolist()), behind.tobytes())
