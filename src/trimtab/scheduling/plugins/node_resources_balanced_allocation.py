"""Prefers nodes whose resources would be used in equal shares."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from trimtab.cluster.arrays import Floats, Ints, Mask, Rows, Selection
from trimtab.cluster.state import Cluster
from trimtab.formats.spec import Spec
from trimtab.objects.pod import Pod
from trimtab.scheduling.framework import MAX_SCORE, Plugin, Scores
from trimtab.scheduling.resources import WeightedResource, scored_for


class BalancedAllocationArgs(Spec, frozen=True):
    resources: tuple[WeightedResource, ...] = ()

    def problems(self) -> Iterator[tuple[str, str]]:
        for index, each in enumerate(self.resources):
            if each.weight > 1:
                yield f"resources[{index}].weight", "must be 1"
            if any(each.name == earlier.name for earlier in self.resources[:index]):
                yield f"resources[{index}].name", f"{each.name} is listed twice"


class NodeResourcesBalancedAllocation(Plugin):
    """Scores 100 less the standard deviation, in percent, of the shares of each resource that would be requested."""

    Args = BalancedAllocationArgs
    args: BalancedAllocationArgs

    def pre_score(self, pod: Pod, cluster: Cluster, rows: Rows) -> bool:
        requests = pod.requests.held
        asks = any(requests.get(each.name) for each in scored_for(self.args.resources, requests))
        return asks or self.version.balances_best_effort_pods

    def score(self, pod: Pod, cluster: Cluster, rows: Rows) -> Scores:
        requests = pod.requests.held
        names = [each.name for each in scored_for(self.args.resources, requests)]
        if not (any(map(requests.get, names)) or self.version.balances_best_effort_pods):
            return 0  # reached only in a profile that disables the pre-score

        def compute(some: Selection) -> Ints:
            after = _balance(names, requests, cluster, some)
            if not self.version.scores_change_in_balance:
                return after
            half = MAX_SCORE // 2
            return half + (half + after - _balance(names, {}, cluster, some)) // 2

        return cluster.memo.of_rows((self, requests), compute).take(rows)


def _balance(names: Sequence[str], added: Mapping[str, int], cluster: Cluster, rows: Selection) -> Ints:
    """The order of the floating-point steps is kube-scheduler's, since the result is truncated."""
    columns = cluster.columns
    present: list[Mask] = []
    shares: list[Floats] = []
    for name in names:
        allocatable = columns.allocatable[name][rows]
        used = np.minimum(columns.requested[name][rows] + added.get(name, 0), allocatable)
        present.append(allocatable > 0)
        shares.append(used / np.maximum(allocatable, 1))
    if len(names) < 2:
        return np.full(len(columns.alive[rows]), MAX_SCORE, np.int64)
    if len(names) == 2:
        deviation = np.abs(shares[0] - shares[1]) / 2 * (present[0] & present[1])
    else:
        deviation = _deviation(np.array(shares), np.array(present))
    scores: Ints = ((1 - deviation) * MAX_SCORE).astype(np.int64)
    return scores


def _deviation(shares: Floats, present: Mask) -> Floats:
    """Across resources (the first axis), leaving out those that a node lacks. Two have a formula of their own."""
    count = np.maximum(present.sum(axis=0), 1)
    offsets = (shares - sum(shares) / count) * present
    of_many = np.sqrt(sum(offsets * offsets) / count)
    of_two = (shares.max(axis=0) - np.where(present, shares, 1).min(axis=0)) / 2
    return np.where(count == 2, of_two, of_many)
