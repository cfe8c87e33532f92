"""Finds the node on which preempting pods costs least, as kube-scheduler ranks them.

Arrays rule out the hopeless nodes and give each other node the best rank that it could possibly have. Nodes are then
examined in that order, until no remaining one could win. On a node, resources are added up in plain integers; only
pods that matter to another filter (rivals) are taken off and put back in a trial.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext

import numpy as np

from trimtab.cluster.arrays import Ints, Mask, Rows
from trimtab.cluster.state import Cluster
from trimtab.objects.pod import Pod
from trimtab.scheduling.framework import Filtering, Filters, Preemption
from trimtab.scheduling.holdings import requests_of
from trimtab.scheduling.plugins.node_resources_fit import NodeResourcesFit, shortage
from trimtab.scheduling.supposed import suppose
from trimtab.scheduling.ties import tie_ranks
from trimtab.scheduling.versions import Version

_PRIORITY_OFFSET = 2**31  # makes every priority positive, so that more victims always add up to more
_NOT_STARTED = 2**40  # kube-scheduler takes a missing start time as now, later than any real one

Rank = tuple[int, int, int, int, int]


def started(pod: Pod) -> int:
    return int(pod.started.timestamp()) if pod.started else _NOT_STARTED


def importance(pod: Pod) -> tuple[int, int, str]:
    """Sorts the most important pod first."""
    return -pod.priority, started(pod), pod.key


def rank(option: Preemption) -> Rank:
    """Lower is better: fewest budgets broken, least important victims, fewest victims, then the latest started."""
    top, victims = option.victims[0], option.victims
    total = sum(victim.priority + _PRIORITY_OFFSET for victim in victims)
    return option.budget_violations, top.priority, total, len(victims), -started(top)


class Search:
    def __init__(self, pod: Pod, cluster: Cluster, filters: Filters, nodes: Mask) -> None:
        """`nodes` are those on which evicting pods could help."""
        self._pod, self._cluster, self._filters, self._nodes = pod, cluster, filters, nodes
        self._fit = fit = next((each for each in filters.plugins if isinstance(each, NodeResourcesFit)), None)
        self._version = fit.version if fit else Version()
        self._needs = self._fit.needs(pod) if self._fit else {}
        self._free = {
            name: fit.allocatable(name, cluster) - fit.taken(pod, cluster, name) for name in self._needs if fit
        }
        self._lower = cluster.memo.of_rows(("lower", pod.priority, self._version, *self._needs), self._summarize)
        self._populated = nodes & (self._lower[:, 0] > 0)
        if self._populated.any():
            self._is_rival = filters.rivals(pod, cluster)
            self._others = filters.run(pod, cluster, self._populated, without=self._fit)
        self._trials = 0

    def best(self, most_trials: int) -> Preemption | None:
        """Gives up on finding a better node once `most_trials` nodes have needed a trial."""
        best: Preemption | None = None
        for node, bound in self._promising():
            if best and (bound >= rank(best) or (self._trials >= most_trials and not best.budget_violations)):
                break
            option = self._examine(node)
            if isinstance(option, Preemption) and (best is None or rank(option) < rank(best)):
                best = option
        return best

    def options(self) -> Iterator[Preemption]:
        """Every node on which preemption would work."""
        return (found for node, _ in self._promising() if isinstance(found := self._examine(node), Preemption))

    def obstacles(self) -> Counter[str]:
        """Why no node would do, in kube-scheduler's words."""
        names = self._cluster.columns.names
        reasons: Counter[str] = Counter()
        for row in self._populated.nonzero()[0].tolist():
            if not isinstance(found := self._examine(names[row]), Preemption):
                reasons.update(found)
        helpable = int(np.count_nonzero(self._nodes))
        reasons["No preemption victims found for incoming pod"] = helpable - int(np.count_nonzero(self._populated))
        reasons["Preemption is not helpful for scheduling"] = len(self._cluster.nodes) - helpable
        return reasons

    def _summarize(self, rows: Rows) -> Ints:
        """Per row, of the pods below ours: count, lowest priority, its latest start, each resource's sum and peak."""
        columns, priority = self._cluster.columns, self._pod.priority
        chosen = rows.tolist()
        table = np.zeros((len(chosen), 3 + 2 * len(self._needs)), np.int64)
        for at, row in enumerate(chosen):
            if lower := [other for other in columns.residents[row].values() if other.priority < priority]:
                held = [requests_of(other, self._version).held for other in lower]
                lowest = min(other.priority for other in lower)
                summary = [len(lower), lowest, max(started(other) for other in lower if other.priority == lowest)]
                for resource in self._needs:
                    amounts = [each.get(resource, 0) for each in held]
                    summary += sum(amounts), max(amounts)
                table[at] = summary
        return table

    def _promising(self) -> Iterator[tuple[str, Rank]]:
        """The nodes that are not hopeless, each with the best rank that it could have, in that order."""
        if not self._populated.any():
            return
        rows = (self._populated & (self._others.feasible | self._others.resolvable())).nonzero()[0]
        lower = self._lower[rows]
        fewest, possible = np.ones(len(rows), np.int64), np.ones(len(rows), np.bool_)
        for at, (resource, amount) in enumerate(self._needs.items()):
            missing, total, largest = amount - self._free[resource][rows], lower[:, 3 + 2 * at], lower[:, 4 + 2 * at]
            possible &= missing <= total
            fewest = np.maximum(fewest, -(-missing // np.maximum(largest, 1)))
        rows, lower, fewest = rows[possible], lower[possible], fewest[possible]
        lowest, latest = lower[:, 1], lower[:, 2]
        total = fewest * (lowest + _PRIORITY_OFFSET)
        names = self._cluster.columns.names
        for at in np.lexsort((tie_ranks(self._pod, self._cluster, rows), -latest, fewest, total, lowest)).tolist():
            yield names[rows[at]], (0, int(lowest[at]), int(total[at]), int(fewest[at]), -int(latest[at]))

    def _examine(self, node: str) -> Preemption | Sequence[str]:
        """The victims on one node, or the reasons why the pod would not fit even without its lesser pods."""
        cluster, row = self._cluster, self._cluster.columns.row_of[node]
        lower = sorted(
            (other for other in cluster.pods_on(node) if other.priority < self._pod.priority), key=importance
        )
        rivals = {other.key: other for other in lower if self._is_rival(other)}
        spare = {
            name: int(self._free[name][row]) + int(self._lower[row, 3 + 2 * at]) - amount
            for at, (name, amount) in enumerate(self._needs.items())
        }
        self._trials += bool(rivals)
        with cluster.trial() if rivals else nullcontext():
            for rival in rivals.values():
                suppose(rival, -1, cluster)
            if reasons := self._reasons(node, spare, retry=bool(rivals)):
                return reasons
            guarded = self._guarded(lower)
            # Pods whose budget would break get the first chance to stay.
            order = sorted(lower, key=lambda other: other.key not in guarded) if guarded else lower
            victims = [other for other in order if not self._stays(other, spare, other.key in rivals)]
        violations = sum(victim.key in guarded for victim in victims)
        return Preemption(node, tuple(sorted(victims, key=importance)), violations) if victims else ()

    def _reasons(self, node: str, spare: dict[str, int], *, retry: bool) -> Sequence[str]:
        verdict = (self._refilter(node) if retry else self._others).verdict(node)
        short = [shortage(name) for name, amount in spare.items() if amount < 0]
        if verdict and short:
            order = [plugin.name for plugin in self._filters.plugins]
            return verdict.reasons if order.index(verdict.plugin) < order.index(NodeResourcesFit.name) else short
        return verdict.reasons if verdict else short

    def _stays(self, other: Pod, spare: dict[str, int], is_rival: bool) -> bool:
        held = requests_of(other, self._version).held
        for name, amount in spare.items():
            if held.get(name, 0) > amount:
                return False
        if is_rival:
            suppose(other, 1, self._cluster)
            if self._refilter(other.node_name).verdict(other.node_name):
                suppose(other, -1, self._cluster)
                return False
        for name in spare:
            spare[name] -= held.get(name, 0)
        return True

    def _refilter(self, node: str) -> Filtering:
        return self._filters.run(self._pod, self._cluster, self._cluster.node_labels.named([node]), without=self._fit)

    def _guarded(self, lower: Sequence[Pod]) -> set[str]:
        """The pods that come after their budget has run out. Unlike in eviction, an empty selector matches none."""
        guarded = set()
        spent: dict[str, int] = {}
        for other in lower if self._cluster.budgets else ():
            for budget in self._cluster.budgets_for(other) if other.labels else ():
                if budget.selector.requirements and other.name not in budget.disrupted_pods:
                    spent[budget.key] = spent.get(budget.key, 0) + 1
                    if spent[budget.key] > budget.disruptions_allowed:
                        guarded.add(other.key)
        return guarded
