"""What a refusal rests on, so that a later round can tell without a scheduler that it still holds.

It counts on the default scoring of resources. There a node that gains a pod scores no higher, and one that loses a pod
rises by at most the pod's largest share of it, in percent. Both hold but for rounding.
"""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trimtab.cluster.arrays import Floats, Mask
from trimtab.descheduling.plan import Refusal
from trimtab.scheduling.decision import Scoring
from trimtab.scheduling.filtering import Outcome

_RIVALS_KEPT = 12
_BY_RULE = frozenset({"NodeUnschedulable", "TaintToleration", "NodeAffinity", "PodTopologySpread", "InterPodAffinity"})


@dataclass(frozen=True, slots=True)
class Lasting(Refusal):
    """Packed, since a large cluster has tens of thousands."""

    rivals: Sequence[int] = ()
    """Rows that would beat every node which meets the goal. One is enough, and none is needed if there are none."""
    wanted: bytes = b""
    """A bit for each row: whether it could lift the refusal by losing pods."""
    behind: bytes = b"\0"
    """For each of those, or for all alike, the points by which it would have to rise."""

    def is_in_doubt(self, rise: Floats) -> bool:
        wanted = np.unpackbits(np.frombuffer(self.wanted, np.uint8), count=len(rise)).view(np.bool_)
        return bool(np.count_nonzero(rise[wanted] > np.frombuffer(self.behind, np.uint8)))


def short_only_of_room(outcome: Outcome) -> Mask:
    """The nodes that take the pod, or may once any pod has left them."""
    nodes = outcome.alive
    for plugin, rejections in outcome.steps:
        for each in rejections if plugin in _BY_RULE else ():
            nodes = nodes > each.mask
    return nodes


def for_want_of(refusal: Refusal, wanted: Mask) -> Refusal:
    """None of the wanted nodes will do, and none can before it has lost a pod."""
    return Lasting(refusal.code, refusal.detail, refusal.cause, (), np.packbits(wanted).tobytes())


def outranked(refusal: Refusal, scoring: Scoring, better: Mask, wanted: Mask, *, ties_lose: bool) -> Refusal:
    """Other nodes outscore all that are both better and wanted. Guards play no part, since they may read anything."""
    rows, totals, _ = scoring
    is_better, is_wanted = better.take(rows), wanted.take(rows)
    best = totals[is_better & is_wanted].max(initial=-1)
    (rivals,) = (totals + (~is_better if ties_lose else 0) > best).nonzero()
    if not len(rivals):
        return refusal
    rivals = rivals[totals[rivals].argsort()[-_RIVALS_KEPT:]]
    behind = np.zeros(len(wanted), np.uint8)  # one that does not fit may come to, with any score
    behind[rows] = np.minimum(np.maximum(totals[rivals[0]] - totals, 0), 255)
    packed = np.packbits(wanted).tobytes(), behind[wanted].tobytes()
    return Lasting(refusal.code, refusal.detail, refusal.cause, array("i", rows[rivals].tolist()), *packed)
