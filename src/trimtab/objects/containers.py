"""What a pod's containers add up to: requests, host ports, images and quality of service."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec

from trimtab.objects.meta import FrozenMap, Wire
from trimtab.objects.quantity import Quantity, in_units, read_milli

Milli = dict[str, int]

# What scoring assumes for a container that requests none, in thousandths: 100m of CPU and 200Mi.
_ASSUMED: Milli = {"cpu": 100, "memory": 200 * 2**20 * 1000}


class Requests(msgspec.Struct, frozen=True, cache_hash=True):
    """kube-scheduler adds a pod up in four ways. CPU is in millicores; each includes `pods: 1`."""

    wanted: FrozenMap[int]  # by the spec: what must be free for the pod to fit
    held: FrozenMap[int]  # on its node, where a resize in progress holds the larger of old and new
    held_for_scoring: FrozenMap[int]  # the same, with assumed CPU and memory for containers that request none
    wanted_for_scoring: FrozenMap[int]  # NodeResourcesFit scores an incoming pod without its pod-level requests


class HostPort(NamedTuple):
    protocol: str
    port: int
    ip: str


class Containers(msgspec.Struct, frozen=True, gc=False):
    requests: Requests
    fresh_requests: Requests  # as a new copy of the pod would have them, with no resize in progress
    host_ports: tuple[HostPort, ...]
    images: tuple[str, ...]  # of the containers, in order
    init_images: tuple[str, ...]
    qos: str
    sidecar_ports: int = 0  # how many of `host_ports`, at their end, are those of sidecars


class WireResources(Wire, frozen=True):
    requests: dict[str, Quantity] | None = None
    limits: dict[str, Quantity] | None = None


class _Port(Wire, frozen=True):
    host_port: int | None = None
    container_port: int | None = None
    protocol: str | None = None
    host_ip: str | None = msgspec.field(default=None, name="hostIP")


class WireContainer(Wire, frozen=True):
    name: str = ""
    image: str | None = None
    resources: WireResources | None = None
    ports: tuple[_Port, ...] | None = None
    restart_policy: str | None = None


class Granted(Wire, frozen=True):
    """What the kubelet reports having given to one container."""

    name: str
    resources: WireResources | None
    allocated: dict[str, Quantity] | None


class ContainerFields(Wire, frozen=True, array_like=True):
    """Every field that `Containers` is made from. Pods that agree on these share one result."""

    containers: tuple[WireContainer, ...] | None
    init_containers: tuple[WireContainer, ...] | None
    overhead: dict[str, Quantity] | None
    resources: WireResources | None
    host_network: bool | None
    granted: tuple[Granted, ...]
    resize_infeasible: bool


class _Share(NamedTuple):
    name: str
    requests: Milli
    limits: Milli
    lasting: bool  # runs as long as the pod: a container or a sidecar


def read_containers(fields: ContainerFields) -> Containers:
    main, init = fields.containers or (), fields.init_containers or ()
    sidecar_ports = [*_host_ports((each for each in init if each.restart_policy == "Always"), fields.host_network)]
    # Init containers come first: each runs beside the sidecars that started before it.
    shares = [_share(each, f"spec.initContainers[{n}]", each.restart_policy == "Always") for n, each in enumerate(init)]
    shares += [_share(each, f"spec.containers[{n}]", True) for n, each in enumerate(main)]
    overhead = read_milli(fields.overhead, "spec.overhead")
    pod_level = read_milli(fields.resources.requests if fields.resources else None, "spec.resources.requests")
    granted = {each.name: each for each in fields.granted if each.resources is not None}
    resized = [_resized(share, granted.get(share.name), fields.resize_infeasible) for share in shares]
    fresh = _requests(shares, shares, pod_level, overhead)
    return Containers(
        requests=fresh if resized == shares else _requests(shares, resized, pod_level, overhead),
        fresh_requests=fresh,
        host_ports=(*_host_ports(main, fields.host_network), *sidecar_ports),
        images=tuple(each.image or "" for each in main),
        init_images=tuple(each.image or "" for each in init),
        qos=_qos(shares),
        sidecar_ports=len(sidecar_ports),
    )


def _share(container: WireContainer, field: str, lasting: bool) -> _Share:
    resources = container.resources or WireResources()
    limits = read_milli(resources.limits, f"{field}.resources.limits")
    # The API server defaults a missing request to its limit; a manifest written by hand has not been through it.
    requests = limits | read_milli(resources.requests, f"{field}.resources.requests")
    return _Share(container.name, requests, limits, lasting)


def _resized(share: _Share, granted: Granted | None, infeasible: bool) -> _Share:
    if granted is None or granted.resources is None or not share.lasting:
        return share
    actual = read_milli(granted.resources.requests, "status.containerStatuses.resources.requests")
    allocated = read_milli(granted.allocated, "status.containerStatuses.allocatedResources")
    return share._replace(requests=_largest(actual, allocated, {} if infeasible else share.requests))


def _requests(spec: Sequence[_Share], held: Sequence[_Share], pod_level: Milli, overhead: Milli) -> Requests:
    def total(shares: Sequence[_Share], assumed: Milli, replaced: Milli) -> FrozenMap[int]:
        return FrozenMap({"pods": 1} | in_units(_sum(_peak(shares, assumed) | replaced, overhead)))

    wanted = total(spec, {}, pod_level)
    holds = wanted if held is spec else total(held, {}, pod_level)
    scored = total(spec, _ASSUMED, {})
    if held is spec and not pod_level:
        return Requests(wanted, holds, scored, scored)
    assumed = {name: amount for name, amount in _ASSUMED.items() if not pod_level or name not in holds}
    return Requests(wanted, holds, total(held, assumed, pod_level), scored)


def _peak(shares: Sequence[_Share], assumed: Milli) -> Milli:
    """The most that the containers need at any one time."""
    running: Milli = {}
    during_init: Milli = {}
    for share in shares:
        with_this = _sum(running, assumed | share.requests)
        if share.lasting:
            running = with_this
        else:
            during_init = _largest(during_init, with_this)
    return _largest(running, during_init) if during_init else running


def _sum(first: Milli, second: Milli) -> Milli:
    return first | {name: first.get(name, 0) + amount for name, amount in second.items()}


def _largest(*lists: Mapping[str, int]) -> Milli:
    return {name: max(each.get(name, 0) for each in lists) for amounts in lists for name in amounts}


def _host_ports(containers: Iterable[WireContainer], host_network: bool | None) -> Iterable[HostPort]:
    for container in containers:
        for port in container.ports or ():
            number = port.host_port or (port.container_port if host_network else None)
            if number:
                yield HostPort(port.protocol or "TCP", number, port.host_ip or "0.0.0.0")


def _qos(shares: Sequence[_Share]) -> str:
    pairs = [(share.requests.get(name, 0), share.limits.get(name, 0)) for share in shares for name in _ASSUMED]
    if not any(request or limit for request, limit in pairs):
        return "BestEffort"
    return "Guaranteed" if all(0 < request == limit for request, limit in pairs) else "Burstable"
