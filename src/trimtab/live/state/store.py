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
from trimtab.descheduling.cycle.ledger import Ledger
from trimtab.descheduling.cycle.state import Memory, State
from trimtab.descheduling.emptied import Emptied
from trimtab.kube.client import MERGE_PATCH, Client
from trimtab.kube.errors import ApiError, KubeError, MissingRights
from trimtab.kube.resources import CONFIG_MAPS
from trimtab.kube.watch import Metadata
from trimtab.live.state.runners import is_dead, new_runner

FORMAT_VERSION = 1
DEFAULT_CONFIG_MAP = "kube-system/trimtab-descheduler"
MISSING_RIGHT_FIX = "apply trimtab's add-on role (deploy/descheduler-addon-role.yaml) beside the descheduler's own"
_KEYS = ("backoff.json", "brake.json", "interceptor.json", "emptied.json")
_PAUSED, _INTERCEPTOR_PAUSED = "paused", "interceptor-paused"
_STORED_APART = ("paused", "intercepted", "interceptor_paused")
_CONFLICTS = 20

T = TypeVar("T", Backoff, Brake, Ledger, Emptied)


def encoded(state: State) -> dict[str, str]:
    names = zip(Brake.__struct_fields__, Brake.__struct_encode_fields__, strict=True)
    brake = {key: getattr(state.brake, name) for name, key in names if name not in _STORED_APART}
    parts = state.backoff, brake, state.brake.intercepted, state.emptied if state.emptied.nodes else None
    return {key: msgspec.json.encode(part).decode() for key, part in zip(_KEYS, parts, strict=True) if part}


class ConfigMap(msgspec.Struct):
    metadata: Metadata = msgspec.field(default_factory=Metadata)
    data: dict[str, str] = {}

    def state(self) -> State:
        state = State(self._part(_KEYS[0], Backoff), self._part(_KEYS[1], Brake), self._part(_KEYS[3], Emptied))
        state.brake.paused, state.brake.interceptor_paused = self._pause(_PAUSED), self._pause(_INTERCEPTOR_PAUSED)
        state.brake.intercepted = self._part(_KEYS[2], Ledger)
        return state

    def _pause(self, key: str) -> Pause | None:
        return Pause(self.data[key][:300]) if key in self.data else None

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
            wanted = encoded(self.state)
            changed = {key: wanted.get(key) for key in _KEYS if wanted.get(key) != stored.get(key)}
            if not changed or await self._write(version, changed):
                del self._unsaved[:edits]
                return
        raise KubeError(f"cannot save the ConfigMap {self.key}: others keep changing it")

    async def set_pause(self, reason: str | None, interceptor: bool = False) -> bool:
        """None ends it. It has a key of its own and no condition, so no busy leader can come between.

        Says whether the ConfigMap existed.
        """
        patch: dict[str, object] = {"data": {_INTERCEPTOR_PAUSED if interceptor else _PAUSED: reason}}
        try:
            await self._patch(patch)
        except ApiError as error:
            if error.status != 404:
                raise self._explained(error, "patch") from error
            if reason is not None:
                await self._write("", {})
                await self._patch(patch)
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

    async def _write(self, version: str, data: dict[str, str | None]) -> bool:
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
