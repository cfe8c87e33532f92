"""Prefers nodes that already have the pod's images."""

from collections.abc import Sequence

import numpy as np

from trimtab.cluster.arrays import Ints, Rows
from trimtab.cluster.state import Cluster
from trimtab.objects.pod import Pod
from trimtab.scheduling.framework import (
    MAX_SCORE,
    Plugin,
    Scores,
)

_MIB = 2**20
_SMALLEST = 23 * _MIB
_LARGEST_PER_CONTAINER = 1000 * _MIB


class ImageLocality(Plugin):
    """Scores by the bytes that need no pulling. A rare image counts for less, or its pods would heap on few nodes."""

    def score(self, pod: Pod, cluster: Cluster, rows: Rows) -> Scores:
        images = pod.containers.init_images + pod.containers.images
        scores = cluster.memo.of_nodes((self, images), lambda: _scores(images, cluster))
        return 0 if scores is None else scores.take(rows)


def _scores(images: Sequence[str], cluster: Cluster) -> Ints | None:
    total = np.zeros(cluster.columns.size, np.int64)
    for image in images:
        tagged = image if image.rfind(":") > image.rfind("/") else f"{image}:latest"
        holders, worth = cluster.memo.of_nodes(("image", tagged), lambda: _holders(tagged, cluster))  # noqa: B023
        total[holders] += worth
    if not total.any():
        return None
    largest = _LARGEST_PER_CONTAINER * len(images)
    counted: Ints = total.clip(_SMALLEST, largest)
    return MAX_SCORE * (counted - _SMALLEST) // (largest - _SMALLEST)


def _holders(image: str, cluster: Cluster) -> tuple[Rows, int]:
    """The rows that have an image, and its worth. kube-scheduler takes its size from the first node that it lists."""
    nodes = {node.key: row for row, node in enumerate(cluster.columns.nodes) if node and image in node.images}
    size = cluster.nodes[min(nodes)].images[image] if nodes else 0
    return np.fromiter(nodes.values(), np.intp, len(nodes)), int(size * (len(nodes) / len(cluster.nodes)))
