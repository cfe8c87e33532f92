"""Follows etcd itself: one ordered stream of every change, which has no gap when the API server is killed."""

import http.client
import json
import threading
from base64 import b64decode, b64encode

from lab.controlplane import Object, wait_for
from lab.soak.record import Record

JSON_STORAGE = "--storage-media-type=application/json"
"""The API server needs this flag, or it stores protocol buffers."""
_EVERYTHING = {"key": b64encode(b"/registry/").decode(), "range_end": b64encode(b"/registry0").decode()}
_FOLLOWED = (
    *(b"pods", b"minions", b"leases", b"poddisruptionbudgets", b"replicasets", b"deployments", b"configmaps"),
    b"endpointslices",
)


class Witness:
    def __init__(self, etcd_port: int, record: Record) -> None:
        self.lock = threading.Lock()
        """Hold it to read the record."""
        self._port, self._record, self._revision = etcd_port, record, 0
        threading.Thread(target=self._follow, name="witness", daemon=True).start()

    def catch_up(self) -> None:
        """Returns once the record has everything written so far. Raises if the stream has broken."""
        with self._post("/v3/kv/range", _EVERYTHING | {"count_only": True}) as answer:
            revision = int(json.load(answer)["header"]["revision"])
        wait_for(lambda: self._revision >= revision, "the witness to catch up with etcd")

    def _follow(self) -> None:
        request = {"create_request": _EVERYTHING | {"start_revision": 1, "prev_kv": True}}
        try:
            for line in self._post("/v3/watch", request):
                for event in json.loads(line).get("result", {}).get("events", ()):
                    self._take(event)
        except (OSError, http.client.HTTPException):
            return  # etcd has ended

    def _take(self, event: Object) -> None:
        if b64decode(event["kv"]["key"]).split(b"/")[2] in _FOLLOWED:
            deleted = event.get("type") == "DELETE"
            obj = json.loads(b64decode(event["prev_kv" if deleted else "kv"]["value"]))
            with self.lock:
                self._record.take(obj, deleted)
        self._revision = int(event["kv"]["mod_revision"])

    def _post(self, path: str, body: object) -> http.client.HTTPResponse:
        connection = http.client.HTTPConnection("127.0.0.1", self._port)
        connection.request("POST", path, json.dumps(body), {"Connection": "close"})
        return connection.getresponse()
