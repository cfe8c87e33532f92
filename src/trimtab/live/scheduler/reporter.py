"""Says how each attempt ended: in an Event, the pod's status, the metrics and the log."""

import time

from trimtab.errors import TrimtabError
from trimtab.live.events import EventWriter, reference
from trimtab.live.logs import Log
from trimtab.live.scheduler.metrics import ERROR, SCHEDULED, UNSCHEDULABLE, Metrics
from trimtab.live.scheduler.statuses import Status, Statuses
from trimtab.objects.pod import Pod
from trimtab.scheduling.queue import Entry

_log = Log(__name__)


class Reporter:
    """`started` is when the attempt began, on the monotonic clock."""

    def __init__(self, metrics: Metrics, events: EventWriter, statuses: Statuses) -> None:
        self._metrics, self._events, self._statuses = metrics, events, statuses

    def bound(self, entry: Entry, node: str, started: float) -> None:
        pod, now = entry.pod, time.monotonic()
        self._metrics.count_attempt(pod.scheduler_name, SCHEDULED, now - started)
        self._metrics.count_bound(entry.attempts, now - entry.first_tried)
        note = f"Successfully assigned {pod.key} to {node}"
        self._events.record(reference(pod.key, pod.uid), "Scheduled", "Binding", note, controller=pod.scheduler_name)
        _log.debug("Bound pod", pod=pod.key, node=node)

    def unschedulable(self, pod: Pod, message: str, started: float) -> None:
        self._metrics.count_attempt(pod.scheduler_name, UNSCHEDULABLE, time.monotonic() - started)
        self._pending(pod.key, pod.scheduler_name, Status(pod.uid, "Unschedulable", message))
        _log.debug("Pod fits nowhere", pod=pod.key, cause=message)

    def failed(self, pod: Pod, error: BaseException, started: float) -> None:
        expected = isinstance(error, TrimtabError)
        message = str(error) if expected else f"trimtab cannot schedule this pod: {type(error).__name__}: {error}"
        self._metrics.count_attempt(pod.scheduler_name, ERROR, time.monotonic() - started)
        self._pending(pod.key, pod.scheduler_name, Status(pod.uid, "SchedulerError", message))
        _log.error("Cannot schedule pod", pod=pod.key, error=message, exc_info=None if expected else error)

    def unreadable(self, key: str, uid: str, profile: str, cause: str) -> None:
        self._metrics.count_attempt(profile, ERROR, 0)
        self._pending(
            key, profile, Status(uid, "SchedulerError", f"trimtab cannot read this pod: {cause}", readable=False)
        )

    def displaced(self, pod: Pod, by: Pod) -> None:
        """A more important pod has taken the room that this one was promised."""
        message = f"the room that it was nominated for went to {by.key}, which has a higher priority"
        self._statuses.set(pod.key, Status(pod.uid, "Unschedulable", message))

    def preempted(self, victim: Pod, by: Pod, node: str) -> None:
        self._events.record(
            reference(victim.key, victim.uid),
            "Preempted",
            "Preempting",
            f"Preempted by pod {by.uid} on node {node}",
            related=reference(by.key, by.uid),
            controller=by.scheduler_name,
        )
        _log.info("Preempted pod", pod=victim.key, node=node, preemptor=by.key)

    def _pending(self, key: str, profile: str, status: Status) -> None:
        # A plugin's text may hold a lone surrogate, which JSON cannot carry.
        status.message = status.message.encode(errors="replace").decode()
        regarding = reference(key, status.uid)
        self._events.record(
            regarding, "FailedScheduling", "Scheduling", status.message, warning=True, controller=profile
        )
        self._statuses.set(key, status)
