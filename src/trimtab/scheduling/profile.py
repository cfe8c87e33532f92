"""One scheduler name's plugins, and the scheduling cycle that runs them."""

import numpy as np

from trimtab.cluster.arrays import Ints, Rows
from trimtab.cluster.state import Cluster
from trimtab.objects.kinds import KubeObject
from trimtab.objects.pod import Pod
from trimtab.scheduling.config import ProfileConfig
from trimtab.scheduling.contract import FAULTS, built_in, checked_scores, failure
from trimtab.scheduling.decision import Advice, Decision, Scoring
from trimtab.scheduling.filtering import FilterChain, Outcome
from trimtab.scheduling.framework import Deallocation, Plugin, Preemption, Rejection, Unschedulable
from trimtab.scheduling.plugins.dynamic_resources import DynamicResources
from trimtab.scheduling.plugins.node_resources_fit import NodeResourcesFit
from trimtab.scheduling.sampling import Samples, sample_size
from trimtab.scheduling.ties import tie_ranks
from trimtab.scheduling.versions import Version


class Profile:
    def __init__(self, config: ProfileConfig, version: Version) -> None:
        self.name = config.name
        self.config = config
        classes = {each.name: each for point in config.points.values() for each in point}
        self.plugins = {name: _build(each, config, version) for name, each in classes.items()}
        self.at = {
            point: tuple(self.plugins[each.name] for each in listed if each.implements(point))
            for point, listed in config.points.items()
        }
        self.filters = FilterChain(self.at["preFilter"], self.at["filter"])
        devices, fit = self.plugins.get(DynamicResources.name), self.plugins.get(NodeResourcesFit.name)
        self.allocates_devices = devices in self.at["filter"] and devices in self.at["reserve"]
        if isinstance(fit, NodeResourcesFit):
            fit.defers_to_devices = self.allocates_devices
        self._scorers = [
            (plugin, config.weights[plugin.name], plugin in self.at["preScore"], not built_in(plugin))
            for plugin in self.at["score"]
        ]

    def held_back(self, pod: Pod) -> str | None:
        """Why the pod may not be tried yet, if so."""
        for plugin in self.at["preEnqueue"]:
            try:
                if reason := plugin.pre_enqueue(pod):
                    return str(reason)
            except FAULTS as error:
                raise failure(plugin, "pre_enqueue", error) from error
        return None

    def decide(self, pod: Pod, cluster: Cluster, *, preempt: bool = True, advice: Advice | None = None) -> Decision:
        outcome = self.filters.judge(pod, cluster)
        if advice:
            _heed(advice, outcome, cluster)
        return self.conclude(pod, cluster, outcome, preempt=preempt, advice=advice)

    def conclude(
        self, pod: Pod, cluster: Cluster, outcome: Outcome, *, preempt: bool = True, advice: Advice | None = None
    ) -> Decision:
        """What follows the filters."""
        rows = outcome.feasible.nonzero()[0]
        nominated = outcome.row_of.get(pod.nominated_node)
        if nominated is not None and outcome.feasible[nominated]:
            rows = np.array([nominated])  # room was made for it there, so no other node is considered
        decision = self.choose(pod, cluster, outcome, rows, advice)
        if decision.node is None and preempt and cluster.nodes:
            self._post_filter(decision, cluster)
        return decision

    def choose(
        self, pod: Pod, cluster: Cluster, outcome: Outcome, rows: Rows, advice: Advice | None = None
    ) -> Decision:
        """The best of some feasible rows. Scores are normalized over these rows alone."""
        names = cluster.node_labels.names()
        parts = self._score(pod, cluster, rows) if len(rows) > 1 else []
        if advice and len(rows) > 1:
            parts.append((advice.source, 1, np.array([advice.scores[names[row]] for row in rows.tolist()], np.int64)))
        decision = Decision(pod, outcome, Scoring(rows, _total(parts, len(rows)), parts), names)
        if len(rows):
            best = decision.best_rows
            decision.node = names[best[tie_ranks(pod, cluster, best).argmin() if len(best) > 1 else 0]]
        return decision

    def samples(self, outcome: Outcome, cluster: Cluster) -> Samples | None:
        """What kube-scheduler might score, or None if it would score every feasible node."""
        size = sample_size(len(cluster.nodes), self.config.percentage_of_nodes_to_score)
        return Samples(cluster, outcome.feasible, size) if np.count_nonzero(outcome.feasible) > size else None

    def reserve(self, pod: Pod, node: str, cluster: Cluster) -> list[KubeObject]:
        """The objects that binding the pod will change, as they will then be. Raises Unschedulable."""
        changed: list[KubeObject] = []
        for plugin in self.at["reserve"]:
            try:
                changed += plugin.reserve(pod, node, cluster) or ()
            except Unschedulable:
                raise
            except FAULTS as error:
                raise failure(plugin, "reserve", error) from error
        return changed

    def _score(self, pod: Pod, cluster: Cluster, rows: Rows) -> list[tuple[str, int, Ints | int]]:
        parts = []
        rows.flags.writeable = False
        for plugin, weight, asks_first, checked in self._scorers:
            try:
                if asks_first and not plugin.pre_score(pod, cluster, rows):
                    continue
                scores = plugin.score(pod, cluster, rows)
                if scores is None:
                    continue
                if checked:
                    raw = checked_scores(plugin, scores, len(rows), final=False)
                    scores = checked_scores(plugin, plugin.normalize(raw), len(rows), final=True)
                elif not isinstance(scores, int):
                    scores = plugin.normalize(scores)
            except FAULTS as error:
                raise failure(plugin, "score", error) from error
            parts.append((plugin.name, weight, scores))
        return parts

    def _post_filter(self, decision: Decision, cluster: Cluster) -> None:
        for plugin in self.at["postFilter"]:
            try:
                result = plugin.post_filter(decision.pod, cluster, decision.outcome, self.filters)
            except Unschedulable as last_word:
                decision.remarks = [str(last_word)]
                return
            except FAULTS as error:
                raise failure(plugin, "post_filter", error) from error
            if isinstance(result, Preemption):
                decision.preemption, decision.remarks = result, []
                return
            if isinstance(result, Deallocation):
                decision.deallocation, result = result
            if result:
                decision.remarks.append(str(result))


def _build(plugin: type[Plugin], config: ProfileConfig, version: Version) -> Plugin:
    try:
        return plugin(config.args.get(plugin.name), version)
    except FAULTS as error:
        raise failure(plugin, "__init__", error) from error


def _total(parts: list[tuple[str, int, Ints | int]], size: int) -> Ints:
    totals = np.full(size, sum(weight * part for _, weight, part in parts if isinstance(part, int)), np.int64)
    for _, weight, part in parts:
        if not isinstance(part, int):
            totals += part if weight == 1 else weight * part
    return totals


def _heed(advice: Advice, outcome: Outcome, cluster: Cluster) -> None:
    """A node that became feasible after the extenders were asked is left out too: they have not accepted it."""
    by_refusal: dict[tuple[str, bool], list[str]] = {}
    for node, refusal in advice.refusals.items():
        by_refusal.setdefault(refusal, []).append(node)
    named = cluster.node_labels.named
    accepted = named(advice.scores)
    rejections = [Rejection(named(nodes), *refusal) for refusal, nodes in by_refusal.items()]
    rejections.append(Rejection(~accepted, "node(s) were not accepted by an extender", resolvable=False))
    outcome.steps.append((advice.source, rejections))
    outcome.feasible &= accepted
