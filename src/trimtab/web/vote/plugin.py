"""The score plugin. It reads the tally from the nodes, so a scheduler needs no further rights to run it."""

import numpy as np
from numpy.typing import NDArray

from trimtab import Cluster, Node, Pod, SchedulerPlugin

VOTES = "trimtab.io/votes"


class AudienceVote(SchedulerPlugin):
    """Prefers the feasible node whose annotation trimtab.io/votes is highest."""

    def score_node(self, pod: Pod, node: Node, cluster: Cluster) -> int:
        votes = node.annotations.get(VOTES, "")
        return int(votes) if votes.isdecimal() and len(votes) < 10 else 0

    def normalize(self, scores: NDArray[np.int64]) -> NDArray[np.int64] | int:
        """The leader gets 100 and the rest under 50, so that a lead of one vote outweighs the other plugins."""
        most = int(scores.max())
        return scores * 50 // most + 50 * (scores == most) if most else 0
