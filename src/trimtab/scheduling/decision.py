"""Where one pod goes, with everything needed to say why."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from trimtab.cluster.arrays import Ints, Rows
from trimtab.objects.device_claims import ResourceClaim
from trimtab.objects.pod import Pod
from trimtab.scheduling.filtering import Outcome, unavailable
from trimtab.scheduling.framework import Preemption, Verdict


class Scoring(NamedTuple):
    rows: Rows  # ascending
    totals: Ints  # for each of `rows`
    parts: list[tuple[str, int, Ints | int]]  # plugin, weight, and unweighted scores for each of `rows`


class Advice(NamedTuple):
    """What extenders said about the nodes that passed the filters."""

    source: str
    scores: Mapping[str, int]  # every node that they accept, with its weighted score
    refusals: Mapping[str, tuple[str, bool]]  # node: reason, and whether preemption could help


@dataclass(slots=True)
class Decision:
    """It stays true to the cluster as it was, whatever changes later."""

    pod: Pod
    outcome: Outcome
    scoring: Scoring  # of the feasible nodes; with no parts if there was no choice to make
    names: tuple[str, ...]  # of each row
    node: str | None = None
    preemption: Preemption | None = None
    remarks: list[str] = field(default_factory=list)  # from the post-filters
    deallocation: ResourceClaim | None = None  # to be freed before the pod is tried again

    @property
    def feasible_nodes(self) -> list[str]:
        return sorted(self.names[row] for row in self.outcome.feasible.nonzero()[0].tolist())

    @property
    def best_rows(self) -> Rows:
        """The rows that share the highest total, among which kube-scheduler picks at random."""
        rows, totals, _ = self.scoring
        return rows[totals == totals[totals.argmax()]] if len(rows) else rows

    @property
    def best_nodes(self) -> list[str]:
        return sorted(self.names[row] for row in self.best_rows.tolist())

    @property
    def message(self) -> str | None:
        """kube-scheduler's words for a pod that fits nowhere."""
        if self.node is not None:
            return None
        return f"{self.summary} {', '.join(self.remarks)}" if self.remarks and self.outcome.row_of else self.summary

    @property
    def summary(self) -> str:
        """Why no node fits, without what the post-filters add."""
        nodes = len(self.outcome.row_of)
        if not nodes:
            return "no nodes available to schedule pods"
        refusal = self.outcome.refusal
        return f"0/{nodes} nodes are available: {refusal}." if refusal else unavailable(nodes, self.outcome.reasons())

    def verdict(self, node: str) -> Verdict | None:
        """Why the node was turned down, or None if it is feasible."""
        return self.outcome.verdict(node)

    def scores(self, node: str) -> dict[str, int]:
        """Each plugin's weighted score. A plugin that skipped the pod is absent; an unscored node has none."""
        rows, _, parts = self.scoring
        row = self.outcome.row_of[node]
        at = int(np.searchsorted(rows, row))
        if at == len(rows) or rows[at] != row:
            return {}
        return {name: weight * (part if isinstance(part, int) else int(part[at])) for name, weight, part in parts}

    def to_document(self) -> dict[str, Any]:
        """One entry of `explain -o json`."""
        return {
            "pod": self.pod.key,
            "node": self.node,
            "message": self.message,
            "nominatedNode": self.preemption.node if self.preemption else None,
            "victims": [victim.key for victim in self.preemption.victims] if self.preemption else [],
            "nodes": {node: self._node_document(node) for node in sorted(self.outcome.row_of)},
        }

    def _node_document(self, node: str) -> dict[str, Any]:
        if verdict := self.verdict(node):
            details = {"details": found} if (found := self.outcome.details(node)) else {}
            return {"rejectedBy": verdict.plugin, "reasons": list(verdict.reasons), **details}
        scores = self.scores(node)
        return {"scores": scores, "total": sum(scores.values())}
