"""Releases pods and gives them back, as the ledger says. Each write names a version, so replicas may both try."""

import asyncio
from collections.abc import Awaitable
from datetime import datetime

from trimtab.descheduling.interception.judge import MARGIN
from trimtab.descheduling.interception.upkeep import Chores
from trimtab.descheduling.release import Release
from trimtab.kube.client import Client
from trimtab.kube.errors import ApiError, KubeError
from trimtab.live.logs import Log
from trimtab.live.mirror import Mirror
from trimtab.live.moves.ways.surges import Surges
from trimtab.live.moves.ways.way import Needs
from trimtab.live.state.store import Store
from trimtab.objects.pod import Pod

_log = Log(__name__)


class Releases(Surges):
    def __init__(self, client: Client, mirror: Mirror, store: Store, owner: str) -> None:
        super().__init__(client, mirror, store, owner, _never)
        self.refused: set[str] = set()
        """The UIDs of pods that the API server would not have released, until the ledger knows."""
        self._due: set[str] = set()

    def pods(self) -> list[Pod]:
        """Those that the view shows as released, by anyone."""
        return [pod for key in self.released() if (pod := self._cluster.pods.get(key)) and Release.on(pod)]

    async def do(self, chores: Chores) -> None:
        self._due = {pod.uid for pod in chores.give_back}
        await asyncio.gather(
            *(self._release(pod, claim.until + MARGIN) for pod, claim in chores.release if pod.uid not in self.refused),
            *(_tried(self.unmark(pod), "Cannot take the autoscalers' marks off a pod", pod) for pod in chores.unmark),
            self.undo(Needs()),
        )

    async def _release(self, pod: Pod, until: datetime) -> None:
        error = await _tried(self.release(pod, until, self._client), "Cannot release a pod", pod)
        if error is None:
            _log.info("Released a pod, so that its replacement starts", pod=pod.key)
        elif isinstance(error, ApiError) and error.definite and error.status not in (404, 409, 429):
            self.refused.add(pod.uid)

    async def _is_ours_to_undo(self, pod: Pod, release: Release) -> bool:
        return pod.uid in self._due


async def _never() -> None:
    return None


async def _tried(write: Awaitable[None], complaint: str, pod: Pod) -> KubeError | None:
    """A conflict means that another replica was first, or that the view is behind. The next round sees to that."""
    try:
        await write
    except KubeError as error:
        if not (isinstance(error, ApiError) and error.status in (404, 409)):
            _log.error(complaint, pod=pod.key, error=error)
        return error
    return None
