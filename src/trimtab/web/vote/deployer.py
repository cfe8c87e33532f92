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
NO_VOTES = "nobody had chosen a node that fits"


class Landing(NamedTuple):
    pod: str
    node: str | None
    message: str | None = None
    """Why it has no node yet, or why that node is not the room's choice."""


def favourites(tally: Mapping[str, int], obstacles: Mapping[str, str]) -> set[str]:
    """The most chosen of the nodes that fit. With no vote for any of those, there are none."""
    fitting = {name: votes for name, votes in tally.items() if votes and name not in obstacles}
    most = max(fitting.values(), default=0)
    return {name for name, votes in fitting.items() if votes == most}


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
