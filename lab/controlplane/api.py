"""A small blocking client that shares no code with trimtab's, so that tests can judge the one by the other.

Objects are plain dictionaries, addressed by kind and key ("namespace/name", or "name").
"""

import builtins
import http.client
import select
import ssl
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import msgspec

Object = dict[str, Any]


class ApiFailure(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


def key_of(obj: Object) -> str:
    metadata = obj["metadata"]
    return f"{metadata['namespace']}/{metadata['name']}" if metadata.get("namespace") else str(metadata["name"])


class Api:
    """Safe to share between threads: each has its own connection."""

    def __init__(self, port: int, ca_file: Path, token: str) -> None:
        self._port = port
        self._tls = ssl.create_default_context(cafile=ca_file)
        self._headers = {"Authorization": f"Bearer {token}", "User-Agent": "trimtab-lab"}
        self._local = threading.local()
        self._resources: dict[str, tuple[str, str, bool]] = {}

    def raw(self, method: str, path: str, body: object = None, patch_type: str = "merge-patch") -> bytes:
        content_type = f"application/{patch_type}+json" if method == "PATCH" else "application/json"
        connection = self._connection()
        try:
            data = None if body is None else msgspec.json.encode(body)
            connection.request(method, path, data, self._headers | {"Content-Type": content_type})
            response = connection.getresponse()
            answer = response.read()
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            raise ConnectionError(f"{method} {path}: {error}") from error
        if response.status >= 400:
            raise ApiFailure(response.status, f"{method} {path}: {answer.decode(errors='replace')}")
        return answer

    def request(self, method: str, path: str, body: object = None, patch_type: str = "merge-patch") -> Object:
        return msgspec.json.decode(self.raw(method, path, body, patch_type), type=dict)

    def create(self, obj: Object) -> Object:
        return self.request("POST", self._collection(obj["kind"], obj["metadata"].get("namespace", "default")), obj)

    def get(self, kind: str, key: str) -> Object | None:
        try:
            return self.request("GET", self.path(kind, key))
        except ApiFailure as failure:
            if failure.status == 404:
                return None
            raise

    def list(self, kind: str, namespace: str = "", labels: str = "", fields: str = "") -> builtins.list[Object]:
        query = urlencode({"labelSelector": labels, "fieldSelector": fields})
        page = self.request("GET", f"{self._collection(kind, namespace)}?{query}")
        return [{"apiVersion": page["apiVersion"], "kind": kind, **item} for item in page["items"] or ()]

    def patch(self, kind: str, key: str, patch: Object, subresource: str = "", strategic: bool = False) -> Object:
        patch_type = "strategic-merge-patch" if strategic else "merge-patch"
        return self.request("PATCH", self.path(kind, key, subresource), patch, patch_type)

    def delete(self, kind: str, key: str, grace: int | None = 0, uid: str | None = None) -> None:
        """Deletes at once; with `grace=None`, a pod terminates as usual."""
        self.raw("DELETE", self.path(kind, key), {"gracePeriodSeconds": grace, "preconditions": {"uid": uid}})

    def watch(self, kind: str, seconds: int = 300) -> Iterator[tuple[str, Object]]:
        """Gives every object as ADDED and then the changes, until the server ends the watch or `seconds` pass."""
        # Without a version, a watch waits for the server's cache to reach etcd's, and an old etcd never tells it.
        path = f"{self._collection(kind, '')}?watch=1&resourceVersion=0"
        try:
            for event in map(msgspec.json.decode, self.stream(path, seconds)):
                if event["type"] != "ERROR":
                    yield event["type"], event["object"]
        except msgspec.DecodeError as error:
            raise ConnectionError(f"watching {kind}: {error}") from error

    def stream(self, watch_path: str, seconds: int) -> Iterator[bytes]:
        """A watch's lines, undecoded."""
        connection = http.client.HTTPSConnection("127.0.0.1", self._port, context=self._tls)
        try:
            connection.request("GET", f"{watch_path}&timeoutSeconds={seconds}", headers=self._headers)
            response = connection.getresponse()
            if response.status != 200:
                raise ApiFailure(response.status, response.read().decode(errors="replace"))
            yield from response
        except (OSError, http.client.HTTPException) as error:
            raise ConnectionError(f"watching {watch_path}: {error}") from error
        finally:
            connection.close()

    def path(self, kind: str, key: str, subresource: str = "") -> str:
        namespace, _, name = key.rpartition("/")
        return f"{self._collection(kind, namespace or 'default')}/{name}" + (f"/{subresource}" if subresource else "")

    def _collection(self, kind: str, namespace: str) -> str:
        if kind not in self._resources:
            self._discover()
        if kind not in self._resources:
            raise ApiFailure(404, f"the server has no kind {kind}")
        prefix, plural, namespaced = self._resources[kind]
        return f"{prefix}/namespaces/{namespace}/{plural}" if namespaced and namespace else f"{prefix}/{plural}"

    def _discover(self) -> None:
        """The core group comes first, so "Event" is the core kind."""
        groups = self.request("GET", "/apis")["groups"]
        for prefix in ["/api/v1", *(f"/apis/{group['preferredVersion']['groupVersion']}" for group in groups)]:
            try:
                resources = self.request("GET", prefix)["resources"]
            except ApiFailure:
                continue  # The group of a definition that has just come or gone.
            for resource in resources:
                if "/" not in resource["name"]:
                    self._resources.setdefault(resource["kind"], (prefix, resource["name"], resource["namespaced"]))

    def _connection(self) -> http.client.HTTPSConnection:
        connection: http.client.HTTPSConnection | None = getattr(self._local, "connection", None)
        if connection is None:
            connection = http.client.HTTPSConnection("127.0.0.1", self._port, context=self._tls, timeout=300)
            self._local.connection = connection
        elif connection.sock and select.select([connection.sock], [], [], 0)[0]:
            connection.close()  # An idle connection is readable only when the server has hung up.
        return connection
