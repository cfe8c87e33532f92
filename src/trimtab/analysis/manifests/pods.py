"""The pods and claims that a workload's manifest makes, as admission would leave them."""

from collections.abc import Iterator
from copy import deepcopy
from datetime import datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from trimtab.analysis.manifests.reading import Manifest
from trimtab.analysis.remedies.blockers import spelled
from trimtab.cluster.state import Cluster
from trimtab.errors import InputError
from trimtab.objects.decoder import Decoder
from trimtab.objects.limit_ranges import LimitRange
from trimtab.objects.meta import Owner
from trimtab.objects.pod import Pod
from trimtab.objects.quantity import in_units, read_milli
from trimtab.objects.storage import PersistentVolumeClaim

Body = dict[str, Any]

_DOWN = [
    {"key": f"node.kubernetes.io/{name}", "operator": "Exists", "effect": "NoExecute"}
    for name in ("not-ready", "unreachable")
]
_OF_DAEMONS = [
    {"key": f"node.kubernetes.io/{name}", "operator": "Exists", "effect": "NoSchedule"}
    for name in ("unschedulable", "disk-pressure", "memory-pressure", "pid-pressure")
]


class _Template(msgspec.Struct):
    spec: Body
    metadata: Body | None = None


class _Rolling(msgspec.Struct, rename="camel"):
    max_surge: int | str | None = None
    max_unavailable: int | str | None = None
    partition: int = 0


class Strategy(msgspec.Struct, rename="camel"):
    type: str | None = None
    rolling_update: _Rolling | None = None

    @property
    def rolling(self) -> _Rolling:
        return self.rolling_update or _Rolling()


class _Named(msgspec.Struct):
    name: str


class _ClaimTemplate(msgspec.Struct):
    metadata: _Named
    spec: Body


class Spec(msgspec.Struct, rename="camel"):
    """Of any kind of workload."""

    template: _Template
    replicas: int | None = None
    parallelism: int | None = None
    completions: int | None = None
    suspend: bool | None = None
    strategy: Strategy | None = None
    update_strategy: Strategy | None = None
    volume_claim_templates: list[_ClaimTemplate] | None = None


class Maker:
    """For one manifest."""

    def __init__(self, manifest: Manifest, cluster: Cluster, decoder: Decoder, now: datetime) -> None:
        self._cluster, self._decoder, self._now, self._kind = cluster, decoder, now, manifest.kind
        self._namespace = manifest.key.partition("/")[0]
        self.spec = msgspec.convert(manifest.body.get("spec"), Spec)
        self._pod_spec = deepcopy(self.spec.template.spec)
        self._plain = self._decode("template", self._pod_spec, {})  # what follows can count on its shape
        if not self._plain.containers.images:
            raise InputError("spec.template.spec has no containers")
        ranges = sorted(cluster.all("LimitRange").items())
        self._ranges: list[LimitRange] = [each for _, each in ranges if each.namespace == self._namespace]
        self._set_defaults()

    def pod(self, name: str, owner: Owner, labels: dict[str, str], node: str = "") -> Pod:
        """Adds its claims to the cluster, but not the pod. `node` is a DaemonSet pod's."""
        spec, volumes = dict(self._pod_spec), list(self._pod_spec.get("volumes") or ())
        for template in self.spec.volume_claim_templates or ():
            claim = f"{template.metadata.name}-{name}"
            add_claim({"metadata": {"name": claim, "namespace": self._namespace}, "spec": template.spec}, self._cluster)
            volumes.append({"name": template.metadata.name, "persistentVolumeClaim": {"claimName": claim}})
        spec["volumes"] = [each for each in volumes if self._bears_on_placement(each)]
        if node:
            only = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
            required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [only]}}
            spec["affinity"] = (spec.get("affinity") or {}) | {"nodeAffinity": required}
        pod = self._decode(name, spec, labels).changed(owners=(owner,), uid=f"{owner.uid}/{name}", created=self._now)
        if found := self._cluster.priority_classes.get(pod.unresolved_priority_class):
            return pod.changed(
                priority=found.value, preempts=pod.preempts and found.preempts, unresolved_priority_class=""
            )
        return pod

    def model(self) -> Pod:
        return self._decode("model", self._pod_spec, {})

    def add_injected(self, running: Pod, stated: dict[str, int]) -> bool:
        """What a running pod asks beyond its template is that of injected sidecars, which the new ones will get too."""
        mine, its = self._plain.containers, running.containers
        if len(its.images) + len(its.init_images) <= len(mine.images) + len(mine.init_images):
            return False
        extra = {name: its.fresh_requests.wanted.get(name, 0) - stated.get(name, 0) for name in ("cpu", "memory")}
        self._pod_spec["overhead"] = {name: spelled(name, amount) for name, amount in extra.items() if amount > 0}
        return bool(self._pod_spec["overhead"])

    def refusal(self) -> str | None:
        """Why a LimitRange would refuse every pod."""
        return next(self._refusals(), None)

    def _refusals(self) -> Iterator[str]:
        for container in self._containers():
            requests, limits = (
                in_units(read_milli(container["resources"][part], part)) for part in ("requests", "limits")
            )
            who = f"container {container.get('name')}"
            for name, limit in limits.items():
                if requests.get(name, 0) > limit:
                    yield f"{who} requests more {name} than its limit of {spelled(name, limit)}"
            for each in self._ranges:
                yield from _outside(each, "Container", who, requests, limits)
        whole = self.model().containers
        for each in self._ranges:
            yield from _outside(each, "Pod", "the pod", whole.fresh_requests.wanted, whole.limits)

    def _containers(self) -> list[Body]:
        return [*self._pod_spec["containers"], *(self._pod_spec.get("initContainers") or ())]

    def _set_defaults(self) -> None:
        """A request defaults to the container's own limit before any LimitRange is asked."""
        for container in self._containers():
            stated = container.get("resources") or {}
            limits = dict(stated.get("limits") or {})
            requests = limits | (stated.get("requests") or {})
            for each in self._ranges:
                limits, requests = each.default_limits | limits, each.default_requests | requests
            container["resources"] = {"requests": requests, "limits": limits}
        added = [*_DOWN, *_OF_DAEMONS] if self._kind == "DaemonSet" else [e | {"tolerationSeconds": 300} for e in _DOWN]
        self._pod_spec["tolerations"] = [*(self._pod_spec.get("tolerations") or ()), *added]

    def _bears_on_placement(self, volume: Body) -> bool:
        """Where a volume is made before a node is chosen, its place cannot be known. It is taken to suit any node."""
        if volume.get("ephemeral"):
            return False
        name = (volume.get("persistentVolumeClaim") or {}).get("claimName")
        claim = self._cluster.claims.get(f"{self._namespace}/{name}")
        if claim is None or claim.volume or claim.uid != _UNAPPLIED:
            return True
        if found := self._cluster.storage_classes.get(claim.storage_class):
            return found.waits_for_consumer
        return bool(claim.storage_class and self._cluster.storage_classes)  # it names a class that there is not

    def _decode(self, name: str, spec: Body, labels: dict[str, str]) -> Pod:
        meta = self.spec.template.metadata or {}
        own = msgspec.convert(meta.get("labels") or {}, dict[str, str | None])
        metadata = {
            "name": name,
            "namespace": self._namespace,
            "labels": own | labels,
            "annotations": meta.get("annotations"),
        }
        pod = self._decoder.convert({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
        assert isinstance(pod, Pod)
        return pod


_UNAPPLIED = "unapplied"


def add_claim(body: Body, cluster: Cluster) -> None:
    """One that exists stays as it is. One that names no class gets the default."""
    claim = Decoder().convert(body | {"apiVersion": "v1", "kind": "PersistentVolumeClaim"})
    assert isinstance(claim, PersistentVolumeClaim)
    if claim.key not in cluster.claims:
        if (body.get("spec") or {}).get("storageClassName") is None and not claim.storage_class:
            default = min((name for name, each in cluster.storage_classes.items() if each.is_default), default="")
            claim = replace(claim, storage_class=default)
        cluster.put(replace(claim, uid=_UNAPPLIED, bound=bool(claim.volume)))


def _outside(
    bounds: LimitRange, scope: str, who: str, requests: dict[str, int], limits: dict[str, int]
) -> Iterator[str]:
    for kind, name, least, most in bounds.bounds:
        if kind == scope and requests.get(name, 0) < least:
            yield f"LimitRange {bounds.key} demands at least {spelled(name, least)} of {name} for {who}"
        if kind == scope and most is not None and limits.get(name, most + 1) > most:
            yield f"LimitRange {bounds.key} demands a {name} limit of at most {spelled(name, most)} for {who}"
