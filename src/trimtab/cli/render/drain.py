"""A drain check for a person: yes or no, then what is stuck, what is missing, and the order."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from rich.text import Text

from trimtab.analysis.drain.answer import Answer, Stuck
from trimtab.analysis.remedies.blockers import spelled
from trimtab.cli.render.moves import moves_section
from trimtab.cli.render.output import safe, table
from trimtab.cli.render.sections import Report, Section, first, print_report
from trimtab.descheduling.wording import count, some

_MOST_NODES = 30


def print_answer(answer: Answer, *, everything: bool = False, markdown: bool = False) -> None:
    sections = (
        *_stuck(answer, everything),
        *(_batches if answer.batches else _order)(answer, everything),
        *moves_section("Moves", answer.moves, everything),
    )
    print_report(Report(list(_lead(answer)), sections, answer.notes, answer.warnings), markdown=markdown)


def _lead(answer: Answer) -> Iterator[Text]:
    nodes = safe(answer.nodes[0]) if len(answer.nodes) == 1 else count(len(answer.nodes), "node")
    rounds = answer.moves[-1].round if answer.moves else 0
    moves = count(len(answer.moves), "move") + (f" over {rounds} rounds" if rounds > 1 else "")
    if answer.safe:
        yield Text(f"Yes: {nodes} can be emptied, with {moves}.", "bold green")
    else:
        causes = ", ".join(f"{n:,} {cause}" for cause, n in Counter(each.cause for each in answer.stuck).most_common())
        stuck = count(len(answer.stuck), "pod")
        yield Text(f"No: {nodes} cannot be emptied. {stuck} would be stuck ({causes}), after {moves}.", "bold red")
    if outages := answer.outages:
        dark = f"{count(len(outages), 'service')} would go dark until a replacement is Ready: "
        yield Text.assemble((dark, "red"), safe(", ".join(outages)))
    if answer.spare:
        needed = f"{count(len(answer.spare), 'more node')}, like {some(answer.spare)}"
        yield Text(safe(f"It will wait for {needed}." if answer.safe else f"The batches below need {needed}, first."))
    elif answer.batches and answer.safe:
        yield Text("No further spare node is needed, if each emptied node is replaced by its like.")
    elif answer.missing:
        amounts = ", ".join(f"{name} {spelled(name, amount)}" for name, amount in sorted(answer.missing.items()))
        yield Text(safe(f"Room is missing for: {amounts}."))
    if answer.autoscaler:
        yield Text(f"{answer.autoscaler} should add that room. With --allow-pending, pods that can surge wait for it.")


def _stuck(answer: Answer, everything: bool) -> Iterator[Section]:
    """Only pods of one workload that are stuck alike share a row."""
    groups: defaultdict[object, list[Stuck]] = defaultdict(list)
    for each in answer.stuck:
        groups[each if everything else (each.workload, each.cause, each.detail)].append(each)
    rows = table("POD", "NODE", "CAUSE", "WHY")
    for alike in groups.values():
        pods, nodes = some([each.pod for each in alike], 1), some(sorted({each.node for each in alike}))
        rows.add_row(safe(pods), safe(nodes), Text(alike[0].cause, "red"), safe(alike[0].detail))
    if groups:
        yield Section("Stuck", rows)


def _batches(answer: Answer, everything: bool) -> Iterator[Section]:
    shown, hidden = first(answer.batches, _MOST_NODES, everything)
    rows = table("BATCH", "NODES", numbers=("BATCH",))
    for number, batch in enumerate(shown, 1):
        rows.add_row(str(number), safe(", ".join(batch)))
    yield Section("Batches", rows, hidden, "more row")


def _order(answer: Answer, everything: bool) -> Iterator[Section]:
    if len(answer.nodes) > 1 and answer.order:
        pods, rounds = Counter(move.source for move in answer.moves), {move.source: move.round for move in answer.moves}
        shown, hidden = first(answer.order, _MOST_NODES, everything)
        rows = table("NODE", "PODS", "ROUND", numbers=("PODS", "ROUND"))
        for node in shown:
            rows.add_row(safe(node), f"{pods[node]:,}", str(rounds.get(node, "")))
        yield Section("Nodes, in the order in which they become empty", rows, hidden, "more node")
