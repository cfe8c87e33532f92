"""A simulation for a person: upstream and trimtab side by side."""

from rich.table import Table
from rich.text import Text

from trimtab.analysis.simulation.record import CycleRecord, Harm, Run, Simulation
from trimtab.cli.render.output import safe, table
from trimtab.cli.render.sections import Report, Section, print_report
from trimtab.descheduling.wording import count, money, some

_BAR, _MOST_LOOPS, _MOST_NAMES = 20, 8, 30
_MEASURES = (
    "Pods that break a taint or affinity",
    "Duplicate pods on a node",
    "Points of requests above 50%",
)


def print_simulation(simulation: Simulation, *, markdown: bool = False) -> None:
    sections = [Section("Evictions by cycle", _cycles(simulation)), Section("At the end", _totals(simulation))]
    ours, theirs = (len(run.evictions) for run in (simulation.trimtab, simulation.upstream))
    cycles = count(len(simulation.trimtab.cycles), "cycle")
    lead = [
        Text(f"{count(ours, 'eviction')} in {cycles}, where upstream makes {theirs:,}. Nothing was evicted.", "bold")
    ]
    if simulation.pending_pods:
        lead.insert(0, Text(f"{count(simulation.pending, 'pod')} would have no node.", "bold red"))
        sections.insert(0, Section("With no node", _pending(simulation)))
    if harm := simulation.harm:
        lead = [_what_if(harm, simulation.pending), Text(f"Then the policy makes {lead[-1].plain}")]
        sections[:0] = [Section("What goes down", _harm(harm))] if any(harm) else []
    for name, run in (("upstream", simulation.upstream), ("trimtab", simulation.trimtab)):
        if run.loops:
            sections.append(Section(f"Workloads that loop under {name}", _loops(run)))
    print_report(Report(lead, sections, simulation.notes, simulation.warnings), markdown=markdown)


def _what_if(harm: Harm, pending: int) -> Text:
    parts = [
        harm.dark and f"{count(len(harm.dark), 'workload')} would go dark",
        harm.majority and f"{count(len(harm.majority), 'StatefulSet')} would lose the majority",
        not harm.dark and harm.services and f"{count(len(harm.services), 'Service')} would have no endpoint",
        pending and f"{count(pending, 'pod')} would have no node",
    ]
    if said := [str(each) for each in parts if each]:
        return Text(", and ".join(filter(None, [", ".join(said[:-1]), said[-1]])) + ".", "bold red")
    return Text("Nothing would go down, and every pod would have a node.", "bold green")


def _harm(harm: Harm) -> Table:
    rows = table("", "WHICH")
    for label, names in zip(("No Ready pod", "No majority", "No endpoint"), harm, strict=True):
        if names:
            rows.add_row(label, safe(some(names, _MOST_NAMES)))
    return rows


def _pending(simulation: Simulation) -> Table:
    rows = table("WORKLOAD", "PODS", "WHY", numbers=["PODS"])
    for each in simulation.pending_pods:
        rows.add_row(safe(each.workload), f"{each.count:,}", safe(each.message))
    return rows


def _cycles(simulation: Simulation) -> Table:
    pairs = list(zip(simulation.upstream.cycles, simulation.trimtab.cycles, strict=True))
    most = max(len(cycle.evictions) for pair in pairs for cycle in pair)
    rows = table("CYCLE", "UPSTREAM", "TRIMTAB", numbers=["CYCLE"])
    for number, pair in enumerate(pairs, 1):
        rows.add_row(str(number), *(_bar(cycle, most) for cycle in pair))
    return rows


def _bar(cycle: CycleRecord, most: int) -> Text:
    """The share that came back is lighter."""
    whole, back = (-(-_BAR * part // max(most, 1)) for part in (len(cycle.evictions), cycle.returned))
    returned = f" ({cycle.returned:,} came back)" if cycle.returned else ""
    number = f"{len(cycle.evictions):>{len(f'{most:,}')},} "
    return Text.assemble(number, ("█" * (whole - back), "cyan"), ("░" * back, "red"), (returned, "dim"))


def _totals(simulation: Simulation) -> Table:
    runs = simulation.upstream, simulation.trimtab
    rows = table("", "BEFORE", "UPSTREAM", "TRIMTAB", numbers=["BEFORE", "UPSTREAM", "TRIMTAB"])
    rows.add_row("Evictions", "", *(f"{len(run.evictions):,}" for run in runs), style="bold")
    rows.add_row("Came back to the same node", "", *(f"{run.returned:,}" for run in runs))
    if simulation.pending:
        rows.add_row("Pending before the first cycle", f"{simulation.pending:,}", style="yellow")
    rows.add_row("Left Pending", "", *(f"{run.cycles[-1].stranded:,}" for run in runs))
    measures = list(zip(_MEASURES, simulation.before, *(run.cycles[-1].disorder for run in runs), strict=True))
    for label, *values in measures[:1] if simulation.packs else measures:
        rows.add_row(str(label), *(f"{value:,.0f}" for value in values))
    in_use = simulation.in_use, *(run.cycles[-1].in_use for run in runs)
    rows.add_row("Nodes in use", *(f"{each.nodes:,}" for each in in_use))
    rows.add_row("Their price", *(money(each.price) for each in in_use))
    return rows


def _loops(run: Run) -> Table:
    rows = table("WORKLOAD", "EVICTIONS", "OF REPLACEMENTS", "BY", numbers=["EVICTIONS", "OF REPLACEMENTS"])
    loops = run.loops
    for loop in loops[:_MOST_LOOPS]:
        rows.add_row(safe(loop.workload), f"{loop.evictions:,}", f"{loop.again:,}", safe(", ".join(loop.strategies)))
    if len(loops) > _MOST_LOOPS:
        rows.add_row(Text(f"and {count(len(loops) - _MOST_LOOPS, 'more workload')}", "dim"))
    return rows
