"""The sets of pods whose leaving would let a Pending pod onto their node, smallest sets first.

Each replacement must fit where there is room already: no pod is moved to make room for another's replacement.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from trimtab.cluster.arrays import Mask
from trimtab.descheduling.eligibility.node_fit import fits_elsewhere
from trimtab.descheduling.eligibility.order import eviction_order
from trimtab.descheduling.landing.pending import fits_without
from trimtab.descheduling.landing.replacement import likeness
from trimtab.descheduling.measures.nodes import ready_nodes
from trimtab.descheduling.measures.utilization import share
from trimtab.descheduling.planner.handle import Planner
from trimtab.objects.pod import Pod
from trimtab.scheduling.devices.extended import countable
from trimtab.scheduling.devices.shortage import devices_held, devices_lacking

# The exact problem is bin packing, so the search is bounded.
_NODES_SEARCHED = 100
_SETS_PER_NODE = 24
_STEPS_PER_NODE = 4000
_DEVICES = "devices of its claims"  # counted like one more resource


class Clearing(NamedTuple):
    node: str
    pods: tuple[Pod, ...]  # the largest first


class _Site(NamedTuple):
    node: str
    shortage: Mapping[str, int]
    pods: list[Pod]  # those that may move and would help, the most helpful first
    kinds: Mapping[str, int]  # by key, a number that is equal for pods that are alike
    held: Mapping[str, Mapping[str, int]]  # by key


class Search:
    """Holds for as long as nothing moves."""

    def __init__(self, waiting: Pod, planner: Planner, may_move: Callable[[Pod], bool]) -> None:
        self._waiting, self._planner, self._may_move = waiting, planner, may_move
        self._cluster = cluster = planner.cluster
        filters = planner.engine.profile_for(waiting).filters
        self._is_rival = filters.rivals(waiting, cluster)
        self._lacking = devices_lacking(waiting, cluster, planner.engine.version)
        helpable = filters.judge(waiting, cluster).resolvable(by_moves=True)
        self.nodes = self._nearest_to_fitting(helpable & planner.node_mask)
        self._sites: dict[str, _Site] = {}

    def frees_by_itself(self) -> str | None:
        """A node where the pod will fit once the pods that are terminating have gone."""
        cluster, engine = self._cluster, self._planner.engine
        clearing = (node for node in self.nodes if any(pod.terminating for pod in cluster.pods_on(node)))
        return next((node for node in clearing if fits_without(self._waiting, node, (), cluster, engine)), None)

    def meets_higher_priority(self) -> bool:
        pods = (pod for node in self.nodes for pod in self._planner.pods_on(node))
        return any(pod.priority > self._waiting.priority and not self._planner.protection(pod) for pod in pods)

    def clearings(self, size: int) -> list[Clearing]:
        """Those of exactly so many pods that free enough resources, the least risky first."""
        found = []
        for node in self.nodes:
            if node not in self._sites:
                self._sites[node] = self._survey(node)
            site = self._sites[node]
            covers = filter(None, islice(_covers(site, site.pods, site.shortage, size), _STEPS_PER_NODE))
            found += [Clearing(node, pods) for pods in islice(covers, _SETS_PER_NODE)]
        return sorted(found, key=self._risk)

    def _nearest_to_fitting(self, among: Mask) -> list[str]:
        columns = self._cluster.columns
        missing = self._lacking / max(1, self._lacking.max(initial=0))
        for resource, amount in self._waiting.requests.wanted.items():
            allocatable = countable(resource, self._cluster, self._planner.engine.version)
            among = among & (allocatable >= amount)
            missing += share(np.maximum(columns.requested[resource] + amount - allocatable, 0), allocatable)
        ranked = sorted((missing[row], columns.names[row]) for row in among.nonzero()[0].tolist())
        return [name for _, name in ranked[:_NODES_SEARCHED]]

    def _survey(self, node: str) -> _Site:
        cluster, free = self._cluster, self._free(node)
        held = {pod.key: {**pod.requests.held, _DEVICES: devices_held(pod, cluster)} for pod in cluster.pods_on(node)}
        for pod in cluster.pods_on(node):
            free.update(held[pod.key] if pod.terminating else {})
        wanted = {**self._waiting.requests.wanted, _DEVICES: int(self._lacking[cluster.columns.row_of[node]])}
        shortage = {r: amount - free[r] for r, amount in wanted.items() if amount > free[r]}

        def relief(pod: Pod) -> float:
            return sum(min(1, held[pod.key].get(resource, 0) / short) for resource, short in shortage.items())

        helpful = (pod for pod in self._planner.pods_on(node) if relief(pod) or self._is_rival(pod))
        ready = ready_nodes(cluster)
        movable = filter(self._may_move, helpful)  # `fits_elsewhere` knows nothing of devices
        pods = [pod for pod in movable if held[pod.key][_DEVICES] or fits_elsewhere(pod, cluster, ready)]
        pods.sort(key=lambda pod: (not self._is_rival(pod), -relief(pod), pod.key))
        seen: dict[Hashable, int] = {}
        return _Site(node, shortage, pods, {pod.key: seen.setdefault(likeness(pod), len(seen)) for pod in pods}, held)

    def _free(self, node: str) -> Counter[str]:
        cluster, version = self._cluster, self._planner.engine.version
        row, resources = (
            cluster.columns.row_of[node],
            {*cluster.nodes[node].allocatable, *self._waiting.requests.wanted},
        )
        return Counter(
            {r: int(countable(r, cluster, version)[row] - cluster.columns.requested[r][row]) for r in resources}
        )

    def _risk(self, clearing: Clearing) -> tuple[object, ...]:
        """A replacement that does not fit beside the pod that it replaces has little chance to come back."""
        free, pods = self._free(clearing.node), clearing.pods
        could_return = sum(all(amount <= free[r] for r, amount in pod.requests.wanted.items()) for pod in pods)
        size = sum(pod.requests.held.get("cpu", 0) for pod in pods)
        return could_return, max(map(eviction_order, pods)), size, [pod.key for pod in pods]


def _covers(
    site: _Site, pods: Sequence[Pod], shortage: Mapping[str, int], size: int, chosen: tuple[Pod, ...] = ()
) -> Iterator[tuple[Pod, ...] | None]:
    """Sets of `size` more pods that make up the shortage. None marks a dead end, so that steps can be counted."""
    if not size:
        yield None if shortage else tuple(sorted(chosen, key=lambda pod: -pod.requests.held.get("cpu", 0)))
        return
    for resource, short in shortage.items():
        if sum(sorted(site.held[pod.key].get(resource, 0) for pod in pods)[-size:]) < short:
            yield None
            return
    tried = set()
    for at, pod in enumerate(pods):
        if (kind := site.kinds[pod.key]) not in tried:  # its twins do no better
            tried.add(kind)
            rest = {r: left for r, short in shortage.items() if (left := short - site.held[pod.key].get(r, 0)) > 0}
            yield from _covers(site, pods[at + 1 :], rest, size - 1, (*chosen, pod))
