"""`trimtab place`: where all the pending pods would go."""

from collections.abc import Sequence
from time import perf_counter

from rich.text import Text

from trimtab.cli.flags import options
from trimtab.cli.flags.groups import with_flag_groups
from trimtab.cli.flags.manifest_flags import ManifestFlags
from trimtab.cli.render.output import Format, console, print_document, print_warnings, progress, safe, table
from trimtab.descheduling.wording import count
from trimtab.scheduling.engine import Placement


@with_flag_groups
def command(where: ManifestFlags, output: options.Output = Format.TABLE) -> None:
    """Schedule all pending pods in queue order, each seeing those before it. Nothing is bound.

    Workloads among the files that were never applied add their pods, or are rolled out.
    """
    setup, began = where.setup(plans=False), perf_counter()
    (cluster, engine, _, warnings), applied = where.load_applied(setup)
    print_warnings([*warnings, *engine.doubts(cluster.waiting.values(), cluster)])
    loaded, total = perf_counter(), len(cluster.waiting)
    placements = list(applied.placements)
    with progress("Placing") as show:
        for placement in engine.place(cluster):
            placements.append(placement)
            if len(placements) % 200 == 0:
                show(f"Placing: {len(placements):,} of {total:,}")
    seconds = {"load": round(loaded - began, 4), "decide": round(perf_counter() - loaded, 4)}
    if output == Format.TABLE:
        _print_table(placements)
        for note in applied.notes:
            console().print(safe(note))
    else:
        about = {"notes": applied.notes, "refused": applied.refused} if applied.notes else {}
        print_document({"placements": [each.to_document() for each in placements], "seconds": seconds} | about, output)


def _print_table(placements: Sequence[Placement]) -> None:
    terminal = console()
    if not placements:
        terminal.print("No pod is pending.")
        return
    shown = table("Pod", "Node", "")
    for pod, node, message, victims in placements:
        note = f"preempts {', '.join(victim.key for victim in victims)}" if victims else message or ""
        shown.add_row(safe(pod.key), Text(safe(node), "green") if node else Text("Pending", "red"), safe(note))
    placed = sum(each.node is not None for each in placements)
    terminal.print(shown)
    terminal.print(f"\n{placed:,} of {count(len(placements), 'pending pod')} placed.")
