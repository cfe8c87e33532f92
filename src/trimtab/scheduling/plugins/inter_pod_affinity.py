"""Places pods near, or away from, other pods."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from trimtab.cluster.arrays import Counts, Ints, Mask, Rows, extremes
from trimtab.cluster.state import Cluster
from trimtab.formats.spec import Spec
from trimtab.objects.pod import Pod
from trimtab.objects.podspec.rules import NO_AFFINITY, PodAffinity, PodTerm, Role
from trimtab.objects.selectors import EVERYTHING, Selector
from trimtab.scheduling.framework import MAX_SCORE, Plugin, PodTest, Rejection, Scores
from trimtab.scheduling.supposed import supposed


class InterPodAffinityArgs(Spec, frozen=True):
    hard_pod_affinity_weight: int = 1
    ignore_preferred_terms_of_existing_pods: bool = False

    def problems(self) -> Iterator[tuple[str, str]]:
        if not 0 <= self.hard_pod_affinity_weight <= 100:
            yield "hardPodAffinityWeight", "must be from 0 to 100"


class InterPodAffinity(Plugin):
    """Applies the pod's affinity and anti-affinity terms, and those of bound pods that select it."""

    Args = InterPodAffinityArgs
    args: InterPodAffinityArgs
    also_at = ("preFilter", "preScore")

    def filter(self, pod: Pod, cluster: Cluster, candidates: Mask) -> Iterator[Rejection]:
        domains, own = cluster.node_labels.domains, self._own(pod)
        if own.required:
            too_far = ~_near_enough(own.required, pod, cluster)
            yield Rejection(too_far, "node(s) didn't match pod affinity rules", resolvable=False)
        for term in own.forbidden:
            if len(rows := _selected(term, cluster).rows):
                too_near = domains(term.topology_key).shared_with(rows)
                yield Rejection(too_near, "node(s) didn't match pod anti-affinity rules")
        about = cluster.terms_about(pod)
        objections = [(term, holders) for term, holders in about if term.role == Role.FORBIDDEN]
        if objections and (own.required or own.forbidden or not _only_nominated(objections, pod, cluster)):
            for term, holders in objections:
                too_near = domains(term.topology_key).shared_with(holders.rows)
                yield Rejection(too_near, "node(s) didn't satisfy existing pods anti-affinity rules")

    def rivals(self, pod: Pod, cluster: Cluster) -> PodTest:
        affinity = self._own(pod)
        own = affinity.required + affinity.forbidden

        def test(other: Pod) -> bool:
            if not (own or other.affinity.forbidden):
                return False
            return any(_selects(term, other, cluster) for term in own) or any(
                _selects(term, pod, cluster) for term in other.affinity.forbidden
            )

        return test

    def score(self, pod: Pod, cluster: Cluster, rows: Rows) -> Scores:
        if self.args.ignore_preferred_terms_of_existing_pods and not pod.affinity.preferred:
            return None
        pull: dict[str, Ints] = {}  # by topology key, for each of its domains
        for key, weight, counts in self._pulls(pod, cluster):
            domains = cluster.node_labels.domains(key)
            if np.count_nonzero(domains.labelled.take(counts.rows)):
                totals = domains.fold(Counts(counts.rows, weight * counts.amounts))
                totals[0] = 0
                pull[key] = pull[key] + totals if key in pull else totals
        parts = [totals.take(cluster.node_labels.domains(key).codes.take(rows)) for key, totals in pull.items()]
        return sum(parts[1:], parts[0]) if parts else None

    def normalize(self, scores: Ints) -> Ints | int:
        least, most = extremes(scores)
        # In floating point and in this order, as upstream: 100 * (29 / 100) truncates to 28.
        return (MAX_SCORE * ((scores - least) / (most - least))).astype(np.int64) if most > least else 0

    def _own(self, pod: Pod) -> PodAffinity:
        """The incoming pod's terms, as this version reads them."""
        own = pod.affinity
        if own is NO_AFFINITY or not self.version.negative_selector_takes_all_namespaces:
            return own
        if not any(term.namespace_selector for term in own.terms):
            return own
        return PodAffinity(*(tuple(map(_widened, terms)) for terms in (own.required, own.forbidden, own.preferred)))

    def _pulls(self, pod: Pod, cluster: Cluster) -> Iterator[tuple[str, int, Counts]]:
        """Each group of pods that attracts or repels this one: its topology key, its weight, and where it is."""
        for term in self._own(pod).preferred:
            yield term.topology_key, term.weight, _selected(term, cluster)
        for term, holders in cluster.terms_about(pod):
            if weight := self.args.hard_pod_affinity_weight if term.role == Role.REQUIRED else term.weight:
                yield term.topology_key, weight, holders


def _only_nominated(objections: list[tuple[PodTerm, Counts]], pod: Pod, cluster: Cluster) -> bool:
    """Upstream skips this filter unless a bound pod objects, and so overlooks the objections of nominated pods."""
    if not (changes := supposed(cluster)):
        return False
    domains, row_of = cluster.node_labels.domains, cluster.columns.row_of
    present = sum(int(each.amounts[domains(term.topology_key).labelled[each.rows]].sum()) for term, each in objections)
    return present == sum(
        each.change
        for each in changes
        for term in each.pod.affinity.forbidden
        if _selects(term, pod, cluster) and domains(term.topology_key).labelled[row_of[each.pod.node_name]]
    )


def _widened(term: PodTerm) -> PodTerm:
    negative = term.namespace_selector is not None and term.namespace_selector.matches({})
    return replace(term, namespace_selector=EVERYTHING) if negative else term


def _selects(term: PodTerm, pod: Pod, cluster: Cluster) -> bool:
    return term.selects(pod.labels, pod.namespace, cluster.namespace_labels(pod.namespace))


def _selected(term: PodTerm, cluster: Cluster) -> Counts:
    return cluster.count(term.selector, cluster.namespaces_of(term))


def _near_enough(terms: tuple[PodTerm, ...], pod: Pod, cluster: Cluster) -> Mask:
    """Only a pod that matches all the required terms at once counts for any of them."""
    selector = Selector.of({}, (each for term in terms for each in term.selector.requirements))
    namespaces = set.intersection(*(set(cluster.namespaces_of(term)) for term in terms))
    rows = cluster.count(selector, tuple(sorted(namespaces))).rows
    topologies = [cluster.node_labels.domains(term.topology_key) for term in terms]
    found = any(each.labelled.take(rows).any() for each in topologies)
    # The first pod of a group that wants to stay together has nobody to join, and may go anywhere.
    first = not found and all(_selects(term, pod, cluster) for term in terms)
    near: Mask = np.logical_and.reduce([each.labelled if first else each.shared_with(rows) for each in topologies])
    return near
