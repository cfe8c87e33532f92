"""The scenario with resource claims: eight GPUs on every node, and pods that ask for them in four ways."""

from random import Random

from lab.bench.scenarios import PREFIX, Scenario, plain
from lab.generate.nodes import Manifest

PER_NODE = 8

_API, _DRIVER, _ROOT = "resource.k8s.io/v1", "gpu.example.com", "resource.kubernetes.io/pcieRoot"
_MODELS = {"a100": "40Gi", "h100": "80Gi", "l4": "24Gi"}


def devices(nodes: list[Manifest], count: int, random: Random) -> Scenario:
    """There are at most two pods a node, so that all fit. Each has its own claim, as a template would give it."""
    pods = plain(min(count, 2 * len(nodes))).pending
    claims = []
    for pod in pods:
        name = pod["metadata"]["name"]
        pod["spec"] = pod["spec"] | {"resourceClaims": [{"name": "gpu", "resourceClaimName": name}]}
        claims.append(_object("ResourceClaim", name, {"devices": random.choice(_WANTS)}, namespace="default"))
    gpu = _object("DeviceClass", f"{PREFIX}gpu", {"selectors": _selectors(f'device.driver == "{_DRIVER}"')})
    slices = (_slice(node["metadata"]["name"], list(_MODELS)[at % len(_MODELS)]) for at, node in enumerate(nodes))
    return Scenario("devices", pods, objects=[gpu, *slices, *claims])


def _slice(node: str, model: str) -> Manifest:
    def gpu(index: int) -> Manifest:
        attributes = {
            "uuid": {"string": f"{node}-{index}"},
            "model": {"string": model},
            "index": {"int": index},
            "driverVersion": {"version": "570.86.15"},
            _ROOT: {"string": f"pci0000:{index // 4}"},
        }
        return {"name": f"gpu-{index}", "attributes": attributes, "capacity": {"memory": {"value": _MODELS[model]}}}

    pool = {"name": node, "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": _DRIVER, "nodeName": node, "pool": pool, "devices": list(map(gpu, range(PER_NODE)))}
    return _object("ResourceSlice", f"{PREFIX}{node}", spec)


def _object(kind: str, name: str, spec: Manifest, **metadata: str) -> Manifest:
    return {"apiVersion": _API, "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec}


def _selectors(*expressions: str) -> list[Manifest]:
    return [{"cel": {"expression": each}} for each in expressions]


def _ask(count: int, *expressions: str) -> Manifest:
    return {
        "deviceClassName": f"{PREFIX}gpu",
        "allocationMode": "ExactCount",
        "count": count,
        "selectors": _selectors(*expressions),
    }


_LARGE = f'device.capacity["{_DRIVER}"].memory.compareTo(quantity("40Gi")) >= 0'
_BEST = [{"name": "best"} | _ask(1, f'device.attributes["{_DRIVER}"].model == "h100"'), {"name": "any"} | _ask(1)]
_WANTS: list[Manifest] = [
    {"requests": [{"name": "gpu", "exactly": _ask(1)}]},
    {"requests": [{"name": "gpu", "exactly": _ask(1, _LARGE)}]},
    {"requests": [{"name": "gpu", "exactly": _ask(2)}], "constraints": [{"matchAttribute": _ROOT}]},
    {"requests": [{"name": "gpu", "firstAvailable": _BEST}]},
]
