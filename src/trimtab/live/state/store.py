"""Keeps the brake and the back-offs in a ConfigMap, across restarts, failovers and one-shot runs.

Several programs write it: the leader, `trimtab resume`, a `move` from a laptop. So a change is a function,
which is applied to the latest state and written on condition that nobody has come between.
"""

import asyncio
import random
from collections.abc import Callable
from typing import TypeVar

import msgspec

from trimtab.descheduling.cycle.backoff import Backoff
from trimtab.descheduling.cycle.brake import Brake, Pause
from trimtab.descheduling.cycle.state import Memory, State
from trimtab.kube.client import MERGE_PATCH, Client
from trimtab.kube.errors import ApiError, KubeError, MissingRights
from trimtab.kube.resources import CONFIG_MAPS
from trimtab.kube.watch import Metadata
from trimtab.live.state.runners import is_dead, new_runner

FORMAT_VERSION = 1
DEFAULT_CONFIG_MAP = "kube-system/trimtab-descheduler"
MISSING_RIGHT_FIX = "apply trimtab's add-on role (deploy/descheduler-addon-role.yaml) beside the descheduler's own"
_KEYS = ("backoff.json", "brake.json")
_PAUSED = "paused"
_CONFLICTS = 20

T = TypeVar("T", Backoff, Brake)


def encoded(state: State) -> dict[str, str]:
    brake = {key: value for key, value in msgspec.to_builtins(state.brake).items() if key != _PAUSED}
    return {key: msgspec.json.encode(part).decode() for key, part in zip(_KEYS, (state.backoff, brake), strict=True)}


class ConfigMap(msgspec.Struct):
    metadata: Metadata = msgspec.field(default_factory=Metadata)
    data: dict[str, str] = {}

    def state(self) -> State:
        state = State(self._part(_KEYS[0], Backoff), self._part(_KEYS[1], Brake))
        state.brake.paused = Pause(self.data[_PAUSED][:300]) if _PAUSED in self.data else None
        return state

    def _part(self, key: str, kind: type[T]) -> T:
        if not (text := self.data.get(key)):
            return kind()
        try:
            if (version := msgspec.json.decode(text, type=_Version).version) == FORMAT_VERSION:
                return msgspec.json.decode(text, type=kind)
            problem = f"it has version {version}, and this trimtab reads {FORMAT_VERSION}"
        except msgspec.DecodeError as error:
            problem = str(error)
        raise KubeError(f"cannot read {key} in the ConfigMap {self.metadata.key}: {problem}; delete it to start afresh")


class _Version(msgspec.Struct):
    version: int


class Store(Memory):
    """`load` and `save` raise KubeError, and then nothing may be evicted."""

    def __init__(self, client: Client, config_map: str) -> None:
        super().__init__()
        self.key, self.uid, self.runner = config_map, "", new_runner()
        self._turn = asyncio.Lock()
        self._client = client
        self._unsaved: list[Callable[[State], object]] = []

    def change(self, edit: Callable[[State], object]) -> None:
        """It shows in `state` at once, and is written by the next `save`."""
        super().change(edit)
        self._unsaved.append(edit)

    @property
    def has_changes(self) -> bool:
        return bool(self._unsaved)

    async def load(self) -> None:
        async with self._turn:
            await self._read()

    async def save(self) -> None:
        """Afterwards, `state` also has what others have written."""
        async with self._turn:
            await self._save()

    async def _save(self) -> None:
        for conflicts in range(_CONFLICTS):
            await asyncio.sleep(random.uniform(0, 0.02 * conflicts))  # so that two writers do not stay in step
            version, stored = await self._read()
            edits = len(self._unsaved)
            changed = {key: text for key, text in encoded(self.state).items() if text != stored[key]}
            if not changed or await self._write(version, changed):
                del self._unsaved[:edits]
                return
        raise KubeError(f"cannot save the ConfigMap {self.key}: others keep changing it")

    async def set_pause(self, reason: str | None) -> bool:
        """None ends it. It has a key of its own and no condition, so no busy leader can come between.

        Says whether the ConfigMap existed.
        """
        try:
            await self._patch({"data": {_PAUSED: reason}})
        except ApiError as error:
            if error.status != 404:
                raise self._explained(error, "patch") from error
            if reason is not None:
                await self._write("", {})
                await self._patch({"data": {_PAUSED: reason}})
            return False
        return True

    async def _patch(self, patch: dict[str, object]) -> None:
        await self._client.request("PATCH", CONFIG_MAPS.path(self.key), patch, content_type=MERGE_PATCH)

    async def _read(self) -> tuple[str, dict[str, str]]:
        try:
            found = await self._client.get(CONFIG_MAPS.path(self.key), ConfigMap)
        except ApiError as error:
            if error.status != 404:
                raise self._explained(error, "get") from error
            found = ConfigMap()
        state = found.state()
        for runner in {each.by for each in state.brake.attempts.values()}:
            if is_dead(runner):
                state.brake.renew(runner, None)
        stored = encoded(state)
        for edit in self._unsaved:
            edit(state)
        self.state, self.uid = state, found.metadata.uid
        return found.metadata.resource_version, stored

    async def _write(self, version: str, data: dict[str, str]) -> bool:
        """False if it must be read again first."""
        path = CONFIG_MAPS.path(self.key)
        try:
            if version:
                await self._patch({"metadata": {"resourceVersion": version}, "data": data})
                return True
            # Unlike POST, an apply that creates the object can be granted for that one name. It owns no key, so it
            # takes none away if someone else has just created the object.
            empty = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": self.key.partition("/")[2]}}
            params, apply = {"fieldManager": "trimtab-create"}, "application/apply-patch+yaml"
            await self._client.request("PATCH", path, empty, params=params, content_type=apply)
        except ApiError as error:
            if error.status != 409 and not (version and error.status == 404):
                raise self._explained(error, "create and patch") from error
        return False

    def _explained(self, error: ApiError, verb: str) -> KubeError:
        if error.status == 403 and "cannot " in error.message:
            return MissingRights([f"{verb} the ConfigMap {self.key}"], MISSING_RIGHT_FIX)
        return KubeError(f"cannot {verb} the ConfigMap {self.key}: {error}")
