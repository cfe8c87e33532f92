"""Puts on nodes the holds that a move needs, and takes them off again, also those that a crash left behind."""

import asyncio
from collections.abc import Iterable

from trimtab.descheduling.cycle.attempts import Attempt
from trimtab.descheduling.landing.holds import HOLD, Hold
from trimtab.descheduling.planner.candidate import Command
from trimtab.descheduling.ways import Way
from trimtab.kube.client import Client
from trimtab.kube.errors import KubeError, NotLeader
from trimtab.live.logs import Log
from trimtab.live.mirror import Mirror
from trimtab.live.moves.ways.taints import Taints, edit_taints
from trimtab.live.moves.ways.way import LiveWay, Needs

_SPREAD_SECONDS = 1
"""The scheduler watches nodes and pods apart, and nothing tells when it has seen a taint."""
_log = Log(__name__)


class Holds(LiveWay):
    def __init__(self, client: Client, mirror: Mirror, owner: str) -> None:
        self._client, self._mirror, self._owner = client, mirror, owner
        self._placed: set[str] = set()  # also those whose write may have landed
        self.released = 0
        """How many holds it has taken off."""

    async def prepare(self, command: Command, attempt: Attempt) -> None:
        new = sorted(_nodes([command.goal.way]) - self._placed)
        for node in new:
            self._placed.add(node)
            await self._write(node, held=True)
            _log.info("Holding a node", node=node, taint=HOLD.key)
        if new:
            await asyncio.sleep(_SPREAD_SECONDS)

    async def undo(self, needs: Needs) -> None:
        for node in sorted(self._placed - _nodes(needs.ways)):
            try:
                if await self._write(node, held=False):
                    self.released += 1
                    _log.info("Released a node", node=node)
            except NotLeader:
                return  # the next leader does it
            except KubeError as error:
                _log.error("Cannot release a node", node=node, error=error)  # `recover` finds it again
            self._placed.discard(node)

    async def recover(self) -> None:
        self._placed.update(self.ours())
        await self.undo(Needs())
        self._placed.clear()

    def ours(self) -> list[str]:
        nodes = self._mirror.cluster.nodes.values()
        return [node.key for node in nodes if any(self._is_ours(taint.key, taint.value) for taint in node.taints)]

    def _is_ours(self, key: str | None, value: str | None) -> bool:
        return (key, value) == (HOLD.key, self._owner)

    async def _write(self, node: str, *, held: bool) -> bool:
        return await edit_taints(self._client, node, lambda taints: self._edited(taints, held))

    def _edited(self, taints: Taints, held: bool) -> Taints:
        if not held:
            return [each for each in taints if not self._is_ours(each.get("key"), each.get("value"))]
        if any(each.get("key") == HOLD.key for each in taints):
            return taints
        return [*taints, {"key": HOLD.key, "value": self._owner, "effect": HOLD.effect}]


def _nodes(ways: Iterable[Way]) -> set[str]:
    return {node for way in ways if isinstance(way, Hold) for node in way.nodes}
