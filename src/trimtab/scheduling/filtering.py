"""Runs a profile's filters, and works out afterwards, if anyone asks, which one turned down which node."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.objects.pod import Pod
from trimtab.objects.selectors import EVERYTHING
from trimtab.scheduling.contract import FAULTS, built_in, check_rejection, failure
from trimtab.scheduling.framework import Plugin, PodTest, Rejection, Unschedulable, Verdict
from trimtab.scheduling.supposed import suppose

Step = tuple[str, Sequence[Rejection]]  # a plugin's name, and what it rejected


class Outcome:
    """The first step that rejects a node has the say, as in kube-scheduler, which stops there."""

    def __init__(self, cluster: Cluster, feasible: Mask, steps: list[Step], refusal: str | None = None) -> None:
        self.feasible = feasible
        self.steps = steps
        self.refusal = refusal  # of the pod as a whole, before any node was looked at
        self.unasked: Collection[str] = ()  # the pre-filters that come after the one that refused
        self.alive = cluster.node_labels.matching(EVERYTHING)
        self.row_of = cluster.node_labels.rows_by_name()

    def verdict(self, node: str) -> Verdict | None:
        """None if the node is feasible."""
        row = self.row_of[node]
        for plugin, rejections in self.steps:
            if hits := [each for each in rejections if each.mask[row]]:
                told = hits[:1] + [each for each in hits[1:] if each.stacks]
                return Verdict(plugin, tuple(each.reason for each in told), all(each.resolvable for each in told))
        return None

    def details(self, node: str) -> list[str]:
        """What the plugin that turned the node down has to add to its reason."""
        row = self.row_of[node]
        hits = ([each for each in rejections if each.mask[row]] for _, rejections in self.steps)
        return [each.detail for each in next(filter(None, hits), ())[:1] if each.detail]

    def told(self) -> Iterator[tuple[str, Rejection]]:
        """Each rejection, narrowed to the nodes that are given its reason."""
        undecided = self.alive
        for plugin, rejections in self.steps:
            reached = undecided
            for each in rejections:
                yield plugin, each._replace(mask=each.mask & (reached if each.stacks else undecided))
                undecided = undecided & ~each.mask

    def resolvable(self, *, by_moves: bool = False) -> Mask:
        mask = self.alive & ~self.feasible
        for _, each in self.told():
            if not (each.resolvable or (by_moves and each.movable)):
                mask &= ~each.mask
        return mask

    def reasons(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for _, each in self.told():
            counts[each.reason] += int(np.count_nonzero(each.mask))
        return +counts

    def removed_by(self) -> dict[str, int]:
        """How many nodes each plugin removed, in running order."""
        masks: dict[str, Mask] = {}
        for plugin, each in self.told():
            masks[plugin] = masks[plugin] | each.mask if plugin in masks else each.mask
        return {plugin: int(np.count_nonzero(mask)) for plugin, mask in masks.items() if mask.any()}


def unavailable(nodes: int, reasons: Counter[str]) -> str:
    """kube-scheduler's summary. It sorts the entries as text, so 15 comes before 2."""
    listed = ", ".join(sorted(f"{count} {reason}" for reason, count in reasons.items() if count))
    return f"0/{nodes} nodes are available:" + (f" {listed}." if listed else "")


def _refused(plugin: str, refusal: str, cluster: Cluster) -> Outcome:
    alive = cluster.node_labels.matching(EVERYTHING)
    return Outcome(cluster, np.zeros_like(alive), [(plugin, [Rejection(alive, refusal, resolvable=False)])], refusal)


def _unless_fatal(outcome: Outcome, cluster: Cluster) -> Outcome:
    if not [each for _, rejections in outcome.steps for each in rejections if each.fatal]:
        return outcome
    errors = ((plugin, each.reason) for plugin, each in outcome.told() if each.fatal and each.mask.any())
    return next((_refused(*error, cluster) for error in errors), outcome)


class FilterChain:
    def __init__(self, pre_filters: Sequence[Plugin], filters: Sequence[Plugin]) -> None:
        self.plugins = tuple(filters)
        self._pre_filters = tuple(pre_filters)
        self._checked = [(plugin, not built_in(plugin)) for plugin in filters]

    def judge(self, pod: Pod, cluster: Cluster) -> Outcome:
        """The pre-filters, then the filters, on every node."""
        candidates = cluster.node_labels.matching(EVERYTHING)
        narrowing: list[str] = []
        for plugin in self._pre_filters:
            try:
                if (names := plugin.pre_filter(pod, cluster)) is not None:
                    candidates = candidates & cluster.node_labels.named(names)
                    narrowing.append(plugin.name)
            except Unschedulable as refusal:
                outcome = _refused(plugin.name, str(refusal), cluster)
                outcome.unasked = [later.name for later in self._pre_filters[self._pre_filters.index(plugin) + 1 :]]
                return outcome
            except FAULTS as error:
                raise failure(plugin, "pre_filter", error) from error
        if narrowing and pod.nominated_node:  # kube-scheduler filters that node first, whatever the pre-filters say
            candidates = candidates | cluster.node_labels.named([pod.nominated_node])
        outcome = self.run(pod, cluster, candidates)
        if narrowing:
            # Upstream also blames whichever plugin turned down the nominated node.
            verdict = outcome.verdict(pod.nominated_node) if pod.nominated_node in outcome.row_of else None
            blamed = sorted({*narrowing, verdict.plugin} if verdict else narrowing)
            reason = f"node(s) didn't satisfy plugin(s) [{' '.join(blamed)}]"
            outcome.steps.insert(0, (narrowing[0], [Rejection(~candidates, reason, resolvable=False)]))
        return _unless_fatal(outcome, cluster)

    def run(self, pod: Pod, cluster: Cluster, candidates: Mask, without: Plugin | None = None) -> Outcome:
        """The filters alone. Its verdicts hold only for `candidates`."""
        feasible, steps = self._apply(pod, cluster, candidates, without)
        if cluster.nominated:
            for row, rejected in self._beside_nominated(pod, cluster, candidates, without):
                feasible[row] = False
                steps[:0] = rejected
        return Outcome(cluster, feasible, steps)

    def rivals(self, pod: Pod, cluster: Cluster) -> PodTest:
        """Which other pods matter to this one's filters by more than the resources that they hold."""
        tests = []
        for plugin in self.plugins:
            try:
                if test := plugin.rivals(pod, cluster):
                    tests.append(test)
            except FAULTS as error:
                raise failure(plugin, "rivals", error) from error
        return tests[0] if len(tests) == 1 else lambda other: any(test(other) for test in tests)

    def _apply(self, pod: Pod, cluster: Cluster, candidates: Mask, without: Plugin | None) -> tuple[Mask, list[Step]]:
        feasible = candidates.copy()
        steps: list[Step] = []
        for plugin, checked in self._checked:
            if plugin is without:
                continue
            try:
                rejections = list(plugin.filter(pod, cluster, feasible.copy() if checked else feasible))
            except FAULTS as error:
                raise failure(plugin, "filter", error) from error
            if rejections:
                steps.append((plugin.name, rejections))
                for each in rejections:
                    if checked:
                        check_rejection(plugin, each, len(feasible))
                    np.greater(feasible, each.mask, out=feasible)  # "and not", in one pass
        return feasible, steps

    def _beside_nominated(
        self, pod: Pod, cluster: Cluster, candidates: Mask, without: Plugin | None
    ) -> Iterator[tuple[int, list[Step]]]:
        """A node must also take the pod with its nominated pods present, each node on its own.

        NodeResourcesFit already leaves their resources free, so only nodes promised to a rival need a trial.
        """
        is_rival = self.rivals(pod, cluster)
        contested = {node for node, others in cluster.nominated.items() for other in others.values() if is_rival(other)}
        for node in sorted(contested & cluster.nodes.keys()):
            row, promised = cluster.columns.row_of[node], cluster.promised(pod, node)
            if candidates[row] and any(map(is_rival, promised)):
                only = cluster.node_labels.named([node])
                with cluster.trial():
                    for other in promised:
                        suppose(other.changed(node_name=node), 1, cluster)
                    feasible, steps = self._apply(pod, cluster, only, without)
                if not feasible[row]:
                    yield row, [(name, [r._replace(mask=r.mask & only) for r in found]) for name, found in steps]
