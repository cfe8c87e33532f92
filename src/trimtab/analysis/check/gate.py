"""What a reviewer asks of a plan: the limits that it breaks, and what it changes against another policy."""

from typing import Any, NamedTuple

from trimtab.descheduling.plan import Move, Plan
from trimtab.descheduling.wording import count


class Baseline(NamedTuple):
    """The same cluster under two policies."""

    old: Plan
    new: Plan

    @property
    def added(self) -> list[Move]:
        return _only_in(self.new, self.old)

    @property
    def removed(self) -> list[Move]:
        return _only_in(self.old, self.new)

    def to_document(self) -> dict[str, Any]:
        added, removed = ([move.to_document() for move in moves] for moves in (self.added, self.removed))
        old, new = self.old.totals._asdict(), self.new.totals._asdict()
        change = {name: new[name] - old[name] for name in old}
        return {"totals": old, "change": change, "added": added, "removed": removed}


def exceeded_limits(plan: Plan, max_moves: int | None, max_outages: int | None) -> list[str]:
    totals = plan.totals
    return [
        f"the cycle has {count(number, noun)}, and --max-{noun}s is {limit:,}"
        for noun, number, limit in (("move", totals.moves, max_moves), ("outage", totals.outages, max_outages))
        if limit is not None and number > limit
    ]


def _only_in(plan: Plan, other: Plan) -> list[Move]:
    others = {move.pod for move in other.all_moves}
    return [move for move in plan.all_moves if move.pod not in others]
