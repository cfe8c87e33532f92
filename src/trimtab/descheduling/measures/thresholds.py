"""Which nodes are underused and which overused, judged among the nodes that can trade pods."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from trimtab.cluster.arrays import Floats, Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.measures.nodes import names_in, uncordoned
from trimtab.descheduling.measures.pools import reachable
from trimtab.descheduling.measures.utilization import Load, Thresholds
from trimtab.descheduling.plan import NodeClasses
from trimtab.descheduling.workloads import tenants


class Band(NamedTuple):
    """In percent: a node is underused below all of `low`, and overused above any of `high`."""

    low: Thresholds
    high: Thresholds

    def around_mean(self, load: Load, nodes: Mask) -> "Band":
        """Takes its own figures for deviations.

        No node can be further below a mean than the mean is. Such a resource only must not be overused, and if all
        are such, the mean itself is the threshold.
        """
        mean = {resource: load.average(resource, nodes) for resource in self.low}
        high = {r: min(100.0, mean[r] + by) for r, by in self.high.items()}
        telling = {r: mean[r] - by for r, by in self.low.items() if mean[r] > by}
        return Band(high | telling if telling else mean, high)


def classify(
    band: Band, load: Load, nodes: Mask, groups: Sequence[Mask], cluster: Cluster, *, deviations: bool
) -> NodeClasses:
    """`groups` are the `trading_groups` of the nodes. With deviations, each group has its own mean.

    A node in no group is held against the first group's figures. Unless it is cordoned or tainted it can be underused,
    so that refusals say what keeps each pod off it.
    """
    main = groups[0] if groups else np.zeros_like(nodes)
    first = band.around_mean(load, main if groups else nodes) if deviations else band
    low, over, own_targets = load.below(first.low), load.above(first.high), []
    for group in groups[1:] if deviations else ():
        own = band.around_mean(load, group)
        low, over = np.where(group, load.below(own.low), low), np.where(group, load.above(own.high), over)
        own_targets.append((tuple(names_in(group, cluster)), own.high))
    over &= nodes & ~low
    grouped = np.logical_or.reduce([main, *groups])
    under = low & (main | (nodes & ~grouped & uncordoned(cluster) & ~cluster.node_labels.repelling(())))
    if (aside := low & grouped & ~main).any():
        crowded = (pod for node in names_in(over, cluster) for pod in cluster.pods_on(node))
        under |= aside & reachable(tenants(crowded), cluster)
    excess = load.excess(Targets(first.high, own_targets).by_row(cluster), nodes)
    underused, overused = tuple(names_in(under, cluster)), tuple(names_in(over, cluster))
    return NodeClasses("", "", underused, overused, first.high, excess, tuple(own_targets))


class Targets:
    """The target thresholds of each node."""

    def __init__(self, usual: Thresholds, groups: Sequence[tuple[Sequence[str], Thresholds]] = ()) -> None:
        self.usual = usual
        self._own = {node: targets for nodes, targets in groups for node in nodes}
        self.key = (tuple(usual.items()), frozenset((node, *own.items()) for node, own in self._own.items()))

    def on(self, node: str) -> Thresholds:
        return self._own.get(node, self.usual)

    def by_row(self, cluster: Cluster) -> Mapping[str, Floats]:
        def compute() -> Mapping[str, Floats]:
            rows = [self.on(name) for name in cluster.columns.names]
            return {resource: np.array([each[resource] for each in rows], np.float64) for resource in self.usual}

        return cluster.memo.of_nodes(("targets", self.key), compute)
