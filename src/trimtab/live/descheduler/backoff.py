"""Workloads to leave alone after a miss. A ConfigMap keeps them across restarts, failovers and one-shot runs."""

from datetime import datetime, timedelta

import msgspec

from trimtab.kube.client import Client
from trimtab.kube.errors import ApiError, KubeError, MissingRights
from trimtab.kube.resources import CONFIG_MAPS
from trimtab.live.descheduler.settings import MISSING_RIGHT_FIX
from trimtab.objects.meta import Time

FORMAT_VERSION = 1
KEY = "backoff.json"
FIRST = timedelta(minutes=30)
LONGEST = timedelta(hours=24)
_MOST_ENTRIES = 1500  # A ConfigMap holds 1 MiB.


class Entry(msgspec.Struct):
    misses: int
    until: Time
    reason: str


class _Version(msgspec.Struct):
    version: int


class _State(_Version):
    workloads: dict[str, Entry]


class _ConfigMap(msgspec.Struct):
    data: dict[str, str] = {}


class Backoff:
    """Each further miss doubles the wait. A workload is forgotten a day after its wait ends."""

    def __init__(self, client: Client, config_map: str) -> None:
        self._client, self._key = client, config_map
        self._entries: dict[str, Entry] = {}
        self._unsaved: dict[str, Entry] = {}

    def active(self, now: datetime) -> dict[str, str]:
        """Workload to reason."""
        waiting = ((workload, entry) for workload, entry in self._entries.items() if entry.until > now)
        return {name: f"{entry.reason}; backing off until {entry.until:%Y-%m-%dT%H:%M:%SZ}" for name, entry in waiting}

    def add(self, workload: str, reason: str, now: datetime) -> None:
        earlier = self._entries.get(workload)
        misses = earlier.misses + 1 if earlier and now < earlier.until + LONGEST else 1
        wait = min(FIRST * 2 ** min(misses - 1, 10), LONGEST)
        self._entries[workload] = self._unsaved[workload] = Entry(misses, now + wait, reason[:200])

    async def load(self) -> None:
        """Read for each cycle: another replica may have led meanwhile, or an operator deleted it to start afresh."""
        try:
            text = (await self._client.get(CONFIG_MAPS.path(self._key), _ConfigMap)).data.get(KEY)
        except ApiError as error:
            if error.status != 404:
                raise self._explained(error, "get") from error
            text = None
        self._entries = (self._parse(text) if text else {}) | self._unsaved

    async def save(self, now: datetime) -> None:
        if not self._unsaved:
            return
        latest = sorted(self._entries.items(), key=lambda item: item[1].until)[-_MOST_ENTRIES:]
        state = _State(FORMAT_VERSION, {name: entry for name, entry in latest if now < entry.until + LONGEST})
        body = {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": self._key.partition("/")[2]},
            "data": {KEY: msgspec.json.encode(state).decode()},
        }
        # Unlike POST, an apply that creates the object can be granted for that one name.
        params, apply = {"fieldManager": "trimtab", "force": "true"}, "application/apply-patch+yaml"
        try:
            await self._client.request("PATCH", CONFIG_MAPS.path(self._key), body, params=params, content_type=apply)
        except ApiError as error:
            raise self._explained(error, "create and patch") from error
        self._unsaved.clear()

    def _parse(self, text: str) -> dict[str, Entry]:
        try:
            if (version := msgspec.json.decode(text, type=_Version).version) == FORMAT_VERSION:
                return msgspec.json.decode(text, type=_State).workloads
            problem = f"it has version {version}, and this trimtab reads {FORMAT_VERSION}"
        except msgspec.DecodeError as error:
            problem = str(error)
        raise KubeError(f"cannot read {KEY} in the ConfigMap {self._key}: {problem}; delete it to start afresh")

    def _explained(self, error: ApiError, verb: str) -> KubeError:
        if error.status == 403:
            return MissingRights([f"{verb} the ConfigMap {self._key}"], MISSING_RIGHT_FIX)
        return KubeError(f"cannot {verb} the ConfigMap {self._key}: {error}")
