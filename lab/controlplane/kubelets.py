"""Stands in for every kubelet: marks bound pods Ready and finishes deletions, after a delay or a fault's repair."""

import heapq
import itertools
import json
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from ipaddress import IPv4Network

from lab.controlplane.api import Api, ApiFailure, Object, key_of
from lab.controlplane.faults import Fault, Stuck, status_of

_LOOK_AGAIN_SECONDS = 0.2
_POD_ADDRESSES = IPv4Network("198.18.0.0/15")  # Set aside for tests. An EndpointSlice refuses loopback.
_addresses = itertools.cycle(range(1, _POD_ADDRESSES.num_addresses - 1))


def is_ready(pod: Object) -> bool:
    conditions = pod.get("status", {}).get("conditions") or ()
    return any(condition["type"] == "Ready" and condition["status"] == "True" for condition in conditions)


@dataclass(slots=True)
class _Job:
    """The start of one pod, with its crash if it has one, or its exit."""

    pod: Object
    exits: bool
    since: float = field(default_factory=time.monotonic)
    reported: Stuck | None = None
    was_ready: bool = False


class Kubelets:
    """The delays and `starts` may be changed while it runs. A pod gets no status while `starts` is false for it.

    `crashes_after` is asked when a pod becomes Ready. If it gives seconds, the pod crashes after that time, and is not
    Ready again until it gives None.
    """

    def __init__(self, api: Api, ready_after: float, gone_after: float, starts: Callable[[Object], bool]) -> None:
        self.ready_after, self.gone_after, self.starts = ready_after, gone_after, starts
        self.crashes_after: Callable[[Object], float | None] = lambda _: None
        self._api = api
        self._faults: tuple[Fault, ...] = ()
        self._due: list[tuple[float, int, _Job]] = []
        self._jobs: dict[str, _Job] = {}  # the latest, by the pod's UID
        self._order = itertools.count()
        self._changed = threading.Condition()
        self._stopped = False
        for work in (self._watch, self._act, self._act, self._act):
            threading.Thread(target=work, name="kubelets", daemon=True).start()

    def inject(self, fault: Fault) -> Fault:
        with self._changed:
            self._faults += (fault,)
        return fault

    def repair(self, *faults: Fault) -> None:
        """Ends those faults, or all. The pods that they held up go on."""
        with self._changed:
            self._faults = tuple(each for each in self._faults if faults and each not in faults)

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
        uid, exits = pod["metadata"]["uid"], bool(pod["metadata"].get("deletionTimestamp"))
        if change == "DELETED":
            self._jobs.pop(uid, None)
        elif (job := self._jobs.get(uid)) and job.exits >= exits:
            job.pod = pod
        elif pod["spec"].get("nodeName") and (exits or pod["status"].get("phase") == "Pending"):
            job = self._jobs[uid] = _Job(pod, exits)
            self._plan(self.gone_after if exits else self.ready_after, job)

    def _plan(self, delay: float, job: _Job) -> None:
        with self._changed:
            heapq.heappush(self._due, (time.monotonic() + delay, next(self._order), job))
            self._changed.notify()

    def _act(self) -> None:
        while job := self._next_due():
            try:
                is_current = self._jobs.get(job.pod["metadata"]["uid"]) is job
                step = self._finish if job.exits else self._crash if job.was_ready else self._start
                if is_current and not step(job):
                    self._plan(_LOOK_AGAIN_SECONDS, job)
            except (ConnectionError, ApiFailure) as error:
                pod_is_gone = isinstance(error, ApiFailure) and error.status in (404, 409, 422)
                if not pod_is_gone:
                    self._plan(0.5, job)

    def _next_due(self) -> _Job | None:
        with self._changed:
            while not self._stopped:
                wait = self._due[0][0] - time.monotonic() if self._due else None
                if wait is not None and wait <= 0:
                    return heapq.heappop(self._due)[2]
                self._changed.wait(wait)
        return None

    def _start(self, job: _Job) -> bool:
        """Whether it is done."""
        pod, age = job.pod, time.monotonic() - job.since
        if pod["status"].get("phase") in ("Succeeded", "Failed"):
            return True
        if not self.starts(pod):
            return False
        faults = [fault for fault in self._faults if fault.hits(pod)]
        is_slow = any(age < fault.start_seconds for fault in faults)
        stuck = next((fault.stuck for fault in faults if fault.stuck), Stuck.UNREADY if is_slow else None)
        if stuck is None or stuck is not job.reported:
            self._report(job, stuck)
        if stuck is None and (seconds := self.crashes_after(job.pod)) is not None:
            job.was_ready = True
            self._plan(seconds, job)
        return stuck is None

    def _crash(self, job: _Job) -> bool:
        stuck = None if self.crashes_after(job.pod) is None else Stuck.CRASHING
        if stuck is not job.reported:
            self._report(job, stuck)
        return stuck is None

    def _report(self, job: _Job, stuck: Stuck | None) -> None:
        pod, status = job.pod, status_of(job.pod, stuck)
        if stuck is not Stuck.CREATING and not pod["status"].get("podIP"):
            address = str(_POD_ADDRESSES[next(_addresses)])
            status |= {"podIP": address, "podIPs": [{"ip": address}]}
        patch = {"metadata": {"uid": pod["metadata"]["uid"]}, "status": status}
        path = self._api.path("Pod", key_of(pod), "status")
        job.pod, job.reported = json.loads(self._api.raw("PATCH", path, patch, "strategic-merge-patch")), stuck

    def _finish(self, job: _Job) -> bool:
        if any(time.monotonic() < job.since + fault.exit_seconds for fault in self._faults if fault.hits(job.pod)):
            return False
        self._api.delete("Pod", key_of(job.pod), uid=job.pod["metadata"]["uid"])
        return True
