"""The flags that `plan` and `descheduler` share."""

from typing import TYPE_CHECKING, Annotated

import typer

from trimtab.errors import InputError

if TYPE_CHECKING:
    from trimtab.descheduling.options import PlanOptions

AllowUnverified = Annotated[
    bool,
    typer.Option("--allow-unverified", help="Also evict pods whose landing cannot be predicted (an extender, say)."),
]
AllowPending = Annotated[
    bool,
    typer.Option(
        "--allow-pending", help="Evict a rule-breaking pod although nothing fits, one per workload. For autoscalers."
    ),
]
MoveJobs = Annotated[bool, typer.Option("--move-jobs", help="Also move the pods of Jobs for balance.")]
AllowOutage = Annotated[
    bool | None,
    typer.Option(
        "--allow-outage/--no-outage",
        show_default=False,
        help="Accept a move that leaves a workload or a Service with no Ready pod, or a set without its majority. "
        "By default only a profile with noOutage: false does, and --no-outage overrules that.",
    ),
]
OwnScheduler = Annotated[
    list[str] | None,
    typer.Option(
        "--own-scheduler", metavar="NAME", help="A scheduler name that trimtab serves. Repeatable. [default: trimtab]"
    ),
]
NoVerify = Annotated[
    bool, typer.Option("--no-verify", help="Pick as upstream does: no landing check, and no look at budgets.")
]
Surge = Annotated[
    bool | None,
    typer.Option(
        "--surge/--no-surge",
        show_default=False,
        help="Start the replacement first wherever that is safe, or never. By default, only where an eviction would "
        "be an outage or a budget forbids it.",
    ),
]
Steer = Annotated[bool, typer.Option("--steer", help="Choose each landing, and do not just predict the scheduler's.")]


def plan_options(
    allow_unverified: bool,
    allow_pending: bool,
    move_jobs: bool,
    own_scheduler: list[str] | None,
    no_verify: bool,
    allow_outage: bool | None = None,
    *,
    surge: bool | None = None,
    steer: bool = False,
) -> "PlanOptions":
    from trimtab.descheduling.options import PlanOptions

    if no_verify and (surge or steer):
        raise InputError(f"--{'surge' if surge else 'steer'} needs verified moves, so it cannot go with --no-verify")
    own = frozenset(own_scheduler) if own_scheduler else PlanOptions().own_schedulers
    return PlanOptions(
        not no_verify, allow_unverified, allow_pending, move_jobs, own, allow_outage, surge=surge, steer=steer
    )
