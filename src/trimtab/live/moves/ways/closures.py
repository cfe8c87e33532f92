"""Closes the nodes that Consolidate has emptied, and reopens them, also those that another process has closed.

It also keeps the record of the nodes that were emptied and are still there.
"""

import asyncio
import time
from datetime import UTC, datetime

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.attempts import Attempt
from trimtab.descheduling.cycle.state import Memory, State
from trimtab.descheduling.emptied import Entry
from trimtab.descheduling.landing.closing import CLOSED, closure, to_reopen
from trimtab.descheduling.measures.karpenter import would_buy_for_a_taint
from trimtab.descheduling.measures.price import price_of
from trimtab.descheduling.packing.goals import Aims, Packed
from trimtab.descheduling.planner.candidate import Command
from trimtab.descheduling.workloads import tenants
from trimtab.kube.client import Client
from trimtab.kube.errors import KubeError, MissingRights
from trimtab.live.logs import Log
from trimtab.live.moves.ways.taints import Taints, edit_taints
from trimtab.live.moves.ways.way import LiveWay, Needs
from trimtab.scheduling.engine import Engine

_LOOK_SECONDS = 1
_RETRY_SECONDS = 30
_log = Log(__name__)


class Closures(LiveWay):
    def __init__(self, client: Client, leaseless: Client, cluster: Cluster, memory: Memory | None = None) -> None:
        """Only the leader closes a node, and any replica reopens one."""
        self._client, self._leaseless, self._cluster = client, leaseless, cluster
        self._engine = Engine()  # without a profile's further filters, it errs towards reopening
        self._memory = memory or Memory()
        self._emptying: dict[str, Aims] = {}
        self._lacks_right = False
        self._retry_at = 0.0

    async def prepare(self, command: Command, attempt: Attempt) -> None:
        if isinstance(goal := command.goal, Packed) and goal.empties:
            self._emptying[goal.empties] = goal.aims

    async def undo(self, needs: Needs) -> None:
        """A node is closed as soon as its last pod is on its way out. If that fails, it merely stays open."""
        for node in [node for node in self._emptying if not any(tenants(self._cluster.pods_on(node)))]:
            if (aims := self._emptying.pop(node, None)) and node in self._cluster.nodes:
                now = datetime.now(UTC)
                self._remember(node, Entry(now, price_of(self._cluster.nodes[node], aims.pricing)))
                if aims.close_for and not would_buy_for_a_taint(self._cluster):
                    await self._close(node, now + aims.close_for)

    async def recover(self) -> None:
        await self.undo(Needs())
        self._emptying.clear()
        await self._reopen()

    async def watch_over(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            await self._reopen()

    async def reopen_all(self) -> None:
        """For when no descheduler may be left to do it in time."""
        closed = [key for key, node in self._cluster.nodes.items() if any(each.key == CLOSED for each in node.taints)]
        await self._open(dict.fromkeys(closed, "it was asked for"))

    def take_removed(self) -> float:
        """Brings the record up to date, and gives the price of the nodes that have gone since."""
        emptied, now = self._memory.state.emptied, datetime.now(UTC)
        known, reviewed = emptied.nodes, emptied.reviewed(self._cluster, now)

        def review(state: State) -> None:
            others = {name: entry for name, entry in state.emptied.nodes.items() if known.get(name) != entry}
            state.emptied.nodes = reviewed | others

        if reviewed != known:
            self._memory.change(review)
        return sum(entry.price for name, entry in known.items() if name not in self._cluster.nodes)

    def _remember(self, node: str, entry: Entry) -> None:
        self._memory.change(lambda state: state.emptied.add(node, entry))

    async def _close(self, node: str, until: datetime) -> None:
        taint = closure(until)
        added = {"key": taint.key, "value": taint.value, "effect": taint.effect}
        try:
            if await edit_taints(self._client, node, lambda taints: [*_opened(taints), added]):
                _log.info("Closed an emptied node", node=node, until=until.isoformat(timespec="seconds"))
        except MissingRights as error:
            if not self._lacks_right:
                _log.warning("Emptied nodes stay open to new pods; grant the right, or set closeFor: 0s", error=error)
            self._lacks_right = True
        except KubeError as error:
            _log.error("Cannot close an emptied node", node=node, error=error)

    async def _reopen(self) -> None:
        if time.monotonic() >= self._retry_at:
            await self._open(to_reopen(self._cluster, self._engine, datetime.now(UTC)))

    async def _open(self, reasons: dict[str, str]) -> None:
        for node, why in reasons.items():
            try:
                if await edit_taints(self._leaseless, node, _opened):
                    _log.info("Reopened a node", node=node, reason=why)
            except KubeError as error:
                self._retry_at = time.monotonic() + _RETRY_SECONDS
                _log.error("Cannot reopen a node", node=node, error=error)


def _opened(taints: Taints) -> Taints:
    return [each for each in taints if each.get("key") != CLOSED]
