"""The pending pods that both schedulers are given."""

from collections import Counter
from dataclasses import dataclass, field, replace
from random import Random

from lab.generate import Generated
from lab.generate.apps import PRIORITIES, App, container, make_app, make_uid
from lab.generate.cluster import decode_pod
from lab.generate.manifests import pod_object
from lab.generate.nodes import Manifest
from trimtab.cluster.state import Cluster
from trimtab.objects.decoder import Decoder
from trimtab.scheduling.engine import Engine

PREFIX = "bench-"  # of every pod that a scenario adds, so that they can be removed together
_BALLAST_CORES = 4


@dataclass(frozen=True)
class Scenario:
    name: str
    pending: list[Manifest]
    running: list[Manifest] = field(default_factory=list)
    objects: list[Manifest] = field(default_factory=list)  # of resource.k8s.io, with the prefix too


def plain(count: int) -> Scenario:
    """kube-scheduler's best case, when the cluster is empty: identical pods with no rules and no owner."""
    app = _bare("plain", {"cpu": "100m", "memory": "128Mi"}, priority=0)
    return Scenario("plain", [pod_object(app, f"{PREFIX}{n}", None) for n in range(count)])


def mixed(generated: Generated, cluster: Cluster, count: int, random: Random) -> Scenario:
    """More replicas of the cluster's own ReplicaSets, drawn at random, so that consecutive pods are unrelated."""
    apps = [app for app, on in generated.apps if app.kind == "ReplicaSet" for _ in on]
    pods = (pod_object(random.choice(apps), f"{PREFIX}{n}", None) for n in range(2 * count))
    return Scenario("mixed", _that_fit(list(pods), cluster)[:count])


def different(generated: Generated, cluster: Cluster, count: int, random: Random) -> Scenario:
    """No two pods share their requests, labels, image, tolerations or node affinity, so no cache helps."""
    earlier, pods = [app for app, _ in generated.apps], []
    for number in range(2 * count):
        app = make_app(10**6 + number, earlier, random)
        requests = {"cpu": f"{50 + number}m", "memory": f"{100 + number}Mi"}
        avoid = {"key": "kubernetes.io/hostname", "operator": "NotIn", "values": [f"node-{number:04}"]}
        required = {
            "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": [avoid]}]}
        }
        spec = app.spec | {
            "containers": [container("main", f"registry.example/other-{number}:1", requests)],
            "tolerations": [{"key": f"team-{number}", "operator": "Exists"}],
            "affinity": app.spec.get("affinity", {}) | {"nodeAffinity": required},
        }
        pods.append(pod_object(replace(app, kind="", spec=spec), f"{PREFIX}{number}", None))
    return Scenario("different", _that_fit(pods, cluster)[:count])


def storm(cluster: Cluster, count: int, random: Random) -> Scenario:
    """Ballast of the lowest priority fills every node's CPU, so each pending pod must preempt."""
    ballast = _bare("ballast", {"cpu": str(_BALLAST_CORES)}, priority=0)
    columns, room = cluster.columns, Counter[str]()
    for name, row in columns.row_of.items():
        room[name] = int(columns.allocatable["cpu"][row] - columns.requested["cpu"][row]) // (1000 * _BALLAST_CORES)
    running = [pod_object(ballast, f"{PREFIX}ballast-{n}", node) for n, node in enumerate(sorted(room.elements()))]
    urgent = (
        _bare("urgent", {"cpu": str(_BALLAST_CORES), "memory": f"{random.randint(64, 512)}Mi"}, PRIORITIES["high"])
        for _ in range(count)
    )
    return Scenario("storm", [pod_object(app, f"{PREFIX}{n}", None) for n, app in enumerate(urgent)], running)


def _bare(name: str, requests: dict[str, str], priority: int) -> App:
    spec = {
        "containers": [container("main", "registry.example/plain:1", requests)],
        "priority": priority,
        "preemptionPolicy": "PreemptLowerPriority",
        "terminationGracePeriodSeconds": 0,  # a victim goes at once, with no kubelet
    }
    return App(name, "default", "", make_uid(Random(name)), 1, spec)


def _that_fit(pods: list[Manifest], cluster: Cluster) -> list[Manifest]:
    """Pods with many nodes to choose from, so that both schedulers bind them all, wherever they put the others."""
    decoder, engine = Decoder(), Engine()
    choices = (len(engine.decide(decode_pod(pod, decoder), cluster, preempt=False).scoring.rows) for pod in pods)
    return [pod for pod, nodes in zip(pods, choices, strict=True) if nodes >= 10]
