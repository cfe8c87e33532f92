"""A Lease, taken and renewed by the rules of client-go's elector, so that either program can follow the other."""

import math
import time
from datetime import UTC, datetime
from typing import Any

from trimtab.kube.client import Client
from trimtab.kube.errors import ApiError
from trimtab.kube.resources import LEASES


def micro_time() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


class Lease:
    def __init__(self, client: Client, key: str, identity: str, duration: float) -> None:
        self._client, self._key, self._identity, self._duration = client, key, identity, duration
        self._spec: dict[str, Any] = {}
        self._changed_at = 0.0

    @property
    def holder(self) -> str:
        """As last seen."""
        return self._spec.get("holderIdentity") or ""

    async def try_to_hold(self) -> bool:
        """Takes or renews it, unless another holder's time is still running."""
        lease = await self._read()
        ours = self.holder == self._identity
        # Clocks differ between machines, so a term runs from when we saw it begin, never from its `renewTime`.
        if self.holder and not ours and time.monotonic() < self._changed_at + self._spec.get("leaseDurationSeconds", 0):
            return False
        now = micro_time()
        spec = {"holderIdentity": self._identity, "leaseDurationSeconds": math.ceil(self._duration), "renewTime": now}
        if not ours:
            spec |= {"acquireTime": now, "leaseTransitions": self._spec.get("leaseTransitions", 0) + 1 if lease else 0}
        return await self._write(lease, spec)

    async def release(self) -> None:
        lease = await self._read()
        if self.holder == self._identity:
            await self._write(lease, {"holderIdentity": "", "leaseDurationSeconds": 1, "renewTime": micro_time()})

    async def _read(self) -> dict[str, Any] | None:
        try:
            answer = await self._client.request("GET", LEASES.path(self._key), retries=0)
        except ApiError as error:
            if error.status != 404:
                raise
            return None  # If it was deleted under a holder, that holder's term still runs out first.
        lease = self._client.decode(answer, dict[str, Any])
        self._observe(lease.get("spec", {}))
        return lease

    def _observe(self, spec: dict[str, Any]) -> None:
        if spec != self._spec:
            self._spec, self._changed_at = spec, time.monotonic()

    async def _write(self, lease: dict[str, Any] | None, changes: dict[str, Any]) -> bool:
        """The resource version in `lease` makes this a compare-and-swap."""
        namespace, name = self._key.split("/")
        spec = self._spec | changes
        method, key = ("PUT", self._key) if lease else ("POST", f"{namespace}/")
        body = (lease or {"metadata": {"name": name}}) | {"spec": spec}
        try:
            await self._client.request(method, LEASES.path(key), body, retries=0)
        except ApiError as error:
            if error.status != 409:
                raise
            return False
        self._observe(spec)
        return True
