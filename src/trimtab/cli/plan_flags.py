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
NoOutage = Annotated[
    bool,
    typer.Option(
        "--no-outage", help="Refuse a move that leaves a workload with no Ready pod. The built-in policy implies it."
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
    bool, typer.Option("--surge", help="Start the replacement first, for a Deployment's pod where that is safe.")
]
Steer = Annotated[bool, typer.Option("--steer", help="Choose each landing, and do not just predict the scheduler's.")]


def plan_options(
    allow_unverified: bool,
    allow_pending: bool,
    move_jobs: bool,
    own_scheduler: list[str] | None,
    no_verify: bool,
    no_outage: bool = False,
    *,
    surge: bool = False,
    steer: bool = False,
) -> "PlanOptions":
    from trimtab.descheduling.options import PlanOptions

    if no_verify and (surge or steer):
        raise InputError(f"--{'surge' if surge else 'steer'} needs verified moves, so it cannot go with --no-verify")
    own = frozenset(own_scheduler) if own_scheduler else PlanOptions().own_schedulers
    return PlanOptions(
        not no_verify, allow_unverified, allow_pending, move_jobs, own, no_outage=no_outage, surge=surge, steer=steer
    )
