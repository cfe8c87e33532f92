"""Spreads matching pods over zones, nodes or any other topology."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from trimtab.cluster.arrays import NO_COUNTS, Counts, Floats, Ints, Mask, Rows, extremes
from trimtab.cluster.node_labels import Domains
from trimtab.cluster.state import Cluster
from trimtab.formats.spec import Spec
from trimtab.objects.node import HOSTNAME, ZONE
from trimtab.objects.pod import Pod
from trimtab.objects.podspec.rules import Spread, SpreadSpec
from trimtab.objects.selectors import EVERYTHING, NOTHING, Selector
from trimtab.scheduling.framework import MAX_SCORE, Plugin, PodTest, Rejection, Scores
from trimtab.scheduling.supposed import supposed

_SYSTEM_DEFAULTS = (Spread(HOSTNAME, 3, False, NOTHING), Spread(ZONE, 5, False, NOTHING))
_SKEWED = "node(s) didn't match pod topology spread constraints"


class PodTopologySpreadArgs(Spec, frozen=True):
    default_constraints: tuple[SpreadSpec, ...] = ()
    defaulting_type: Literal["System", "List"] = "System"

    def problems(self) -> Iterator[tuple[str, str]]:
        if self.defaulting_type == "System" and self.default_constraints:
            yield "defaultingType", "must be List when there are defaultConstraints"
        seen = [(each.topology_key, each.when_unsatisfiable) for each in self.default_constraints]
        for index, each in enumerate(self.default_constraints):
            if each.label_selector is not None:
                yield f"defaultConstraints[{index}].labelSelector", "must be absent: it is worked out for each pod"
            if seen[index] in seen[:index]:
                yield f"defaultConstraints[{index}]", "repeats an earlier topologyKey and whenUnsatisfiable"


class Scope(NamedTuple):
    """Where a constraint counts pods."""

    domains: Domains
    nodes: Mask
    whole: bool  # no node is left out
    in_play: Rows  # the codes of the domains that have such a node

    def totals(self, constraint: Spread, pod: Pod, cluster: Cluster) -> Ints:
        """The matching pods in each domain."""
        counts = peers(constraint, pod, cluster)
        if not self.whole:
            return self.domains.fold(counts.within(self.nodes))
        totals = self.domains.fold(counts)
        totals[0] = 0  # pods whose node has gone
        return totals


def scope_of(constraint: Spread, pod: Pod, cluster: Cluster, required_keys: tuple[str, ...]) -> Scope:
    """Only nodes with all of `required_keys` count, and of those the ones that the constraint's policies let in."""
    rules = pod.node_rules if constraint.honor_affinity and pod.node_rules.restricts else None
    tolerations = pod.tolerations if constraint.honor_taints else None

    def compute() -> Scope:
        labels = cluster.node_labels
        nodes = _labelled(cluster, required_keys)
        if rules is not None:
            nodes = nodes & labels.accepted_by(rules)
        if tolerations is not None:
            nodes = nodes & ~labels.repelling(tolerations)
        domains = labels.domains(constraint.topology_key)
        whole = domains.everywhere and np.array_equal(nodes, cluster.columns.alive)
        return Scope(domains, nodes, whole, domains.among(nodes).nonzero()[0])

    return cluster.memo.of_nodes(("scope", constraint.topology_key, required_keys, rules, tolerations), compute)


def peers(constraint: Spread, pod: Pod, cluster: Cluster) -> Counts:
    if not constraint.selector.requirements:
        return NO_COUNTS  # upstream counts no pod for an empty selector, although it matches the incoming one
    return cluster.count(constraint.selector, (pod.namespace,), terminating=False)


class PodTopologySpread(Plugin):
    """Applies the pod's topologySpreadConstraints or, if it has none, the profile's default ones."""

    Args = PodTopologySpreadArgs
    args: PodTopologySpreadArgs
    also_at = ("preFilter", "preScore")

    def constraints(self, pod: Pod, cluster: Cluster, hard: bool | None = None) -> tuple[Spread, ...]:
        """With their final selectors. `hard` picks out DoNotSchedule or ScheduleAnyway."""
        chosen = [each for each in pod.spread or self._defaults if hard is None or each.hard == hard]
        if pod.spread or not chosen:
            return tuple(_with_label_keys(each, pod) if each.match_label_keys else each for each in chosen)
        selector = _default_selector(pod, cluster)
        return tuple(replace(each, selector=selector) for each in chosen) if selector.requirements else ()

    def filter(self, pod: Pod, cluster: Cluster, candidates: Mask) -> Iterator[Rejection]:
        constraints = self.constraints(pod, cluster, hard=True)
        keys = tuple(each.topology_key for each in constraints)
        for each in constraints:
            scope = scope_of(each, pod, cluster, keys)
            totals = scope.totals(each, pod, cluster)
            for row, change in _miscounted(each, pod, cluster):
                totals[scope.domains.codes[row]] += change * scope.nodes[row]
            fewest = extremes(totals.take(scope.in_play))[0] if len(scope.in_play) >= each.min_domains else 0
            crowded = totals > each.max_skew + fewest - each.selector.matches(pod.labels)
            if not scope.domains.everywhere:
                yield Rejection(~scope.domains.labelled, f"{_SKEWED} (missing required label)", resolvable=False)
            yield Rejection(crowded.take(scope.domains.codes), _SKEWED)

    def rivals(self, pod: Pod, cluster: Cluster) -> PodTest | None:
        selectors = [each.selector for each in self.constraints(pod, cluster, hard=True)]
        if not selectors:
            return None
        return lambda other: other.namespace == pod.namespace and any(s.matches(other.labels) for s in selectors)

    def score(self, pod: Pod, cluster: Cluster, rows: Rows) -> Scores:
        constraints = self.constraints(pod, cluster, hard=False)
        if not constraints:
            return None
        # The system defaults must work on nodes without a zone. Otherwise a node that lacks a key scores 0.
        lenient = not pod.spread and self.args.defaulting_type == "System"
        keys = () if lenient else tuple(each.topology_key for each in constraints)
        if all(cluster.node_labels.domains(key).everywhere for key in keys):
            return _score(constraints, keys, pod, cluster, rows)
        usable, scores = _labelled(cluster, keys).take(rows), np.zeros(len(rows), np.int64)
        if usable.any():
            scores[usable] = _score(constraints, keys, pod, cluster, rows[usable])
        return scores

    @cached_property
    def _defaults(self) -> tuple[Spread, ...]:
        if self.args.defaulting_type == "System":
            return _SYSTEM_DEFAULTS
        return tuple(each.spread("defaultConstraints") for each in self.args.default_constraints)


def _miscounted(constraint: Spread, pod: Pod, cluster: Cluster) -> Iterator[tuple[int, int]]:
    """For a victim or a nominated pod, upstream changes the count even if `peers` would have left that pod out."""
    for each in supposed(cluster):
        other, selector = each.pod, constraint.selector
        left_out = other.terminating or not selector.requirements
        if left_out and other.namespace == pod.namespace and selector.matches(other.labels):
            yield cluster.columns.row_of[other.node_name], each.change


def _score(constraints: Sequence[Spread], keys: tuple[str, ...], pod: Pod, cluster: Cluster, rows: Rows) -> Ints | int:
    crowding = _crowding(constraints[0], keys, pod, cluster, rows)
    for each in constraints[1:]:
        crowding += _crowding(each, keys, pod, cluster, rows)
    crowding += 0.5  # Go rounds halves up
    rounded = crowding.astype(np.int64)
    least, most = extremes(rounded)
    return MAX_SCORE if least == most else (most + least - rounded) * MAX_SCORE // most


def _crowding(constraint: Spread, keys: tuple[str, ...], pod: Pod, cluster: Cluster, rows: Rows) -> Floats:
    """The peers in each row's domain, weighted by the logarithm of how many domains there are to choose from."""
    if constraint.topology_key == HOSTNAME:  # counted by node, whatever the label says and the policies let in
        counts, hosts = peers(constraint, pod, cluster), cluster.node_labels.domains(HOSTNAME)
        by_node = np.bincount(*counts, minlength=cluster.columns.size)
        crowding: Floats = np.multiply(by_node.take(rows), math.log(len(rows) + 2))
        crowding += constraint.max_skew - 1
        return crowding if hosts.everywhere else crowding * hosts.labelled.take(rows)
    scope = scope_of(constraint, pod, cluster, keys)
    codes = scope.domains.codes.take(rows)
    totals, on_offer = scope.totals(constraint, pod, cluster), np.bincount(codes, minlength=scope.domains.size)
    if blank := scope.domains.code_of.get(""):  # upstream takes a missing label for an empty one
        for table in (totals, on_offer):
            table[blank] += table[0]
            table[0] = 0
    by_domain = totals * math.log(np.count_nonzero(on_offer) + 2) + (constraint.max_skew - 1)
    by_domain[0] = 0
    return by_domain.take(codes)


def _labelled(cluster: Cluster, keys: tuple[str, ...]) -> Mask:
    def compute() -> Mask:
        nodes = cluster.node_labels.matching(EVERYTHING)
        for key in keys:
            nodes = nodes & cluster.node_labels.domains(key).labelled
        return nodes

    return cluster.memo.of_nodes(("labelled", keys), compute)


def _with_label_keys(constraint: Spread, pod: Pod) -> Spread:
    own = {key: pod.labels[key] for key in constraint.match_label_keys if key in pod.labels}
    return replace(constraint, selector=Selector.of(own, constraint.selector.requirements))


def _default_selector(pod: Pod, cluster: Cluster) -> Selector:
    """The pods that are behind all the same Services and have the same controller."""
    labels = {key: value for service in cluster.services_for(pod) for key, value in service.selects.items()}
    owner = cluster.workload_of(pod)
    if owner is None or owner.kind == "Job" or owner.selector == NOTHING:
        return Selector.of(labels)
    if owner.kind == "ReplicationController":  # its labels replace those of the Services, where others add to them
        for each in owner.selector.requirements:
            labels.pop(each.key, None)
    return Selector.of(labels, owner.selector.requirements) if labels else owner.selector
