"""The tour's cluster, configuration and newcomers, as manifests that a real API server takes too."""

from typing import Any

from trimtab.objects.node import HOSTNAME
from trimtab.scheduling.replicas.annotation import REPLICA_NODES
from trimtab.testing import budget, node, pod, volume, workload

Manifest = dict[str, Any]

MAIN, PACKER, PICKY = "trimtab", "packer", "picky"
MAINTAINED = "b1"
MAINTENANCE = "maintenance:NoSchedule"
REPLICAS = ("a2", "c2")
URGENT = 1000

_SSD, _HDD, _BATCH = {"disk": "ssd"}, {"disk": "hdd"}, {"pool": "batch"}


def _node(name: str, labels: dict[str, str], *taints: str) -> Manifest:
    return node(name, cpu=8, memory="32Gi", zone=f"zone-{name[0]}", labels=labels, taints=taints)


def _prefers(key: str, value: str) -> Manifest:
    preference = {"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}
    return {
        "nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": preference}]}
    }


def _app(name: str, on: str, cpu: str, memory: str, **spec: Any) -> list[Manifest]:
    return workload(name, on.split(), cpu=cpu, memory=memory, schedulerName=MAIN, **spec)


def opening() -> list[Manifest]:
    term = {"labelSelector": {"matchLabels": {"app": "cache"}}, "topologyKey": HOSTNAME}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    urgent = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "urgent"}}
    return [
        urgent | {"value": URGENT},
        _node("a1", _SSD | {"licence": "reports"}),
        _node("a2", _HDD),
        _node("b1", _HDD),
        _node("b2", _HDD),
        _node("c1", _SSD, "gpu=present:NoSchedule"),
        _node("c2", _HDD),
        *_app("web", "a2 a2 b1 b1 b2 b2 c2", "750m", "2Gi"),
        *_app("api", "a2 b1 b2 b2", "1500m", "4Gi"),
        *_app("cache", "a2 b1 b2", "1", "6Gi", affinity=apart),
        *_app("worker", "a2 b1 b2 c2 c2", "1", "3Gi"),
        *_app("reports", "a1 a1 a1 a1 a1 a1", "1", "4Gi", affinity=_prefers("licence", "reports")),
        budget("api", allowed=1),
    ]


def checkout(scheduler: str) -> Manifest:
    """A pod that would like an SSD."""
    name = "checkout" if scheduler == MAIN else f"checkout-{scheduler}"
    return pod(name, cpu="1750m", memory="4Gi", affinity=_prefers("disk", "ssd"), schedulerName=scheduler)


def batch_pool() -> list[Manifest]:
    return [_node(f"{zone}-batch", _BATCH) for zone in "abc"]


def batch(scheduler: str) -> list[Manifest]:
    fields: Manifest = {"cpu": 1, "memory": "4Gi", "labels": {"app": "batch"}, "nodeSelector": _BATCH}
    return [pod(f"{scheduler}-batch-{n}", schedulerName=scheduler, **fields) for n in range(6)]


def payments() -> Manifest:
    return pod("payments", cpu=6, memory="8Gi", priorityClassName="urgent", schedulerName=MAIN)


def database() -> list[Manifest]:
    data = volume("data", annotations={REPLICA_NODES: ",".join(REPLICAS)})
    return [*data, pod("database", cpu="500m", memory="2Gi", claims=["data"], schedulerName=MAIN)]


def new_nodes() -> list[Manifest]:
    return [_node(name, _HDD) for name in ("a3", "b3", "c3")]


def scheduler_config() -> Manifest:
    def scoring(*weights: tuple[str, int]) -> Manifest:
        return {"enabled": [{"name": name, "weight": weight} for name, weight in weights]}

    packing = {"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}}
    storage = {"name": "StorageLocality", "args": {"providers": ["annotation"]}}
    return {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "profiles": [
            {
                "schedulerName": MAIN,
                "plugins": {"multiPoint": scoring(("StorageLocality", 5))},
                "pluginConfig": [storage],
            },
            {"schedulerName": PACKER, "pluginConfig": [packing]},
            {"schedulerName": PICKY, "plugins": {"score": scoring(("NodeResourcesFit", 10))}},
        ],
    }


def policy() -> Manifest:
    utilization = {"thresholds": {"cpu": 25, "memory": 25}, "targetThresholds": {"cpu": 55, "memory": 55}}
    profile = {
        "name": "tour",
        "pluginConfig": [
            {"name": "RemovePodsViolatingNodeTaints"},
            {"name": "RemoveDuplicates"},
            {"name": "LowNodeUtilization", "args": utilization},
        ],
        "plugins": {
            "deschedule": {"enabled": ["RemovePodsViolatingNodeTaints"]},
            "balance": {"enabled": ["RemoveDuplicates", "LowNodeUtilization"]},
        },
    }
    return {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy", "profiles": [profile]}
