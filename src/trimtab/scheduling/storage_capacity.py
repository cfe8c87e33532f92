"""Scores nodes by how much of the storage on offer a pod's unbound claims would take."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from trimtab.cluster.arrays import Ints
from trimtab.cluster.state import Cluster
from trimtab.objects.quantity import LARGEST
from trimtab.scheduling.claims import Supply, capacities_for

_Use = dict[str, Ints]  # by storage class: a line of bytes requested and one of bytes on offer, with an entry a row


def capacity_scores(supplies: Sequence[Supply], shape: Ints, cluster: Cluster) -> Ints:
    """`shape` is the score for each whole percentage used. Where any claim finds a volume, only such claims count."""
    size = cluster.columns.size
    existing: _Use = defaultdict(lambda: np.zeros((2, size), np.int64))
    provisioned: _Use = defaultdict(lambda: np.zeros((2, size), np.int64))
    has_volume = np.zeros(size, np.bool_)
    for claim, volume, nodes in supplies:
        if volume is not None:
            existing[claim.storage_class][:, nodes] += [[claim.size], [volume.size]]
            has_volume |= nodes
            continue
        unserved = nodes
        for capacity in sorted(capacities_for(claim, cluster) or (), key=lambda each: each.key):
            served = unserved & cluster.node_labels.matching(capacity.nodes)
            asked, offered = provisioned[claim.storage_class]
            asked[served] += claim.size
            offered[served] = capacity.total  # a class's claims share it
            unserved = unserved & ~served
    return np.where(has_volume, _mean_score(existing, shape, size), _mean_score(provisioned, shape, size))


def _mean_score(use: _Use, shape: Ints, size: int) -> Ints:
    total, classes = np.zeros(size, np.int64), np.zeros(size, np.int64)
    for amounts in use.values():
        asked, offered = np.minimum(amounts, LARGEST)
        total += shape[np.minimum(100 * asked // np.maximum(offered, 1), 100)] * (asked > 0)
        classes += asked > 0
    classes = np.maximum(classes, 1)
    return (2 * total + classes) // (2 * classes)
