"""The soak's objects. The batch pool is kept overbooked, and the service pool has room for pods to move."""

from collections.abc import Iterator

from lab.controlplane import Object
from lab.soak.judges import LIMITS
from lab.soak.services import EXPENDABLE, PAIR, SOLO

BATCH, SERVICE = "batch", "service"
NAMESPACES = ("shop", "bank")
GUARDED = "guarded"
"""The priority class of the pods under a budget. It is the highest, since preemption may rightly break a budget."""
RETIRING = {"key": "example.com/retiring", "effect": "NoSchedule"}
_SOLOS, _PAIRS = 36, 12
_OUTAGES = {"example.com/outages": "accepted"}
_PRIORITIES = {"urgent": 100, GUARDED: 1000}
_PECULIAR: dict[str, Object] = {
    "StatefulSet": {"podManagementPolicy": "Parallel"},
    "Deployment": {"revisionHistoryLimit": 0},
}


def foundations() -> Iterator[Object]:
    for name, value in _PRIORITIES.items():
        yield _object("scheduling.k8s.io/v1", "PriorityClass", name) | {"value": value}
    for namespace in NAMESPACES:
        for kind in ("ReplicaSet", "StatefulSet"):
            name = f"{GUARDED}-{kind.lower()}"
            yield workload(kind, namespace, name, 6, 400, GUARDED)
            spec = {"minAvailable": 5, "selector": {"matchLabels": {"app": name}}}
            yield _object("policy/v1", "PodDisruptionBudget", name, namespace) | {"spec": spec}
    for number in range(_SOLOS):  # A ReplicaSet's pod cannot surge, so there is something to lose in any run.
        kind, name = ("ReplicaSet", EXPENDABLE) if number % 2 else ("Deployment", SOLO)
        yield from _served(kind, NAMESPACES[number // 2 % 2], f"{name}{number}", 1)
    for number in range(_PAIRS):
        yield from _served(("Deployment", "ReplicaSet")[number % 2], NAMESPACES[number // 2 % 2], f"{PAIR}{number}", 2)


def _served(kind: str, namespace: str, name: str, replicas: int) -> Iterator[Object]:
    yield workload(kind, namespace, name, replicas, 100)
    spec = {"clusterIP": "None", "selector": {"app": name}, "ports": [{"port": 80}]}
    yield _object("v1", "Service", name, namespace) | {"spec": spec}


def node(name: str, pool: str, zone: int) -> Object:
    made = _object("v1", "Node", name)
    made["metadata"]["labels"] = {
        "pool": pool,
        "kubernetes.io/hostname": name,
        "topology.kubernetes.io/zone": f"z{zone}",
    }
    room = {"cpu": "4", "memory": "8Gi", "pods": "6" if pool == BATCH else "20"}
    return made | {
        "status": {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
    }


def workload(kind: str, namespace: str, name: str, replicas: int, millicores: int, priority: str = "") -> Object:
    labels = {"app": name}
    metadata = {"labels": labels | (_OUTAGES if EXPENDABLE in name else {})}
    template = {"metadata": metadata, "spec": _pod_spec(SERVICE, f"{name}:1", millicores, 256, priority)}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    made = _object("apps/v1", kind, name, namespace)
    made["metadata"]["labels"] = labels
    return made | {"spec": spec | _PECULIAR.get(kind, {})}


def batch_pod(name: str, millicores: int, mebibytes: int, urgent: bool) -> Object:
    made = _object("v1", "Pod", name, "default")
    made["metadata"]["labels"] = {"run": name}
    return made | {"spec": _pod_spec(BATCH, "batch:1", millicores, mebibytes, "urgent" if urgent else "")}


def policy() -> Object:
    deschedule, balance = ["RemovePodsViolatingNodeTaints"], ["RemoveDuplicates", "LowNodeUtilization"]
    arguments = {"LowNodeUtilization": {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 50}}}
    profile = {
        "name": "soak",
        "pluginConfig": [{"name": name, "args": arguments.get(name, {})} for name in (*deschedule, *balance)],
        "plugins": {"deschedule": {"enabled": deschedule}, "balance": {"enabled": balance}},
    }
    evictor = {"name": "DefaultEvictor", "args": {"noOutage": False, "labelSelector": {"matchLabels": _OUTAGES}}}
    outages = {
        "name": "outages",
        "pluginConfig": [evictor, *({"name": name, "args": {}} for name in deschedule)],
        "plugins": {"deschedule": {"enabled": deschedule}},
    }
    limits = {f"maxNoOfPodsToEvict{name}": limit for name, limit in LIMITS.items()}
    head = {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy", "nodeSelector": f"pool={SERVICE}"}
    return head | limits | {"profiles": [outages, profile]}


def _pod_spec(pool: str, image: str, millicores: int, mebibytes: int, priority: str) -> Object:
    requests = {"cpu": f"{millicores}m", "memory": f"{mebibytes}Mi"}
    container = {"name": "app", "image": image, "resources": {"requests": requests}}
    return {"nodeSelector": {"pool": pool}, "priorityClassName": priority, "containers": [container]}


def _object(api_version: str, kind: str, name: str, namespace: str = "") -> Object:
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata}
