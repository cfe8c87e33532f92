"""A plan for a person: moves by workload, nodes before and after, and the pods that stay, by reason."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeVar

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from trimtab.cli.output import console, safe, table
from trimtab.descheduling.plan import Confidence, Method, Move, NodeUtilization, Plan, Skip
from trimtab.descheduling.wording import count

T = TypeVar("T")

_MOST_WORKLOADS, _MOST_NODES, _BAR = 30, 20, 10
_CONFIDENCE_STYLES = {Confidence.ESTIMATED: "yellow", Confidence.UNVERIFIED: "red"}


def print_plan(plan: Plan, *, everything: bool = False) -> None:
    out = console()
    for part in (*_moves(plan, everything), *_nodes(plan, everything), *_skips(plan, everything), *_notes(plan)):
        out.print(part)
    out.print(Text(_summary(plan), style="bold"))


def _summary(plan: Plan) -> str:
    staying = len({skip.pod for skip in plan.last_skipped})
    stay = f"; {count(staying, 'pod')} wanted by a strategy but left in place" if staying else ""
    if not plan.all_moves:
        return f"No moves{stay}."
    workloads = count(len({move.workload for move in plan.all_moves}), "workload")
    what = count(len(plan.all_moves), "move" if plan.verified else "unverified eviction")
    rounds = f", over {plan.later[-1].round} rounds ({len(plan.moves):,} in the first)" if plan.later else ""
    down = len({move.workload for move in plan.all_moves if move.outage})
    outages = f", with an outage of {count(down, 'workload')}" if down else ""
    return f"{what} in {workloads}{rounds}{outages}{stay}. Nothing was evicted."


def _moves(plan: Plan, everything: bool) -> Iterator[RenderableType]:
    by_workload: defaultdict[str, list[Move]] = defaultdict(list)
    for move in plan.all_moves:
        by_workload[move.workload].append(move)
    if not by_workload:
        return
    shown, hidden = _first(sorted(by_workload, key=lambda name: -len(by_workload[name])), _MOST_WORKLOADS, everything)
    surging = any(move.method is Method.SURGE or move.no_surge for move in plan.moves)
    rows = table("WORKLOAD / POD", "MOVE", *(["METHOD"] if surging else []), "LANDING", "WHY")
    for workload in sorted(shown):
        rows.add_row(Text(safe(workload), style="bold"))
        for move in by_workload[workload]:
            confidence = Text(move.confidence, style=_CONFIDENCE_STYLES.get(move.confidence, "green"))
            if move.outage:
                confidence.append(", outage", style="bold red")
            why = Text.assemble((f"{safe(_short(move.strategy))}: ", "cyan"), safe(move.reason))
            if move.no_surge:
                why.append(f"; no surge: {safe(move.no_surge)}", style="yellow")
            name, path = f"  {safe(move.pod.partition('/')[2])}", safe(f"{move.source} → {_to(move)}")
            rows.add_row(name, path, *([move.method] if surging else []), confidence, why)
    yield from _section("Moves", rows, hidden, "more workload")


def _to(move: Move) -> str:
    if move.to:
        return move.to
    if not move.replaced:
        return "(deleted)"
    return "?" if move.confidence is Confidence.UNVERIFIED else "(Pending)"


def _nodes(plan: Plan, everything: bool) -> Iterator[RenderableType]:
    out, into = Counter(move.source for move in plan.all_moves), Counter(move.to for move in plan.all_moves)
    classed = dict.fromkeys(plan.underused, "underused") | dict.fromkeys(plan.overused, "overused")
    few = everything or len(plan.nodes) <= _MOST_NODES
    nodes = [node for node in plan.nodes if few or out[node.name] or into[node.name] or node.name in classed]
    if not nodes:
        return
    shown, _ = _first(sorted(nodes, key=lambda node: -_change(node)), _MOST_NODES, everything)
    rows = table("NODE", "CPU", "MEMORY", "PODS", "")
    for node in sorted(shown, key=lambda node: node.name):
        pods = " ".join(f"{sign}{n}" for sign, n in (("-", out[node.name]), ("+", into[node.name])) if n)
        rows.add_row(safe(node.name), _bar(node, "cpu"), _bar(node, "memory"), pods, classed.get(node.name, ""))
    yield from _section("Requests, before → after", rows, len(plan.nodes) - len(shown), "other node")


def _change(node: NodeUtilization) -> float:
    return sum(abs((node.final or node.after)[resource] - before) for resource, before in node.before.items())


def _bar(node: NodeUtilization, resource: str) -> Text:
    """What stays is solid, what leaves is light, and what arrives is dark."""
    before, after = node.before.get(resource, 0), (node.final or node.after).get(resource, 0)
    old, new = (min(_BAR, max(0, round(share / 100 * _BAR))) for share in (before, after))
    return Text.assemble(
        "█" * min(old, new),
        ("░" * (old - new), "yellow"),
        ("▓" * (new - old), "green"),
        ("·" * (_BAR - max(old, new)), "dim"),
        f" {before:3.0f}%" + (f" → {after:3.0f}%" if after != before else ""),
    )


def _skips(plan: Plan, everything: bool) -> Iterator[RenderableType]:
    by_code: defaultdict[str, list[Skip]] = defaultdict(list)
    for skip in plan.last_skipped:
        by_code[skip.code].append(skip)
    if not by_code:
        return
    rows = table("REASON", "PODS", "WHICH" if everything else "FOR EXAMPLE", numbers=["PODS"])
    sizes = {code: len({skip.pod for skip in skips}) for code, skips in by_code.items()}
    for code in sorted(by_code, key=lambda code: -sizes[code]):
        for index, skip in enumerate(by_code[code] if everything else by_code[code][:1]):
            wanted = (f" [{safe(_short(skip.strategy))}]", "cyan")
            example = Text.assemble((safe(skip.pod), "bold"), wanted, f": {safe(skip.detail)}")
            rows.add_row(*(("", "") if index else (safe(code), f"{sizes[code]:,}")), example)
    yield from _section("Staying", rows, 0 if everything else len(plan.last_skipped) - len(by_code), "more refusal")


def _notes(plan: Plan) -> Iterator[RenderableType]:
    if plan.notes:
        rows = Table.grid(padding=(0, 1))
        for note in plan.notes:
            rows.add_row("-", safe(note))
        yield from _section("Notes", rows, 0, "")


def _section(title: str, rows: Table, hidden: int, noun: str) -> Iterator[RenderableType]:
    yield Text(title, style="bold underline")
    yield Padding(rows, (0, 0, 0, 2), expand=False)
    if hidden:
        yield Text(f"  and {count(hidden, noun)} (--all lists them)", style="dim")
    yield ""


def _first(items: Sequence[T], most: int, everything: bool) -> tuple[Sequence[T], int]:
    return (items, 0) if everything else (items[:most], max(0, len(items) - most))


def _short(strategy: str) -> str:
    return strategy.removeprefix("RemovePodsViolating").removeprefix("RemovePodsHaving")
