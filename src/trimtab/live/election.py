"""Leader election: one replica works while the others stand by."""

import asyncio
import math
import random
import socket
import time
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from trimtab.errors import InputError
from trimtab.kube.client import Client
from trimtab.kube.errors import ApiError, KubeError, NotLeader
from trimtab.kube.lease import Lease
from trimtab.live.lifecycle import background
from trimtab.live.logs import Log

T = TypeVar("T")
_JITTER = 1.2
_log = Log(__name__)


@dataclass(frozen=True, slots=True)
class Election:
    """Times are in seconds."""

    namespace: str
    name: str
    lease_duration: float = 15
    renew_deadline: float = 10
    retry_period: float = 2

    def __post_init__(self) -> None:
        if not self.lease_duration > self.renew_deadline > _JITTER * self.retry_period > 0:
            raise InputError(
                "leader election needs lease duration > renew deadline > 1.2 x retry period > 0, not "
                f"{self.lease_duration:g}s, {self.renew_deadline:g}s and {self.retry_period:g}s"
            )
        if not self.namespace or not self.name or "/" in self.namespace + self.name:
            raise InputError(f"leader election: {self.key!r} is not the namespace and name of a Lease")

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"


class Elector:
    """Guards every write of `client`. With no election, this replica always leads."""

    def __init__(self, client: Client, election: Election | None) -> None:
        self.identity = f"{socket.gethostname()}_{uuid.uuid4()}"
        self._client, self._election = client, election
        self._safe_until = -math.inf if election else math.inf
        self._last_error = ""
        client.before_write = self.check

    @property
    def is_leader(self) -> bool:
        """Goes by the clock, so a process that was paused knows on waking, before any task has run."""
        return time.monotonic() < self._safe_until

    def check(self) -> None:
        if not self.is_leader:
            raise NotLeader("this replica does not hold the Lease")

    async def lead(self, work: Callable[[], Awaitable[T]]) -> T:
        """Runs `work` as the leader. If the Lease is lost, `work` is cancelled, and called anew once it is regained.

        When `work` ends, or this is cancelled, the Lease is released.
        """
        if not (election := self._election):
            return await work()
        async with self._client.sibling() as own_connection:
            lease = Lease(own_connection, election.key, self.identity, election.lease_duration)
            try:
                while True:
                    await self._acquire(lease, election)
                    with suppress(NotLeader):
                        async with background(self._renew(lease, election)):
                            return await work()
                    self._safe_until = -math.inf
                    _log.warning("Lost the Lease; standing by", lease=election.key)
            finally:
                await self._release(lease, election)

    async def _acquire(self, lease: Lease, election: Election) -> None:
        announced = ""
        while not await self._try(lease, election, election.renew_deadline / 2):
            if lease.holder not in (announced, self.identity, ""):
                announced = lease.holder
                _log.info("Standing by", lease=election.key, leader=announced)
            await asyncio.sleep(election.retry_period * random.uniform(1, _JITTER))
        _log.info("Became the leader", lease=election.key, identity=self.identity)

    async def _renew(self, lease: Lease, election: Election) -> None:
        while lease.holder == self.identity:
            await asyncio.sleep(min(election.retry_period, self._safe_until - time.monotonic()))
            self.check()
            await self._try(lease, election, min(election.renew_deadline / 2, self._safe_until - time.monotonic()))
        self._safe_until = -math.inf
        self.check()

    async def _try(self, lease: Lease, election: Election, timeout: float) -> bool:
        started = time.monotonic()  # The others count our term from later than this.
        try:
            async with asyncio.timeout(timeout):
                held = await lease.try_to_hold()
        except (KubeError, TimeoutError) as error:
            # Once it has worked, a refusal is likelier an API server that is still starting than a missing right.
            if isinstance(error, ApiError) and error.status in (403, 404, 422) and not lease.holder:
                raise KubeError(f"cannot use the Lease {election.key}: {error.message}") from error
            if (cause := str(error) or "no answer in time") != self._last_error:
                _log.warning("Cannot reach the Lease", lease=election.key, error=cause)
            self._last_error = cause
            return False
        self._last_error = ""
        if held:
            self._safe_until = started + election.renew_deadline
        return held

    async def _release(self, lease: Lease, election: Election) -> None:
        self._safe_until = -math.inf
        if lease.holder != self.identity:
            return
        try:
            async with asyncio.timeout(10):
                await lease.release()
            _log.info("Released the Lease", lease=election.key)
        except (KubeError, TimeoutError) as error:
            _log.warning("Cannot release the Lease; it will expire", lease=election.key, error=error)
