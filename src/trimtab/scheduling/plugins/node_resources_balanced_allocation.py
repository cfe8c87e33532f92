"""Prefers nodes whose resources would be used in equal shares."""

from collections.abc import Iterator, Mapping

import numpy as np

from trimtab.cluster.arrays import Floats, Ints, Mask, Rows
from trimtab.cluster.columns import Amounts
from trimtab.cluster.state import Cluster
from trimtab.formats.spec import Spec
from trimtab.objects.pod import Pod
from trimtab.scheduling.framework import MAX_SCORE, Plugin, Scores
from trimtab.scheduling.holdings import Summed, requested
from trimtab.scheduling.resources import Basis, WeightedResource, basis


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
        asks = any(map(requests.get, basis(self.args.resources, requests, cluster).names))
        return asks or self.version.balances_best_effort_pods

    def score(self, pod: Pod, cluster: Cluster, rows: Rows) -> Scores:
        if not self.pre_score(pod, cluster, rows):
            return 0  # reached only in a profile that disables the pre-score
        requests = pod.requests.held
        return cluster.memo.of_rows((self, requests), lambda some: self._score(requests, cluster, some)).take(rows)

    def _score(self, requests: Mapping[str, int], cluster: Cluster, rows: Rows) -> Ints:
        scored = basis(self.args.resources, requests, cluster)
        held = requested(cluster, self.version)
        after = _balance(scored, held, requests, rows)
        if not self.version.scores_change_in_balance:
            return after
        half = MAX_SCORE // 2
        return half + (half + after - _balance(scored, held, {}, rows)) // 2


def _balance(scored: Basis, held: Amounts | Summed, added: Mapping[str, int], rows: Rows) -> Ints:
    """The order of the floating-point steps is kube-scheduler's, since the result is truncated."""
    if len(scored.names) < 2:
        return np.full(len(rows), MAX_SCORE, np.int64)
    used, allocatable = scored.use(held, added, rows)
    if len(scored.names) == 2 and np.count_nonzero(allocatable) == allocatable.size:
        shares = used / allocatable
        deviation = np.abs(shares[0] - shares[1]) / 2
    else:
        deviation = _deviation(used / np.maximum(allocatable, 1), allocatable > 0)
    scores: Ints = ((1 - deviation) * MAX_SCORE).astype(np.int64)
    return scores


def _deviation(shares: Floats, present: Mask) -> Floats:
    """Across resources (the first axis), leaving out those that a node lacks. Two have a formula of their own."""
    count = np.maximum(present.sum(axis=0), 1)
    offsets = (shares - sum(shares) / count) * present
    of_many = np.sqrt(sum(offsets * offsets) / count)
    of_two = (shares.max(axis=0) - np.where(present, shares, 1).min(axis=0)) / 2
    deviation: Floats = np.where(count == 2, of_two, of_many)
    return deviation
