"""Counts evictions and landings from a watch of its own, so that no descheduler is taken at its word."""

import threading
import time
from collections import Counter, defaultdict
from contextlib import suppress

from lab.controlplane import Api, ApiFailure, Object, is_ready

_QUIET_SECONDS = 3
_SCHEDULER_BACKOFF_SECONDS = 12


class Ledger:
    def __init__(self) -> None:
        self.evicted = self.returned = self.preempted = 0
        self.pods: dict[str, Object] = {}
        self._left: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._landed: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._pending_at_first: Counter[str] = Counter()
        self._changed_at = time.monotonic()
        self._stopped = False

    def follow(self, api: Api) -> None:
        def watch() -> None:
            with suppress(ConnectionError, ApiFailure):
                for change, pod in api.watch("Pod", seconds=86400):
                    self.notice(change, pod)
            self._stopped = True

        threading.Thread(target=watch, daemon=True).start()

    def begin(self) -> None:
        """What happened while the cluster came to rest is nobody's doing."""
        self.evicted = self.returned = self.preempted = 0
        self._pending_at_first = self._pending()

    def notice(self, change: str, pod: Object) -> None:
        self._changed_at = time.monotonic()
        uid, node = pod["metadata"]["uid"], pod["spec"].get("nodeName")
        old = self.pods.get(uid)
        if change == "DELETED":
            self.pods.pop(uid, None)
        else:
            self.pods[uid] = pod
        if _disruption(pod) and old and not _disruption(old):
            self._depart(pod)
        elif node and not (old and old["spec"].get("nodeName")):
            self._land(_owner(pod), node)

    @property
    def stranded(self) -> int:
        """Pending pods beyond those that each owner had at first."""
        return (self._pending() - self._pending_at_first).total()

    def at_rest(self) -> bool:
        if self._stopped:
            raise ConnectionError("the ledger's watch ended, so its counts would be wrong")
        quiet = _SCHEDULER_BACKOFF_SECONDS if self.stranded else _QUIET_SECONDS
        return time.monotonic() > self._changed_at + quiet and all(map(_is_settled, list(self.pods.values())))

    def close_cycle(self) -> None:
        for owner in list(self._left):
            self._match(owner)

    def _depart(self, pod: Object) -> None:
        if _disruption(pod) == "EvictionByEvictionAPI":
            self.evicted += 1
            self._left[_owner(pod)][pod["spec"].get("nodeName", "")] += 1
        else:
            self.preempted += 1

    def _land(self, owner: str, node: str) -> None:
        if owner in self._left:
            self._landed[owner][node] += 1
            if self._landed[owner].total() == self._left[owner].total():
                self._match(owner)

    def _match(self, owner: str) -> None:
        """Pods that were away together are alike, so any landing on a node that one of them left is a return."""
        self.returned += (self._left.pop(owner) & self._landed.pop(owner, Counter())).total()

    def _pending(self) -> Counter[str]:
        return Counter(_owner(pod) for pod in list(self.pods.values()) if not pod["spec"].get("nodeName"))


def _owner(pod: Object) -> str:
    return str((pod["metadata"].get("ownerReferences") or [pod["metadata"]])[0]["uid"])


def _condition(pod: Object, name: str) -> Object:
    return next((each for each in pod["status"].get("conditions", ()) if each["type"] == name), {})


def _disruption(pod: Object) -> str | None:
    return _condition(pod, "DisruptionTarget").get("reason")


def _is_settled(pod: Object) -> bool:
    if pod["metadata"].get("deletionTimestamp"):
        return False
    if pod["spec"].get("nodeName"):
        return is_ready(pod) or pod["status"]["phase"] != "Pending"
    return bool(_condition(pod, "PodScheduled"))
