"""The cluster as etcd had it, judged at every change. It shares no code with trimtab."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache
from typing import NamedTuple

from lab.controlplane import Object, is_ready, key_of
from lab.soak.endpoints import Endpoints
from lab.soak.services import Services, app_of, is_gated, is_released
from lab.soak.tally import Tally

OVERFILL, BUDGET = "no overfilled node", "no broken budget"
CRASHES = "pods that crashed after Ready"
STATE_CONFIG_MAP = "kube-system/trimtab-descheduler"
_UNITS = {"m": 1, "": 1000, "Mi": 1000 << 20, "Gi": 1000 << 30}


class Term(NamedTuple):
    """One write of a Lease. Times are seconds since the epoch."""

    start: float
    end: float
    holder: str


class Eviction(NamedTuple):
    node: str
    namespace: str
    braked: bool = False


class Record:
    def __init__(self, tally: Tally) -> None:
        self.pods: dict[str, Object] = {}
        self.nodes: dict[str, Object] = {}
        self.terms: defaultdict[str, list[Term]] = defaultdict(list)
        """By the Lease's name."""
        self.evicted: dict[str, Eviction] = {}
        """By the pod's UID."""
        self.controllers: dict[str, Object] = {}
        """The Deployments and ReplicaSets, by UID."""
        self.braked = False
        self.foreign: set[str] = set()
        """The UIDs of the pods that the soak itself has asked to evict."""
        self.services, self.endpoints = Services(tally), Endpoints(tally)
        self._tally = tally
        self._budgets: dict[str, Object] = {}
        self._room: dict[str, dict[str, int]] = {}  # of deleted nodes too, since a stale view may still bind to one

    def take(self, obj: Object, deleted: bool = False) -> None:
        if obj["kind"] == "Lease":
            self._take_lease(obj)
        elif obj["kind"] == "ConfigMap":
            self._take_state(obj, deleted)
        elif obj["kind"] == "EndpointSlice":
            self.endpoints.take(obj, deleted)
        elif obj["kind"] not in ("Deployment", "ReplicaSet"):
            self._take_resident(obj, deleted)
        elif deleted:
            self.controllers.pop(obj["metadata"]["uid"], None)
        else:
            self.controllers[obj["metadata"]["uid"]] = obj

    def _take_resident(self, obj: Object, deleted: bool) -> None:
        kind, key = obj["kind"], key_of(obj)
        objects = {"Pod": self.pods, "Node": self.nodes, "PodDisruptionBudget": self._budgets}[kind]
        old = objects.pop(key, None)
        if not deleted:
            objects[key] = obj
        if kind != "PodDisruptionBudget" and (deleted or not old):
            self._tally.count(f"{kind.lower()}s {'deleted' if deleted else 'created'}")
        if kind == "Node":
            self._room[key] = {name: _amount(text) for name, text in obj["status"]["allocatable"].items()}
        elif kind == "Pod" and old:
            if obj["spec"].get("nodeName") and not old["spec"].get("nodeName"):
                self._on_binding(obj)
            if (deleted or is_leaving(obj)) and not is_leaving(old):
                self._on_leaving(old)
            elif not is_leaving(obj):
                self.services.take(old, obj)
                self._on_change(old, obj)

    def serving(self, pool: str) -> list[str]:
        """The nodes that are not being retired."""
        in_pool = ((name, node) for name, node in self.nodes.items() if node["metadata"]["labels"]["pool"] == pool)
        return [name for name, node in in_pool if not node["spec"].get("taints")]

    def staying(self) -> list[Object]:
        return [pod for pod in self.pods.values() if not is_leaving(pod)]

    def wanted(self) -> dict[str, int]:
        """The replicas of each app that is a Deployment, or a ReplicaSet by itself."""
        tops = (each for each in self.controllers.values() if not each["metadata"].get("ownerReferences"))
        return {app_of(each): each["spec"]["replicas"] for each in tops}

    def pods_on(self, node: str) -> list[Object]:
        """Those that hold room there."""
        return [pod for pod in self.pods.values() if pod["spec"].get("nodeName") == node and not _is_finished(pod)]

    def waiting(self) -> list[Object]:
        return [pod for pod in self.staying() if not pod["spec"].get("nodeName") and not is_gated(pod)]

    def schedulable(self) -> Iterator[str]:
        """The UIDs of the Pending pods that a node has room for, if need be by preemption."""
        residents = {name: self.pods_on(name) for name, node in self.nodes.items() if not node["spec"].get("taints")}
        for pod in self.waiting():
            selector = pod["spec"].get("nodeSelector", {})
            for name, others in residents.items():
                staying = [other for other in others if _priority(other) >= _priority(pod)]
                if _has_labels(self.nodes[name], selector) and not self._exceeded(name, [pod, *staying]):
                    yield pod["metadata"]["uid"]
                    break

    def _on_binding(self, pod: Object) -> None:
        node = pod["spec"]["nodeName"]
        residents = self.pods_on(node)
        self._tally.count("bindings")
        if pod["status"].get("nominatedNodeName") == node and "app" in pod["metadata"]["labels"]:
            self._tally.count("services' pods bound where they were nominated")
        if exceeded := self._exceeded(node, residents):
            self._tally.violate(OVERFILL, f"{key_of(pod)} took {node} over its {' and '.join(exceeded)}")
        elif self._exceeded(node, [pod, *residents]):
            self._tally.count("bindings that left no room for the same pod again")

    def _on_change(self, old: Object, pod: Object) -> None:
        if is_ready(pod) and not is_ready(old):
            self.endpoints.became_ready(pod["metadata"]["uid"])
        elif is_ready(old) and not is_ready(pod):
            self._tally.count(CRASHES)

    def _on_leaving(self, pod: Object) -> None:
        conditions = pod["status"].get("conditions") or ()
        reasons = {each.get("reason") for each in conditions if each["type"] == "DisruptionTarget"}
        if "PreemptionByScheduler" in reasons:
            self._tally.count("pods preempted")
        if "EvictionByEvictionAPI" in reasons and not self._is_disowned(pod):
            metadata, node = pod["metadata"], pod["spec"].get("nodeName", "")
            self.evicted[metadata["uid"]] = Eviction(node, metadata["namespace"], self.braked)
            if metadata["uid"] not in self.foreign:
                self.services.take_eviction(pod, self.staying())
                self.endpoints.was_evicted(metadata["uid"])
        for key, budget in self._budgets.items():
            if is_ready(pod) and _covers(budget, pod):
                self._tally.count("Ready pods removed under a budget")
                left = sum(is_ready(p) and not is_leaving(p) and _covers(budget, p) for p in self.pods.values())
                if left < budget["spec"]["minAvailable"]:
                    self._tally.violate(BUDGET, f"removing {key_of(pod)} left {key} with {left} Ready pods")

    def _is_disowned(self, pod: Object) -> bool:
        """To evict a released pod whose ReplicaSet is gone is to clean up, and no move."""
        release = json.loads(pod["metadata"]["annotations"]["trimtab.io/released"]) if is_released(pod) else None
        return bool(release and release["replicaSetUid"] not in self.controllers)

    def _take_state(self, config_map: Object, deleted: bool) -> None:
        if key_of(config_map) == STATE_CONFIG_MAP:
            brake = json.loads(config_map.get("data", {}).get("brake.json", "{}"))
            self.braked = not deleted and brake.get("engaged", False)
            if deleted:
                self.endpoints.forget_moves()

    def _take_lease(self, lease: Object) -> None:
        spec, terms = lease["spec"], self.terms[lease["metadata"]["name"]]
        start, holder = datetime.fromisoformat(spec["renewTime"]).timestamp(), spec.get("holderIdentity") or ""
        if holder and terms and terms[-1].holder != holder and lease["metadata"]["namespace"] == "default":
            self._tally.count(f"changes of {lease['metadata']['name']} leader")
        terms.append(Term(start, start + spec["leaseDurationSeconds"], holder))

    def _exceeded(self, node: str, pods: Iterable[Object]) -> list[str]:
        left = dict(self._room[node])
        for pod in pods:
            left["pods"] -= _UNITS[""]
            for container in pod["spec"]["containers"]:
                for name, text in container["resources"]["requests"].items():
                    left[name] -= _amount(text)
        return [name for name, amount in left.items() if amount < 0]


def is_leaving(pod: Object) -> bool:
    return bool(pod["metadata"].get("deletionTimestamp"))


def _is_finished(pod: Object) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def _priority(pod: Object) -> int:
    return int(pod["spec"].get("priority", 0))


def _has_labels(obj: Object, wanted: dict[str, str]) -> bool:
    return bool(wanted.items() <= obj["metadata"].get("labels", {}).items())


def _covers(budget: Object, pod: Object) -> bool:
    same_namespace = budget["metadata"]["namespace"] == pod["metadata"]["namespace"]
    return same_namespace and _has_labels(pod, budget["spec"]["selector"]["matchLabels"])


@cache
def _amount(quantity: str) -> int:
    """In thousandths. It reads only the spellings that the soak's own objects have."""
    number, unit = re.split(r"(?<=\d)(?!\d)", quantity)
    return int(number) * _UNITS[unit]
