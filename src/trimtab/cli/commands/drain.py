"""`trimtab drain`."""

from dataclasses import replace
from enum import StrEnum
from typing import Annotated

import typer

from trimtab.analysis.drain.answer import Answer
from trimtab.analysis.drain.check import check_drain
from trimtab.analysis.drain.policies import Emptied
from trimtab.analysis.selection import nodes_chosen, selector_of
from trimtab.cli.flags import options, request_flags, state_flags
from trimtab.cli.flags.groups import with_flag_groups
from trimtab.cli.render.drain import print_answer
from trimtab.cli.render.output import print_document, print_warnings, progress
from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.policy.reading import Policy
from trimtab.descheduling.wording import count, some
from trimtab.errors import InputError, TrimtabError
from trimtab.objects.selectors import EVERYTHING


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    YAML = "yaml"
    MARKDOWN = "markdown"


@with_flag_groups
def command(
    asked: request_flags.RequestFlags,
    where: options.ClusterFlags,
    nodes: Annotated[list[str] | None, typer.Argument(metavar="[NODE]...", show_default=False)] = None,
    selector: Annotated[str | None, typer.Option("--selector", "-l", help="Drain the nodes with these labels.")] = None,
    zone: Annotated[str | None, typer.Option("--zone", metavar="ZONE", help="Drain the nodes of this zone.")] = None,
    check: Annotated[bool, typer.Option("--check", "--dry-run", help="Only answer, and write nothing.")] = False,
    partial: Annotated[bool, typer.Option("--partial", help="If some pods are stuck, move the others.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Also delete pods that no controller replaces.")] = False,
    ignore_daemonsets: Annotated[bool, typer.Option("--ignore-daemonsets", help="They always are.")] = False,
    pod_selector: Annotated[str | None, typer.Option(metavar="SELECTOR", help="Move only these pods.")] = None,
    timeout: Annotated[str, typer.Option(metavar="DURATION", help="No move starts later. 0 is no limit.")] = "0",
    everything: Annotated[bool, typer.Option("--all", help="List every pod and node in the tables.")] = False,
    output: Annotated[Format, typer.Option("-o", "--output", help="How to print the check.")] = Format.TABLE,
) -> None:
    """Check that nodes can be emptied, then cordon them and move their pods off, under the brake.

    Nothing starts if a pod would be stuck, unless --partial is given. Exits 1 if a pod is stuck or a move failed.
    """
    if bool(nodes) == (selector is not None or zone is not None):
        raise InputError("name the nodes, or choose them with --selector and --zone, but not both")
    if not check and (where.files or where.now):
        raise InputError(f"{'-f' if where.files else '--now'} goes only with --check: a drain needs the live cluster")
    labels = None if selector is None else selector_of("--selector", selector)
    pods = EVERYTHING if pod_selector is None else selector_of("--pod-selector", pod_selector)
    consent = asked.consent(force)

    def emptied(cluster: Cluster) -> Emptied:
        return Emptied(nodes_chosen(nodes or (), labels, zone, cluster), pods)

    if check:
        cluster, engine, time, warnings = where.load(where.setup(surge=asked.surge))
        stored, notes = state_flags.stored_state(where, state_flags.checked(asked.state_configmap))
        with progress("Checking"):
            checked = Request(Policy(), engine, asked.options(), stored)
            answer = check_drain(checked, cluster, emptied(cluster), consent, time)
        answer = replace(answer, notes=(*notes, *answer.notes), warnings=(*warnings, *answer.warnings))
        _show(answer, output, everything)
        raise typer.Exit(0 if answer.safe else 1)

    from trimtab.live.requests.draining import check_live, drain

    request = asked.connection(f"drain {sorted(nodes or ())} {labels} {zone}", where, timeout)
    answer = request_flags.run(check_live(request, emptied, consent), "nothing was moved")
    _show(answer, output, everything)
    if not (answer.safe or partial):
        raise TrimtabError("nothing was cordoned or moved; with --partial, the pods that can move do")
    request_flags.ask(
        f"Cordon {some(answer.nodes)} on {request.server} and move {count(len(answer.moves), 'pod')}?", asked.yes
    )
    draining = drain(request, Emptied(answer.nodes, pods), consent, answer)
    moved = request_flags.run(draining, "the nodes stay cordoned, and running the drain again goes on from here")
    request_flags.say(f"Drained {some(answer.nodes)}: {count(len(moved), 'pod')} moved.")


def _show(answer: Answer, output: Format, everything: bool) -> None:
    print_warnings(answer.warnings)
    if output in (Format.TABLE, Format.MARKDOWN):
        print_answer(answer, everything=everything, markdown=output is Format.MARKDOWN)
    else:
        print_document(answer.to_document(), output)
