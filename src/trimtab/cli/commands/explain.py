"""`trimtab explain`: every node's verdict for a pod."""

from typing import Annotated

import typer

from trimtab.analysis.remedies.search import Adviser
from trimtab.analysis.selection import pod_named
from trimtab.cli.flags import options
from trimtab.cli.flags.groups import with_flag_groups
from trimtab.cli.flags.manifest_flags import ManifestFlags
from trimtab.cli.render.explain import describe
from trimtab.cli.render.output import Format, console, print_document, print_warnings, safe


@with_flag_groups
def command(
    where: ManifestFlags,
    pods: Annotated[list[str] | None, typer.Argument(metavar="[NAMESPACE/POD]...", show_default=False)] = None,
    all_nodes: Annotated[bool, typer.Option("--all-nodes", help="List every node in the tables.")] = False,
    output: options.Output = Format.TABLE,
) -> None:
    """Show every node's verdict for a pod: the filter that rejects it, or each plugin's score.

    With no name, explains each pending pod, each against the same cluster. A running pod is decided afresh, as if
    it were gone. For a pod that fits nowhere, it shows the smallest changes that would let it fit.
    """
    (cluster, engine, time, warnings), applied = where.load_applied(where.setup(plans=False))
    chosen = [pod_named(name, cluster) for name in pods] if pods else engine.queue(cluster)
    print_warnings([*warnings, *engine.doubts(chosen, cluster)])
    print_warnings(f"{pod.key} is {why}" for pod in chosen if (why := engine.profile_for(pod).held_back(pod)))
    decisions = (engine.explain(pod, cluster) for pod in chosen)
    advise = Adviser(cluster, engine, time).advise
    if output != Format.TABLE:
        print_document({"pods": [each.to_document() | advise(each).to_document() for each in decisions]}, output)
        return
    terminal = console()
    for note in applied.notes:
        terminal.print(safe(note))
    if not chosen:
        terminal.print("No pod is pending. To explain a running one, name it: trimtab explain NAMESPACE/POD")
    for number, decision in enumerate(decisions):
        for block in ([""] if number else []) + list(describe(decision, all_nodes, advise(decision))):
            terminal.print(block)
