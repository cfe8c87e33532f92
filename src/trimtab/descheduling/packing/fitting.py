"""Finds nodes for pods that have none: the largest pod first, onto the fullest node, pushing others off if need be."""

from math import inf
from random import Random

import numpy as np

from trimtab.descheduling.packing.layout import NOWHERE, Layout

_NODES_TRIED = 6
_MOST_PUSHED = 3  # off one node, for one pod


class Fitter:
    def __init__(self, layout: Layout, random: Random) -> None:
        self._layout, self._problem, self._random = layout, layout.problem, random
        self._needs: list[list[int]] = layout.problem.needs.tolist()

    def fit(self, pods: list[int], *, pushes: int = 0, to_spend: float = 0) -> int | None:
        """Gives a pod that found no node, and then the layout must be undone. `to_spend` pays for empty nodes."""
        layout, size = self._layout, self._layout.sizes.__getitem__
        pods = sorted(pods, key=size, reverse=True)[::-1]  # taken from the end
        pushing: set[int] = set()
        while pods:
            if layout.fits_at_home(pod := pods.pop()):
                layout.move(pod, self._problem.homes[pod])
                continue
            fitting = layout.with_room(pod)
            node = layout.lowest(pod, np.where(fitting & layout.in_use, layout.slack, inf))
            if node == NOWHERE and to_spend > 0:
                prices = self._problem.prices
                empty = fitting & self._problem.optional & ~layout.in_use & (prices <= to_spend)
                if (node := layout.lowest(pod, np.where(empty, prices, inf))) != NOWHERE:
                    to_spend -= prices[node]
                    layout.switch(node)
            if node == NOWHERE and len(pushing) < pushes:
                pushing.add(pod)
                node, pushed = self._push(pod, pushing)
                for other in pushed:
                    layout.move(other, NOWHERE)
                pods = sorted([*pods, *pushed], key=size)
            if node == NOWHERE:
                return pod
            layout.move(pod, node)
        return None

    def _push(self, pod: int, staying: set[int]) -> tuple[int, list[int]]:
        """Among the nodes that are nearest to fitting the pod, the one that it costs least to make room on."""
        layout = self._layout
        shortages = np.where(self._problem.allowed[pod] & layout.in_use, layout.shortages(pod), inf)
        best: tuple[float, int, list[int]] = inf, NOWHERE, []
        for _ in range(_NODES_TRIED):
            if (node := layout.lowest(pod, shortages)) == NOWHERE:
                break
            shortages[node] = inf
            if found := self._clearing(pod, node, staying):
                best = min(best, (found[0] * self._chance(), node, found[1]))
        return best[1:]

    def _clearing(self, pod: int, node: int, staying: set[int]) -> tuple[float, list[int]] | None:
        """Small pods are easier to place, and one that moves anyway costs no further move."""
        layout, needs, homes = self._layout, self._needs, self._problem.homes
        layout.work += 1
        costs = {
            other: layout.sizes[other] + (homes[other] == node) * layout.sizes[pod] / 2
            for other in layout.on[node]
            if other not in staying and needs[other] != needs[pod]
        }
        lack = {resource: amount for resource, amount in enumerate(layout.lack(pod, node).tolist()) if amount > 0}
        total, pushed = 0.0, list[int]()
        while lack:
            reliefs = ((other, min(1, *(needs[other][r] / amount for r, amount in lack.items()))) for other in costs)
            offers = [(costs[other] * self._chance() / relief, other) for other, relief in reliefs if relief]
            if not offers or len(pushed) == _MOST_PUSHED:
                return None
            pushed.append(chosen := min(offers)[1])
            total += costs.pop(chosen)
            lack = {r: amount - needs[chosen][r] for r, amount in lack.items() if amount > needs[chosen][r]}
        return total, pushed

    def _chance(self) -> float:
        return 1 + self._random.random()
