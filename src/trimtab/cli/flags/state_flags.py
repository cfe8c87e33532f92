"""What the commands share that read or write the descheduler's state."""

import re
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from trimtab.cli.flags.options import ClusterFlags
from trimtab.errors import InputError

if TYPE_CHECKING:
    from trimtab.descheduling.cycle.state import State
    from trimtab.kube.client import Client

T = TypeVar("T")
Name = TypeVar("Name", str, str | None)
DEFAULT = "kube-system/trimtab-descheduler"
StateConfigMap = Annotated[
    str,
    typer.Option("--state-configmap", metavar="NAMESPACE/NAME", help="Keeps the descheduler's brake and back-offs."),
]
FoundConfigMap = Annotated[
    str | None,
    typer.Option(
        "--state-configmap",
        metavar="NAMESPACE/NAME",
        help=f"Keeps the descheduler's brake. The default is that of the chart's descheduler, else {DEFAULT}.",
    ),
]


def checked(name: Name) -> Name:
    if name is not None and not re.fullmatch(r"[a-z0-9-]+/[a-z0-9.-]+", name):
        raise InputError(f"--state-configmap must be NAMESPACE/NAME, not {name!r}")
    return name


def with_client(kubeconfig: str | None, context: str | None, work: "Callable[[Client], Awaitable[T]]") -> T:
    import asyncio

    from trimtab.kube.client import Client
    from trimtab.kube.credentials import load_credentials

    async def run() -> T:
        async with Client(credentials) as client:
            return await work(client)

    credentials = load_credentials(kubeconfig, context)
    return asyncio.run(run())


def stored_state(where: ClusterFlags, given: str | None) -> "tuple[State, tuple[str, ...], tuple[str, ...]]":
    """What a cycle on this cluster would start from, with notes and warnings. A dump has none."""
    from trimtab.descheduling.cycle.state import State

    if where.files:
        return State(), (), ()
    from trimtab.live.state.reading import find_and_read_state

    return with_client(where.kubeconfig, where.context, lambda client: find_and_read_state(client, given))
