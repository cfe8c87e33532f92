"""`trimtab drain`."""

import shlex
import shutil
from dataclasses import replace
from enum import StrEnum
from typing import Annotated

import typer
from msgspec import structs

from trimtab.analysis.drain.answer import Answer
from trimtab.analysis.drain.check import check_drain
from trimtab.analysis.drain.policies import Emptied
from trimtab.analysis.drain.progress import unfinished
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
    batch: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Empty N nodes at a time, and wait for room between batches."),
    ] = None,
    on_empty: Annotated[
        str | None,
        typer.Option(metavar="COMMAND", help="With --batch, run this for each emptied node, with its name added."),
    ] = None,
    allow_pending: Annotated[
        bool,
        typer.Option(
            "--allow-pending",
            help="Evict a pod that is tied to its node, and leave it Pending. Let a surge wait for an autoscaler.",
        ),
    ] = False,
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
    if batch and pod_selector is not None:
        raise InputError("--batch replaces whole nodes, so it cannot go with --pod-selector")
    consent = structs.replace(asked.consent(force), allow_pending=allow_pending)
    arguments = () if on_empty is None else _arguments(on_empty, batch)
    run = f"drain {sorted(nodes or ())} {labels} {zone}"

    def emptied(cluster: Cluster) -> Emptied:
        if batch and (left := unfinished(run, cluster)) is not None:
            return Emptied(left, pods, batch, resumed=True)
        return Emptied(nodes_chosen(nodes or (), labels, zone, cluster), pods, batch or 0)

    if check:
        cluster, engine, time, warnings = where.load(where.setup(surge=asked.surge))
        stored, notes, unread = state_flags.stored_state(where, state_flags.checked(asked.state_configmap))
        with progress("Checking"):
            checked = Request(Policy(), engine, asked.options(), stored)
            answer = check_drain(checked, cluster, emptied(cluster), consent, time)
        answer = replace(answer, notes=(*notes, *answer.notes), warnings=(*unread, *warnings, *answer.warnings))
        _show(answer, output, everything)
        raise typer.Exit(0 if answer.safe else 1)

    from trimtab.live.requests.draining import check_live, drain
    from trimtab.live.requests.replacing import Pool, replace_pool

    request = asked.connection(run, where, timeout)
    answer = request_flags.run(check_live(request, emptied, consent), "nothing was moved")
    _show(answer, output, everything)
    if not (answer.safe or partial):
        raise TrimtabError("nothing was cordoned or moved; with --partial, the pods that can move do")
    named, then = some(answer.nodes) or "no more nodes", f", running {on_empty} for each emptied node" * bool(arguments)
    question = f"Cordon {named} on {request.server} and move {count(len(answer.moves), 'pod')}{then}?"
    request_flags.ask(question, asked.yes)
    if batch:
        draining = replace_pool(request, Pool(run, batch, arguments), consent, answer)
    else:
        draining = drain(request, Emptied(answer.nodes, pods), consent, answer)
    moved = request_flags.run(draining, "the nodes stay cordoned, and running the drain again goes on from here")
    request_flags.say(f"Drained {named}: {count(len(moved), 'pod')} moved.")


def _arguments(command: str, batch: int | None) -> tuple[str, ...]:
    """Quotes group words, and nothing else is special."""
    if not batch:
        raise InputError("--on-empty goes only with --batch")
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InputError(f"--on-empty: {str(error).lower()}") from None
    if not words:
        raise InputError("--on-empty: the command is empty")
    if not shutil.which(words[0]):
        raise InputError(f"--on-empty: {words[0]!r} is not a program that can be run")
    return tuple(words)


def _show(answer: Answer, output: Format, everything: bool) -> None:
    print_warnings(answer.warnings)
    if output in (Format.TABLE, Format.MARKDOWN):
        print_answer(answer, everything=everything, markdown=output is Format.MARKDOWN)
    else:
        print_document(answer.to_document(), output)
