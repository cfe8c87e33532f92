"""A decision for a person: the best nodes with their scores, and the rejected ones by reason."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from trimtab.analysis.remedies.search import Advice
from trimtab.cli.render.output import safe, table
from trimtab.descheduling.wording import count, some
from trimtab.scheduling.decision import Decision

_BEST_SHOWN = 10
_NAMES_SHOWN = 3


def describe(decision: Decision, all_nodes: bool = False, advice: Advice | None = None) -> Iterator[RenderableType]:
    title, feasible = Text(safe(decision.pod.key), "bold"), decision.feasible_nodes
    if decision.node:
        equals = len(decision.best_rows) - 1
        tie = f"; it ties with {count(equals, 'other')}" if equals else ""
        fit = f"  ({len(feasible):,} of {count(len(decision.outcome.row_of), 'node')} fit{tie})"
        yield Text.assemble(title, " → ", (safe(decision.node), "bold green"), (fit, "dim"))
    else:
        yield Text.assemble(title, (" fits nowhere", "bold red"), f"\n{safe(decision.message)}")
    if preemption := decision.preemption:
        victims = ", ".join(victim.key for victim in preemption.victims)
        yield Text(safe(f"It would be nominated to {preemption.node}, preempting {victims}."), "yellow")
    if advice and advice.remedies:
        yield from ("", _remedies(advice))
    elif advice and advice.nearest and not decision.preemption:
        yield from ("", "No small change was found that would be enough.")
    if advice and advice.nearest:
        yield from ("", _nearest(advice))
    if decision.scoring.parts:
        yield from ("", _scores(decision, feasible, all_nodes))
    if len(feasible) < len(decision.outcome.row_of):
        yield from ("", _rejections(decision, all_nodes))


def _remedies(advice: Advice) -> Table:
    shown = table("Any one of these is enough", "It then fits on")
    for remedy in advice.remedies:
        shown.add_row(Text(safe(remedy), "green"), safe(some(remedy.nodes)))
    return shown


def _nearest(advice: Advice) -> Table:
    shown = table("Nearest", "Everything that keeps it off")
    for near in advice.nearest:
        shown.add_row(safe(near.node), "\n".join(safe(each.detail) for each in near.blockers))
    return shown


def _scores(decision: Decision, feasible: Sequence[str], all_nodes: bool) -> Table:
    """Weighted scores, best node first. The longest plugin names lose their prefix, to fit a terminal."""
    scores = {node: decision.scores(node) for node in feasible}
    ranked = sorted(feasible, key=lambda node: (node != decision.node, -sum(scores[node].values()), node))
    plugins = list(scores[ranked[0]])
    headers = [safe(plugin.removeprefix("NodeResources").removeprefix("Pod")) for plugin in plugins]
    shown = table("Node", "Total", *headers, numbers=("Total", *headers))
    for node in ranked if all_nodes else ranked[:_BEST_SHOWN]:
        cells = (str(score) for score in (sum(scores[node].values()), *scores[node].values()))
        shown.add_row(safe(node), *cells, style="green" if node == decision.node else None)
    if not all_nodes and len(ranked) > _BEST_SHOWN:
        shown.caption = f"and {len(ranked) - _BEST_SHOWN:,} more (--all-nodes)"
        shown.caption_justify = "left"
    return shown


def _rejections(decision: Decision, all_nodes: bool) -> Table:
    groups: dict[tuple[str, str], list[str]] = {}
    for node in sorted(decision.outcome.row_of):
        if verdict := decision.verdict(node):
            because = ", ".join(verdict.reasons) + "".join(f" ({each})" for each in decision.outcome.details(node))
            groups.setdefault((verdict.plugin, because), []).append(node)
    shown = table("Nodes", "Rejected by", "Because", "Which", numbers=("Nodes",))
    for (plugin, reasons), nodes in sorted(groups.items(), key=lambda group: -len(group[1])):
        listed = nodes if all_nodes or len(nodes) <= _NAMES_SHOWN else [*nodes[:_NAMES_SHOWN], "…"]
        shown.add_row(f"{len(nodes):,}", safe(plugin), safe(reasons), Text(safe(", ".join(listed)), "dim"))
    return shown
