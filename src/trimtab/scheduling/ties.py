"""Equal nodes are told apart by a stable hash of the pod's owner and the node's name.

kube-scheduler picks at random. Hashing the owner, not the pod, lets a plan predict a replacement that has no name yet.
"""

from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from trimtab.cluster.arrays import Rows
from trimtab.cluster.state import Cluster
from trimtab.objects.pod import Pod

_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


def tie_ranks(pod: Pod, cluster: Cluster, rows: Rows) -> NDArray[np.uint64]:
    """The row with the lowest rank wins."""
    by_node = cluster.memo.of_nodes("ties", lambda: np.array([_hash(n) for n in cluster.columns.names], np.uint64))
    owner = pod.controller
    ranks: NDArray[np.uint64] = (by_node[rows] ^ np.uint64(_hash(owner.uid if owner else pod.key))) * _SCRAMBLE
    return ranks


def _hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest())
