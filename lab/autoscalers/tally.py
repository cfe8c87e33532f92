"""What a run came to, from the changes to pods and nodes alone: neither program is taken at its word."""

import time
from collections import defaultdict, deque

from lab.autoscalers.scenario import INSTANCE_TYPE, PRICES
from lab.churn.outages import Outages
from lab.controlplane import Object, is_ready
from trimtab.objects.quantity import parse_milli

_OURS = ("trimtab.io/closed", "trimtab.io/hold")
_GOING = ("karpenter.sh/disrupted", "ToBeDeletedByClusterAutoscaler")


class Tally:
    def __init__(self) -> None:
        self.pods: dict[str, Object] = {}
        self.nodes: dict[str, Object] = {}
        self.outages = Outages()
        self.begin()

    def begin(self) -> None:
        """Counts from here."""
        self.began = self.changed = time.monotonic()
        self.started = self.bought = self.bought_beside_taint = self.moved_again = self.moved_back = 0
        self.outages.dark.clear()
        self._left: dict[str, tuple[str, ...]] = {}  # by a pod's UID, the nodes that its forerunners were moved from
        self._unreplaced: defaultdict[str, deque[tuple[str, ...]]] = defaultdict(deque)

    @property
    def price(self) -> float:
        return sum(PRICES[node["metadata"]["labels"][INSTANCE_TYPE]] for node in self.nodes.values())

    def all_serve(self) -> bool:
        return all(is_ready(pod) and not _is_leaving(pod) for pod in self.pods.values())

    def is_idle(self) -> bool:
        return self.all_serve() and not any(map(_is_going, self.nodes.values()))

    def closed_and_empty(self) -> list[str]:
        used = {pod["spec"].get("nodeName") for pod in self.pods.values()}
        return [name for name in self._tainted() if name not in used]

    def notice_pod(self, change: str, pod: Object) -> None:
        uid, app, node = pod["metadata"]["uid"], pod["metadata"]["labels"]["app"], pod["spec"].get("nodeName")
        self.changed, old = time.monotonic(), self.pods.pop(uid, None)
        self.outages.notice(change, pod)
        if change != "DELETED":
            self.pods[uid] = pod
        if not old:
            self.started += 1
            self._left[uid] = self._unreplaced[app].popleft() if self._unreplaced[app] else ()
        left = self._left.get(uid, ())
        if node and not (old and old["spec"].get("nodeName")):
            self.moved_back += node in left
        if old and node and _is_moved(pod) and not _is_moved(old):
            self.moved_again += bool(left)
            self._unreplaced[app].append((*left, node))

    def notice_node(self, change: str, node: Object) -> None:
        name = node["metadata"]["name"]
        old = self.nodes.pop(name, None)
        if not old:
            self.bought += 1
            self.bought_beside_taint += bool(self.closed_and_empty()) or any(map(self._has_room, self._tainted()))
        if change == "DELETED" or not old or _is_going(old) != _is_going(node):
            self.changed = time.monotonic()
        if change != "DELETED":
            self.nodes[name] = node

    def _tainted(self) -> list[str]:
        """The nodes with a taint of trimtab's that the autoscaler has not begun to remove."""
        ours = (name for name, node in self.nodes.items() if any(key in _OURS for key in _taints(node)))
        return [name for name in ours if not _is_going(self.nodes[name])]

    def _has_room(self, name: str) -> bool:
        """For some pod that has no node."""
        there = [pod for pod in self.pods.values() if pod["spec"].get("nodeName") == name]
        room = self.nodes[name]["status"]["allocatable"]
        return any(
            all(_requested([*there, pod], each) <= parse_milli(room[each]) for each in ("cpu", "memory"))
            for pod in self.pods.values()
            if not pod["spec"].get("nodeName")
        )


def _requested(pods: list[Object], resource: str) -> int:
    return sum(parse_milli(pod["spec"]["containers"][0]["resources"]["requests"][resource]) for pod in pods)


def _taints(node: Object) -> list[str]:
    return [taint["key"] for taint in node["spec"].get("taints", ())]


def _is_going(node: Object) -> bool:
    return "deletionTimestamp" in node["metadata"] or any(key in _GOING for key in _taints(node))


def _is_moved(pod: Object) -> bool:
    """Released for a surge, or evicted. A pod that its ReplicaSet deletes is neither."""
    evicted = any(each["type"] == "DisruptionTarget" for each in pod["status"].get("conditions", ()))
    return evicted or "trimtab.io/released" in pod["metadata"].get("annotations", ())


def _is_leaving(pod: Object) -> bool:
    return _is_moved(pod) or "deletionTimestamp" in pod["metadata"]
