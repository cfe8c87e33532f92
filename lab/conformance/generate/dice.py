"""Seeded choices, and the small vocabulary that all the generators share."""

import random
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from lab.controlplane import Object
from trimtab.objects.node import HOSTNAME, ZONE

T = TypeVar("T")

NAMESPACES = ("blue", "blue", "blue", "green", "grey")
APPS = ("web", "db", "cache", "batch")
ZONES = ("a", "b", "c")
TOPOLOGIES = (HOSTNAME, HOSTNAME, ZONE, ZONE, "rack")
GPU, FPGA, HUGEPAGES = "example.com/gpu", "vendor.example/fpga", "hugepages-2Mi"
IMAGES = ("registry.example/app:1", "registry.example/big:2", "registry.example:5000/tool", "plain", "rare:3")
PRIORITIES = {"lowest": -10, "low": 0, "middle": 100, "high": 1000, "highest": 1_000_000}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
LONG_AGO = "2026-01-01T00:00:00Z"


class Dice(random.Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def pick(self, *options: T) -> T:
        return self.choice(options)

    def some(self, options: Sequence[T], least: int = 1, most: int = 2) -> list[T]:
        return self.sample(options, min(len(options), self.randint(least, most)))

    def several(self, make: Callable[[], T], most: int = 2) -> list[T]:
        return [make() for _ in range(self.pick(1, self.randint(1, most)))]

    def maybe(self, probability: float, value: T) -> T | None:
        return value if self.chance(probability) else None


def present(fields: dict[str, Any]) -> Object:
    return {name: value for name, value in fields.items() if value is not None}


def manifest(api_version: str, kind: str, name: str, namespace: str | None = None, **fields: Any) -> Object:
    metadata = present({"name": name, "namespace": namespace} | fields.pop("metadata", {}))
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata} | present(fields)
