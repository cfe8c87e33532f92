"""What happens when the presenter presses Deploy: in the engine, or on a real cluster."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any, NamedTuple, Protocol

from trimtab.objects.pod import Pod
from trimtab.web.vote.ballot import Ballot

CONTAINER: dict[str, Any] = {
    "name": "main",
    "image": "registry.k8s.io/pause:3.10",
    "resources": {"requests": {"cpu": "250m", "memory": "128Mi"}},
}


class Landing(NamedTuple):
    pod: str
    node: str | None
    message: str | None = None
    """Why it has no node yet."""


class Deployer(Protocol):
    real: bool

    def running(self, ballot: Ballot) -> AbstractAsyncContextManager[None]:
        """Spans the vote, and takes away what it left in the cluster."""

    async def deploy(self, tally: Mapping[str, int]) -> None: ...

    def landings(self) -> list[Landing]:
        """Oldest first."""

    def guests(self) -> Sequence[Pod]:
        """The pods that have landed and that the cluster does not hold."""

    def obstacles(self) -> dict[str, str]:
        """For each node that the next pod does not fit, why."""
