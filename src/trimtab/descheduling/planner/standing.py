"""The refusals of a cycle that nothing has put in doubt, so that its later rounds judge only what has changed.

It only ever refuses. What has changed is read from the cluster, whoever changed it.

On a very large cluster, sampling leaves the landing of most pods uncertain, and nearly any move bears on that. Each
round would cost as much as the first, and free a few pods for one more. So a cycle judges only so many of those again.
"""

from array import array
from collections import Counter
from collections.abc import Hashable
from itertools import repeat
from math import ceil
from typing import NamedTuple

import numpy as np

from trimtab.cluster.state import Cluster
from trimtab.descheduling.goals import Goal
from trimtab.descheduling.landing.grounds import Lasting
from trimtab.descheduling.plan import Cause, Refusal
from trimtab.objects.meta import FrozenMap
from trimtab.objects.pod import Pod
from trimtab.objects.workloads import Workload

_SMALL = 100  # nodes, up to which judging everything afresh is quick, and gives the latest reasons
_MOST_UNCERTAIN = 5000
_SETTING = ("Node", "Namespace", "Service", "ResourceSlice", "DeviceClass")  # a change to any puts all in doubt


class _Entry(NamedTuple):
    refusal: Lasting
    time: int
    workload: Workload | None


class Standing:
    """Its time is the number of changes that it has seen."""

    def __init__(self) -> None:
        self._writes: int | None = None
        self._entries: dict[Hashable, dict[str, _Entry]] = {}
        self._uncertain: dict[Hashable, dict[str, Refusal]] = {}
        self._retries = 0
        self._start_over(None, Cluster())

    def _start_over(self, setting: object, cluster: Cluster) -> None:
        self._setting, self._pods = setting, dict(cluster.pods)
        self._entries.clear()
        self._rows, self._points = array("q"), array("d")  # of each change: where, and how far that row may have risen
        self._rise = (0, 0), np.zeros(cluster.columns.size)  # between two times; the last that was asked for
        self._gained = [0] * cluster.columns.size  # when each row last gained a pod
        self._stirred: dict[Hashable, int] = {}  # when a pod with each tie last changed

    def begin_round(self) -> None:
        """The cluster may be another copy from now on."""
        self._writes = None

    def keep(self, pod: Pod, goal: Goal, refusal: Refusal, cluster: Cluster) -> None:
        uncertain = self._uncertain.setdefault(goal.steady, {})
        uncertain.pop(pod.key, None)
        if refusal.cause is Cause.SAMPLING:
            uncertain[pod.key] = Refusal(refusal.code, refusal.detail, refusal.cause)
            if len(uncertain) > _MOST_UNCERTAIN:
                return
        if not isinstance(refusal, Lasting) or len(cluster.nodes) <= _SMALL:
            return
        self._catch_up(cluster)
        self._entries.setdefault(goal.steady, {})[pod.key] = _Entry(refusal, len(self._rows), cluster.workload_of(pod))

    def refusal(self, pod: Pod, goal: Goal, cluster: Cluster) -> Refusal | None:
        """None if the pod is to be judged."""
        uncertain = self._uncertain.get(goal.steady, {}).get(pod.key)
        if uncertain and self._retries >= _MOST_UNCERTAIN:
            return uncertain
        lasting = self._lasting(pod, goal, cluster)
        self._retries += bool(uncertain and not lasting)
        return lasting

    def _lasting(self, pod: Pod, goal: Goal, cluster: Cluster) -> Lasting | None:
        if not (entry := self._entries.get(goal.steady, {}).get(pod.key)):
            return None
        self._catch_up(cluster)
        refusal, time, workload = entry
        gained, stirred = self._gained, self._stirred
        if not self._entries or gained[cluster.columns.row_of[pod.node_name]] > time:
            return None
        if refusal.rivals and min(map(gained.__getitem__, refusal.rivals)) > time:
            return None
        if workload != cluster.workload_of(pod) or max(map(stirred.get, _ties(pod, True), repeat(0))) > time:
            return None
        if self._rise[0] != (time, len(self._rows)):
            rise = np.bincount(np.array(self._rows[time:]), self._points[time:], cluster.columns.size)
            self._rise = (time, len(self._rows)), rise.astype(np.float64)
        return None if refusal.is_in_doubt(self._rise[1]) else refusal

    def _catch_up(self, cluster: Cluster) -> None:
        if self._writes == (writes := cluster.writes):
            return
        written = None if self._writes is None else cluster.written_since(self._writes)
        self._writes = writes
        if written is None or any(kind in _SETTING for kind, _ in written):
            setting = [list(cluster.columns.names), *(dict(cluster.all(kind)) for kind in _SETTING)]
            if setting != self._setting:
                self._start_over(setting, cluster)
        seen, pods = self._pods, cluster.pods
        keys = seen.keys() | pods.keys() if written is None else [key for kind, key in written if kind == "Pod"]
        if changed := [key for key in keys if seen.get(key) is not pods.get(key)]:
            self._note([(seen.pop(key, None), pods.get(key)) for key in changed], cluster)
            seen.update((key, pods[key]) for key in changed if key in pods)

    def _note(self, changes: list[tuple[Pod | None, Pod | None]], cluster: Cluster) -> None:
        """A real replacement cancels the one that the plan had put in its place."""
        columns, time = cluster.columns, len(self._rows) + 1
        net: Counter[tuple[int, FrozenMap[int], Hashable]] = Counter()
        for old, new in changes:
            for pod, sign in ((old, -1), (new, 1)):
                if pod and old != new:
                    self._stirred.update(dict.fromkeys(_ties(pod, False), time))
                    row = columns.row_of.get(pod.node_name or pod.nominated_node, 0)
                    holds = (pod.node_name or pod.nominated_node) and not pod.finished
                    net[row, pod.requests.held_for_scoring, pod.containers.host_ports] += sign if holds else 0
        for (row, held, _), number in net.items():
            share = max(held.get(r, 0) / max(1, columns.allocatable[r][row]) for r in ("cpu", "memory"))
            self._rows.append(row)
            self._points.append(1 + ceil(-100 * number * share) if number < 0 else 0)
            if number > 0:
                self._gained[row] = time


def _ties(pod: Pod, as_reader: bool) -> list[Hashable]:
    """A pod's landing can depend on another if they share an owner, or if a rule of either may select the other."""
    ties: list[Hashable] = [pod.key, as_reader, *pod.owners, *zip(repeat(as_reader), pod.labels.items())]
    for selector in [each.selector for each in pod.spread] + [each.selector for each in pod.affinity.terms]:
        needed = next((each for each in selector.requirements if each.operator == "In"), None)
        ties += [(not as_reader, (needed.key, value)) for value in needed.values] if needed else [not as_reader]
    return ties
