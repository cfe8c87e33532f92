"""Writes the PodScheduled condition and the nominated node of pods that stay Pending. Only the latest is written."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from trimtab.kube.client import STRATEGIC_PATCH, Client
from trimtab.kube.errors import ApiError, KubeError
from trimtab.kube.pacing import backoff
from trimtab.kube.resources import PODS
from trimtab.live.logs import Log
from trimtab.objects.pod import Pod

_MOST_FAILURES = 8
_log = Log(__name__)


@dataclass(slots=True)
class Status:
    uid: str
    reason: str
    message: str
    readable: bool = True
    failures: int = 0


Lookup = Callable[[str], tuple[Pod, Pod] | None]
"""A pod as we hold it to be, and as the server last showed it."""


def condition(type: str, status: str, reason: str, message: str, *, changed: bool = True) -> dict[str, str]:
    since = {"lastTransitionTime": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"} if changed else {}
    return {"type": type, "status": status, "reason": reason, "message": message, **since}


class Statuses:
    def __init__(self, client: Client, lookup: Lookup) -> None:
        self._client, self._lookup = client, lookup
        self._wanted: dict[str, Status] = {}
        self._due: asyncio.Queue[str] = asyncio.Queue()

    def set(self, key: str, status: Status) -> None:
        if key not in self._wanted:
            self._due.put_nowait(key)
        self._wanted[key] = status

    async def work(self) -> None:
        while True:
            key = await self._due.get()
            status = self._wanted[key]
            try:
                if patch := self._patch(key, status):
                    await self._client.request("PATCH", PODS.path(key, "status"), patch, content_type=STRATEGIC_PATCH)
            except KubeError as error:
                if self._worth_retrying(key, status, error):
                    asyncio.get_running_loop().call_later(backoff(status.failures), self._due.put_nowait, key)
                    continue
            if self._wanted[key] is status:
                del self._wanted[key]
            else:
                self._due.put_nowait(key)

    def _patch(self, key: str, status: Status) -> dict[str, Any] | None:
        """It names the pod's version, or a slow write could call a pod unschedulable that has been bound since."""
        fresh = condition("PodScheduled", "False", status.reason, status.message)
        if not status.readable:  # so we never bind it
            return {"metadata": {"uid": status.uid}, "status": {"conditions": [fresh]}}
        if (found := self._lookup(key)) is None:
            return None
        pod, real = found
        if pod.uid != status.uid or not pod.waiting:
            return None
        change: dict[str, Any] = {}
        old = real.condition("PodScheduled")
        if old is None or old.status != "False":
            change["conditions"] = [fresh]
        elif (old.reason, old.message) != (status.reason, status.message):
            change["conditions"] = [condition("PodScheduled", "False", status.reason, status.message, changed=False)]
        if pod.nominated_node != real.nominated_node:
            change["nominatedNodeName"] = pod.nominated_node or None
        return {"metadata": {"resourceVersion": real.resource_version}, "status": change} if change else None

    def _worth_retrying(self, key: str, status: Status, error: KubeError) -> bool:
        code = error.status if isinstance(error, ApiError) else 0
        status.failures += 1
        if code in (404, 422):  # the pod is gone, or another has its name
            return False
        if code == 403 or status.failures > _MOST_FAILURES:
            _log.warning("Cannot write a pod's status", pod=key, error=error)
            return False
        return True
