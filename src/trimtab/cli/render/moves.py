"""Moves for a person, by workload."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rich.text import Text

from trimtab.cli.render.output import safe, table
from trimtab.cli.render.sections import Section, first
from trimtab.descheduling.plan import Confidence, Method, Move

_MOST_WORKLOADS = 30
_CONFIDENCE_STYLES = {Confidence.ESTIMATED: "yellow", Confidence.UNVERIFIED: "red"}


def moves_section(title: str, moves: Sequence[Move], everything: bool) -> Iterator[Section]:
    """If not all fit, those with an outage come first, then the workloads with the most moves."""
    by_workload: defaultdict[str, list[Move]] = defaultdict(list)
    for move in moves:
        by_workload[move.workload].append(move)
    if not by_workload:
        return
    dark = {move.workload for move in moves if move.outage}
    ranked = sorted(by_workload, key=lambda name: (name not in dark, -len(by_workload[name])))
    shown, hidden = first(ranked, _MOST_WORKLOADS, everything)
    headers = ["WORKLOAD / POD", "ROUND", "MOVE", "METHOD", "LANDING", "WHY"]
    if all(move.round == 1 for move in moves):
        headers.remove("ROUND")
    if not any(move.method is Method.SURGE or move.no_surge for move in moves):
        headers.remove("METHOD")
    rows = table(*headers, numbers=["ROUND"])
    for workload in sorted(shown):
        rows.add_row(Text(safe(workload), style="bold"))
        for cells in map(_cells, by_workload[workload]):
            rows.add_row(*(cells[header] for header in headers))
    yield Section(title, rows, hidden, "more workload")


def _cells(move: Move) -> dict[str, str | Text]:
    confidence = Text(move.confidence, style=_CONFIDENCE_STYLES.get(move.certainty, "green"))
    if move.outage:
        confidence.append(", outage", style="bold red")
    why = Text.assemble((f"{safe(short(move.strategy))}: ", "cyan"), safe(move.reason))
    if move.no_surge:
        why.append(f"; no surge: {safe(move.no_surge)}", style="yellow")
    return {
        "WORKLOAD / POD": f"  {safe(move.pod.partition('/')[2])}",
        "ROUND": str(move.round),
        "MOVE": route(move),
        "METHOD": move.method,
        "LANDING": confidence,
        "WHY": why,
    }


def route(move: Move) -> str:
    nowhere = "(deleted)" if not move.replaced else "?" if move.certainty is Confidence.UNVERIFIED else "(Pending)"
    return safe(f"{move.source} → {move.to or nowhere}")


def short(strategy: str) -> str:
    return strategy.removeprefix("RemovePodsViolating").removeprefix("RemovePodsHaving")
