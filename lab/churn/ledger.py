"""Counts evictions and landings from a watch of its own, so that no descheduler is taken at its word."""

import threading
import time
from collections import Counter, defaultdict
from contextlib import suppress

from lab.churn.outages import Outages
from lab.controlplane import Api, ApiFailure, Object, is_ready, key_of

_QUIET_SECONDS = 3
_SCHEDULER_BACKOFF_SECONDS = 12


class Ledger:
    def __init__(self) -> None:
        self.evicted = self.returned = self.preempted = 0
        self.pods: dict[str, Object] = {}
        self.outages = Outages()
        self._landings: defaultdict[str, list[str]] = defaultdict(list)
        self._left: defaultdict[str, list[Object]] = defaultdict(list)
        self._landed: defaultdict[str, list[str]] = defaultdict(list)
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
        self.outages.dark.clear()
        self._pending_at_first = self._pending()

    def notice(self, change: str, pod: Object) -> None:
        self._changed_at = time.monotonic()
        uid, node = pod["metadata"]["uid"], pod["spec"].get("nodeName")
        old = self.pods.get(uid)
        if change == "DELETED":
            self.pods.pop(uid, None)
        else:
            self.pods[uid] = pod
        self.outages.notice(change, pod)
        if old and _is_released(pod) and not _is_released(old):
            self._left[_owner(old)].append(old)
        elif _disruption(pod) and old and not _disruption(old):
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

    def close_cycle(self) -> dict[str, list[str]]:
        """By the key of each pod that was moved, where its replacements were bound. A StatefulSet's may move twice."""
        for owner in list(self._left):
            self._match(owner)
        landings, self._landings = self._landings, defaultdict(list)
        return landings

    def _depart(self, pod: Object) -> None:
        if _disruption(pod) == "EvictionByEvictionAPI":
            self.evicted += 1
            if not _is_released(pod):
                self._left[_owner(pod)].append(pod)
        else:
            self.preempted += 1

    def _land(self, owner: str, node: str) -> None:
        if owner in self._left:
            self._landed[owner].append(node)
            if len(self._landed[owner]) == len(self._left[owner]):
                self._match(owner)

    def _match(self, owner: str) -> None:
        """Pods that were away together are alike, so any landing on a node that one of them left is a return."""
        left, landed = self._left.pop(owner), self._landed.pop(owner, [])
        self.returned += (Counter(pod["spec"].get("nodeName") for pod in left) & Counter(landed)).total()
        for pod, node in zip(left, landed, strict=False):
            self._landings[key_of(pod)].append(node)

    def _pending(self) -> Counter[str]:
        return Counter(_owner(pod) for pod in list(self.pods.values()) if not pod["spec"].get("nodeName"))


def _owner(pod: Object) -> str:
    return str((pod["metadata"].get("ownerReferences") or [pod["metadata"]])[0]["uid"])


def _is_released(pod: Object) -> bool:
    """A surge's pod is replaced from then on, and evicted later."""
    return "trimtab.io/released" in pod["metadata"].get("annotations", ())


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
