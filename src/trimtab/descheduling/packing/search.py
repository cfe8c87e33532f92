"""Looks for the cheapest end state in few moves.

Best-fit sets the floor, and how many moves are reasonable. Annealing then empties and fills nodes at random. An end
state counts only if best-fit finds nothing more in it, since the next cycle starts with best-fit and must move nothing.
Between states of one price, the pods' preferences decide.
The work is counted and the random numbers are seeded, so the same problem gives the same answer on any machine.
"""

from math import log
from random import Random
from typing import NamedTuple

import numpy as np

from trimtab.cluster.arrays import Mask
from trimtab.descheduling.packing.fitting import Fitter
from trimtab.descheduling.packing.layout import NOWHERE, Layout
from trimtab.descheduling.packing.preferences import least_attached_first
from trimtab.descheduling.packing.problem import Packing, Problem
from trimtab.descheduling.plan import Code, Refusal

_MORE_MOVES = 1.3  # than best-fit makes
_REPLACING = 0.4  # best-fit fills empty nodes only if they cost at most this share of the one that they replace
_WORK_PER_NODE, _MOST_WORK = 1600, 90_000
_STAGES = 20
_HEAT = 0.15  # at first, as a share of a usual node's price
_PUSHES = 6
_SHORT_WALK = 100
_NODES_OFFERED = 30
_STEPS = ((1, 0), (1, 0), (1, 1), (1, 1), (1, 1), (2, 1), (1, 2), (0, 1), (0, 0), (0, 0))  # nodes to empty and to fill
TOO_LITTLE = Refusal(Code.NO_GAIN, "emptying its node would save nothing, or less than minSavingPerMove")
_NO_ROOM = Refusal(Code.NO_GAIN, "no node that stays in use could take it, along with the other pods of its node")
_BOUNDED = Refusal(
    Code.LIMIT, "emptying its node would go beyond maxNodes, minNodes, minNodesIn or maxNoOfPodsToEvictTotal"
)
_NO_ORDER = Refusal(Code.NO_GAIN, "the moves that would empty its node cannot be made one by one")
_NOISE = 1e-9


class _Found(NamedTuple):
    rank: tuple[float, float, int, int]  # the lower, the better
    at: list[int]
    in_use: Mask
    reasons: dict[int, Refusal]


def search(problem: Problem, best_fit: bool = False) -> Packing:
    found, layout = _Search(problem).start() if best_fit else _Search(problem).run(), Layout(problem)
    layout.become(found.at, found.in_use)
    emptied = (problem.in_use > found.in_use).nonzero()[0].tolist()
    moving = [*(layout.turns() or ()), *(pod for node in emptied for pod in layout.natives[node])]
    return Packing(
        landings=tuple((problem.pods[pod].uid, problem.nodes[found.at[pod]]) for pod in moving),
        emptied=frozenset(problem.nodes[node] for node in emptied),
        filled=frozenset(problem.nodes[node] for node in (problem.in_use < found.in_use).nonzero()[0]),
        holders=tuple((problem.pods[pod].key, why) for pod, why in found.reasons.items()),
    )


class _Search:
    def __init__(self, problem: Problem) -> None:
        self._problem, self._layout, self._random = problem, Layout(problem), Random(0)
        self._fitter = Fitter(self._layout, self._random)
        self._allowance = self._floor = 0.0
        self._per_move = 0.0  # what annealing charges for a move; it rises while there are too many
        self._next_look = 0

    def start(self) -> _Found:
        layout, problem = self._layout, self._problem
        self._first_sweep()
        self._floor = layout.saving
        if not layout.moves:
            sweep(layout, self._fitter, _REPLACING)
        self._allowance = min(int(_MORE_MOVES * layout.moves), problem.bounds.moves)
        self._best = self._rested()
        return self._best

    def _first_sweep(self) -> None:
        layout = self._layout

        def outcome(heeding: bool) -> tuple[float, int]:
            sweep(layout, self._fitter, heeding=heeding)
            found = -round(layout.saving, 6), layout.regret
            layout.undo(0)
            return found

        sweep(layout, self._fitter, heeding=any(self._problem.attachments) and outcome(True) < outcome(False))

    def run(self) -> _Found:
        layout, problem = self._layout, self._problem
        self.start()
        if not layout.moves:
            return self._best
        self._per_move = max(problem.bounds.saving_per_move, 0.3 * layout.saving / layout.moves)
        heat = _HEAT * float(np.median(problem.prices[problem.optional]))
        work = min(_MOST_WORK, _WORK_PER_NODE * int(np.count_nonzero(problem.optional))) // _STAGES
        for stage in range(_STAGES):
            self._anneal(layout.work + work, heat * (1 - (stage + 1) / _STAGES))
            self._per_move *= 1.25 if max(layout.moves, self._best.rank[0]) > self._allowance else 0.8
            self._per_move = max(self._per_move, problem.bounds.saving_per_move)
            self._consider()
            is_short_of_moves = layout.moves > 0.9 * self._allowance
            self._improve_best(layout.work + work // 2 * is_short_of_moves)
        layout.become(self._best.at, self._best.in_use)
        for pod, home in enumerate(problem.homes):
            if layout.at[pod] != home and (problem.liking[pod] is not None or problem.rules[pod].dislikes):
                self._please(pod)
        self._consider()
        return self._best

    def _please(self, pod: int) -> None:
        """A pod that moves anyway takes the node that it likes best."""
        layout, liking = self._layout, self._problem.liking[pod]
        nodes = (layout.with_room(pod) & layout.in_use).nonzero()[0].tolist()
        for node in (nodes if liking is None else sorted(nodes, key=lambda node: -liking[node]))[:_NODES_OFFERED]:
            mark, regret = layout.mark(), layout.regret
            layout.move(pod, NOWHERE)
            if obeys := layout.obeys(pod, node):
                layout.move(pod, node)
            if not (obeys and layout.regret < regret and layout.has_order()):
                layout.undo(mark)

    def _improve_best(self, until: int) -> None:
        """Annealing favours states from which best-fit would go on. Short walks from the best one find others."""
        layout, mark = self._layout, self._layout.mark()
        while layout.work < until:
            layout.become(self._best.at, self._best.in_use)
            self._anneal(layout.work + _SHORT_WALK, 0)
        layout.undo(mark)

    def _gain(self, saving: float, moves: int) -> float:
        return saving - self._per_move * (moves + max(0, moves - self._allowance) / 2)

    def _rank(self) -> tuple[float, float, int, int]:
        layout = self._layout
        worth = layout.saving - layout.moves * self._problem.bounds.saving_per_move
        return max(layout.moves, self._allowance), -round(worth, 6), layout.regret, layout.moves

    def _rested(self) -> _Found:
        """What best-fit makes of the layout, which is left as it was. Such looks take a fifth of the work at most."""
        layout, mark, work, before = self._layout, self._layout.mark(), self._layout.work, None
        while before != layout.mark():
            before, reasons = layout.mark(), sweep(layout, self._fitter, _REPLACING)
        found = _Found(self._rank(), list(layout.at), layout.in_use.copy(), reasons)
        layout.undo(mark)
        self._next_look = layout.work + 4 * (layout.work - work)
        return found

    def _consider(self) -> None:
        if self._layout.saving >= self._floor - 1e-6 and self._rank() < self._best.rank:
            self._best = min(self._best, self._rested(), key=lambda found: found.rank)

    def _anneal(self, until: int, heat: float) -> None:
        layout = self._layout
        while layout.work < until:
            layout.work += 1
            mark, least = layout.mark(), self._gain(layout.saving, layout.moves) + heat * log(1 - self._random.random())
            pods = self._shake(least)
            fitted = pods is not None and self._fitter.fit(pods, pushes=_PUSHES) is None
            gains = fitted and self._gain(layout.saving, layout.moves) >= least
            if not (gains and layout.is_within_bounds() and layout.has_order()):
                layout.undo(mark)
            elif layout.work >= self._next_look:
                self._consider()

    def _shake(self, least: float) -> list[int] | None:
        """Empties and fills nodes, and gives the pods that then have none. None if that cannot gain enough."""
        layout, problem, random = self._layout, self._problem, self._random
        emptying, filling = random.choice(_STEPS)
        if not emptying + filling:
            return self._loosen()
        used, spare = (layout.in_use & problem.optional).nonzero()[0], (problem.optional > layout.in_use).nonzero()[0]
        if len(used) < emptying or len(spare) < filling:
            return None
        fullness = layout.fullness()
        emptied = {int(min(random.choices(used, k=2), key=fullness.__getitem__)) for _ in range(emptying)}
        filled = {int(node) for node in random.choices(spare, k=filling)} if filling else set()
        saving = layout.saving + sum(problem.prices[n] for n in emptied) - sum(problem.prices[n] for n in filled)
        leaving = sum(problem.homes[pod] == node for node in emptied for pod in layout.on[node])
        returning = sum(len(layout.natives[node]) for node in filled) + min(3, len(layout.displaced))
        if self._gain(saving, layout.moves + leaving - returning) < least:
            return None
        pods = [pod for node in sorted(emptied) for pod in layout.empty(node)]
        for node in sorted(filled):
            layout.switch(node)
            for pod in layout.natives[node]:
                layout.move(pod, node)
        return [pod for pod in pods if layout.at[pod] == NOWHERE]

    def _loosen(self) -> list[int]:
        """Takes the newcomers off a few nodes, which may let a displaced pod stay at home."""
        layout, homes, random = self._layout, self._problem.homes, self._random
        used = layout.in_use.nonzero()[0]
        nodes = [int(max(random.choices(used, k=3), key=layout.slack.__getitem__)) for _ in range(2)]
        if layout.displaced:
            displaced = random.choice(sorted(layout.displaced))
            nodes += homes[displaced], layout.at[displaced]
        pods = [pod for node in dict.fromkeys(nodes) for pod in layout.on[node] if homes[pod] != node]
        for pod in pods:
            layout.move(pod, NOWHERE)
        for pod in filter(layout.fits_at_home, pods):
            layout.move(pod, homes[pod])
        return [pod for pod in pods if layout.at[pod] == NOWHERE]


def sweep(layout: Layout, fitter: Fitter, replacing: float = 0, *, heeding: bool = False) -> dict[int, Refusal]:
    """Plain best-fit: empties each node in turn, the least used for its price first, if its pods fit elsewhere.

    For each node that stays, gives a pod and why. Empty nodes may stand in for one at this share of its price.
    With `heeding`, the pods' preferences order the nodes of one price.
    """
    problem, reasons = layout.problem, {}
    nodes = (layout.in_use & problem.optional).nonzero()[0]
    order = nodes[np.argsort(layout.fullness()[nodes], kind="stable")].tolist()
    if heeding:
        order = least_attached_first(order, problem.prices.tolist().__getitem__, problem.attachments.__getitem__)
    for node in order:
        mark, saving = layout.mark(), layout.saving
        pods = layout.empty(node)
        misfit = fitter.fit(pods, to_spend=replacing * problem.prices[node])
        if refusal := _NO_ROOM if misfit is not None else _objection(layout, layout.saving - saving, len(pods)):
            layout.undo(mark)
            natives = [pod for pod in pods if problem.homes[pod] == node]
            reasons.update(dict.fromkeys([misfit] if misfit in natives else natives[:1], refusal))
    return reasons


def _objection(layout: Layout, saving: float, moves: int) -> Refusal | None:
    if not saving >= max(_NOISE, moves * layout.problem.bounds.saving_per_move):  # NaN too, or sweeps never end
        return TOO_LITTLE
    if not layout.is_within_bounds():
        return _BOUNDED
    return None if layout.has_order() else _NO_ORDER
