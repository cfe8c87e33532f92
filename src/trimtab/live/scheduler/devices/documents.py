"""An allocation, and a claim for extended resources, in the API server's form."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from trimtab.objects.device_claims import EXTENDED_RESOURCE_CLAIM, Allocation, Option, ResourceClaim
from trimtab.objects.devices import DeviceClass
from trimtab.objects.pod import Pod
from trimtab.objects.quantity import read_amounts
from trimtab.scheduling.devices.demand import options_of
from trimtab.scheduling.devices.extended import resource_of

FINALIZER = "resource.kubernetes.io/delete-protection"  # lets the claim controller free the devices later

Document = dict[str, Any]


def allocation_document(claim: ResourceClaim, allocation: Allocation, classes: Mapping[str, DeviceClass]) -> Document:
    """With the configuration that the driver is to apply: the classes' first, so that the claim's overrides it."""
    options = {option.name: option for option in options_of(claim)}
    chosen = [options[name] for name in dict.fromkeys(grant.option for grant in allocation.grants)]
    results = [
        {"request": name, "driver": device.driver, "pool": device.pool, "device": device.name}
        | ({"adminAccess": True} if admin else {})
        | ({"tolerations": options[name].tolerations} if options[name].tolerations else {})
        for name, device, admin in allocation.grants
    ]
    config = [
        entry | {"source": "FromClass", "requests": [each.name for each in chosen if each.device_class == name]}
        for name in dict.fromkeys(option.device_class for option in chosen)
        for entry in msgspec.json.decode(classes[name].config)
    ]
    config += [
        entry | {"source": "FromClaim"}
        for entry in msgspec.json.decode(claim.spec.config)
        if not entry.get("requests") or any(option.is_among(entry["requests"]) for option in chosen)
    ]
    return {"devices": {"results": results, "config": config}, "nodeSelector": allocation.node_selector}


class ByContainer(NamedTuple):
    """A kubelet hands devices to containers by request, so each container's amount needs a request of its own."""

    claim: ResourceClaim
    allocation: Allocation
    mappings: list[Document]


def by_container(claim: ResourceClaim, allocation: Allocation, pod_spec: Document) -> ByContainer:
    options, grants, mappings = [], [], []
    for number, whole in enumerate(options_of(claim)):
        devices = iter(grant for grant in allocation.grants if grant.option == whole.name)
        counts, users = _split(resource_of(whole), pod_spec)
        names = {index: f"container-{index}-request-{number}" for index in counts}
        for index, count in counts.items():
            options.append(Option(names[index], whole.device_class, count=count))
            grants += [next(devices)._replace(option=names[index]) for _ in range(count)]
        mappings += [
            {"containerName": container, "resourceName": resource_of(whole), "requestName": names[index]}
            for container, index in users
        ]
    spec = msgspec.structs.replace(claim.spec, requests=tuple((option,) for option in options))
    split = msgspec.structs.replace(allocation, grants=tuple(grants))
    return ByContainer(msgspec.structs.replace(claim, spec=spec), split, mappings)


def _split(resource: str, pod_spec: Document) -> tuple[dict[int, int], list[tuple[str, int]]]:
    """The size of each request, by a container's index, and which containers use which.

    An init container borrows from those that start after it. What they all still lack is one further request.
    """
    containers = list(_containers(resource, pod_spec))
    counts = {index: amount for index, _, amount, lasting in containers if lasting}
    users = [(name, index) for index, name, _, lasting in containers if lasting]
    lenders, spare = dict(counts), next((index for index, _, _, lasting in containers if not lasting), 0)
    for index, name, lacking, _ in (each for each in containers if not each[3]):
        for lender, amount in lenders.items():
            if lender > index and lacking > 0:
                users.append((name, lender))
                lacking -= amount
        if lacking > 0:
            users.append((name, spare))
            counts[spare] = max(counts.get(spare, 0), lacking)
    return counts, users


def _containers(resource: str, pod_spec: Document) -> Iterator[tuple[int, str, int, bool]]:
    """Those that ask for the resource: index, name, amount, and whether it runs as long as the pod."""
    init: Sequence[Document] = pod_spec.get("initContainers") or ()
    for index, each in enumerate([*init, *pod_spec["containers"]]):
        if amount := read_amounts(each.get("resources", {}).get("requests"), "requests").get(resource):
            yield index, each["name"], amount, index >= len(init) or each.get("restartPolicy") == "Always"


def claim_document(claim: ResourceClaim, pod: Pod) -> Document:
    owner = {"apiVersion": "v1", "kind": "Pod", "name": pod.name, "uid": pod.uid, "controller": True}
    metadata = {"annotations": {EXTENDED_RESOURCE_CLAIM: "true"}, "ownerReferences": [owner], "finalizers": [FINALIZER]}
    requests = [
        {"name": each.name, "exactly": {"deviceClassName": each.device_class, "count": each.count}}
        for each in options_of(claim)
    ]
    return {"metadata": {"name": claim.name} | metadata, "spec": {"devices": {"requests": requests}}}
