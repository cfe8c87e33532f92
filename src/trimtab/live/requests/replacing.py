"""Empties a pool in batches, while the cloud's tools replace each emptied node."""

import asyncio
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from subprocess import DEVNULL
from typing import Any, NamedTuple

from trimtab.analysis.drain.answer import Answer
from trimtab.analysis.drain.batches import Batch, in_order, next_batch
from trimtab.analysis.drain.exits import terminating
from trimtab.analysis.drain.playing import Player
from trimtab.analysis.drain.policies import Consent, Emptied
from trimtab.analysis.drain.progress import PROGRESS, Stage, annotation, stages, unfinished
from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.brake import incident
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.plan import Move
from trimtab.descheduling.wording import count, duration, some
from trimtab.errors import TrimtabError
from trimtab.live.requests.draining import Draining, StillHeld
from trimtab.live.requests.session import Connection, Session

_REMINDER_SECONDS = 30


class Pool(NamedTuple):
    run: str
    """The same whenever the same nodes are asked for."""
    batch: int
    command: tuple[str, ...]


async def replace_pool(connection: Connection, pool: Pool, consent: Consent, agreed: Answer) -> list[Move]:
    """Raises unless every node was emptied, and its command has succeeded."""
    async with connection.connected() as session:
        await _Replacing(session, pool, consent, agreed).run()
        return session.narrator.moves


class _Replacing:
    def __init__(self, session: Session, pool: Pool, consent: Consent, agreed: Answer) -> None:
        self._session, self._pool, self._consent, self._agreed = session, pool, consent, agreed
        self._cluster, self._say = session.cluster, session.narrator.say
        self._draining = Draining(session, consent, agreed)
        self._left = set(agreed.order)

    async def run(self) -> None:
        await self._session.heed_brake()
        await self._begin()
        # Whatever is empty needs no room, and the replacement of such a node may be what makes some.
        await self._hand_over([node for node in self._still_left() if self._is_empty(node)])
        while nodes := await self._await_batch():
            self._say(f"Emptying {some(nodes, len(nodes))}, with {count(len(self._left) - len(nodes), 'node')} to go.")
            await self._empty(nodes)
            await self._hand_over([node for node in nodes if self._is_empty(node)])
        if stuck := sorted(set(self._agreed.nodes) - set(self._agreed.order)):
            raise TrimtabError(f"the other nodes are done, but these stay cordoned and not emptied: {some(stuck)}")
        for node in stages(self._pool.run, self._cluster):
            await self._note(node, None)

    async def _begin(self) -> None:
        """An interrupted run's nodes keep the stage that they have reached."""
        run, nodes = self._pool.run, self._agreed.nodes
        if unfinished(run, self._cluster) is None:
            for node in stages(run, self._cluster).keys() - nodes:  # of a run that was called off
                await self._note(node, None)
            for node in nodes:
                await self._note(node, Stage.LISTED)
        found = stages(run, self._cluster)
        waiting = [node for node in nodes if found.get(node) is not Stage.EMPTIED]
        await self._draining.cordon(waiting, self._metadata(Stage.CORDONED))

    def _still_left(self) -> list[str]:
        self._left &= self._cluster.nodes.keys()
        if opened := sorted(node for node in self._left if not self._cluster.nodes[node].unschedulable):
            raise TrimtabError(f"somebody has uncordoned {some(opened)}; to go on all the same, run the drain again")
        return sorted(self._left)

    def _closed(self) -> Emptied:
        """The pool without the nodes that have come back."""
        nodes = {*self._agreed.nodes, *stages(self._pool.run, self._cluster)}
        closed = (name for name in sorted(nodes) if (node := self._cluster.nodes.get(name)) and node.unschedulable)
        return Emptied(tuple(closed), batch=self._pool.batch)

    def _is_empty(self, node: str) -> bool:
        one = Emptied((node,))
        return not (any(one.leaving(self._cluster)) or any(terminating(one, self._cluster)))

    async def _await_batch(self) -> tuple[str, ...]:
        """None once all are done."""
        began, reminded = time.monotonic(), -float("inf")
        while self._still_left():
            asked = time.monotonic()
            # Nodes on their way in and out are not Ready, and enough of them look like an incident.
            if halt := incident(self._cluster):
                why = halt.detail
            elif not (batch := await self._look()).nodes:
                why = next((f"{each.pod} cannot move yet: {each.detail}" for each in batch.passed_over), "")
            elif self._draining.is_late:
                why = "no more moves may start"
            else:
                return batch.nodes
            left = f"{count(len(self._left), 'node')} left"
            if self._draining.is_late:
                raise TrimtabError(f"--timeout has passed with {left}, which stay cordoned: {why}")
            if asked > reminded + _REMINDER_SECONDS:
                self._say(f"Waiting for room for the next batch ({duration(asked - began)} so far, {left}): {why}")
                reminded = asked
            await asyncio.sleep(max(1, time.monotonic() - asked))
        return ()

    async def _look(self) -> Batch:
        await self._session.heed_brake(incidents=False)
        pool, left = self._closed(), set(self._left)

        def assess(request: Request, cluster: Cluster, now: datetime) -> Batch:
            queue = in_order(left & cluster.nodes.keys(), cluster)
            return next_batch(Player(request, cluster, self._consent, now), pool, queue)

        return await self._session.assessed(assess)

    async def _empty(self, nodes: Sequence[str]) -> None:
        """If it gets only part of the way, the rest waits for room like any batch."""
        moved = len(self._session.narrator.moves)
        try:
            await self._draining.empty(self._closed().part(nodes))
        except StillHeld:
            if len(self._session.narrator.moves) == moved:
                raise
        except TrimtabError:
            if not incident(self._cluster):
                raise

    async def _hand_over(self, nodes: Sequence[str]) -> None:
        """The commands of a batch run side by side, and each is seen through even if another fails."""
        if not nodes:
            return
        for node in nodes:
            await self._note(node, Stage.EMPTIED)
        await self._session.confirm_view()
        await self._session.heed_brake(incidents=False)
        ready = [node for node in self._still_left() if node in nodes and self._is_empty(node)]
        for failure in await asyncio.gather(*map(self._finish, ready), return_exceptions=True):
            if failure:
                raise failure
        await self._session.confirm_view()

    async def _finish(self, node: str) -> None:
        """If we die before its success is written down, the next run has the command run again."""
        self._say(f"{node} is empty" + ("; running the command for it." if self._pool.command else "."))
        if self._pool.command and (why := await _failure_of([*self._pool.command, node])):
            raise TrimtabError(f"the command for {node} {why}; running the drain again tries it again")
        await self._note(node, Stage.DONE)
        self._left.remove(node)

    async def _note(self, node: str, stage: Stage | None) -> None:
        await self._draining.patch(node, {"metadata": self._metadata(stage)})

    def _metadata(self, stage: Stage | None) -> dict[str, Any]:
        return {"annotations": {PROGRESS: stage and annotation(self._pool.run, stage)}}


async def _failure_of(arguments: Sequence[str]) -> str | None:
    """Its output joins the progress lines, so that standard output stays the check's document."""
    try:
        process = await asyncio.create_subprocess_exec(*arguments, stdin=DEVNULL, stdout=sys.stderr)
    except OSError as error:
        return f"could not be run: {error.strerror}"
    try:
        code = await process.wait()
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            process.terminate()
        await process.wait()
        raise
    return None if code == 0 else f"exited with {code}" if code > 0 else f"was ended by signal {-code}"
