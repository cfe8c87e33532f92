"""A case in which every probe has resource claims: drivers' pools, classes, claims in use, and the probes' own."""

from collections.abc import Iterator

from lab.conformance.case import Case
from lab.conformance.generate.dice import PRIORITIES, ZONES, Dice, manifest, present
from lab.controlplane import Object
from trimtab.objects.node import HOSTNAME, ZONE

API = "resource.k8s.io/v1"
GPU, NIC, FABRIC = "gpu.example.com", "nic.example.com", "fabric.example.com"
ROOT = "resource.kubernetes.io/pcieRoot"

_NAMESPACE = "blue"
_SERVED = "deviceclass.resource.kubernetes.io/gpu"  # from 1.36, an extended resource that the class stands in for
_MODELS = {"a100": "40Gi", "h100": "80Gi", "t4": "15000M"}
_DRIVERS = ("1.2.0", "1.10.3", "2.0.0-rc.1", "2.0.0+build7")
_OF_GPU, _GPU_MEMORY = f'device.attributes["{GPU}"]', f'device.capacity["{GPU}"].memory'
_GPU_SELECTORS = (
    f'{_OF_GPU}.model == "a100"',
    f'{_OF_GPU}.model in ["h100", "t4"]',
    f'{_OF_GPU}.model.startsWith("h") || {_OF_GPU}.index >= 2',
    f'{_OF_GPU}.model.upperAscii().matches("^[AH]100$")',
    f"{_OF_GPU}.index % 2 == 0",
    f"{_OF_GPU}.healthy",
    f'{_GPU_MEMORY}.compareTo(quantity("40Gi")) >= 0',
    f'{_GPU_MEMORY}.isGreaterThan(quantity("14Gi").add(1000))',
    f'{_GPU_MEMORY} == quantity("81920Mi")',
    f'{_GPU_MEMORY}.sub(quantity("30G")).isLessThan(quantity("20G"))',
    f"{_GPU_MEMORY}.isInteger() && {_GPU_MEMORY}.asInteger() > 15000000000",
    f"{_GPU_MEMORY}.asApproximateFloat() < 5.0e10",
    f'{_OF_GPU}.driverVersion.isGreaterThan(semver("1.9.0"))',
    f'{_OF_GPU}.driverVersion.isLessThan(semver("v2", true))',
    f'{_OF_GPU}.driverVersion == semver("2.0.0")',
    f"{_OF_GPU}.driverVersion.major() == 1 && {_OF_GPU}.driverVersion.minor() > 2",
    f'has({_OF_GPU}.nvlink) && !has(device.attributes["other.example"].nvlink)',
    f"{_OF_GPU}.?nvlink.orValue(false) == false",
    f'cel.bind(gpu, {_OF_GPU}, gpu.healthy && gpu.model != "t4")',
    f'{_OF_GPU}.exists(name, name == "nvlink")',
    '"resource.kubernetes.io" in device.attributes',
    f'{_OF_GPU}.model == "b200"',
)
_BROKEN = (f"{_OF_GPU}.nvlink", f'{_OF_GPU}.colour == "red"', 'device.capacity["other.example"].watts.isInteger()')
_CLASSES = {
    "gpu": [f'device.driver == "{GPU}"'],
    "big-gpu": [f'device.driver == "{GPU}"', f'{_GPU_MEMORY}.isGreaterThan(quantity("32Gi"))'],
    "nic": [f'device.driver == "{NIC}"'],
    "fabric": [f'device.driver == "{FABRIC}"'],
    "any": [],
}


def generate(seed: int, probes: int) -> Case:
    """kube-scheduler 1.34 tries a node's slices in no fixed order. Every third seed has one slice to a node."""
    dice = Dice(seed)
    nodes = {f"n{number}": dice.choice(ZONES) for number in range(dice.randint(6, 14))}
    world = _World(dice, nodes, ordered=seed % 3 == 0)
    objects = [*_fixed(), *(_node(dice, *each) for each in nodes.items()), *world.slices(), *world.residents()]
    offered = [world.probe(f"probe-{number}") for number in range(probes)]
    return Case([{"schedulerName": "default-scheduler"}], objects + world.claims, offered)


class _World:
    def __init__(self, dice: Dice, nodes: dict[str, str], *, ordered: bool) -> None:
        self._dice, self._nodes, self._ordered = dice, nodes, ordered
        self._free: list[tuple[Object, Object]] = []  # a device as an allocation names it, and where it is
        self._shared: list[str] = []
        self.claims: list[Object] = []

    def slices(self) -> Iterator[Object]:
        dice, untidy = self._dice, self._dice.pick(0, 0, 0.15)
        for node in self._nodes:
            if dice.chance(0.85):
                yield from self._pool(GPU, node, _gpus(dice), {"nodeName": node}, untidy)
            if dice.chance(0.5) and not self._ordered:
                nics = [_device(f"nic-{n}", {ROOT: {"string": f"pci{n % 2}"}}) for n in range(dice.randint(1, 3))]
                yield from self._pool(NIC, node, nics, {"nodeName": node}, untidy)
        if self._ordered:
            return
        for zone in dice.some(ZONES, 0, 2):
            links = [_device(f"link-{n}", {"lane": {"int": n // 2}}) for n in range(dice.randint(1, 4))]
            yield from self._pool(FABRIC, zone, links, {"nodeSelector": _having(ZONE, zone)}, 0)
        if dice.chance(0.4):
            yield from self._pool(FABRIC, "everywhere", [_device("link", {"lane": {"int": 0}})], {"allNodes": True}, 0)

    def _pool(self, driver: str, name: str, devices: list[Object], where: Object, untidy: float) -> Iterator[Object]:
        dice = self._dice
        parts = [devices[:2], devices[2:]] if len(devices) > 2 and not self._ordered and dice.chance(0.3) else [devices]
        generations = [(3, len(parts) + dice.chance(untidy), parts)]
        if dice.chance(0.15):
            generations.append((2, 1, [[*devices, *(each | {"name": f"old-{n}"} for n, each in enumerate(devices))]]))
        for generation, count, lists in generations:
            for number, listed in enumerate(lists):
                pool = {"name": name, "generation": generation, "resourceSliceCount": count}
                spec = {"driver": driver, "pool": pool, "devices": listed} | where
                yield manifest(API, "ResourceSlice", f"{name}-{driver}-{generation}-{number}", spec=spec)
        self._free += [({"driver": driver, "pool": name, "device": each["name"]}, where) for each in devices]

    def residents(self) -> Iterator[Object]:
        """Pods that hold CPU and devices. Some claims outlive their pods, and some are only for looking."""
        dice = self._dice
        dice.shuffle(self._free)
        for number in range(int(len(self._free) * dice.pick(0.1, 0.25, 0.5))):
            name, admin = f"held-{number}", dice.chance(0.1)
            status, node = self._allocation("r", admin=admin)
            request = {"name": "r", "exactly": present({"deviceClassName": "any", "adminAccess": admin or None})}
            if dice.chance(0.85):
                status["reservedFor"] = [{"resource": "pods", "name": name, "uid": f"uid-{number}"}]
            self._claim(name, {"requests": [request]}, status=status)
            self._shared.append(name)
            if dice.chance(0.8):
                spec = _spec(dice.pick("1", "2"), dice.pick("low", "middle"), [_named("c", name)]) | {"nodeName": node}
                started = f"2026-01-01T00:{number // 60:02}:{number % 60:02}Z"
                yield manifest(
                    "v1", "Pod", name, _NAMESPACE, spec=spec, status={"phase": "Running", "startTime": started}
                )

    def _allocation(self, request: str, *, admin: bool = False) -> tuple[Object, str]:
        device, where = self._free.pop()
        by_name = {"key": "metadata.name", "operator": "In", "values": [where.get("nodeName")]}
        reach = (
            {"nodeSelectorTerms": [{"matchFields": [by_name]}]} if "nodeName" in where else where.get("nodeSelector")
        )
        result = device | present({"request": request, "adminAccess": admin or None})
        allocation = present({"devices": {"results": [result]}, "nodeSelector": reach})
        return {"allocation": allocation}, where.get("nodeName") or self._dice.choice(list(self._nodes))

    def probe(self, name: str) -> Object:
        """kube-scheduler's errors while it looks for victims depend on chance, so only a plain probe may preempt."""
        dice, entries, statuses, plain = self._dice, list[Object](), [], self._dice.chance(0.6)
        for entry in ("a", "b", "c")[: dice.pick(1, 1, 1, 1, 1, 2, 2, 3)]:
            claim = f"{name}-{entry}"
            if self._shared and dice.chance(0.12) and not any(e["name"] == "shared" for e in entries):
                entries.append(_named("shared", dice.choice(self._shared)))
            elif dice.chance(0.1):
                owner = {"apiVersion": "v1", "kind": "Pod", "name": name, "uid": name, "controller": True}
                self._claim(claim, _devices(dice, plain, self._ordered), metadata={"ownerReferences": [owner]})
                entries.append({"name": entry, "resourceClaimTemplateName": "template"})
                statuses.append({"name": entry, "resourceClaimName": claim})
            else:
                self._claim(claim, _devices(dice, plain, self._ordered))
                entries.append(_named(entry, claim))
        spec = _spec(
            dice.pick("100m", "100m", "1", "3", "7"), dice.pick("high", "low") if plain else "patient", entries
        )
        if dice.chance(0.1):
            amount, resources = {_SERVED: dice.pick("1", "1", "2")}, spec["containers"][0]["resources"]
            resources |= {"requests": resources["requests"] | amount, "limits": amount}
        if dice.chance(0.2):
            spec["nodeSelector"] = dice.pick({ZONE: dice.choice(ZONES)}, {HOSTNAME: dice.choice(list(self._nodes))})
        status = {"resourceClaimStatuses": statuses} if statuses else None
        return manifest("v1", "Pod", name, _NAMESPACE, spec=spec, status=status)

    def _claim(self, name: str, devices: Object, **fields: Object) -> None:
        self.claims.append(manifest(API, "ResourceClaim", name, _NAMESPACE, spec={"devices": devices}, **fields))


def _devices(dice: Dice, plain: bool, ordered: bool) -> Object:
    requests: list[Object] = []
    for name in ("x", "y", "z")[: dice.pick(1, 1, 1, 1, 1, 1, 2, 2, 3)]:
        if dice.chance(0.25):
            options = [{"name": f"o{n}"} | _ask(dice, plain, whole=n == 0) for n in range(dice.randint(2, 4))]
            requests.append({"name": name, "firstAvailable": options})
        else:
            admin = {"adminAccess": True} if dice.chance(0.08) else {}
            requests.append({"name": name, "exactly": _ask(dice, plain, whole=True) | admin})
    asks = [ask for each in requests for ask in each.get("firstAvailable") or [each["exactly"]]]
    if not ordered and any("allocationMode" in ask for ask in asks):
        return {"requests": requests}  # under a constraint, the order would decide between an error and no fit
    names = [each["name"] for each in requests]
    names += [f"{each['name']}/o1" for each in requests if "firstAvailable" in each]
    attributes = (ROOT, ROOT, f"{GPU}/model", f"{GPU}/numa", f"{GPU}/driverVersion", f"{FABRIC}/lane")
    constraints = [
        present({"matchAttribute": dice.choice(attributes), "requests": dice.maybe(0.5, dice.some(names))})
        for _ in range(dice.pick(0, 0, 0, 0, 1, 1, 2))
    ]
    return {"requests": requests, "constraints": constraints}


def _ask(dice: Dice, plain: bool, *, whole: bool) -> Object:
    of = dice.pick(*["gpu"] * 6, "big-gpu", "big-gpu", "nic", "nic", "fabric", "any")
    selectors = dice.some(_GPU_SELECTORS, 0, dice.pick(1, 1, 2)) if "gpu" in of else []
    if "gpu" in of and not plain and dice.chance(0.06):
        selectors.insert(0, dice.choice(_BROKEN))
    ask = {"deviceClassName": of if dice.chance(0.99) else "missing", "selectors": _cel(selectors)}
    if whole and not plain and dice.chance(0.25):
        return ask | {"allocationMode": "All"}
    return ask | {"count": 33 if not plain and dice.chance(0.01) else dice.pick(1, 1, 1, 1, 2, 2, 3)}


def _gpus(dice: Dice) -> list[Object]:
    """`nvlink` is on all of a node's GPUs or on none, since a pool's slices are tried in no fixed order."""
    models, version, linked = dice.some(list(_MODELS)), dice.choice(_DRIVERS), dice.chance(0.7)
    gpus = []
    for index in range(dice.pick(1, 2, 4, 4, 6, 6)):
        model = dice.choice(models)
        attributes = {
            "model": {"string": model},
            "index": {"int": index},
            f"{GPU}/healthy": {"bool": dice.chance(0.85)},
            "driverVersion": {"version": version},
            "numa": dice.pick({"int": index % 2}, {"int": index % 2}, {"bool": True}),
            "nvlink": {"bool": dice.chance(0.8)} if linked else None,
            ROOT: dice.maybe(0.9, {"string": f"pci{index // 2 % 2}"}),
        }
        gpus.append(_device(f"gpu-{index}", present(attributes)) | {"capacity": {"memory": {"value": _MODELS[model]}}})
    return gpus


def _device(name: str, attributes: Object) -> Object:
    return {"name": name, "attributes": attributes}


def _cel(expressions: list[str]) -> list[Object]:
    return [{"cel": {"expression": each}} for each in expressions]


def _having(label: str, value: str) -> Object:
    return {"nodeSelectorTerms": [{"matchExpressions": [{"key": label, "operator": "In", "values": [value]}]}]}


def _named(entry: str, claim: str) -> Object:
    return {"name": entry, "resourceClaimName": claim}


def _spec(cpu: str, priority: str, claims: list[Object]) -> Object:
    container = {"name": "c", "image": "plain", "resources": {"requests": {"cpu": cpu}}}
    return {"containers": [container], "priorityClassName": priority, "resourceClaims": claims}


def _node(dice: Dice, name: str, zone: str) -> Object:
    size = {"cpu": dice.pick("4", "8", "16"), "memory": "32Gi", "pods": "110"} | dice.pick({}, {}, {_SERVED: "1"})
    taints = dice.maybe(0.1, [{"key": "spare", "effect": "NoSchedule"}])
    metadata, status = {"labels": {HOSTNAME: name, ZONE: zone}}, {"allocatable": size, "capacity": size}
    return manifest("v1", "Node", name, metadata=metadata, spec=present({"taints": taints}), status=status)


def _fixed() -> list[Object]:
    labels = {"resource.kubernetes.io/admin-access": "true"}
    return [
        manifest("v1", "Namespace", _NAMESPACE, metadata={"labels": labels}),
        *(manifest("scheduling.k8s.io/v1", "PriorityClass", name, value=value) for name, value in PRIORITIES.items()),
        manifest("scheduling.k8s.io/v1", "PriorityClass", "patient", value=5000, preemptionPolicy="Never"),
        *(manifest(API, "DeviceClass", name, spec={"selectors": _cel(each)}) for name, each in _CLASSES.items()),
    ]
