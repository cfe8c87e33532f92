"""A topology spread constraint as a measure of the cluster."""

from typing import NamedTuple

import numpy as np

from trimtab.cluster.arrays import Ints, Mask, Rows
from trimtab.cluster.state import Cluster
from trimtab.descheduling.goals import Rank, Worth, row_of
from trimtab.descheduling.measures.measure import Measure
from trimtab.descheduling.measures.nodes import ready_nodes
from trimtab.objects.node import Toleration
from trimtab.objects.node_rules import ANY_NODE, NodeRules
from trimtab.objects.pod import Pod
from trimtab.objects.podspec.rules import Spread
from trimtab.objects.selectors import Selector


class Tally(NamedTuple):
    """A constraint's pods by domain. Code 0 gathers the nodes that the constraint ignores."""

    codes: Rows  # for each row
    counts: Ints  # for each code
    present: Mask  # for each code, whether it is a domain
    max_skew: int

    @property
    def fewest(self) -> int:
        return int(self.counts[self.present].min()) if self.present.any() else 0

    @property
    def skew(self) -> int:
        return int(self.counts[self.present].max()) - self.fewest if self.present.any() else 0

    @property
    def violated(self) -> bool:
        return self.skew > self.max_skew

    @property
    def unevenness(self) -> int:
        """The sum of squared counts while the constraint is violated.

        Skew alone would not do: it does not fall from 3/3/0/0 to 2/3/1/0.
        """
        return int((self.counts[self.present] ** 2).sum()) if self.violated else 0

    def surplus(self, rows: Rows) -> Ints:
        """How many more pods each row's domain has than the emptiest. 0 outside the domains."""
        codes = self.codes[rows]
        return np.where(codes > 0, self.counts[codes] - self.fewest, 0)

    def change(self, source: int) -> Ints:
        """For each row, how a move there changes `unevenness`. Where the constraint is met, only the sign counts.

        Leaving the domains altogether evens out nothing.
        """
        own = self.codes[source]
        left = self.counts.copy()
        left[own] -= 1
        if self.violated:
            change = 2 * (left - left[own]) if own else 2 * left + 1
            change[0] = 0
        else:
            after = self._replace(counts=left)
            change = 1 - after._met_with_one_more()
            change[0] = after.violated
        return change.take(self.codes)

    def _met_with_one_more(self) -> Mask:
        counts, fewest = self.counts, self.fewest
        at_bottom = self.present & (counts == fewest)
        lowest = fewest + (at_bottom & (at_bottom.sum() == 1))
        met: Mask = np.maximum(counts + 1, fewest + self.skew) - lowest <= self.max_skew
        return met


class SpreadRule(NamedTuple):
    """A constraint with all that it takes from the pod that carries it. Pods of one workload share one."""

    namespace: str
    selector: Selector
    topology_key: str
    max_skew: int
    hard: bool
    node_rules: NodeRules
    tolerations: tuple[Toleration, ...] | None  # None if taints are ignored
    nodes: Selector | None  # the policy's nodeSelector

    @classmethod
    def of(cls, spread: Spread, pod: Pod, nodes: Selector | None) -> "SpreadRule":
        own = {key: pod.labels[key] for key in spread.match_label_keys if key in pod.labels}
        return cls(
            pod.namespace,
            Selector.of(own, spread.selector.requirements) if own else spread.selector,
            spread.topology_key,
            spread.max_skew,
            spread.hard,
            pod.node_rules if spread.honor_affinity else ANY_NODE,
            pod.tolerations if spread.honor_taints else None,
            nodes,
        )

    def eligible(self, cluster: Cluster) -> Mask:
        labels = cluster.node_labels
        mask = ready_nodes(cluster, self.nodes) & labels.domains(self.topology_key).labelled
        mask &= labels.accepted_by(self.node_rules)
        return mask if self.tolerations is None else mask & ~labels.repelling(self.tolerations)

    def tally(self, cluster: Cluster) -> Tally:
        domains = cluster.node_labels.domains(self.topology_key)

        def layout() -> tuple[Rows, Mask]:
            eligible = self.eligible(cluster)
            return domains.codes * eligible, domains.among(eligible)

        key = ("spread layout", self.topology_key, self.node_rules, self.tolerations, self.nodes)
        codes, present = cluster.memo.of_nodes(key, layout)
        pods = cluster.count(self.selector, (self.namespace,), terminating=False)
        return Tally(codes, domains._replace(codes=codes).fold(pods), present, self.max_skew)


class Skew(Measure):
    name = "topology spread"

    def __init__(self, rule: SpreadRule) -> None:
        self.rule = rule
        self.rank, self.worth = (Rank.SPREAD, Worth.STRAND) if rule.hard else (Rank.SOFT_SPREAD, Worth.NOTHING)
        self.aim = f"even out the spread over {rule.topology_key}"

    def value(self, pod: Pod, cluster: Cluster) -> float:
        return self.rule.tally(cluster).unevenness

    def change(self, pod: Pod, cluster: Cluster) -> Ints:
        return self.rule.tally(cluster).change(row_of(pod, cluster))
