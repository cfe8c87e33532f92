"""The other programs that take pods away during a storm: two drains at once, and an evictor that knows no trimtab."""

import time
from collections import Counter, defaultdict
from itertools import combinations
from random import Random

from lab.controlplane import Api, ApiFailure, ControlPlane, Object, is_ready, key_of
from lab.controlplane.process import Process
from lab.soak import judges
from lab.soak.manifests import RETIRING, SERVICE
from lab.soak.record import Record, is_leaving
from lab.soak.replicas import PATIENCE
from lab.soak.services import PAIR, app_of, is_released
from lab.soak.tally import Tally, say
from lab.soak.witness import Witness

DRAINS, FOREIGN = "pairs of drains at once", "evictions by another program"
FOREIGN_RELEASED, DRAINED = "released pods evicted by another program", "drains that moved a pod"
_DRAIN_EVERY, _DRAIN_SECONDS, _EVICT_EVERY = 60, 25, 6


class Others:
    """They reach the API server directly: a drain has no Lease and no limits for the proxy to judge."""

    def __init__(self, plane: ControlPlane, witness: Witness, record: Record, tally: Tally, seed: int) -> None:
        self.drains: list[Process] = []
        """Those that are running."""
        self.logs: list[str] = []
        self._plane, self._witness, self._record, self._tally = plane, witness, record, tally
        self._random = Random(f"others {seed}")
        self._drain_due = self._eviction_due = 0.0

    def step(self, storm_ends: float, ways: list[str]) -> None:
        self._collect()
        now = time.monotonic()
        try:
            if self._drain_due < now < storm_ends - _DRAIN_SECONDS and not (self.drains or self._record.braked):
                self._drain(ways)
                self._drain_due = now + _DRAIN_EVERY
            if self._eviction_due < now < storm_ends:
                self._eviction_due = now + self._random.expovariate(1 / _EVICT_EVERY)
                self._evict()
        except (ConnectionError, ApiFailure):
            return  # The API server is away, or the pod is.

    def _drain(self, ways: list[str]) -> None:
        """The two nodes that share the most pairs. They are tainted too, so the descheduler wants the same pods."""
        nodes: defaultdict[str, set[str]] = defaultdict(set)
        for pod in self._residents():
            if PAIR in app_of(pod):
                nodes[app_of(pod)].add(pod["spec"]["nodeName"])
        shared = Counter(both for each in nodes.values() for both in combinations(sorted(each), 2))
        for both, _ in shared.most_common(1):
            for name in both:
                self._plane.api.patch("Node", name, {"spec": {"taints": [RETIRING]}})
            flags = "--yes", "--partial", f"--timeout={_DRAIN_SECONDS}s", f"--kubeconfig={self._plane.kubeconfig}"
            self.drains = [self._plane.trimtab("drain", name, *flags, *PATIENCE, *ways) for name in both]
            self._tally.count(DRAINS)
            say(f"draining {' and '.join(both)}")

    def _collect(self) -> None:
        for drain in [each for each in self.drains if not each.running]:
            self.logs.append(log := drain.log())
            judges.judge_log("a drain", log, self._tally)
            if drain.wait() not in (0, 1) and "there is no node" not in log:  # it may be deleted before the drain looks
                self._tally.violate(judges.ALIVE, f"a drain ended with {drain.wait()}: {log[-500:]}")
            self._tally.count(DRAINED, "Evicted " in log)
            self.drains = [each for each in self.drains if each is not drain]

    def _evict(self) -> None:
        """Every other time it takes a released pod, if there is one."""
        pods = self._residents()
        released = [pod for pod in pods if is_released(pod)] if self._random.random() < 0.5 else []
        if pods:
            evict(self._plane.api, self._record, pod := self._random.choice(released or pods))
            self._tally.count(FOREIGN)
            self._tally.count(FOREIGN_RELEASED, is_released(pod))

    def _residents(self) -> list[Object]:
        with self._witness.lock:
            pods = [pod for name in self._record.serving(SERVICE) for pod in self._record.pods_on(name)]
            pods += [pod for pod in self._record.staying() if is_released(pod)]
        return [pod for pod in pods if is_ready(pod) and not is_leaving(pod)]


def evict(api: Api, record: Record, pod: Object) -> None:
    """The record is told first, so that it does not take this for trimtab's doing."""
    metadata = pod["metadata"]
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": metadata["name"]}}
    options = {"deleteOptions": {"preconditions": {"uid": metadata["uid"]}}}
    record.foreign.add(metadata["uid"])
    try:
        api.raw("POST", api.path("Pod", key_of(pod), "eviction"), eviction | options)
    except ApiFailure as error:
        if error.status < 500:
            record.foreign.discard(metadata["uid"])
        raise
