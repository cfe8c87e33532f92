"""A report for a person: the findings with their fixes, and then the tables behind them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.padding import Padding
from rich.text import Text

from trimtab.analysis.report.record import Block, Finding, Loss, Report, Severity
from trimtab.cli.render import sections
from trimtab.cli.render.output import console, safe, table
from trimtab.cli.render.sections import Section, first, inline
from trimtab.descheduling.wording import count, some

_OF_A_KIND, _MOST_ROWS = 3, 8
_STYLES = {Severity.CRITICAL: "bold red", Severity.WARNING: "yellow", Severity.INFO: "cyan"}
_INDENT = 10
_BLOCKED = {
    "budget": "Blocked by a budget",
    "no room": "Leave a pod with no node",
    "no owner": "Blocked by a bare pod",
    "mark": "Kept from autoscalers",
}


def print_findings(report: Report, *, everything: bool = False, markdown: bool = False) -> None:
    lead, groups = list(_lead(report)), list(_groups(report.findings, everything))
    is_brief = report.change or not any(each.severity.reaches(Severity.WARNING) for each in report.findings)
    tables = [] if is_brief and not everything else [each for each in _tables(report, everything) if each.rows.rows]
    applied, hidden = first(report.change.applied if report.change else (), _MOST_ROWS, everything)
    notes = [*applied, *([_more(hidden)] if hidden else ()), *report.notes]
    if markdown:
        print("\n\n".join([*map(inline, lead), *(line for group in groups for line in _markdown(*group))]), end="\n\n")
    else:
        out = console()
        for line in lead:
            out.print(line)
        for group in groups:
            for block in _blocks(*group):
                out.print(block)
    sections.print_report(sections.Report([], tables, notes, report.warnings), markdown=markdown)


def _lead(report: Report) -> Iterator[Text]:
    money, change = report.savings, report.change
    found = Counter(each.severity for each in report.findings)
    size = f"{count(report.nodes, 'node')}{f' in {report.zones} zones' if report.zones > 1 else ''}"
    nouns = ((found[Severity.CRITICAL], "critical finding"), (found[Severity.WARNING], "warning"))
    verdict = " and ".join(count(number, noun) for number, noun in nouns if number)
    is_clear = not verdict
    estimate = " (an estimate; see --prices)" if money.estimated else ""
    if change:
        yield Text(f"The change adds {'no risk' if is_clear else verdict}.", "bold green" if is_clear else "bold")
        unplaced = f", of which {change.unplaced:,} would not run" if change.unplaced else ""
        cost = f"{money.money(abs(change.cost))} a month {'less' if change.cost < 0 else 'more'}"
        yield Text(f"It makes {count(change.pods, 'pod')}{unplaced}. Requests take {cost}{estimate}.")
        if change.known:
            yield Text(f"Not shown: {count(change.known, 'finding')} that the cluster has without it.", "dim")
        return
    if is_clear:
        yield Text(f"All clear on {size}, with {count(report.pods, 'pod')}.", "bold green")
    else:
        yield Text(f"{verdict} on {size}, with {count(report.pods, 'pod')}.", "bold")
    spare = f", and {money.money(money.before - money.after)} of that could go" if money.nodes else ""
    yield Text(f"The nodes cost {money.money(money.before)} a month{spare}{estimate}.")


def _groups(findings: Sequence[Finding], everything: bool) -> Iterator[tuple[Sequence[Finding], int]]:
    """The first few of each kind, with how many are left out."""
    for _, alike in groupby(findings, lambda each: (each.severity, each.kind)):
        found = list(alike)
        yield first(found, _OF_A_KIND, everything or len(found) == _OF_A_KIND + 1)


def _with_fixes(findings: Sequence[Finding]) -> Iterator[tuple[Finding, list[str]]]:
    """Findings in a row that share a fix give it once, after the last."""
    for finding, following in zip(findings, (*findings[1:], None), strict=True):
        yield finding, [] if following and following.fix == finding.fix else list(map(safe, finding.fix.split("\n")))


def _more(hidden: int) -> str:
    return f"and {hidden:,} more like that (--all lists them)"


def _blocks(findings: Sequence[Finding], hidden: int) -> Iterator[object]:
    yield ""
    for finding, fix in _with_fixes(findings):
        line = table("", "")
        line.show_header, line.columns[0].width = False, _INDENT - 2
        text = Text.assemble((safe(finding.subject), "bold"), "  ", safe(finding.detail))
        line.add_row(Text(finding.severity.upper(), _STYLES[finding.severity]), text)
        yield line
        if fix:
            yield Padding(Text.assemble(("Fix: ", "green"), fix[0]), (0, 0, 0, _INDENT), expand=False)
            yield from (Padding(Text(code, "cyan"), (0, 0, 0, _INDENT + 2), expand=False) for code in fix[1:])
    if hidden:
        yield Text(" " * _INDENT + _more(hidden), "dim")


def _markdown(findings: Sequence[Finding], hidden: int) -> Iterator[str]:
    for finding, fix in _with_fixes(findings):
        yield f"- **{finding.severity.capitalize()}: {inline(safe(finding.subject))}.** {inline(safe(finding.detail))}"
        if fix:
            yield f"  Fix: {inline(fix[0])}"
        if fix[1:]:
            yield "\n".join(f"      {code}" for code in fix[1:])  # indented, since a name could close a fence
    if hidden:
        yield f"- {_more(hidden)}"


def _tables(report: Report, everything: bool) -> Iterator[Section]:
    yield _losses(report.losses, everything)
    yield _upgrade(report, everything)
    rows = table("WORKLOAD", "NOW", "FIT", "MAXIMUM", "THE REST", numbers=["NOW", "FIT", "MAXIMUM"])
    shown, hidden = first(sorted(report.autoscalers, key=lambda e: e.fit - e.maximum), _MOST_ROWS, everything)
    for each in shown:
        rest = f"fit on new nodes like {each.new_node}" if each.new_node else each.detail
        rows.add_row(safe(each.workload), f"{each.replicas:,}", f"{each.fit:,}", f"{each.maximum:,}", safe(rest))
    yield Section("Autoscalers", rows, hidden, "more autoscaler")
    money, rows = report.savings, table("HELD BY", "NODES", "A MONTH", "SUCH AS", numbers=["NODES", "A MONTH"])
    for holder in money.held:
        rows.add_row(safe(holder.reason), f"{len(holder.nodes):,}", money.money(holder.price), safe(holder.example))
    yield Section("Underused nodes that stay", rows)


def _names(workloads: Sequence[str], everything: bool) -> str:
    """Without their kinds, so that a row holds more."""
    short = ["/".join(each.split("/")[::2]) for each in workloads]
    return safe(some(short, len(short) if everything else 2))


def _losses(losses: Sequence[Loss], everything: bool) -> Section:
    rows = table("IF LOST", "GOES DARK", "LOSES ITS MAJORITY", "NO NODE FOR", numbers=["NO NODE FOR"])
    harmful = [each for each in losses if each.dark or each.majority or each.pending]
    harmful.sort(key=lambda each: (each.scope != "zone", -len(each.dark) - len(each.majority), -each.stranded))
    shown, hidden = first(harmful, _MOST_ROWS, everything)
    for each in shown:
        pending = count(each.stranded, "pod") if each.pending else ""
        names = (_names(workloads, everything) for workloads in (each.dark, each.majority))
        rows.add_row(safe(f"{each.scope} {each.name}"), *names, pending)
    return Section("Losses", rows, hidden, "more node")


def _upgrade(report: Report, everything: bool) -> Section:
    upgrade, causes = report.upgrade, defaultdict[str, list[Block]](list)
    rows = table("", "TODAY", "WITH THE INTERCEPTOR")
    for block in (*upgrade.blocked, *upgrade.marked):
        causes[block.cause].append(block)
    for cause, blocks in ((cause, causes[cause]) for cause in _BLOCKED if cause in causes):
        sides = (sorted({e.node for e in blocks}), sorted({e.node for e in blocks if not e.lifted_by_interceptor}))
        cells = (safe(some(nodes, len(nodes) if everything else 4)) or "none" for nodes in sides)
        rows.add_row(_BLOCKED[cause], *cells)
    if upgrade.down:
        both = (upgrade.down, upgrade.down_with_interceptor)
        rows.add_row(
            "Goes down", *(f"{len(each):,}: {_names(each, everything)}" if each else "nothing" for each in both)
        )
    return Section("An upgrade that drains each node", rows)
