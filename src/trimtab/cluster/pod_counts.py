"""How many pods that match a selector are on each node, without looking at any pod.

Pods with the same namespace and labels form a group with a tally of rows, and an inverted index finds the groups.
A query that had to add up a lot is kept as a running total, which every later change to a matching pod updates.
"""

from collections.abc import Collection, Iterable

import numpy as np

from trimtab.cluster.arrays import Counts, Ints, Tally, bump
from trimtab.cluster.selector_index import SelectorIndex
from trimtab.objects.meta import Labels
from trimtab.objects.pod import Pod
from trimtab.objects.selectors import Selector

_Query = tuple[Selector, tuple[str, ...], bool]  # with the namespaces, and whether terminating pods count

_WORTH_A_RUNNING_TOTAL = 96  # groups tried plus rows added up
_RUNNING_TOTALS_KEPT = 256


class _Group:
    __slots__ = ("labels", "running", "terminating")

    def __init__(self, labels: Labels) -> None:
        self.labels = labels
        self.running: Tally = {}
        self.terminating: Tally = {}


class PodCounts:
    def __init__(self) -> None:
        self._groups: dict[str, dict[Labels, _Group]] = {}  # by namespace
        self._with_label: dict[tuple[str, str, str], list[_Group] | set[_Group]] = {}
        self._totals: dict[_Query, Ints] = {}  # least recently used first
        self._watching: SelectorIndex[_Query] = SelectorIndex()

    def namespaces(self) -> Collection[str]:
        return self._groups.keys()

    def change(self, pod: Pod, row: int, sign: int) -> None:
        groups = self._groups.get(pod.namespace) or self._groups.setdefault(pod.namespace, {})
        group = groups.get(pod.labels) or self._add_group(pod.namespace, pod.labels)
        bump(group.running if pod.deleted is None else group.terminating, row, sign)
        if not (group.running or group.terminating):
            self._drop_group(pod.namespace, group)
        if self._totals:
            self._update_totals(pod, row, sign)

    def count(self, query: _Query, size: int) -> Counts:
        selector, namespaces, terminating = query
        if (total := self._totals.pop(query, None)) is not None:
            self._totals[query] = total
            rows = (total > 0).nonzero()[0]
            return Counts(rows, total[rows])
        tried = [group for namespace in namespaces for group in self._candidates(selector, namespace)]
        matched = [group for group in tried if selector.matches(group.labels)]
        tallies = [group.running for group in matched]
        if terminating:
            tallies += [group.terminating for group in matched if group.terminating]
        counts = Counts.of(tallies)
        if 8 * len(tried) + len(counts.rows) > _WORTH_A_RUNNING_TOTAL:
            self._keep(query, counts.dense(size))
        return counts

    def _candidates(self, selector: Selector, namespace: str) -> Iterable[_Group]:
        fewest: Collection[_Group] = self._groups.get(namespace, {}).values()
        for each in selector.requirements:
            if each.operator == "In":
                found = [self._with_label.get((namespace, each.key, value), ()) for value in each.values]
                if sum(map(len, found)) < len(fewest):
                    fewest = found[0] if len(found) == 1 else [group for groups in found for group in groups]
        return fewest

    def _add_group(self, namespace: str, labels: Labels) -> _Group:
        group = self._groups[namespace][labels] = _Group(labels)
        for key, value in labels.items():
            # Most entries hold one group (a hash, a pod's name), and a list of one is a quarter the size of a set.
            found = self._with_label.get((namespace, key, value))
            if isinstance(found, set):
                found.add(group)
            else:
                self._with_label[namespace, key, value] = {*found, group} if found else [group]
        return group

    def _drop_group(self, namespace: str, group: _Group) -> None:
        del self._groups[namespace][group.labels]
        if not self._groups[namespace]:
            del self._groups[namespace]
        for key, value in group.labels.items():
            self._with_label[namespace, key, value].remove(group)
            if not self._with_label[namespace, key, value]:
                del self._with_label[namespace, key, value]

    def _keep(self, query: _Query, total: Ints) -> None:
        if len(self._totals) >= _RUNNING_TOTALS_KEPT:
            oldest = next(iter(self._totals))
            del self._totals[oldest]
            self._watching.remove(oldest)
        self._totals[query] = total
        self._watching.add(query, query[0], query[1])

    def _update_totals(self, pod: Pod, row: int, sign: int) -> None:
        for query in self._watching.matching(pod.labels, pod.namespace):
            if query[2] or pod.deleted is None:
                total = self._totals[query]
                if row >= len(total):
                    total = self._totals[query] = np.pad(total, (0, row + 1 - len(total)))
                total[row] += sign
