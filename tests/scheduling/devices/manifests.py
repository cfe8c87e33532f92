"""Builders for the objects of dynamic resource allocation."""

from trimtab.testing import pod, workload

API, DRIVER = "resource.k8s.io/v1", "gpu.example.com"
OWN = f'device.attributes["{DRIVER}"]'
FROM_TEMPLATE = [{"name": "gpu", "resourceClaimTemplateName": "gpu"}]
_TYPES = {bool: "bool", int: "int", str: "string"}


def _object(kind, name, spec, **metadata):
    return {"apiVersion": API, "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec}


def selectors(*expressions):
    return [{"cel": {"expression": each}} for each in expressions]


def device_class(name="gpu", **spec):
    return _object("DeviceClass", name, {"selectors": selectors(f'device.driver == "{DRIVER}"')} | spec)


def device(name, **attributes):
    return {"name": name, "attributes": {key: {_TYPES[type(value)]: value} for key, value in attributes.items()}}


def gpus(node, devices, *, generation=1, slices=1, part=0, where=None, **attributes):
    """A slice of the pool named after the node. `devices` is a list, or how many alike."""
    if isinstance(devices, int):
        devices = [device(f"gpu-{n}", **attributes) for n in range(devices)]
    pool = {"name": node, "generation": generation, "resourceSliceCount": slices}
    spec = {"driver": DRIVER, "pool": pool, "devices": devices} | (where or {"nodeName": node})
    return _object("ResourceSlice", f"{node}-{generation}-{part}", spec)


def ask(*expressions, **fields):
    return {"deviceClassName": "gpu", "selectors": selectors(*expressions)} | fields


def _devices(asks, fields):
    """A list among `asks` is a prioritized list."""
    requests = [
        {"name": f"r{n}", "firstAvailable": [{"name": f"o{at}"} | option for at, option in enumerate(each)]}
        if isinstance(each, list)
        else {"name": f"r{n}", "exactly": each}
        for n, each in enumerate(asks or [ask()])
    ]
    return {"devices": {"requests": requests, **fields}}


def claim(name, *asks, **fields):
    return _object("ResourceClaim", name, _devices(asks, fields), namespace="default")


def template(name="gpu", *asks, **fields):
    return _object("ResourceClaimTemplate", name, {"spec": _devices(asks, fields)}, namespace="default")


def allocated(manifest, node, *numbers, users=()):
    """The claim with these of the node's GPUs, reserved for these pods."""
    results = [{"request": "r0", "driver": DRIVER, "pool": node, "device": f"gpu-{n}"} for n in numbers]
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    allocation = {"devices": {"results": results}, "nodeSelector": {"nodeSelectorTerms": [term]}}
    consumers = [{"resource": "pods", "name": name, "uid": f"pod-default-{name}"} for name in users]
    return manifest | {"status": {"allocation": allocation, "reservedFor": consumers}}


def using(*claims):
    return {"resourceClaims": [{"name": name, "resourceClaimName": name} for name in claims]}


def holder(name, node, *numbers, **fields):
    """A bare running pod, and its claim on these GPUs."""
    held = allocated(claim(name, ask(count=len(numbers))), node, *numbers, users=[name])
    return [pod(name, on=node, **using(name), **fields), held]


def replicas(name, *places, **fields):
    """A workload whose pods have claims from the template `gpu`. Each place is a node and the number of a GPU."""
    controller, *pods = workload(name, [node for node, _ in places], resourceClaims=FROM_TEMPLATE, **fields)
    claims = []
    for each, (node, number) in zip(pods, places, strict=True):
        pod_name, uid = each["metadata"]["name"], each["metadata"]["uid"]
        each["status"] = each["status"] | {"resourceClaimStatuses": [{"name": "gpu", "resourceClaimName": pod_name}]}
        claims.append(allocated(claim(pod_name), node, number, users=[pod_name]))
        claims[-1]["metadata"]["ownerReferences"] = [{"kind": "Pod", "name": pod_name, "uid": uid, "controller": True}]
    return [controller, *pods, *claims]


def taken(cluster):
    """Every device that a claim holds, as `pool/name`; twice if two do."""
    allocations = (each.allocation for each in cluster.resource_claims.values() if each.allocation)
    return sorted(f"{device.pool}/{device.name}" for each in allocations for device in each.taken)
