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
        mounted = pod.volumes.images if pod.volumes.images and self.version.scores_image_volumes else ()
        ceiling = len(images) + (len(mounted) if mounted and self.version.image_volumes_raise_ceiling else 0)
        scores = cluster.memo.of_nodes((self, images, mounted), lambda: _scores(images + mounted, ceiling, cluster))
        return 0 if scores is None else scores.take(rows)


def _scores(images: Sequence[str], ceiling: int, cluster: Cluster) -> Ints | None:
    """`ceiling` is how many large images a node must have for the full score."""
    total = np.zeros(cluster.columns.size, np.int64)
    for image in images:
        tagged = image if image.rfind(":") > image.rfind("/") else f"{image}:latest"
        holders, worth = cluster.memo.of_nodes(("image", tagged), lambda: _holders(tagged, cluster))  # noqa: B023
        total[holders] += worth
    if not total.any():
        return None
    largest = _LARGEST_PER_CONTAINER * max(ceiling, 1)
    counted: Ints = total.clip(_SMALLEST, largest)
    return MAX_SCORE * (counted - _SMALLEST) // (largest - _SMALLEST)


def _holders(image: str, cluster: Cluster) -> tuple[Rows, int]:
    """The rows that have an image, and its worth. kube-scheduler takes its size from the first node that it lists."""
    nodes = {node.key: row for row, node in enumerate(cluster.columns.nodes) if node and image in node.images}
    size = cluster.nodes[min(nodes)].images[image] if nodes else 0
    return np.fromiter(nodes.values(), np.intp, len(nodes)), int(size * (len(nodes) / len(cluster.nodes)))
