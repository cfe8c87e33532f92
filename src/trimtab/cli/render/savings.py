"""What consolidation comes to, for whoever pays for the nodes."""

from collections.abc import Iterator, Sequence
from math import fsum

from rich.text import Text

from trimtab.cli.render.output import safe, table
from trimtab.cli.render.sections import Section, first
from trimtab.descheduling.freed import Freed, PricedNode, by_pool
from trimtab.descheduling.plan import Plan
from trimtab.descheduling.wording import count, money, percent, some

_MOST_NODES, _MOST_NAMES = 10, 5


def savings_lead(plan: Plan) -> Iterator[Text]:
    if (freed := plan.freed) and freed.nodes:
        filled = f" and fills {count(len(freed.filled), 'empty one')}" if freed.filled else ""
        change = f"{money(freed.before)} to {money(freed.after)} ({percent(freed.saved)})"
        yield Text(
            f"It frees {count(len(freed.nodes), 'node')}{filled}: the price in use falls from {change}.", "green"
        )


def savings_sections(plan: Plan, everything: bool) -> Iterator[Section]:
    if plan.freed and plan.freed.nodes:
        yield _by_pool("Nodes that can go", plan.freed, plan.freed.nodes, everything)
    if plan.freed and plan.freed.empty:
        yield _by_pool("Nodes that are empty already", plan.freed, plan.freed.empty, everything)
    if plan.freed and plan.freed.underused:
        yield _underused(plan.freed, everything)


def _by_pool(title: str, freed: Freed, listed: Sequence[PricedNode], everything: bool) -> Section:
    rows = table("POOL", "NODES", "PRICE", "SHARE", "WHICH", numbers=["NODES", "PRICE", "SHARE"])
    for pool, nodes in by_pool(listed).items():
        price = fsum(node.price for node in nodes)
        names = some([node.name for node in nodes], len(nodes) if everything else _MOST_NAMES)
        rows.add_row(safe(pool or "(none)"), f"{len(nodes):,}", money(price), percent(freed.share(price)), safe(names))
    return Section(title, rows)


def _underused(freed: Freed, everything: bool) -> Section:
    """The dearest first."""
    rows = table("NODE", "POOL", "PRICE", "HELD BY", numbers=["PRICE"])
    ranked = sorted(freed.underused, key=lambda node: (not node.held_by, -node.price))
    shown, hidden = first(ranked, _MOST_NODES, everything)
    for name, pool, price, held_by in shown:
        skips, more = first(held_by, 1, everything)
        why = "\n".join(safe(f"{skip.pod}: {skip.detail}") for skip in skips) or "the pods that it takes in this cycle"
        rows.add_row(safe(name), safe(pool), money(price), why + (f" (and {count(more, 'more pod')})" if more else ""))
    return Section("Underused nodes that stay", rows, hidden, "more node")
