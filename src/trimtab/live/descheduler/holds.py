"""Puts on nodes the holds that a wave needs, and takes them off again, also those that a crash left behind."""

import asyncio
import hashlib
from collections.abc import Collection
from typing import Any

import msgspec

from trimtab.descheduling.landing.holds import HOLD, is_held
from trimtab.kube.client import Client
from trimtab.kube.errors import ApiError, KubeError, MissingRights, NotLeader
from trimtab.kube.resources import Resource
from trimtab.live.descheduler.settings import MISSING_RIGHT_FIX
from trimtab.live.logs import Log
from trimtab.live.mirror import Mirror
from trimtab.objects.kinds import KINDS

_NODES = Resource.of(KINDS["Node"])
_CONFLICTS = 8
_SPREAD_SECONDS = 1
"""The scheduler watches nodes and pods apart, and nothing tells when it has seen a taint."""
_log = Log(__name__)


class Holds:
    def __init__(self, client: Client, mirror: Mirror, state_config_map: str) -> None:
        """Deschedulers that share their state share their holds. Each leaves those of the others alone."""
        self._client, self._mirror = client, mirror
        self._owner = hashlib.sha256(state_config_map.encode()).hexdigest()[:12]
        self._placed: set[str] = set()  # also those whose write may have landed

    async def place(self, nodes: Collection[str]) -> None:
        """Raises KubeError, and then nothing may be evicted for them."""
        new = sorted(set(nodes) - self._placed)
        for node in new:
            self._placed.add(node)
            await self._write(node, held=True)
            _log.info("Holding a node", node=node, taint=HOLD.key)
        if new:
            await asyncio.sleep(_SPREAD_SECONDS)

    def any_but(self, nodes: Collection[str]) -> bool:
        return not self._placed.issubset(nodes)

    async def release(self) -> bool:
        """Whether there were any. A failure is only logged, since the next cycle tries again."""
        nodes = self._mirror.cluster.nodes.values()
        left = {node.key for node in nodes if is_held(node) and any(self._is_ours(t.key, t.value) for t in node.taints)}
        held, self._placed = sorted(self._placed | left), set()
        for node in held:
            try:
                if await self._write(node, held=False):
                    _log.info("Released a node", node=node)
            except NotLeader:
                break  # the next leader does it
            except KubeError as error:
                _log.error("Cannot release a node", node=node, error=error)
        return bool(held)

    def _is_ours(self, key: str | None, value: str | None) -> bool:
        return (key, value) == (HOLD.key, self._owner)

    async def _write(self, node: str, *, held: bool) -> bool:
        """Whether it changed the node. A patch replaces all taints, so it names the version that it has read."""
        for _ in range(_CONFLICTS):
            try:
                found = msgspec.json.decode(await self._client.request("GET", _NODES.path(node)))
                taints = found.get("spec", {}).get("taints") or []
                if (wanted := self._edited(taints, held)) == taints:
                    return False
                version = {"resourceVersion": found["metadata"]["resourceVersion"]}
                patch, merge = {"metadata": version, "spec": {"taints": wanted}}, "application/merge-patch+json"
                await self._client.request("PATCH", _NODES.path(node), patch, content_type=merge)
                return True
            except ApiError as error:
                if error.status == 404:
                    return False
                if error.status == 403:
                    raise MissingRights(["get and patch nodes"], MISSING_RIGHT_FIX) from error
                if error.status != 409:
                    raise
        raise KubeError(f"cannot change the taints of {node}: others keep changing the node")

    def _edited(self, taints: list[dict[str, Any]], held: bool) -> list[dict[str, Any]]:
        if not held:
            return [each for each in taints if not self._is_ours(each.get("key"), each.get("value"))]
        if any(each.get("key") == HOLD.key for each in taints):
            return taints
        return [*taints, {"key": HOLD.key, "value": self._owner, "effect": HOLD.effect}]
