"""Writes objects straight into etcd, which is some twenty times faster than creating them one by one.

The API server reads them as its own, and serves them to both schedulers alike.
"""

import http.client
from collections.abc import Iterable
from contextlib import closing
from itertools import islice
from random import Random
from typing import Any

import msgspec

from lab.generate.apps import make_uid
from lab.generate.nodes import Manifest
from trimtab.objects.kinds import TYPED_KINDS

_FOLDERS = {kind.name: kind.plural for kind in TYPED_KINDS.values()} | {
    "Node": "minions",
    "Service": "services/specs",
    "DaemonSet": "daemonsets",
}
_BATCH = 64  # within etcd's limits on a transaction's operations and bytes


class Seeder:
    def __init__(self, etcd_port: int) -> None:
        self._port = etcd_port
        self._random = Random(0)

    def put(self, objects: Iterable[Manifest]) -> None:
        remaining = iter(objects)
        while batch := list(islice(remaining, _BATCH)):
            puts = [{"requestPut": {"key": _key(each), "value": self._value(each)}} for each in batch]
            self._call("txn", {"success": puts})

    def delete(self, prefix: str) -> None:
        self._call("deleterange", _range(prefix))

    def count(self, prefix: str) -> int:
        return int(self._call("range", _range(prefix) | {"count_only": True}).get("count", 0))

    def _value(self, manifest: Manifest) -> bytes:
        metadata = {"uid": make_uid(self._random), "creationTimestamp": "2026-01-01T00:00:00Z"} | manifest["metadata"]
        if manifest["kind"] == "Pod":
            metadata["managedFields"] = [_managed(manifest, "spec"), _managed(manifest, "status")]
        return msgspec.json.encode(manifest | {"metadata": metadata})

    def _call(self, verb: str, body: dict[str, Any]) -> Any:
        with closing(http.client.HTTPConnection("127.0.0.1", self._port, timeout=300)) as connection:
            connection.request("POST", f"/v3/kv/{verb}", msgspec.json.encode(body))  # bytes become base64
            response = connection.getresponse()
            if response.status != 200:
                raise ConnectionError(f"etcd answered {response.status}: {response.read()!r}")
            return msgspec.json.decode(response.read())


def _key(manifest: Manifest) -> bytes:
    metadata = manifest["metadata"]
    parts = ("/registry", _FOLDERS[manifest["kind"]], metadata.get("namespace"), metadata["name"])
    return "/".join(filter(None, parts)).encode()


def _range(prefix: str) -> dict[str, Any]:
    return {"key": prefix.encode(), "range_end": (prefix[:-1] + chr(ord(prefix[-1]) + 1)).encode()}


def _managed(pod: Manifest, part: str) -> Manifest:
    """The record of field owners that the API server adds to every pod, and that makes it half as large again."""
    entry = {"manager": f"{part}-writer", "operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1"}
    return entry | {"time": "2026-01-01T00:00:00Z", "fieldsV1": {f"f:{part}": _fields(pod[part])}}


def _fields(value: object, name: str = "") -> Manifest:
    if isinstance(value, dict):
        return {f"f:{key}": _fields(each, key) for key, each in value.items()}
    if isinstance(value, list) and name in ("containers", "env", "conditions"):
        key = "type" if name == "conditions" else "name"
        return {f'k:{{"{key}":"{each[key]}"}}': {".": {}} | _fields(each) for each in value}
    return {}
