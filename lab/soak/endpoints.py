"""Judges outages as a client meets them: by the Ready endpoints in each Service's EndpointSlices."""

import time
from collections import defaultdict
from collections.abc import Callable

from lab.controlplane import Object
from lab.soak.services import EXPENDABLE
from lab.soak.tally import Tally

OUTAGE, PROVEN = "no outage that was not accepted", "a Service keeps a proven endpoint"
MOVED, ACCEPTED = "endpoints lost to trimtab", "outages that were accepted"
LOST, DARKENED = "endpoints lost to others", "outages that others caused"
MIN_READY_SECONDS = 6
_UNSEEN_SECONDS = 12  # An eviction may rest on a view that was confirmed 10 s before.
_SLACK_SECONDS = 1.5  # A process that takes over a move has only the kubelet's times, in whole seconds.


class Endpoints:
    """The slices say what serves. The pods say when and by whose doing, since the slices' controller may lag."""

    def __init__(self, tally: Tally, clock: Callable[[], float] = time.monotonic) -> None:
        self._tally, self._clock = tally, clock
        self._slices: defaultdict[str, dict[str, set[str]]] = defaultdict(dict)  # by Service and name, the Ready UIDs
        self._ready_at: dict[str, float] = {}
        self._evicted_at: dict[str, float] = {}
        self._disturbed_at: dict[str, float] = {}  # by Service
        self._moved: set[str] = set()  # the Services whose last loss was trimtab's doing

    def became_ready(self, uid: str) -> None:
        self._ready_at[uid] = self._clock()

    def was_evicted(self, uid: str) -> None:
        """By trimtab."""
        self._evicted_at[uid] = self._clock()

    def forget_moves(self) -> None:
        """As trimtab does when its state is deleted."""
        self._moved.clear()

    def take(self, endpoint_slice: Object, deleted: bool) -> None:
        metadata = endpoint_slice["metadata"]
        if "endpointslice.kubernetes.io/managed-by" not in metadata["labels"]:  # the API server's own
            return
        service = f"{metadata['namespace']}/{metadata['labels']['kubernetes.io/service-name']}"
        slices, endpoints = self._slices[service], () if deleted else endpoint_slice.get("endpoints") or ()
        before = set().union(*slices.values())
        slices[metadata["name"]] = {each["targetRef"]["uid"] for each in endpoints if each["conditions"]["ready"]}
        left = set().union(*slices.values())
        if not (lost := before - left):
            return
        if lost <= self._evicted_at.keys():
            self._tally.count(MOVED, len(lost))
            self._judge(service, left, max(self._evicted_at[uid] for uid in lost))
            self._moved.add(service)
        else:
            self._tally.count(LOST, len(lost - self._evicted_at.keys()))
            self._tally.count(DARKENED, not left)
            self._disturbed_at[service] = self._clock()
            self._moved.discard(service)

    def _judge(self, service: str, left: set[str], evicted_at: float) -> None:
        if EXPENDABLE in service:
            self._tally.count(ACCEPTED, not left)
        elif service in self._disturbed_at and evicted_at < self._disturbed_at[service] + _UNSEEN_SECONDS:
            self._tally.count(DARKENED, not left)
        elif not left:
            self._tally.violate(OUTAGE, f"an eviction left {service} with no Ready endpoint")
        elif service in self._moved:
            age = evicted_at - min(self._ready_at.get(uid, evicted_at) for uid in left)
            if age < MIN_READY_SECONDS - _SLACK_SECONDS:
                self._tally.violate(PROVEN, f"an eviction left {service} with endpoints Ready for {age:.1f} s at most")
