"""Generated applications: a controller, and perhaps a Service, a budget and volumes."""

import uuid
from dataclasses import dataclass, replace
from random import Random
from typing import Any

from lab.generate.nodes import GPU, IMAGES, ZONES, Manifest
from trimtab.objects.node import HOSTNAME, ZONE

PRIORITIES = {"low": 100, "normal": 1000, "high": 100_000}
NAMESPACES = {"shop": "retail", "payments": "retail", "batch": "platform", "tools": "platform"}
_REPLICAS = {1: 34, 2: 29, 3: 43, 4: 14, 6: 16, 8: 10, 12: 20, 20: 17}  # and how common each is
_REQUIRED, _PREFERRED = (f"{when}DuringSchedulingIgnoredDuringExecution" for when in ("required", "preferred"))


@dataclass(frozen=True)
class App:
    name: str
    namespace: str
    kind: str
    uid: str
    replicas: int
    spec: Manifest  # of its pods
    has_service: bool = False
    has_budget: bool = False
    has_volumes: bool = False
    revision: str = ""
    """The template's hash, for a ReplicaSet that is under a Deployment."""

    @property
    def labels(self) -> dict[str, str]:
        return {"app": self.name}

    @property
    def pod_labels(self) -> dict[str, str]:
        return self.labels | ({"pod-template-hash": self.revision} if self.revision else {})

    @property
    def controller_name(self) -> str:
        return f"{self.name}-{self.revision}" if self.revision else self.name


def make_uid(random: Random) -> str:
    return str(uuid.UUID(int=random.getrandbits(128), version=4))


def under_deployment(app: App) -> App:
    return replace(app, revision=app.uid[:8]) if app.kind == "ReplicaSet" else app


def make_agent(random: Random) -> App:
    spec = {
        "containers": [container("agent", "registry.example/agent:1", {"cpu": "100m", "memory": "128Mi"})],
        "tolerations": [{"operator": "Exists"}],
        "priorityClassName": "system-node-critical",
        "priority": 2_000_001_000,
    }
    return App("agent", "kube-system", "DaemonSet", make_uid(random), 0, spec)


def make_app(number: int, earlier: list[App], random: Random) -> App:
    name, namespace = f"app-{number:05}", random.choice([*NAMESPACES])
    priority = random.choice([*PRIORITIES])
    spec: Manifest = {"priorityClassName": priority, "priority": PRIORITIES[priority], "preemptionPolicy": "Never"}
    spec |= _containers(random) | _node_rules(random)
    spec["affinity"] |= _pod_affinity(name, random.choice(earlier).name if earlier else name, random)
    spec["topologySpreadConstraints"] = _spread(name, random)
    if random.random() < 0.07:
        spec["volumes"] = [{"name": "tmp", "emptyDir": {}}]
    if random.random() < 0.02:
        spec["containers"][0]["resources"] = {"requests": {GPU: "1", "memory": "2Gi"}, "limits": {GPU: "1"}}
        spec["tolerations"] = [{"key": GPU, "operator": "Exists", "effect": "NoSchedule"}]
    stateful = random.random() < 0.12
    return App(
        name,
        namespace,
        "StatefulSet" if stateful else "ReplicaSet",
        make_uid(random),
        random.randint(1, 3) if stateful else random.choices([*_REPLICAS], [*_REPLICAS.values()])[0],
        {field: value for field, value in spec.items() if value},
        has_service=random.random() < 0.5,
        has_budget=random.random() < 0.25,
        has_volumes=stateful,
    )


def container(name: str, image: str, requests: dict[str, str]) -> Manifest:
    return {"name": name, "image": image, "resources": {"requests": requests}}


def _containers(random: Random) -> Manifest:
    cpu = random.choice(("50m", "100m", "250m", "500m", "750m", "1", None))
    memory = random.choice(("128Mi", "256Mi", "512Mi", "1Gi", "2Gi", "4Gi") * 4 + (None,))
    requests = {name: amount for name, amount in (("cpu", cpu), ("memory", memory)) if amount}
    main = [container("main", random.choice([*IMAGES]), requests)]
    if random.random() < 0.04:
        main[0]["ports"] = [{"containerPort": 8080, "hostPort": random.randint(9000, 9050), "protocol": "TCP"}]
    if random.random() < 0.28:
        main.append(container("proxy", random.choice([*IMAGES]), {"cpu": "50m", "memory": "128Mi"}))
    init = [container("setup", random.choice([*IMAGES]), {"cpu": "500m", "memory": "256Mi"})]
    return {"containers": main, "initContainers": init if random.random() < 0.16 else []}


def _node_rules(random: Random) -> Manifest:
    rules: Manifest = {"affinity": {}}
    chance = random.random()
    if chance < 0.11:
        rules["nodeSelector"] = random.choice(({"disk": "ssd"}, {ZONE: random.choice(ZONES)}))
    elif chance < 0.22:
        term = _term("pool", "In", random.sample(("general", "large", "highmem", "spot"), 2))
        rules["affinity"]["nodeAffinity"] = {_REQUIRED: {"nodeSelectorTerms": [term]}}
    elif chance < 0.34:
        term = random.choice((_term("generation", "Gt", ["5"]), _term("disk", "In", ["ssd"])))
        rules["affinity"]["nodeAffinity"] = {_PREFERRED: [{"weight": random.randint(1, 100), "preference": term}]}
    if random.random() < 0.23:
        rules["tolerations"] = [{"key": "spot", "operator": "Exists"}]
    return rules


def _term(key: str, operator: str, values: list[str]) -> Manifest:
    return {"matchExpressions": [{"key": key, "operator": operator, "values": values}]}


def _pod_affinity(name: str, other: str, random: Random) -> Manifest:
    def about(app: str, key: str, **more: Any) -> Manifest:
        return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key, **more}

    chance, key, weight = random.random(), random.choice((HOSTNAME, ZONE)), random.randint(1, 100)
    if chance < 0.14:
        return {"podAntiAffinity": {_REQUIRED: [about(name, HOSTNAME)]}}
    if chance < 0.24:
        return {"podAntiAffinity": {_PREFERRED: [{"weight": weight, "podAffinityTerm": about(name, key)}]}}
    if chance < 0.27:
        return {"podAffinity": {_REQUIRED: [about(other, key, namespaceSelector={})]}}
    if chance < 0.38:
        term = about(other, key, namespaceSelector={"matchLabels": {"team": random.choice([*NAMESPACES.values()])}})
        side = "podAffinity" if chance < 0.34 else "podAntiAffinity"
        return {side: {_PREFERRED: [{"weight": weight, "podAffinityTerm": term}]}}
    return {}


def _spread(name: str, random: Random) -> list[Manifest]:
    return [
        {
            "maxSkew": random.randint(1, 2),
            "topologyKey": key,
            "whenUnsatisfiable": "DoNotSchedule" if random.random() < hard else "ScheduleAnyway",
            "labelSelector": {"matchLabels": {"app": name}},
        }
        for key, share, hard in ((ZONE, 0.17, 0.4), (HOSTNAME, 0.15, 0.1))
        if random.random() < share
    ]
