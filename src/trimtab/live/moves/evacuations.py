"""Evictions that a webhook turns into a migration (the EvictionsInBackground gate). They outlast a cycle."""

import time

from trimtab.cluster.state import Cluster
from trimtab.descheduling.plan import Move
from trimtab.descheduling.workloads import workload_of
from trimtab.objects.pod import Pod

REQUEST_ONLY = "descheduler.alpha.kubernetes.io/request-evict-only"
IN_PROGRESS = "descheduler.alpha.kubernetes.io/eviction-in-progress"
_SECONDS_TO_BEGIN = 600


class Evacuations:
    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        self._requested: list[tuple[Move, float]] = []

    @property
    def moves(self) -> list[Move]:
        """They count against the limits of each cycle until they end."""
        return [move for move, _ in self._requested]

    def applies_to(self, pod: Pod) -> bool:
        return self._enabled and REQUEST_ONLY in pod.annotations

    def add(self, move: Move) -> None:
        self._requested.append((move, time.monotonic() + _SECONDS_TO_BEGIN))

    def collect_finished(self, cluster: Cluster) -> list[Move]:
        """Also forgets the requests that came to nothing, so that they are made again."""
        finished, running = [], []
        for move, expiry in self._requested:
            pod = cluster.pods.get(move.pod)
            if pod is None or pod.uid != move.uid or pod.finished:
                finished.append(move)
            elif IN_PROGRESS in pod.annotations or time.monotonic() < expiry:
                running.append((move, expiry))
        self._requested = running
        return finished

    def workloads(self, cluster: Cluster) -> dict[str, str]:
        """Those to leave alone, with the reason."""
        if not self._enabled:
            return {}
        marked = (pod for pod in cluster.pods.values() if IN_PROGRESS in pod.annotations and not pod.finished)
        names = (*(workload_of(pod, cluster) for pod in marked), *(move.workload for move in self.moves))
        return dict.fromkeys(names, "one of its pods is being evicted in the background")
