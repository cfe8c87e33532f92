"""Plain best-fit: empties each node in turn, the least used for its price first, if its pods fit elsewhere."""

import numpy as np

from trimtab.descheduling.packing.fitting import Fitter
from trimtab.descheduling.packing.layout import Layout
from trimtab.descheduling.plan import Code, Refusal

TOO_LITTLE = Refusal(Code.NO_GAIN, "emptying its node would save nothing, or less than minSavingPerMove")
_NO_ROOM = Refusal(Code.NO_GAIN, "no node that stays in use could take it, along with the other pods of its node")
_BOUNDED = Refusal(Code.LIMIT, "emptying its node would go beyond maxNodes, minNodes or maxNoOfPodsToEvictTotal")
_NO_ORDER = Refusal(Code.NO_GAIN, "the moves that would empty its node cannot be made one by one")
_NOISE = 1e-9


def sweep(layout: Layout, fitter: Fitter, replacing: float = 0) -> dict[int, Refusal]:
    """For each node that stays, gives a pod and why. Empty nodes may stand in for one at this share of its price."""
    problem, reasons = layout.problem, {}
    nodes = (layout.in_use & problem.optional).nonzero()[0]
    for node in nodes[np.argsort(layout.fullness()[nodes], kind="stable")].tolist():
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
