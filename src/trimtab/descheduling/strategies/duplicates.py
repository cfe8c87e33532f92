"""RemoveDuplicates: spreads the pods of one owner over the nodes that can take them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice, permutations
from math import ceil
from typing import NamedTuple

import numpy as np

from trimtab.cluster.arrays import Ints, Mask
from trimtab.cluster.state import Cluster
from trimtab.descheduling.arguments import Names
from trimtab.descheduling.eligibility.order import eviction_order
from trimtab.descheduling.goals import Goal, Guard, Rank, row_of
from trimtab.descheduling.measures.nodes import suitable
from trimtab.descheduling.plan import Code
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


class Family(NamedTuple):
    """Pods are duplicates if they have the same owner and the same images."""

    namespace: str
    kind: str
    name: str
    images: tuple[str, ...]

    @classmethod
    def of(cls, pod: Pod) -> "Family":
        owner = pod.controller or pod.owners[0]
        return cls(pod.namespace, owner.kind, owner.name, tuple(sorted(pod.containers.images)))


class Evener(Goal):
    rank = Rank.DUPLICATES
    aim = "leave its owner's pods more evenly spread"

    def __init__(self, reason: str, sideways: Collection[str] = ()) -> None:
        super().__init__(reason)
        self._sideways = sideways  # UIDs of the pods that need only do no harm

    def landings(self, pod: Pod, cluster: Cluster) -> Mask:
        counts = _siblings(pod, cluster)
        return counts < int(counts[row_of(pod, cluster)]) - (pod.uid not in self._sideways)


class RemoveDuplicates(Strategy):
    args: Args
    Args = Args

    def prepare(self, planner: Planner) -> Iterator[Guard]:
        yield Guard(Rank.DUPLICATES, "the spread of its owner's pods over nodes", self._no_worse)

    def balance(self, planner: Planner) -> None:
        families: defaultdict[Family, defaultdict[str, list[Pod]]] = defaultdict(lambda: defaultdict(list))
        for pod in filter(self._in_scope, planner.pods()):
            if planner.verifies or not planner.protection(pod, pre_eviction=True):  # upstream counts no others
                families[Family.of(pod)][pod.node_name].append(pod)
        for by_node in families.values():
            if planner.verifies:
                _thin_out(by_node, planner)
            else:
                _thin_out_as_upstream(by_node, planner)

    def _in_scope(self, pod: Pod) -> bool:
        excluded = self.args.exclude_owner_kinds
        if not pod.owners or (excluded and any(owner.kind in excluded for owner in pod.owners)):
            return False
        return self.args.namespaces.admits(pod.namespace)

    def _no_worse(self, pod: Pod, cluster: Cluster) -> Mask | None:
        if not self._in_scope(pod):
            return None
        counts = _siblings(pod, cluster)
        return counts < int(counts[row_of(pod, cluster)])


def _siblings(pod: Pod, cluster: Cluster) -> Ints:
    """How many of the pod's family each row holds, the pod included."""
    rows, images = cluster.columns.row_of, pod.containers.images
    held = [
        rows[each.node_name]
        for each in cluster.pods_of((pod.controller or pod.owners[0]).uid)
        if each.node_name and each.deleted is None and not each.finished
        if each.containers.images == images or sorted(each.containers.images) == sorted(images)
    ]
    return np.bincount(np.array(held, np.intp), minlength=cluster.columns.size)


def _thin_out(by_node: Mapping[str, list[Pod]], planner: Planner) -> None:
    cluster, sample = planner.cluster, next(iter(by_node.values()))[0]
    nodes = [pod.node_name for pod in cluster.pods_of((sample.controller or sample.owners[0]).uid)]
    if len(set(nodes)) == len(nodes):
        return
    counts = _siblings(sample, cluster)
    fair = _fair_share(int(counts[planner.node_mask].sum()), [sample], planner) if counts.max() > 1 else None
    if fair is None:
        return
    pods = sorted((pod for pods in by_node.values() for pod in pods), key=eviction_order)
    pods.sort(key=lambda pod: (-counts[row_of(pod, cluster)], pod.node_name))
    while (diverted := _move_singly(pods, fair, planner)) and _move_in_turn(diverted, fair, planner):
        pass


def _move_singly(pods: Sequence[Pod], fair: int, planner: Planner) -> list[Pod]:
    """Returns a pod from each crowded node whose replacement would join its own kind on another node."""
    cluster, diverted = planner.cluster, {}
    counts = _siblings(pods[0], cluster)
    for pod in pods:
        if (here := int(counts[row_of(pod, cluster)])) > fair and cluster.pods.get(pod.key) is pod:
            refusal = planner.try_move(pod, _goal(here, fair)).refusal
            if refusal is None:
                counts = _siblings(pod, cluster)
            elif refusal.code in (Code.WOULD_MISS, Code.UNCERTAIN):
                diverted[pod.node_name] = pod
    return [pod for pod in diverted.values() if counts[row_of(pod, cluster)] > fair]


def _move_in_turn(pods: Sequence[Pod], fair: int, planner: Planner) -> bool:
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
            verdict = planner.try_move(group, Evener(reason, sideways=[pod.uid for pod in group[:-1]]), record=False)
            if verdict:
                return True
            if verdict.culprit != keys[-1]:
                dead_ends.add(keys[: keys.index(verdict.culprit) + 1])
    return False


def _thin_out_as_upstream(by_node: Mapping[str, list[Pod]], planner: Planner) -> None:
    extra = [pod for pods in by_node.values() for pod in pods[1:]]
    if extra and (fair := _fair_share(len(extra) + len(by_node), extra, planner)):
        for pods in by_node.values():
            for pod in pods[fair:]:
                planner.try_move(pod, _goal(len(pods), fair))


def _fair_share(total: int, pods: Iterable[Pod], planner: Planner) -> int | None:
    """The most pods that one node should hold; None if they have no choice of node."""
    choices = [suitable(pod, planner.cluster) & planner.node_mask for pod in pods]
    nodes = int(np.any([mask for mask in choices if mask.sum() > 1], axis=0).sum())
    return ceil(total / nodes) if nodes > 1 else None


def _goal(here: int, fair: int) -> Goal:
    return Evener(f"{here} pods of its owner are on its node, and an even spread has {fair}")
