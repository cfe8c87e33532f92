"""Stands in for every kubelet: marks bound pods Ready and finishes deletions, each after a delay."""

import heapq
import itertools
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime

from lab.controlplane.api import Api, ApiFailure, Object, key_of

_Step = Callable[[str, str], None]


def is_ready(pod: Object) -> bool:
    conditions = pod.get("status", {}).get("conditions") or ()
    return any(condition["type"] == "Ready" and condition["status"] == "True" for condition in conditions)


class Kubelets:
    """The delays and `starts` may be changed while it runs. A pod for which `starts` is false never gets Ready."""

    def __init__(self, api: Api, ready_after: float, gone_after: float, starts: Callable[[Object], bool]) -> None:
        self.ready_after, self.gone_after, self.starts = ready_after, gone_after, starts
        self._api = api
        self._due: list[tuple[float, int, _Step, str, str]] = []
        self._planned: set[tuple[_Step, str]] = set()
        self._order = itertools.count()
        self._changed = threading.Condition()
        self._stopped = False
        for work in (self._watch, self._act, self._act, self._act):
            threading.Thread(target=work, name="kubelets", daemon=True).start()

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()

    def _watch(self) -> None:
        while not self._stopped:
            try:
                for change, pod in self._api.watch("Pod"):
                    if self._stopped:
                        return
                    self._notice(change, pod)
            except (ConnectionError, ApiFailure):
                time.sleep(0.2)

    def _notice(self, change: str, pod: Object) -> None:
        uid = pod["metadata"]["uid"]
        if change == "DELETED":
            self._planned -= {(self._start, uid), (self._finish, uid)}
        elif not pod["spec"].get("nodeName"):
            return
        elif pod["metadata"].get("deletionTimestamp"):
            self._plan_once(self.gone_after, self._finish, pod)
        elif pod["status"].get("phase") == "Pending" and self.starts(pod):
            self._plan_once(self.ready_after, self._start, pod)

    def _plan_once(self, delay: float, step: _Step, pod: Object) -> None:
        if (step, uid := pod["metadata"]["uid"]) not in self._planned:
            self._planned.add((step, uid))
            self._plan(delay, step, key_of(pod), uid)

    def _plan(self, delay: float, step: _Step, key: str, uid: str) -> None:
        with self._changed:
            heapq.heappush(self._due, (time.monotonic() + delay, next(self._order), step, key, uid))
            self._changed.notify()

    def _act(self) -> None:
        while due := self._next_due():
            step, key, uid = due
            try:
                step(key, uid)
            except (ConnectionError, ApiFailure) as error:
                pod_is_gone = isinstance(error, ApiFailure) and error.status in (404, 409, 422)
                if not pod_is_gone:
                    self._plan(0.5, step, key, uid)

    def _next_due(self) -> tuple[_Step, str, str] | None:
        with self._changed:
            while not self._stopped:
                wait = self._due[0][0] - time.monotonic() if self._due else None
                if wait is not None and wait <= 0:
                    return heapq.heappop(self._due)[2:]
                self._changed.wait(wait)
        return None

    def _start(self, key: str, uid: str) -> None:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        conditions = [{"type": name, "status": "True", "lastTransitionTime": now} for name in ("Initialized", "Ready")]
        patch = {"metadata": {"uid": uid}, "status": {"phase": "Running", "startTime": now, "conditions": conditions}}
        self._api.raw("PATCH", self._api.path("Pod", key, "status"), patch, "strategic-merge-patch")

    def _finish(self, key: str, uid: str) -> None:
        self._api.delete("Pod", key, uid=uid)
