"""kube-scheduler's main metrics, with its names, labels and buckets."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from prometheus_client import Counter, Gauge, Histogram

from trimtab.live.server import new_registry
from trimtab.version import VERSION

SCHEDULED, UNSCHEDULABLE, ERROR = "scheduled", "unschedulable", "error"
_MOST_ATTEMPTS = 15


def _doubling(first: float, count: int) -> list[float]:
    return [first * 2**step for step in range(count)]


class _Result(NamedTuple):
    attempts: Counter
    seconds: Histogram


class Metrics:
    def __init__(self, profiles: Iterable[str]) -> None:
        self.registry = new_registry()
        # Below kube-scheduler's first bucket, of a millisecond, there are three more: most decisions fall there.
        self.algorithm = self._histogram(
            "scheduling_algorithm_duration_seconds", "Filtering, scoring and preemption.", _doubling(0.000125, 18)
        )
        self.victims = self._histogram("preemption_victims", "Victims of one preemption.", _doubling(1, 7))
        self.preemptions = self._counter("scheduler_preemption_attempts", "Searches for victims.")
        self.pending = self._gauge("scheduler_pending_pods", "Pods that wait, by the part of the queue.", "queue")
        self.leader = self._gauge("leader_election_master_status", "1 on the replica that schedules.", "name")
        self.binding = self._gauge("trimtab_scheduler_bindings_in_flight", "Pods that hold room and are not bound.")
        self.unreadable = self._gauge("trimtab_scheduler_unreadable_objects", "Objects that cannot be decoded.")
        self.events_waiting = self._gauge("trimtab_scheduler_events_waiting", "Events that are not written yet.")
        self.events_dropped = self._gauge("trimtab_scheduler_events_dropped", "Events given up, since the start.")
        self.extender_errors = self._counter("trimtab_scheduler_extender_errors", "Failed calls.", "extender", "verb")
        self._gauge("trimtab_build_info", "The version.", "version").labels(VERSION).set(1)
        self._tries = self._histogram("pod_scheduling_attempts", "Attempts that a bound pod took.", _doubling(1, 5))
        waits = self._histogram(
            "pod_scheduling_sli_duration_seconds", "From first attempt to binding.", _doubling(0.01, 20), "attempts"
        )
        self._waits, self._first_waits = waits, waits.labels("1")
        self._results = self._by_result(profiles)

    def count_attempt(self, profile: str, result: str, seconds: float) -> None:
        series = self._results[profile, result]
        series.attempts.inc()
        series.seconds.observe(seconds)

    def count_bound(self, attempts: int, seconds: float) -> None:
        self._tries.observe(attempts)
        if attempts == 1:
            self._first_waits.observe(seconds)
        else:
            self._waits.labels(str(attempts) if attempts < _MOST_ATTEMPTS else f"{_MOST_ATTEMPTS}+").observe(seconds)

    def _by_result(self, profiles: Iterable[str]) -> dict[tuple[str, str], _Result]:
        """Made at the start, since `increase()` misses the first step of a series that does not begin at zero."""
        labels = ("profile", "result")
        attempts = self._counter("scheduler_schedule_attempts", "Attempts to schedule a pod.", *labels)
        seconds = self._histogram(
            "scheduling_attempt_duration_seconds", "One attempt, binding included.", _doubling(0.001, 15), *labels
        )
        pairs = ((profile, result) for profile in profiles for result in (SCHEDULED, UNSCHEDULABLE, ERROR))
        return {pair: _Result(attempts.labels(*pair), seconds.labels(*pair)) for pair in pairs}

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(name, meaning, labels, registry=self.registry)

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(name, meaning, labels, registry=self.registry)

    def _histogram(self, name: str, meaning: str, buckets: Sequence[float], *labels: str) -> Histogram:
        return Histogram(f"scheduler_{name}", meaning, labels, registry=self.registry, buckets=buckets)
