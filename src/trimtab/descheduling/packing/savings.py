"""What a cycle's consolidation comes to, in nodes and in price."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from trimtab.descheduling.freed import Freed, Holder, PricedNode
from trimtab.descheduling.measures.nodes import names_in
from trimtab.descheduling.measures.pools import pool_of
from trimtab.descheduling.measures.price import Pricing, in_use, listed_price, price_of, spending
from trimtab.descheduling.packing.removal import Removal
from trimtab.descheduling.plan import Code, Skip
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.price_list import PriceList
from trimtab.descheduling.wording import count, some


def report(
    planner: Planner, rules: Pricing, removal: Removal, underused: Iterable[str], filled: Collection[str]
) -> None:
    cluster = planner.cluster

    def priced(names: Iterable[str]) -> tuple[PricedNode, ...]:
        nodes = (cluster.nodes[name] for name in sorted(names) if name in cluster.nodes)
        return tuple(PricedNode(node.key, pool_of(node), price_of(node, rules)) for node in nodes)

    used = set(names_in(in_use(cluster) & cluster.columns.alive, cluster))
    left = {move.source for move in (*planner.so_far.evicted, *planner.moves)}  # whichever strategy has emptied it
    after = spending(cluster, rules).price
    empty = {node.key for node in planner.nodes} - used - left
    overdue = sorted(empty & planner.so_far.not_removed.keys())

    def removable(names: Iterable[str]) -> tuple[PricedNode, ...]:
        """Any other is paid for, in use or not."""
        return tuple(node for node in priced(names) if not removal.kept(node.name))

    planner.report(
        Freed(
            nodes=removable(left - used),
            filled=removable(used.intersection(filled)),
            underused=priced(underused),
            after=after,
            empty=removable(empty.difference(filled)),
            not_removed=priced(overdue),
        )
    )
    if overdue:
        planner.warn(
            f"no autoscaler has removed {some(overdue)}, emptied over an hour ago, so that saves nothing; "
            "check the minimum size of the node group, and the autoscaler's log"
        )
    if isinstance(rules, PriceList):
        for gap in rules.gaps(planner.nodes):
            planner.warn(gap)
        return
    unlisted = [node.key for node in planner.nodes if listed_price(node, rules) is None]
    if unlisted and any(rule.price is not None for rule in rules):
        which = f"{count(len(unlisted), 'node')}, such as {unlisted[0]}"
        planner.warn(f"no price applies to {which}, so the formula's stands in, which may be in other units")


def with_holders(freed: Freed, skipped: Iterable[Skip]) -> Freed:
    """`skipped` are those of the same round: an earlier one's may hold nothing any more."""
    on = defaultdict(list)
    for skip in skipped:
        if skip.strategy == "Consolidate" and skip.code != Code.GROUP:
            on[skip.node].append(Holder(skip.pod, str(skip.code), skip.detail))
    return replace(freed, underused=tuple(node._replace(held_by=tuple(on[node.name])) for node in freed.underused))
