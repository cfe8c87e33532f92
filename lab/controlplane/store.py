"""Empties the cluster by deleting keys in etcd, which is quick and does not wait for finalizers."""

import base64
import http.client
import json
from collections import defaultdict
from contextlib import closing
from typing import Any


class Store:
    def __init__(self, port: int) -> None:
        self._port = port

    def keys(self) -> set[str]:
        found = self._call("range", "/registry/", prefix=True, keys_only=True).get("kvs", ())
        return {base64.b64decode(entry["key"]).decode() for entry in found}

    def delete_all_but(self, kept: set[str]) -> None:
        by_resource = defaultdict(list)
        for key in self.keys() - kept:
            by_resource["/".join(key.split("/")[:3]) + "/"].append(key)
        for prefix, keys in by_resource.items():
            if any(key.startswith(prefix) for key in kept):
                for key in keys:
                    self._call("deleterange", key)
            else:
                self._call("deleterange", prefix, prefix=True)

    def _call(self, verb: str, key: str, prefix: bool = False, **options: bool) -> Any:
        bounds = {"key": key, "range_end": key[:-1] + "0"} if prefix else {"key": key}  # "0" follows "/".
        body = {name: base64.b64encode(value.encode()).decode() for name, value in bounds.items()}
        with closing(http.client.HTTPConnection("127.0.0.1", self._port, timeout=120)) as connection:
            connection.request("POST", f"/v3/kv/{verb}", json.dumps(body | options))
            response = connection.getresponse()
            if response.status != 200:
                raise ConnectionError(f"etcd answered {response.status}: {response.read()!r}")
            return json.load(response)
