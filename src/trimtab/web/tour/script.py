"""The tour's cluster, configuration and newcomers, as manifests that a real API server takes too."""

from typing import Any

from trimtab.descheduling.methods.surge import REVISION_LABEL
from trimtab.objects.node import HOSTNAME
from trimtab.scheduling.replicas.annotation import REPLICA_NODES
from trimtab.testing import budget, node, pod, volume, workload

Manifest = dict[str, Any]

MAIN, PACKER, PICKY, PLAIN = "trimtab", "packer", "picky", "plain"
MAINTAINED = "b1"
MAINTENANCE = "maintenance:NoSchedule"
REPLICAS = ("a2", "b2")
URGENT = 1000
RETIRING = "old"
SERVICES = ("accounts", "billing", "catalog", "invoices", "login", "orders", "search", "shipping")
IMAGE_GONE = ("billing", "catalog", "login", "orders", "shipping")

_SSD, _HDD, _BATCH = {"disk": "ssd"}, {"disk": "hdd"}, {"pool": "batch"}
_TAINTS: dict[str, Manifest] = {"RemovePodsViolatingNodeTaints": {}}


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


def database(scheduler: str = MAIN) -> list[Manifest]:
    name = "database" if scheduler == MAIN else f"database-{scheduler}"
    data = volume("data", annotations={REPLICA_NODES: ",".join(REPLICAS)})
    return [*data, pod(name, cpu="500m", memory="2Gi", claims=["data"], schedulerName=scheduler)]


def new_nodes() -> list[Manifest]:
    return [_node(name, _HDD) for name in ("a3", "b3", "c3")]


def _deployment(name: str, on: str) -> list[Manifest]:
    replica_set, *pods = _app(name, on, "750m", "2Gi", labels={REVISION_LABEL: "1"})
    kind = {"apiVersion": "apps/v1", "kind": "Deployment"}
    identity = {"name": name, "uid": f"deployment-{name}"}
    deployment = kind | {"metadata": identity | {"namespace": "default"}, "spec": replica_set["spec"]}
    selector = {"matchLabels": {"app": name, REVISION_LABEL: "1"}}
    replica_set["spec"] = replica_set["spec"] | {"selector": selector}
    replica_set["metadata"]["ownerReferences"] = [kind | identity | {"controller": True}]
    return [deployment, replica_set, *pods]


def retiring_node() -> list[Manifest]:
    """Services of one replica each on a tainted node, and three nodes with room for them."""
    return [
        node(RETIRING, cpu=8, memory="32Gi", zone="zone-a", taints=[MAINTENANCE]),
        *(_node(name, {}) for name in ("b1", "b2", "c1")),
        *_app("web", "b1 b2 c1", "750m", "2Gi"),
        *(manifest for name in SERVICES for manifest in _deployment(name, RETIRING)),
    ]


def node_to_drain() -> list[Manifest]:
    """Three lone replicas, one of them under a budget, two of a database's three members, and one pod of `web`."""
    guarded = budget("login", allowed=0)
    guarded["spec"] = {"minAvailable": 1, "selector": guarded["spec"]["selector"]}
    return [
        node(RETIRING, cpu=8, memory="32Gi", zone="zone-a", unschedulable=True),
        *(_node(name, {}) for name in ("b1", "b2", "c1")),
        *(manifest for name in ("cart", "login", "search") for manifest in _deployment(name, RETIRING)),
        *_app("db", f"{RETIRING} {RETIRING} b1", "1", "4Gi", kind="StatefulSet"),
        *_deployment("web", f"{RETIRING} b2 c1"),
        guarded,
    ]


def after_the_peak() -> list[Manifest]:
    """Six nodes, each less than half full."""
    return [
        *(_node(f"{zone}{number}", {}) for zone in "abc" for number in (1, 2)),
        *_app("web", "a1 a2 b1 b2 c1 c2", "750m", "2Gi"),
        *_app("api", "a1 b1 c1", "1500m", "4Gi"),
        *_app("worker", "a1 a2 b2 c2", "1", "3Gi"),
    ]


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
            {"schedulerName": PLAIN},
        ],
    }


def policy() -> Manifest:
    utilization = {"thresholds": {"cpu": 25, "memory": 25}, "targetThresholds": {"cpu": 55, "memory": 55}}
    return _policy(deschedule=_TAINTS, balance={"RemoveDuplicates": {}, "LowNodeUtilization": utilization})


def taints_policy() -> Manifest:
    return _policy(deschedule=_TAINTS)


def packing_policy() -> Manifest:
    return _policy(balance={"Consolidate": {"targetThresholds": {"cpu": 85, "memory": 85}}})


def _policy(**points: dict[str, Manifest]) -> Manifest:
    """Each extension point maps its strategies to their arguments."""
    strategies = [each for point in points.values() for each in point.items()]
    profile = {
        "name": "tour",
        "pluginConfig": [{"name": name} | ({"args": args} if args else {}) for name, args in strategies],
        "plugins": {point: {"enabled": list(enabled)} for point, enabled in points.items()},
    }
    return {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy", "profiles": [profile]}
