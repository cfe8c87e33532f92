"""What is for sale, and what runs on it. The seed fixes the workloads, and which of them end."""

from itertools import product
from random import Random
from typing import NamedTuple

from lab.controlplane import Object

INSTANCE_TYPE, ZONE = "node.kubernetes.io/instance-type", "topology.kubernetes.io/zone"
ZONES = ("zone-a", "zone-b", "zone-c")
START_SECONDS = 5
CORE_PRICE = 0.025
_WAVES, _EACH_WAVE, _ENDED, _BUSY = 6, 12, 32, 16


class Machine(NamedTuple):
    cores: int
    gibibytes: int

    @property
    def name(self) -> str:
        return f"c{self.cores}-m{self.gibibytes}"

    @property
    def price(self) -> float:
        """For an hour, as in Karpenter's own kwok catalog."""
        return round(CORE_PRICE * self.cores + 0.001 * self.gibibytes * 2**30 / 1e9, 6)

    @property
    def resources(self) -> dict[str, str]:
        return {"cpu": str(self.cores), "memory": f"{self.gibibytes}Gi", "pods": str(16 * self.cores)}


MACHINES = [Machine(cores, cores * ratio) for cores, ratio in product((2, 4, 8), repeat=2)]
PRICES = {machine.name: machine.price for machine in MACHINES}


class Scenario(NamedTuple):
    waves: list[list[Object]]
    ended: set[str]
    busy: dict[str, int]
    """The Deployments that double when the load rises, with their usual replicas."""


def scenario(seed: int) -> Scenario:
    random = Random(seed)
    sizes = {
        f"app-{number}": (
            random.randint(1, 6),
            random.choice((100, 250, 500, 1000, 1500)),
            random.choice((256, 512, 1024, 2048)),
        )
        for number in range(_WAVES * _EACH_WAVE)
    }
    made = [deployment(name, *size) for name, size in sizes.items()]
    ended = set(random.sample(list(sizes), _ENDED))
    busy = random.sample([name for name in sizes if name not in ended], _BUSY)
    waves = [made[first : first + _EACH_WAVE] for first in range(0, len(made), _EACH_WAVE)]
    return Scenario(waves, ended, {name: sizes[name][0] for name in busy})


def deployment(name: str, replicas: int, millicores: int, mebibytes: int) -> Object:
    labels = {"app": name}
    requests = {"cpu": f"{millicores}m", "memory": f"{mebibytes}Mi"}
    pod = {"containers": [{"name": "app", "image": "app:1", "resources": {"requests": requests}}]}
    template = {"metadata": {"labels": labels}, "spec": pod}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"namespace": "default", "name": name, "labels": labels},
        "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template},
    }


def node(name: str, machine: Machine, zone: str) -> Object:
    labels = {INSTANCE_TYPE: machine.name, ZONE: zone, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
    status = {"capacity": machine.resources, "allocatable": machine.resources}
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}, "status": status}
