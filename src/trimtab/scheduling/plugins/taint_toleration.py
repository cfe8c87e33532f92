"""Keeps pods off nodes whose taints they do not tolerate."""

import numpy as np

from trimtab.cluster.arrays import Ints, Mask, Rows
from trimtab.cluster.node_labels import BLOCKING
from trimtab.cluster.state import Cluster
from trimtab.objects.node import Toleration
from trimtab.objects.pod import Pod
from trimtab.scheduling.framework import (
    MAX_SCORE,
    Plugin,
    Rejection,
    Scores,
    scaled,
)

_SOFT = ("PreferNoSchedule",)


class TaintToleration(Plugin):
    """Rejects nodes by their NoSchedule and NoExecute taints, and prefers those with fewer PreferNoSchedule ones."""

    node_only = True
    also_at = ("preScore",)

    def filter(self, pod: Pod, cluster: Cluster, candidates: Mask) -> list[Rejection]:
        return cluster.memo.of_nodes((self, pod.tolerations), lambda: self._rejections(pod.tolerations, cluster))

    def score(self, pod: Pod, cluster: Cluster, rows: Rows) -> Scores:
        counts = cluster.node_labels.untolerated(pod.tolerations, _SOFT)
        anywhere = cluster.memo.of_nodes((self, pod.tolerations, _SOFT), counts.any)
        return counts.take(rows) if anywhere else MAX_SCORE

    def normalize(self, scores: Ints) -> Ints | int:
        return MAX_SCORE - scaled(scores)

    def _rejections(self, tolerations: tuple[Toleration, ...], cluster: Cluster) -> list[Rejection]:
        masks: dict[str, Mask] = {}
        for taints, rows in cluster.node_labels.tainted().items():
            first = next(
                (each for each in taints if each.effect in BLOCKING and not each.tolerated_by(tolerations)), None
            )
            if first:
                named = f" {{{first.key}: {first.value or ''}}}" if self.version.names_untolerated_taint else "(s)"
                reason = f"node(s) had untolerated taint{named}"
                masks.setdefault(reason, np.zeros(cluster.columns.size, np.bool_))[rows] = True
        return [Rejection(mask, reason, resolvable=False) for reason, mask in masks.items()]
