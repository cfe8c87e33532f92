"""Sees to it that no pod stays at trimtab's scheduling gate, whoever put it there and whatever became of them."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta

from trimtab.cluster.state import Cluster
from trimtab.kube.client import STRATEGIC_PATCH, Client
from trimtab.kube.errors import ApiError, KubeError
from trimtab.kube.resources import PODS
from trimtab.live.logs import Log
from trimtab.live.moves.ways.webhook import GATE, Webhook
from trimtab.objects.pod import Pod

LONGEST_SECONDS = 5
_CREATION = timedelta(seconds=2)  # from the webhook's answer until a watch shows the pod
_log = Log(__name__)


class Gates:
    """Its client needs no Lease: lifting a gate only gives a pod back to its scheduler."""

    def __init__(self, client: Client, cluster: Cluster) -> None:
        self._client, self._cluster = client, cluster
        self._first_seen: dict[str, float] = {}
        self.steer: Callable[[Pod], Awaitable[bool]] | None = None
        """Is offered each pod that has waited too long, and says whether it has lifted the gate."""

    def gated(self) -> list[Pod]:
        return [pod for pod in self._cluster.waiting.values() if GATE in pod.gates]

    async def lift(self, pod: Pod) -> None:
        patch = {"metadata": {"uid": pod.uid}, "spec": {"schedulingGates": [{"name": GATE, "$patch": "delete"}]}}
        try:
            await self._client.request("PATCH", PODS.path(pod.key), patch, content_type=STRATEGIC_PATCH, timeout=5)
        except KubeError as error:
            if not (isinstance(error, ApiError) and error.status == 404):
                _log.error("Cannot lift a scheduling gate", pod=pod.key, error=error)

    async def sweep(self, older_than: float = 0) -> None:
        """Age is counted on this process's clock, from when it first saw the pod."""
        now, pods = time.monotonic(), self.gated()
        self._first_seen = {pod.uid: self._first_seen.get(pod.uid, now) for pod in pods}
        for pod in [pod for pod in pods if now - self._first_seen[pod.uid] >= older_than]:
            self._first_seen[pod.uid] = now
            if not (self.steer and await self.steer(pod)):
                _log.warning("Lifting a scheduling gate that was left behind", pod=pod.key)
                await self.lift(pod)

    async def watch_over(self) -> None:
        while True:
            await self.sweep(LONGEST_SECONDS)
            await asyncio.sleep(1)

    async def close(self, webhook: Webhook) -> None:
        """For a process that ends. A pod that was gated a moment ago may not have been seen yet."""
        webhook.is_open = False
        await asyncio.sleep((webhook.last_gated + _CREATION - datetime.now(UTC)).total_seconds())
        await self.sweep()
