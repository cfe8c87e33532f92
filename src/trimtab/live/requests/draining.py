"""Cordons nodes and empties them. All that it knows is in the cluster, so running it again goes on from there."""

import asyncio
import time
from collections.abc import Callable, Sequence
from datetime import datetime

from trimtab.analysis.drain.answer import Answer
from trimtab.analysis.drain.check import check_drain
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
        deadline = time.monotonic() + session.services.settings.cycle_deadline
        session.narrator.expected = len(agreed.moves)
        await session.heed_brake()
        await _cordon(emptied.nodes, session)
        stayed = await _move_all(emptied, consent, agreed, session, deadline)
        if left := sorted(pod.key for pod in emptied.leaving(session.cluster)):
            late = "--timeout has passed" if time.monotonic() > deadline else "it has only just arrived"
            why = {skip.pod: skip.detail for skip in stayed}
            listed = "".join(f"\n  {key}: {why.get(key, late)}" for key in left)
            raise TrimtabError(f"the nodes are cordoned, and still hold {count(len(left), 'pod')}:{listed}")
        await _await_exits(emptied, session, deadline)
        return session.narrator.moves


async def _cordon(nodes: Sequence[str], session: Session) -> None:
    """All before the first move, so that no pod moves twice."""
    for name in nodes:
        if (node := session.cluster.nodes.get(name)) and not node.unschedulable:
            try:
                patch = {"spec": {"unschedulable": True}}
                await session.services.client.request("PATCH", _NODES.path(name), patch, content_type=MERGE_PATCH)
            except ApiError as error:
                if error.status == 403:
                    raise MissingRights(["patch nodes"], "a drain cordons them") from error
                raise
            session.narrator.say(f"Cordoned {name}.")
    await session.confirm_view()


async def _move_all(
    emptied: Emptied, consent: Consent, agreed: Answer, session: Session, deadline: float
) -> list[Skip]:
    """A pod that the check let go may be held for a moment, as by a budget that somebody else has spent."""
    policy = drain_policy(emptied, consent)
    hopeless, patience = {each.pod for each in agreed.stuck}, time.monotonic() + CATCH_UP_SECONDS
    while True:
        run = await session.cycle(policy, deadline - time.monotonic(), agreed.moves)
        await session.confirm_view()
        if run.moves.evicted:
            patience = time.monotonic() + CATCH_UP_SECONDS
        if {pod.key for pod in emptied.leaving(session.cluster)} <= hopeless or time.monotonic() > min(
            patience, deadline
        ):
            return run.staying
        await asyncio.sleep(2)


async def _await_exits(emptied: Emptied, session: Session, deadline: float) -> None:
    """Whoever drains a node turns it off next. A pod has its grace period, and then the recovery timeout."""
    slack, told = session.services.settings.recovery_timeout, False
    while True:
        pods = (
            pod for node in emptied.nodes for pod in session.cluster.pods_on(node) if emptied.pods.matches(pod.labels)
        )
        due = {pod.key: pod.deleted.timestamp() for pod in pods if pod.deleted}
        if not due:
            return
        if time.monotonic() > deadline or time.time() > max(due.values()) + slack:
            raise TrimtabError(f"every pod was moved, but {some(sorted(due))} did not finish terminating")
        if not told:
            session.narrator.say(f"Waiting for {count(len(due), 'pod')} to terminate.")
        told = True
        await asyncio.sleep(0.2)
