"""What the commands share that read or write the descheduler's state."""

import re
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from trimtab.errors import InputError

if TYPE_CHECKING:
    from trimtab.kube.client import Client

T = TypeVar("T")
DEFAULT = "kube-system/trimtab-descheduler"
StateConfigMap = Annotated[
    str,
    typer.Option("--state-configmap", metavar="NAMESPACE/NAME", help="Keeps the descheduler's brake and back-offs."),
]


def checked(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9-]+/[a-z0-9.-]+", name):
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
