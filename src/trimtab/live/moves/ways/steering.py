"""Sends a replacement to the chosen node: the webhook gates it, and this nominates the node and lifts the gate."""

from collections.abc import Callable
from contextlib import suppress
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
from trimtab.objects.pod import Pod

_log = Log(__name__)


@dataclass(slots=True)
class _Steered:
    owner: str
    to: str | None
    flight: Flight | None = None
    let_through: str = ""
    """The UID of the replacement whose gate was lifted."""


class Steering(LiveWay):
    def __init__(self, client: Client, webhook: Webhook, gates: Gates) -> None:
        self._client, self._webhook, self._gates = client, webhook, gates
        self._moves: dict[str, _Steered] = {}  # by the UID of the moved pod, the latest last
        gates.steer = self._steer_meanwhile

    async def prepare(self, command: Command, attempt: Attempt) -> None:
        self._webhook.expect(attempt)
        if attempt.steered:
            self._moves.pop(attempt.uid, None)
            self._moves[attempt.uid] = _Steered(attempt.strength.uid, command.move.to)

    async def execute(self, flight: Flight) -> None:
        if not (steered := self._moves.get(flight.move.uid)):
            return
        steered.flight, steered.to, new = flight, flight.move.to, flight.replacement
        if new and GATE in new.gates and steered.let_through != new.uid:
            await self._steer(new, steered)
        flight.was_gated |= bool(new and steered.let_through == new.uid)

    async def _steer_meanwhile(self, new: Pod) -> bool:
        """The applier is one task, and may be waiting for something else for longer than a gate stays."""
        owner = new.controller.uid if new.controller else None
        steered = next((each for each in reversed(self._moves.values()) if each.owner == owner), None)
        if steered and not steered.let_through:
            with suppress(NotLeader):
                await self._steer(new, steered)
                return True
        return False

    async def _steer(self, new: Pod, steered: _Steered) -> None:
        steered.let_through = new.uid
        if steered.flight:
            steered.flight.was_gated = True
        patch = {"metadata": {"uid": new.uid}, "status": {"nominatedNodeName": steered.to}}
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
        self._moves = {uid: each for uid, each in self._moves.items() if uid in needs.pods}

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
