"""A plan for a person: the totals and the risks, then the moves, the pods that stay, and the nodes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from rich.text import Text

from trimtab.analysis.check.gate import Baseline
from trimtab.cli.render.moves import moves_section, short
from trimtab.cli.render.output import safe, table
from trimtab.cli.render.savings import savings_lead, savings_sections
from trimtab.cli.render.sections import Report, Section, first, print_report
from trimtab.descheduling.plan import Code, NodeUtilization, Plan, Skip, Totals
from trimtab.descheduling.wording import count, some

_MOST_NODES, _EXAMPLES, _RISKY_NAMES, _BAR = 20, 3, 10, 10
# Somebody has to act on these, so every workload is listed: the refusals that will not pass by themselves, and
# any refusal that leaves a pod breaking a rule.
_PRESSING_CODES = (Code.BUDGET, Code.OUTAGE, Code.NO_FIT, Code.SHARED_VOLUME)
_RULES = tuple(f"RemovePodsViolating{rule}" for rule in ("NodeTaints", "NodeAffinity", "InterPodAntiAffinity"))


def print_plan(
    plan: Plan,
    exceeded: Sequence[str] = (),
    baseline: Baseline | None = None,
    *,
    everything: bool = False,
    markdown: bool = False,
) -> None:
    sections = (
        *(_baseline(baseline, everything) if baseline else ()),
        *savings_sections(plan, everything),
        *moves_section("Moves", plan.all_moves, everything),
        *_skips(plan, everything),
        *_nodes(plan, everything),
    )
    print_report(
        Report(list(_lead(plan, exceeded, everything)), sections, plan.notes, plan.warnings), markdown=markdown
    )


def _lead(plan: Plan, exceeded: Sequence[str], everything: bool) -> Iterator[Text]:
    if plan.brake:
        yield Text(safe(plan.brake.notice), "bold red")
    yield Text(_summary(plan), "bold")
    yield from savings_lead(plan)
    for limit in exceeded:
        yield Text(f"Over the limit: {limit}.", "bold red")
    for risk in plan.risks:
        names = some(risk.workloads, len(risk.workloads) if everything else _RISKY_NAMES)
        yield Text.assemble((f"{risk.summary} ({count(risk.moves, 'pod')}): ", "red"), safe(names))


def _summary(plan: Plan) -> str:
    totals = plan.totals
    stay = f"; {count(totals.staying, 'pod')} wanted by a strategy but left in place" if totals.staying else ""
    if not totals.moves:
        return f"No moves{stay}."
    what = count(totals.moves, "move" if plan.verified else "unverified eviction")
    rounds = f", over {totals.rounds} rounds ({len(plan.moves):,} in the first)" if totals.rounds > 1 else ""
    return f"{what} in {count(totals.workloads, 'workload')}{rounds}{stay}. Nothing was evicted."


def _baseline(baseline: Baseline, everything: bool) -> Iterator[Section]:
    numbers = ("BASELINE", "THIS POLICY", "CHANGE")
    rows = table("", *numbers, numbers=numbers)
    for name, old, new in zip(Totals._fields, baseline.old.totals, baseline.new.totals, strict=True):
        rows.add_row(name.capitalize(), f"{old:,}", f"{new:,}", f"{new - old:+,}" if new != old else "")
    yield Section("Against the baseline", rows)
    yield from moves_section("Only this policy moves", baseline.added, everything)
    yield from moves_section("Only the baseline moves", baseline.removed, everything)


def _skips(plan: Plan, everything: bool) -> Iterator[Section]:
    by_code: defaultdict[str, list[Skip]] = defaultdict(list)
    for skip in plan.last_skipped:
        by_code[skip.code].append(skip)
    if not by_code:
        return
    rows, hidden = table("REASON", "PODS", "WHICH", numbers=["PODS"]), len(plan.last_skipped)
    for code, skips in sorted(by_code.items(), key=lambda item: (not any(map(_is_pressing, item[1])), -len(item[1]))):
        heading = safe(code), f"{len({skip.pod for skip in skips}):,}"
        for alike in [[skip] for skip in skips] if everything else _worth_showing(skips):
            skip, others = alike[0], len({each.pod for each in alike}) - 1
            more, wanted = f" and {others:,} more" if others else "", f" [{safe(short(skip.strategy))}]"
            rows.add_row(
                *heading, Text.assemble((safe(skip.pod), "bold"), more, (wanted, "cyan"), f": {safe(skip.detail)}")
            )
            heading, hidden = ("", ""), hidden - len(alike)
    yield Section("Staying", rows, hidden, "more refusal")


def _is_pressing(skip: Skip) -> bool:
    return skip.code in _PRESSING_CODES or skip.strategy in _RULES


def _worth_showing(skips: Sequence[Skip]) -> list[list[Skip]]:
    """Each workload's pressing refusals, and the commonest of the others."""
    pressing: defaultdict[str, list[Skip]] = defaultdict(list)
    others: defaultdict[str, list[Skip]] = defaultdict(list)
    for skip in skips:
        (pressing[skip.workload] if _is_pressing(skip) else others[skip.detail]).append(skip)
    return [*pressing.values(), *sorted(others.values(), key=len, reverse=True)[:_EXAMPLES]]


def _nodes(plan: Plan, everything: bool) -> Iterator[Section]:
    out, into = Counter(move.source for move in plan.all_moves), Counter(move.to for move in plan.all_moves)
    classed = dict.fromkeys(plan.underused, "underused") | dict.fromkeys(plan.overused, "overused")
    few = everything or len(plan.nodes) <= _MOST_NODES
    nodes = [node for node in plan.nodes if few or out[node.name] or into[node.name] or node.name in classed]
    if not nodes:
        return
    shown, _ = first(sorted(nodes, key=lambda node: -_change(node)), _MOST_NODES, everything)
    rows = table("NODE", "CPU", "MEMORY", "PODS", "")
    for node in sorted(shown, key=lambda node: node.name):
        pods = " ".join(f"{sign}{n}" for sign, n in (("-", out[node.name]), ("+", into[node.name])) if n)
        rows.add_row(safe(node.name), _bar(node, "cpu"), _bar(node, "memory"), pods, classed.get(node.name, ""))
    yield Section("Requests, before → after", rows, len(plan.nodes) - len(shown), "other node")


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
