"""Pods, workloads and nodes come and go. Their numbers stay level and their names are new, so a leak would show."""

import itertools
import time
from collections.abc import Iterator
from contextlib import suppress
from random import Random

from lab.controlplane import Api, ApiFailure, Object, key_of
from lab.soak import manifests
from lab.soak.manifests import BATCH, GUARDED, SERVICE
from lab.soak.others import evict
from lab.soak.record import Record, is_leaving
from lab.soak.services import app_of
from lab.soak.witness import Witness

_NODES = {BATCH: 10, SERVICE: 14}
_WORKLOADS = 10
_BATCH_PODS = 42  # About a fifth more than their pool holds.
_RETIREMENT_SECONDS = 45


class Turnover:
    """It reads the witness's record, so a write that failed while the API server was away is made good later."""

    def __init__(self, api: Api, witness: Witness, record: Record, seed: int) -> None:
        self._api, self._witness, self._record, self._random = api, witness, record, Random(f"turnover {seed}")
        self._numbers = itertools.count()
        self._workloads: dict[str, str] = {}  # key to kind, oldest first
        self._retiring: dict[str, float] = {}
        self._pods: list[Object] = []
        self._nodes: dict[str, Object] = {}
        self._controllers: list[Object] = []

    def first_objects(self) -> Iterator[Object]:
        yield from manifests.foundations()
        yield from (self._new_node(pool) for pool, count in _NODES.items() for _ in range(count))
        yield from (self._new_workload() for _ in range(_WORKLOADS))
        yield from (self._new_batch_pod() for _ in range(_BATCH_PODS))

    def step(self) -> None:
        self._look()
        chances = {
            self._replace_batch_pod: 1,
            self._sweep: 0.3,
            self._scale: 0.06,
            self._roll_out: 0.02,
            self._replace_workload: 0.02,
            self._retire_node: 0.04,
            self._lose_node: 0.02,
        }
        for change, chance in chances.items():
            if self._random.random() < chance:
                with suppress(ConnectionError, ApiFailure):
                    change()

    def _look(self) -> None:
        with self._witness.lock:
            self._pods, self._nodes = list(self._record.pods.values()), dict(self._record.nodes)
            self._controllers = list(self._record.controllers.values())

    def _replace_batch_pod(self) -> None:
        pods = [pod for pod in self._pods if "run" in pod["metadata"]["labels"] and not is_leaving(pod)]
        for _ in range(min(_BATCH_PODS + 1 - len(pods), 3)):
            self._api.create(self._new_batch_pod())
        if len(pods) >= _BATCH_PODS:
            key = key_of(self._random.choice(pods))
            if self._random.random() < 0.3:
                self._api.patch("Pod", key, {"status": {"phase": "Succeeded"}}, "status")
            self._api.delete("Pod", key, grace=None)

    def _scale(self) -> None:
        key, kind = self._random.choice(list(self._workloads.items()))
        self._api.patch(kind, key, {"spec": {"replicas": self._random.randint(2, 8)}})

    def _roll_out(self) -> None:
        key, kind = self._random.choice(list(self._workloads.items()))
        if kind == "Deployment":
            template = {"metadata": {"annotations": {"example.com/release": str(next(self._numbers))}}}
            self._api.patch(kind, key, {"spec": {"template": template}})

    def _replace_workload(self) -> None:
        """The next sweep deletes the oldest."""
        del self._workloads[next(iter(self._workloads))]
        self._api.create(self._new_workload())

    def _retire_node(self) -> None:
        """The descheduler has until the node goes to move its pods."""
        name = self._random.choice(self._serving(SERVICE))
        self._api.patch("Node", name, {"spec": {"taints": [manifests.RETIRING]}})

    def _lose_node(self) -> None:
        self._api.delete("Node", self._random.choice(self._serving(BATCH)))

    def _sweep(self) -> None:
        """Stands in for the node autoscaler and the garbage collectors."""
        for pool, count in _NODES.items():
            if len(self._serving(pool)) < count:
                self._api.create(self._new_node(pool))
        now, tainted = time.monotonic(), [name for name, node in self._nodes.items() if node["spec"].get("taints")]
        self._retiring = {name: self._retiring.get(name, now) for name in tainted}
        for name, since in self._retiring.items():
            if now > since + _RETIREMENT_SECONDS:
                self._api.delete("Node", name)
        for each in filter(self._is_disowned, self._controllers):
            with suppress(ApiFailure):
                self._api.request("DELETE", self._api.path(each["kind"], key_of(each)))
        for pod in filter(self._is_orphan, self._pods):
            with suppress(ApiFailure):
                self._remove(pod)

    def _is_orphan(self, pod: Object) -> bool:
        node = pod["spec"].get("nodeName")
        return not is_leaving(pod) and bool(self._is_disowned(pod) or (node and node not in self._nodes))

    def _is_disowned(self, obj: Object) -> bool:
        return "/app-" in app_of(obj) and app_of(obj) not in self._workloads

    def _remove(self, pod: Object) -> None:
        """It keeps the budgets itself, so that a broken one can only be trimtab's doing."""
        key, metadata = key_of(pod), pod["metadata"]
        if pod["spec"].get("priorityClassName") != GUARDED:
            self._api.delete("Pod", key, uid=metadata["uid"])
            return
        evict(self._api, self._record, pod)

    def _serving(self, pool: str) -> list[str]:
        with self._witness.lock:
            return self._record.serving(pool)

    def _new_node(self, pool: str) -> Object:
        number = next(self._numbers)
        return manifests.node(f"{pool}-{number}", pool, number % 3)

    def _new_workload(self) -> Object:
        namespace, name = self._random.choice(manifests.NAMESPACES), f"app-{next(self._numbers)}"
        kind = self._workloads[f"{namespace}/{name}"] = self._random.choice(("Deployment", "Deployment", "ReplicaSet"))
        replicas, millicores = self._random.randint(2, 8), self._random.randrange(100, 500, 10)
        return manifests.workload(kind, namespace, name, replicas, millicores)

    def _new_batch_pod(self) -> Object:
        size = self._random.randrange(300, 1900, 10), self._random.randrange(300, 3600, 10)
        return manifests.batch_pod(f"run-{next(self._numbers)}", *size, urgent=self._random.random() < 0.15)
