"""Sends a replacement to the chosen node: the webhook gates it, and this nominates the node and lifts the gate."""

from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from trimtab.descheduling.cycle.attempts import Attempt
from trimtab.descheduling.cycle.flight import Flight
from trimtab.descheduling.planner.candidate import Command
from trimtab.kube.client import MERGE_PATCH, Client
from trimtab.kube.errors import KubeError, NotLeader
from trimtab.kube.resources import CONFIG_MAPS, PODS, Resource
from trimtab.kube.watch import Follower, metadata_of
from trimtab.live.logs import Log
from trimtab.live.moves.ways.gates import Gates
from trimtab.live.moves.ways.way import LiveWay, Needs
from trimtab.live.moves.ways.webhook import GATE, Webhook
from trimtab.live.state.store import ConfigMap

_log = Log(__name__)


class Steering(LiveWay):
    def __init__(self, client: Client, webhook: Webhook, gates: Gates) -> None:
        self._client, self._webhook, self._gates = client, webhook, gates
        self._gated: dict[str, str] = {}  # the UID of a moved pod, to that of the replacement that was let through

    async def prepare(self, command: Command, attempt: Attempt) -> None:
        self._webhook.expect(attempt)

    async def execute(self, flight: Flight) -> None:
        new = flight.replacement
        if not (new and GATE in new.gates) or self._gated.get(flight.move.uid) == new.uid:
            return
        self._gated[flight.move.uid], flight.was_gated = new.uid, True
        patch = {"metadata": {"uid": new.uid}, "status": {"nominatedNodeName": flight.move.to}}
        try:
            await self._client.request(
                "PATCH", PODS.path(new.key, "status"), patch, content_type=MERGE_PATCH, timeout=5
            )
        except NotLeader:
            raise
        except KubeError as error:
            _log.error("Cannot nominate a node, so the scheduler chooses", pod=new.key, error=error)
        await self._gates.lift(new)

    async def undo(self, needs: Needs) -> None:
        self._webhook.keep_only(needs.pods)
        self._gated = {old: new for old, new in self._gated.items() if old in needs.pods}

    async def recover(self) -> None:
        await self.undo(Needs())
        await self._gates.sweep()


@dataclass(frozen=True, slots=True)
class _InNamespace(Resource):
    """A Role can then grant the list and the watch for one name."""

    namespace: str = ""

    def path(self, key: str = "", subresource: str = "") -> str:
        return Resource.path(self, key or f"{self.namespace}/", subresource)


class LeadersMoves:
    """Tells a standby's webhook which replacements to expect. The leader stores each move before it begins."""

    def __init__(self, client: Client, config_map: str, webhook: Webhook, is_leader: Callable[[], bool]) -> None:
        namespace, _, name = config_map.partition("/")
        resource = _InNamespace(
            CONFIG_MAPS.kind, "v1", CONFIG_MAPS.plural, f"metadata.name={name}", namespace=namespace
        )
        self.follower = Follower(client, resource, self, self._report)
        self._webhook, self._is_leader, self._error = webhook, is_leader, ""

    def put(self, data: msgspec.Raw) -> str:
        try:
            attempts = msgspec.json.decode(data, type=ConfigMap).state().brake.attempts
        except KubeError:
            attempts = {}  # the leader cannot read it either, and says so
        self._expect(attempts)
        return metadata_of(data).key

    def remove(self, key: str) -> None:
        self._expect({})

    def keep_only(self, keys: set[str]) -> None:
        if not keys:
            self._expect({})

    def _expect(self, attempts: dict[str, Attempt]) -> None:
        if not self._is_leader():
            self._webhook.keep_only(attempts)
            for attempt in {each.strength.uid: each for each in attempts.values()}.values():
                self._webhook.expect(attempt)

    def _report(self) -> None:
        error = self.follower.error
        if error and error.is_refusal and str(error) != self._error:
            _log.error("Cannot watch the state ConfigMap, so this replica steers nothing as a standby", error=error)
        self._error = str(error or "")
