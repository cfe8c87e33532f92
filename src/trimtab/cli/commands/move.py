"""`trimtab move`."""

from typing import Annotated

import typer

from trimtab.cli.flags import options, request_flags
from trimtab.cli.flags.groups import with_flag_groups
from trimtab.cli.render.output import print_warnings, safe
from trimtab.descheduling.plan import Confidence, Method, Move
from trimtab.live.requests.moving import check_live, move_pod


@with_flag_groups
def command(
    asked: request_flags.RequestFlags,
    where: options.LiveFlags,
    pod: Annotated[str, typer.Argument(metavar="NAMESPACE/POD", show_default=False)],
    to: Annotated[
        str | None, typer.Option("--to", metavar="NODE", help="Refuse unless the scheduler would choose this node.")
    ] = None,
) -> None:
    """Move one pod to another node, and follow it until its replacement is Ready.

    It says what it will do, and asks. Ctrl-C undoes a surge. Exits 1 if the move is refused or fails.
    """
    consent, key = asked.consent(), pod if "/" in pod else f"default/{pod}"
    request = asked.connection(f"move {key}", where)
    chosen, plan = request_flags.run(check_live(request, key, to, consent), "nothing was moved")
    print_warnings(plan.warnings)
    print(*map(safe, _intention(plan.moves[0])), sep="\n")
    request_flags.ask(f"Move it, on {request.server}?", asked.yes)
    stopped = "a surge is undone, while a pod that was evicted is left to its controller"
    new = request_flags.run(move_pod(request, chosen, consent, plan.moves[0]), stopped)
    print(safe(f"Moved: {new.key} is {'Ready' if new.ready else 'not Ready'} on {new.node_name}."))


def _intention(move: Move) -> list[str]:
    others = " or a node that ties with it" if len(move.among) > 1 else ""
    unknown = move.certainty is Confidence.UNVERIFIED
    landing = "a node that cannot be predicted" if unknown else f"{move.to}{others} ({move.confidence})"
    lines = [f"{move.pod}, of {move.workload}, moves from {move.source} to {landing}: {move.reason}."]
    if move.method is Method.SURGE:
        return [*lines, "Its replacement starts first, and it is evicted once that is Ready."]
    lines.append(f"It is evicted first{f' (no surge: {move.no_surge})' if move.no_surge else ''}.")
    if move.outage:
        lines.append(f"That is an OUTAGE until the replacement is Ready: {move.harm}.")
    return lines
