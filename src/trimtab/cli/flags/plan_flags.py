"""The flags that shape a plan."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

from typer import Option

from trimtab.cli.flags.goflags import parse_seconds
from trimtab.cli.flags.options import file_name
from trimtab.errors import InputError

if TYPE_CHECKING:
    from trimtab.descheduling.options import PlanOptions
    from trimtab.descheduling.price_list import PriceList

PricesFile = Annotated[
    str | None,
    Option(
        "--prices",
        metavar="FILE",
        parser=file_name,
        help="Hourly: a CSV by instance type, or OpenCost's /metrics.",
    ),
]
NoVerify = Annotated[
    bool, Option("--no-verify", help="Pick as upstream does: no landing check, and no look at budgets.")
]


@dataclass(frozen=True)
class MoveFlags:
    """For any move, also one that a person asks for."""

    surge: Annotated[
        bool | None,
        Option(
            "--surge/--no-surge",
            show_default=False,
            help="Start the replacement first wherever that is safe, or never. By default, only where an eviction "
            "would be an outage or a budget forbids it.",
        ),
    ] = None
    allow_outage: Annotated[
        bool | None,
        Option(
            "--allow-outage/--no-outage",
            show_default=False,
            help="Accept a move that leaves a workload or a Service with no Ready pod, or a set without its majority. "
            "By default only a profile with noOutage: false does, and --no-outage overrules that.",
        ),
    ] = None
    allow_unverified: Annotated[
        bool, Option("--allow-unverified", help="Also evict pods whose landing cannot be predicted (an extender, say).")
    ] = False
    own_scheduler: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A scheduler name that trimtab serves. Repeatable. [default: trimtab]"),
    ] = None

    def options(self) -> "PlanOptions":
        from trimtab.descheduling.options import PlanOptions

        given = PlanOptions(allow_unverified=self.allow_unverified, allow_outage=self.allow_outage, surge=self.surge)
        return replace(given, own_schedulers=frozenset(self.own_scheduler or given.own_schedulers))


@dataclass(frozen=True)
class PlanFlags(MoveFlags):
    """For the moves that a policy picks."""

    allow_pending: Annotated[
        bool,
        Option(
            "--allow-pending",
            help="Evict a rule-breaking pod although nothing fits, one per workload. For autoscalers.",
        ),
    ] = False
    move_jobs: Annotated[bool, Option("--move-jobs", help="Also move the pods of Jobs for balance.")] = False
    steer: Annotated[bool, Option("--steer", help="Choose each landing, and do not just predict the scheduler's.")] = (
        False
    )

    prices: PricesFile = None

    def options(self, no_verify: bool = False) -> "PlanOptions":
        if no_verify and (self.surge or self.steer):
            flag = "--surge" if self.surge else "--steer"
            raise InputError(f"{flag} needs verified moves, so it cannot go with --no-verify")
        given = replace(super().options(), allow_pending=self.allow_pending, move_jobs=self.move_jobs)
        return replace(given, steer=self.steer, verify=not no_verify, prices=price_list(self.prices))


def price_list(path: str | None) -> "PriceList | None":
    from trimtab.analysis.prices import load_prices

    return load_prices(path) if path else None


MinReady = Annotated[
    str, Option(metavar="DURATION", help="How long a replacement must stay Ready before it is counted on.")
]


def min_ready(text: str) -> timedelta:
    if (seconds := parse_seconds("--min-ready", text)) > 3600:
        raise InputError("--min-ready must be at most 1h, for which a move is watched in any case")
    return timedelta(seconds=seconds)
