"""A whole case from one seed."""

from datetime import UTC, datetime, timedelta

from lab.conformance.case import Case
from lab.conformance.generate import containers, nodes, profiles, rules
from lab.conformance.generate.dice import APPS, LONG_AGO, NAMESPACES, PRIORITIES, Dice, manifest, present
from lab.conformance.generate.storage import Storage
from lab.controlplane import Object

_PROFILES = 16
_CONTROLLERS = {"web": "ReplicaSet", "db": "StatefulSet", "cache": "ReplicationController", "batch": "Job"}
_API_VERSIONS = {"ReplicaSet": "apps/v1", "StatefulSet": "apps/v1", "ReplicationController": "v1", "Job": "batch/v1"}
_PREEMPTED = {"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}


def generate(seed: int, probes: int, *, resizes: bool = True) -> Case:
    """Odd seeds have storage. Every third has full nodes and large probes, so that many preempt."""
    dice = Dice(seed)
    names = [f"n{number}" for number in range(dice.randint(4, nodes.MOST_NODES))]
    untidy = dice.pick(0.05, 0.15, 0.25)
    storage = Storage(dice, names) if seed % 2 else None
    pods = _Pods(dice, names, storage, crowded=seed % 3 == 0)
    objects = [*_admission(), *_selecting(dice), *(nodes.node(dice, name, untidy) for name in names), *pods.residents()]
    if not resizes:
        _drop_resizes(objects)
    configured = [{"schedulerName": "default-scheduler"}, *(profiles.profile(dice, f"p{n}") for n in range(_PROFILES))]
    schedulers = [each["schedulerName"] for each in configured] + ["default-scheduler"] * (_PROFILES // 4)
    offered = [pods.probe(f"probe-{number}", dice.choice(schedulers)) for number in range(probes)]
    return Case(configured, objects + (storage.objects if storage else []), offered)


class _Pods:
    def __init__(self, dice: Dice, nodes: list[str], storage: Storage | None, *, crowded: bool) -> None:
        self._dice, self._nodes, self._storage, self._crowded = dice, nodes, storage, crowded

    def residents(self) -> list[Object]:
        dice = self._dice
        # Start times differ and only one is missing, since kube-scheduler orders equal victims arbitrarily.
        minutes = dice.sample(range(1000), len(self._nodes) * (6 if self._crowded else 3))
        bound = [self._bound(f"pod-{number}", minute) for number, minute in enumerate(minutes)]
        del bound[0]["status"]["startTime"]
        _drop_repeated_ports(bound)
        nominated = [self._pod(f"nominated-{number}", rules_share=0.8) for number in range(dice.pick(0, 2, 4))]
        return bound + [each | {"status": {"nominatedNodeName": dice.choice(self._nodes)}} for each in nominated]

    def probe(self, name: str, scheduler: str) -> Object:
        dice = self._dice
        pod = self._pod(name, rules_share=dice.pick(0.4, 1, 1.6), large=0.7 if self._crowded else 0.15)
        pod["spec"]["schedulerName"] = scheduler
        if dice.chance(0.6):
            pod["spec"]["priorityClassName"] = dice.pick("high", "high", "highest", "highest", "patient")
        if dice.chance(0.06):
            pod["status"] = {"nominatedNodeName": dice.pick(*self._nodes, "gone")}
        return pod

    def _bound(self, name: str, minute: int) -> Object:
        dice = self._dice
        pod = self._pod(name, rules_share=0.5, running=True)
        pod["spec"]["nodeName"] = dice.choice(self._nodes) if dice.chance(0.97) else "gone"
        started = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=minute)
        phase = dice.pick("Succeeded", "Failed") if dice.chance(0.06) else "Running"
        pod["status"] = {"phase": phase, "startTime": started.strftime("%Y-%m-%dT%H:%M:%SZ")}
        if dice.chance(0.12):
            pod["metadata"]["deletionTimestamp"] = LONG_AGO
            pod["status"]["conditions"] = [_PREEMPTED] * dice.pick(0, 1, 1)
        elif dice.chance(0.2):
            pod["status"] |= containers.resize_status(dice, pod["spec"])
        return pod

    def _pod(self, name: str, rules_share: float, large: float = 0.05, *, running: bool = False) -> Object:
        dice, storage = self._dice, self._storage
        namespace, labels = dice.choice(NAMESPACES), rules.labels(dice)
        affinity = {
            "nodeAffinity": dice.maybe(0.25 * rules_share, nodes.node_affinity(dice)),
            "podAffinity": dice.maybe(0.25 * rules_share, rules.pod_affinity(dice, labels, 0.45)),
            "podAntiAffinity": dice.maybe(0.3 * rules_share, rules.pod_affinity(dice, labels, 0.3 if running else 0.5)),
        }
        spec = containers.container_fields(dice, large) | {
            "priorityClassName": dice.pick(None, *PRIORITIES),
            "affinity": present(affinity),
            "nodeSelector": dice.maybe(0.08 * rules_share, nodes.node_selector(dice)),
            "tolerations": dice.maybe(0.5, dice.several(lambda: nodes.toleration(dice), 3)),
            "topologySpreadConstraints": dice.maybe(0.35 * rules_share, rules.spread(dice, labels)),
            "volumes": storage.volumes(name, namespace, running=running) if storage and dice.chance(0.6) else None,
        }
        metadata = {"labels": labels, "ownerReferences": dice.maybe(0.7, [_owner(dice, labels)])}
        return manifest("v1", "Pod", name, namespace, metadata=metadata, spec=present(spec))


def _drop_repeated_ports(bound: list[Object]) -> None:
    """No kubelet runs two pods on the same host port, and kube-scheduler frees such a port when either one goes."""
    taken = set()
    for spec in (pod["spec"] for pod in bound):
        for container in spec["containers"] + spec.get("initContainers", []):
            for port in container.pop("ports", ()):
                held = (
                    spec["nodeName"],
                    port["containerPort"],
                    port.get("protocol", "TCP"),
                    port.get("hostIP", "0.0.0.0"),
                )
                if held not in taken:
                    taken.add(held)
                    container["ports"] = [port]


def _drop_resizes(objects: list[Object]) -> None:
    for each in objects:
        for field in ("containerStatuses", "initContainerStatuses"):
            each.get("status", {}).pop(field, None)


def _owner(dice: Dice, labels: Object) -> Object:
    app = labels.get("app", "web") if dice.chance(0.9) else dice.choice(APPS)
    kind = _CONTROLLERS[app]
    api_version = _API_VERSIONS[kind] if dice.chance(0.95) else "apps.example/v1"
    return {"apiVersion": api_version, "kind": kind, "name": app, "uid": app, "controller": dice.chance(0.95)}


def _admission() -> list[Object]:
    """What the API server wants to find before it accepts the pods."""
    teams = {"blue": {"team": "one"}, "green": {"team": "two"}, "grey": {}}
    return [
        *(manifest("v1", "Namespace", name, metadata={"labels": labels}) for name, labels in teams.items()),
        *(manifest("scheduling.k8s.io/v1", "PriorityClass", name, value=value) for name, value in PRIORITIES.items()),
        manifest("scheduling.k8s.io/v1", "PriorityClass", "patient", value=5000, preemptionPolicy="Never"),
        manifest("node.k8s.io/v1", "RuntimeClass", "sandbox", handler="x", overhead={"podFixed": containers.OVERHEAD}),
    ]


def _selecting(dice: Dice) -> list[Object]:
    """Controllers, Services and disruption budgets."""
    objects = [_controller(dice, app, namespace) for app in APPS for namespace in ("blue", "green") if dice.chance(0.8)]
    for number in range(4):
        selects = dice.pick({"app": dice.choice(APPS)}, {"tier": dice.pick("front", "back")}, {"revision": "1"}, None)
        spec = present({"clusterIP": "None", "selector": selects})
        objects.append(manifest("v1", "Service", f"service-{number}", dice.choice(NAMESPACES), spec=spec))
    for number in range(dice.pick(0, 3, 6)):
        spec = present({"maxUnavailable": 1, "selector": rules.selector(dice, {})})
        disrupted = {f"pod-{each}": LONG_AGO for each in dice.some(range(30), 0, 5)}
        status = {"disruptionsAllowed": dice.pick(0, 0, 1, 2), "disruptedPods": disrupted}
        name, namespace = f"budget-{number}", dice.choice(NAMESPACES)
        objects.append(manifest("policy/v1", "PodDisruptionBudget", name, namespace, spec=spec, status=status))
    return objects


def _controller(dice: Dice, app: str, namespace: str) -> Object:
    kind, labels = _CONTROLLERS[app], {"app": app} | dice.pick({}, {}, {"revision": dice.pick("1", "2")})
    expressions = [{"key": key, "operator": "In", "values": [value, "other"]} for key, value in labels.items()]
    selector = dice.pick({"matchLabels": labels}, {"matchExpressions": expressions})
    pod = {"containers": [{"name": "c", "image": "plain"}], "restartPolicy": "Never" if kind == "Job" else "Always"}
    spec = {
        "selector": labels if kind == "ReplicationController" else selector,
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }
    return manifest(_API_VERSIONS[kind], kind, app, namespace, spec=spec)
