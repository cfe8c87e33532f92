"""Cordons nodes and empties them. All that it knows is in the cluster, so running it again goes on from there."""

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from trimtab.analysis.drain.answer import Answer
from trimtab.analysis.drain.check import check_drain
from trimtab.analysis.drain.exits import terminating
from trimtab.analysis.drain.operators import AWAITS_OPERATOR
from trimtab.analysis.drain.policies import Consent, Emptied, drain_policy
from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.plan import Move, Skip
from trimtab.descheduling.wording import count, some
from trimtab.errors import TrimtabError
from trimtab.kube.client import MERGE_PATCH
from trimtab.kube.errors import ApiError, MissingRights
from trimtab.kube.resources import Resource
from trimtab.live.requests.session import CATCH_UP_SECONDS, Connection, Session
from trimtab.objects.kinds import KINDS

_NODES = Resource.of(KINDS["Node"])


async def check_live(connection: Connection, emptied: Callable[[Cluster], Emptied], consent: Consent) -> Answer:
    def assess(request: Request, cluster: Cluster, now: datetime) -> Answer:
        return check_drain(request, cluster, emptied(cluster), consent, now)

    async with connection.connected() as session:
        return await session.look(assess, lambda answer: {each.workload for each in answer.stuck})


async def drain(connection: Connection, emptied: Emptied, consent: Consent, agreed: Answer) -> list[Move]:
    """Raises unless the nodes end up empty."""
    async with connection.connected() as session:
        draining = Draining(session, consent, agreed)
        await session.heed_brake()
        await draining.cordon(emptied.nodes)
        await draining.empty(emptied)
        return session.narrator.moves


class StillHeld(TrimtabError):
    """Some pods did not move, though no move failed."""


class Draining:
    """The steps of a drain that a person has agreed to."""

    def __init__(self, session: Session, consent: Consent, agreed: Answer) -> None:
        self._session, self._consent, self._agreed = session, consent, agreed
        self._cluster, self._say = session.cluster, session.narrator.say
        self._deadline = time.monotonic() + session.services.settings.cycle_deadline
        session.narrator.expected = len(agreed.moves)

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self._deadline

    async def cordon(self, nodes: Sequence[str], metadata: dict[str, Any] | None = None) -> None:
        """All before the first move, so that no pod moves twice."""
        for name in nodes:
            if (node := self._cluster.nodes.get(name)) and (metadata or not node.unschedulable):
                await self.patch(name, {"metadata": metadata or {}, "spec": {"unschedulable": True}})
                if not node.unschedulable:
                    self._say(f"Cordoned {name}.")
        await self._session.confirm_view()

    async def patch(self, node: str, patch: dict[str, Any]) -> None:
        """A node that has been deleted needs none."""
        try:
            await self._session.services.client.request("PATCH", _NODES.path(node), patch, content_type=MERGE_PATCH)
        except ApiError as error:
            if error.status == 403:
                raise MissingRights(["patch nodes"], "a drain cordons them") from error
            if error.status != 404:
                raise

    async def empty(self, emptied: Emptied) -> None:
        stayed = await self._move_all(emptied)
        if left := sorted(pod.key for pod in emptied.leaving(self._cluster)):
            late = "--timeout has passed" if self.is_late else "it has only just arrived"
            why = {skip.pod: skip.detail for skip in stayed}
            listed = "".join(f"\n  {key}: {why.get(key, late)}" for key in left)
            raise StillHeld(f"the nodes are cordoned, and still hold {count(len(left), 'pod')}:{listed}")
        await self._await_exits(emptied)

    async def _move_all(self, emptied: Emptied) -> list[Skip]:
        """A pod that the check let go may be held for a moment, as by a budget that somebody else has spent.

        An operator has until --timeout to act, or without that the recovery timeout.
        """
        session, policy, told = self._session, drain_policy(emptied, self._consent), set[str]()
        hopeless, moved_at = {each.pod for each in self._agreed.stuck}, time.monotonic()
        busy_at = moved_at
        while True:
            run = await session.cycle(policy, self._deadline - time.monotonic(), self._agreed.moves)
            await session.confirm_view()
            left, now = {pod.key for pod in emptied.leaving(self._cluster)} - hopeless, time.monotonic()
            awaited = [skip for skip in run.staying if skip.code == AWAITS_OPERATOR and skip.pod in left]
            for skip in (skip for skip in awaited if skip.pod not in told):
                self._say(f"Waiting for the operator of {skip.pod}: {skip.detail}.")
                told.add(skip.pod)
            if run.moves.evicted:
                moved_at = busy_at = now
            elif awaited and (self._deadline < math.inf or now < moved_at + session.services.settings.recovery_timeout):
                busy_at = now
            if not left or self.is_late or now > busy_at + CATCH_UP_SECONDS:
                return run.staying
            await asyncio.sleep(2)

    async def _await_exits(self, emptied: Emptied) -> None:
        """Whoever drains a node turns it off next. A pod has its grace period, and then the recovery timeout."""
        slack, told = self._session.services.settings.recovery_timeout, False
        while due := {pod.key: end.timestamp() for pod, end in terminating(emptied, self._cluster)}:
            if self.is_late or time.time() > max(due.values()) + slack:
                raise TrimtabError(f"every pod was moved, but {some(sorted(due))} did not finish terminating")
            if not told:
                self._say(f"Waiting for {count(len(due), 'pod')} to terminate.")
            told = True
            await asyncio.sleep(0.2)
