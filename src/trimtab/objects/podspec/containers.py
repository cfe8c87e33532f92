"""What a pod's containers add up to: requests, host ports, images, quality of service and the features they need."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec

from trimtab.objects.meta import FrozenMap, Wire
from trimtab.objects.podspec.requests import Demand, Grant, Requests, Share
from trimtab.objects.quantity import Quantity, read_milli

_NO_LIMITS: FrozenMap[int] = FrozenMap()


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
    summed_requests: Requests | None = None  # where adding up the whole pod gives other amounts than `requests`
    features: frozenset[str] = frozenset()  # that a node must declare to run them
    limits: FrozenMap[int] = _NO_LIMITS
    unstated: tuple[str, ...] = ()  # what a quota may insist on and some container lacks, such as "limits.cpu"


class WireResources(Wire, frozen=True):
    requests: dict[str, Quantity] | None = None
    limits: dict[str, Quantity] | None = None


class _Port(Wire, frozen=True):
    host_port: int | None = None
    container_port: int | None = None
    protocol: str | None = None
    host_ip: str | None = msgspec.field(default=None, name="hostIP")


class _RestartRule(Wire, frozen=True):
    action: str = ""


class WireMount(Wire, frozen=True):
    bind_mount_options: tuple[str, ...] | None = None


class WireContainer(Wire, frozen=True):
    name: str = ""
    image: str | None = None
    resources: WireResources | None = None
    ports: tuple[_Port, ...] | None = None
    restart_policy: str | None = None
    restart_policy_rules: tuple[_RestartRule, ...] | None = None
    volume_mounts: tuple[WireMount, ...] | None = None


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
    host_users: bool | None = None
    pod_resources: WireResources | None = None  # this and the next are from the pod's status
    pod_allocated: dict[str, Quantity] | None = None


def read_containers(fields: ContainerFields) -> Containers:
    main, init = fields.containers or (), fields.init_containers or ()
    sidecar_ports = [*_host_ports((each for each in init if each.restart_policy == "Always"), fields.host_network)]
    demand = _demand(fields)
    pod_limits = read_milli(fields.resources.limits if fields.resources else None, "spec.resources.limits")
    fresh = requests = summed = demand.fresh()
    if fields.granted or fields.pod_resources or fields.resize_infeasible:
        requests, summed = demand.by_container(fresh), demand.by_sums(fresh)
    return Containers(
        requests=requests,
        fresh_requests=fresh,
        host_ports=(*_host_ports(main, fields.host_network), *sidecar_ports),
        images=tuple(each.image or "" for each in main),
        init_images=tuple(each.image or "" for each in init),
        qos=_qos(demand.shares),
        sidecar_ports=len(sidecar_ports),
        summed_requests=None if summed == requests else summed,
        features=frozenset(_features(fields)),
        limits=demand.limits(pod_limits),
        unstated=() if demand.pod_level or pod_limits else _unstated(demand.shares),
    )


def _demand(fields: ContainerFields) -> Demand:
    grants = {each.name: _grant(each.resources, each.allocated, "status.containerStatuses") for each in fields.granted}

    def share(container: WireContainer, field: str, lasting: bool) -> Share:
        resources = container.resources or WireResources()
        limits = read_milli(resources.limits, f"{field}.resources.limits")
        # The API server defaults a missing request to its limit; a manifest written by hand has not been through it.
        requests = limits | read_milli(resources.requests, f"{field}.resources.requests")
        return Share(requests, limits, lasting, grants.get(container.name, Grant()))

    main, init = enumerate(fields.containers or ()), enumerate(fields.init_containers or ())
    shares = [share(each, f"spec.initContainers[{n}]", each.restart_policy == "Always") for n, each in init]
    shares += [share(each, f"spec.containers[{n}]", True) for n, each in main]
    return Demand(
        shares,
        read_milli(fields.resources.requests if fields.resources else None, "spec.resources.requests"),
        read_milli(fields.overhead, "spec.overhead"),
        _grant(fields.pod_resources, fields.pod_allocated, "status"),
        fields.resize_infeasible,
    )


def _grant(resources: WireResources | None, allocated: dict[str, Quantity] | None, field: str) -> Grant:
    return Grant(
        None if resources is None else read_milli(resources.requests, f"{field}.resources.requests", unchecked=True),
        None if allocated is None else read_milli(allocated, f"{field}.allocatedResources", unchecked=True),
    )


def _features(fields: ContainerFields) -> Iterator[str]:
    """By their names in a node's `status.declaredFeatures`."""
    if fields.host_network and fields.host_users is False:
        yield "UserNamespacesHostNetworkSupport"
    for container in (fields.containers or ()) + (fields.init_containers or ()):
        if any(rule.action == "RestartAllContainers" for rule in container.restart_policy_rules or ()):
            yield "RestartAllContainersOnContainerExits"
        if any(mount.bind_mount_options for mount in container.volume_mounts or ()):
            yield "VolumeBindMountOptions"


def _host_ports(containers: Iterable[WireContainer], host_network: bool | None) -> Iterable[HostPort]:
    for container in containers:
        for port in container.ports or ():
            number = port.host_port or (port.container_port if host_network else None)
            if number:
                yield HostPort(port.protocol or "TCP", number, port.host_ip or "0.0.0.0")


def _unstated(shares: Sequence[Share]) -> tuple[str, ...]:
    requests = (f"requests.{name}" for name in ("cpu", "memory") if any(name not in each.requests for each in shares))
    limits = (f"limits.{name}" for name in ("cpu", "memory") if any(name not in each.limits for each in shares))
    return tuple(map(sys.intern, (*requests, *limits)))


def _qos(shares: Sequence[Share]) -> str:
    pairs = [(each.requests.get(name, 0), each.limits.get(name, 0)) for each in shares for name in ("cpu", "memory")]
    if not any(request or limit for request, limit in pairs):
        return "BestEffort"
    return "Guaranteed" if all(0 < request == limit for request, limit in pairs) else "Burstable"
