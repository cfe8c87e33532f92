"""What the nodes cost a month, which of them could go, and what holds the rest."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from math import fsum

from trimtab.analysis.report.policies import Offer
from trimtab.analysis.report.record import Holder, Savings
from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.preview import preview
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.freed import Freed
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.price_list import HOURS_A_MONTH, PriceList, worth
from trimtab.scheduling.engine import Engine


def savings(cluster: Cluster, engine: Engine, now: datetime, prices: PriceList) -> Savings:
    def monthly(names: Iterable[str]) -> float:
        return round(HOURS_A_MONTH * fsum(prices.price(cluster.nodes[name]) for name in names), 2)

    options = PlanOptions(steer=True, prices=prices, best_fit=True)
    plan = preview(Request(Offer.PACK.policy(), engine, options), cluster, now)
    freed, moves = plan.freed or Freed((), (), (), 0), len(plan.all_moves)
    empty = [node.name for node in freed.empty]
    going = sorted({*empty, *(node.name for node in freed.nodes)})
    held = defaultdict[str, dict[str, str]](dict)
    for node in freed.underused:
        if node.held_by:
            held[node.held_by[0].code][node.name] = f"{node.held_by[0].pod}: {node.held_by[0].detail}"
    holders = (Holder(code, tuple(nodes), monthly(nodes), next(iter(nodes.values()))) for code, nodes in held.items())
    return Savings(
        before=monthly(cluster.nodes),
        after=monthly(cluster.nodes.keys() - going),
        estimated=any(prices.listed(node) is None for node in cluster.nodes.values()),
        currency="" if prices.source else "$",
        nodes=tuple(going),
        empty=tuple(empty),
        empty_price=monthly(empty),
        moves=moves,
        held=tuple(sorted(holders, key=lambda each: (-each.price, each.reason))),
    )


def requested_worth(cluster: Cluster, prices: PriceList) -> float:
    """A month. A pod takes the share of its node's price that its requests have of the node's size."""
    total, requested = 0.0, cluster.columns.requested
    for name, node in sorted(cluster.nodes.items()):
        if whole := worth(node.allocatable):
            row = cluster.columns.row_of[name]
            total += prices.price(node) * worth({r: int(requested[r][row]) for r in node.allocatable}) / whole
    return HOURS_A_MONTH * total
