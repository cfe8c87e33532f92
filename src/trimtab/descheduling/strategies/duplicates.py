"""RemoveDuplicates: spreads the pods of one owner over the nodes that can take them."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import islice, pairwise, permutations
from math import ceil

import numpy as np

from trimtab.cluster.arrays import Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.arguments import Names
from trimtab.descheduling.eligibility.order import eviction_order
from trimtab.descheduling.goals import Goal, Guard, row_of
from trimtab.descheduling.landing.replacement import likeness
from trimtab.descheduling.measures.duplicates import Duplicates, Family, siblings
from trimtab.descheduling.measures.measure import Lower
from trimtab.descheduling.measures.nodes import suitable
from trimtab.descheduling.plan import Code, Refusal
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.descheduling.wording import count
from trimtab.formats.spec import Spec
from trimtab.objects.pod import Pod

_LONGEST_GROUP = 3
_GROUPS_TRIED = 30  # of each size; which node a pod leaves changes where the next one lands


class Args(Spec, frozen=True):
    namespaces: Names = Names()
    exclude_owner_kinds: tuple[str, ...] = ()


class _InTurn(Lower):
    """All but the last of a group need only do no harm."""

    def __init__(self, reason: str, measure: Duplicates, group: Sequence[Pod]) -> None:
        super().__init__(reason, measure)
        self._last = group[-1].uid

    def landings(self, pod: Pod, cluster: Cluster) -> Mask:
        harmless = None if pod.uid == self._last else self.measure.not_raised(pod, cluster)
        return super().landings(pod, cluster) if harmless is None else harmless


class _ToVacancy(Lower):
    def landings(self, pod: Pod, cluster: Cluster) -> Mask:
        vacant: Mask = siblings(pod, cluster) == 0
        return super().landings(pod, cluster) & vacant


class RemoveDuplicates(Strategy):
    args: Args
    Args = Args

    def prepare(self, planner: Planner) -> Iterator[Guard]:
        self.measure = Duplicates(self._in_scope)
        yield self.measure.guard()

    def balance(self, planner: Planner) -> None:
        """Small pods go first: an empty node draws replacements only until it fills, and so takes more of them."""
        crowded: set[str] = set()
        for node in planner.cluster.nodes:
            owners = sorted([owner.uid for pod in planner.cluster.pods_on(node) for owner in pod.owners])
            crowded.update(one for one, other in pairwise(owners) if one == other)
        pods = (pod for pod in planner.pods() if pod.owners and (pod.controller or pod.owners[0]).uid in crowded)
        for by_node in sorted(self.families(pods), key=_size):
            _thin_out(by_node, self.measure, planner)

    def families(self, pods: Iterable[Pod]) -> Iterable[Mapping[str, list[Pod]]]:
        """Each family's pods, by node."""
        families: defaultdict[Family, defaultdict[str, list[Pod]]] = defaultdict(lambda: defaultdict(list))
        for pod in filter(self._in_scope, pods):
            families[Family.of(pod)][pod.node_name].append(pod)
        return families.values()

    def _in_scope(self, pod: Pod) -> bool:
        excluded = self.args.exclude_owner_kinds
        if not pod.owners or (excluded and any(owner.kind in excluded for owner in pod.owners)):
            return False
        return self.args.namespaces.admits(pod.namespace)


def _thin_out(by_node: Mapping[str, list[Pod]], measure: Duplicates, planner: Planner) -> None:
    cluster, sample = planner.cluster, next(iter(by_node.values()))[0]
    counts = siblings(sample, cluster)
    fair = fair_share(int(counts[planner.node_mask].sum()), [sample], planner) if counts.max() > 1 else None
    if fair is None:
        return
    pods = sorted((pod for pods in by_node.values() for pod in pods), key=eviction_order)
    pods.sort(key=lambda pod: (-counts[row_of(pod, cluster)], pod.node_name))
    pods = planner.by_availability(pods)
    while (diverted := _move_singly(pods, fair, measure, planner)) and _move_in_turn(diverted, fair, measure, planner):
        pass
    _use_vacancies(pods, fair, measure, planner)


def _size(by_node: Mapping[str, list[Pod]]) -> int:
    return next(iter(by_node.values()))[0].requests.wanted.get("cpu", 0)


def _use_vacancies(pods: Sequence[Pod], fair: int, measure: Duplicates, planner: Planner) -> None:
    """An even share is rounded up, so 2/2/0 is within it, and yet one node stands empty while others hold two."""
    cluster, counts = planner.cluster, siblings(pods[0], planner.cluster)
    for pod in pods if fair > 1 else ():
        if not (suitable(pod, cluster) & planner.node_mask & (counts == 0)).any():
            return
        if 1 < (here := int(counts[row_of(pod, cluster)])) <= fair and cluster.pods.get(pod.key) is pod:
            goal = _ToVacancy(f"{here} pods of its owner are on its node, and another node has none", measure)
            if planner.try_move(pod, goal, record=False):
                counts = siblings(pod, cluster)


def _move_singly(pods: Sequence[Pod], fair: int, measure: Duplicates, planner: Planner) -> list[Pod]:
    """Returns a pod from each crowded node whose replacement would join its own kind on another node."""
    cluster, diverted = planner.cluster, {}
    counts = siblings(pods[0], cluster)
    hopeless: dict[Hashable, Refusal] = {}  # until one moves, a pod's twins on its node would fare as it has
    for pod in pods:
        if (here := int(counts[row_of(pod, cluster)])) > fair and cluster.pods.get(pod.key) is pod:
            if known := hopeless.get(likeness(pod)) if hopeless else None:
                planner.skip(pod, planner.protection(pod) or known)
                continue
            refusal = planner.try_move(pod, evener(here, fair, measure)).refusal
            if refusal is None:
                counts, hopeless = siblings(pod, cluster), {}
            elif refusal.code in (Code.NO_GAIN, Code.NO_FIT):
                hopeless[likeness(pod)] = refusal
            elif refusal.code in (Code.WOULD_MISS, Code.UNCERTAIN):
                diverted[pod.node_name] = pod
    return [pod for pod in diverted.values() if counts[row_of(pod, cluster)] > fair]


def _move_in_turn(pods: Sequence[Pod], fair: int, measure: Duplicates, planner: Planner) -> bool:
    """A node that holds a sibling may attract every replacement, until one more there turns the scheduler away.

    So one or two pods may move sideways, no worse and no better, but only in a group whose last move gains.
    """
    dead_ends: set[tuple[str, ...]] = set()  # beginnings that cannot even move sideways
    for size in range(2, min(len(pods), _LONGEST_GROUP) + 1):
        reason = f"its node has more than {count(fair, 'pod')} of its owner; {size} moves together even them out"
        for group in islice(permutations(pods, size), _GROUPS_TRIED):
            keys = tuple(pod.key for pod in group)
            if any(keys[:length] in dead_ends for length in range(1, size)):
                continue
            verdict = planner.try_move(group, _InTurn(reason, measure, group), record=False)
            if verdict:
                return True
            if verdict.culprit != keys[-1]:
                dead_ends.add(keys[: keys.index(verdict.culprit) + 1])
    return False


def fair_share(total: int, pods: Iterable[Pod], planner: Planner) -> int | None:
    """The most pods that one node should hold; None if they have no choice of node."""
    choices = [suitable(pod, planner.cluster) & planner.node_mask for pod in pods]
    nodes = int(np.any([mask for mask in choices if mask.sum() > 1], axis=0).sum())
    return ceil(total / nodes) if nodes > 1 else None


def evener(here: int, fair: int, measure: Duplicates) -> Goal:
    goal = Lower(f"{here} pods of its owner are on its node, and an even spread has {fair}", measure)
    goal.steady = Duplicates
    return goal
