"""Short builders for tests of plugins and policies.

Each builder returns a plain manifest, which `cluster` takes and an API server accepts. Further keywords go into the
`spec` as they are, so write them as Kubernetes does: `pod("a", nodeSelector={"disk": "ssd"})`.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from trimtab.cluster.loading import build_cluster
from trimtab.cluster.state import Cluster
from trimtab.objects.decoder import Decoder
from trimtab.objects.kinds import Kind
from trimtab.objects.node import HOSTNAME, ZONE

__all__ = ["budget", "cluster", "node", "pod", "volume", "workload"]

_Manifest = dict[str, Any]
_Amount = str | int | float
_CREATED = "2026-01-01T00:00:00Z"


def node(
    name: str,
    *,
    cpu: _Amount = 4,
    memory: _Amount = "16Gi",
    pods: int = 110,
    zone: str | None = None,
    labels: Mapping[str, str] | None = None,
    taints: Iterable[str] = (),
    allocatable: Mapping[str, _Amount] | None = None,
    **spec: Any,
) -> _Manifest:
    """A Ready node. Taints are written as for kubectl: `key=value:NoSchedule`."""
    amounts = _strings({"cpu": cpu, "memory": memory, "pods": pods, **(allocatable or {})})
    if taints := list(taints):
        spec["taints"] = [_taint(each) for each in taints]
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {HOSTNAME: name, **({ZONE: zone} if zone else {}), **(labels or {})}},
        "spec": spec,
        "status": {"allocatable": amounts, "capacity": amounts, "conditions": [{"type": "Ready", "status": "True"}]},
    }


def pod(
    name: str,
    *,
    on: str | None = None,
    cpu: _Amount | None = None,
    memory: _Amount | None = None,
    requests: Mapping[str, _Amount] | None = None,
    namespace: str = "default",
    labels: Mapping[str, str] | None = None,
    annotations: Mapping[str, str] | None = None,
    claims: Iterable[str] = (),
    **spec: Any,
) -> _Manifest:
    """A pod that is Running and Ready `on` a node, or else Pending."""
    amounts = _strings({"cpu": cpu, "memory": memory, **(requests or {})})
    extended = {name: amount for name, amount in amounts.items() if "/" in name}  # these must equal their limits
    resources = {"requests": amounts, **({"limits": extended} if extended else {})}
    spec.setdefault("containers", [{"name": "main", "image": "registry.example/app:1", "resources": resources}])
    mounted = [{"name": claim, "persistentVolumeClaim": {"claimName": claim}} for claim in claims]
    if mounted:
        spec["volumes"] = [*spec.get("volumes", ()), *mounted]
    metadata = _metadata("Pod", name, namespace) | {
        "labels": dict(labels or {}),
        "annotations": dict(annotations or {}),
    }
    running = {"phase": "Running", "startTime": _CREATED, "conditions": [{"type": "Ready", "status": "True"}]}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata,
        "spec": {**spec, "nodeName": on} if on else spec,
        "status": running if on else {"phase": "Pending"},
    }


def workload(
    name: str, on: Sequence[str | None], *, kind: str = "ReplicaSet", namespace: str = "default", **fields: Any
) -> list[_Manifest]:
    """A controller, then its pods `name-0`, `name-1`..., one for each entry of `on`. `fields` are those of `pod`."""
    labels = {"app": name, **fields.pop("labels", {})}
    api_version = "batch/v1" if kind == "Job" else "apps/v1"
    metadata = _metadata(kind, name, namespace)
    owner = {"apiVersion": api_version, "kind": kind, "name": name, "uid": metadata["uid"], "controller": True}
    pods = [pod(f"{name}-{n}", on=at, namespace=namespace, labels=labels, **fields) for n, at in enumerate(on)]
    for each in pods:
        each["metadata"]["ownerReferences"] = [owner]
    template = {"metadata": {"labels": labels}, "spec": pod(name, **fields)["spec"]}
    spec = {"replicas": len(on), "selector": {"matchLabels": {"app": name}}, "template": template}
    return [{"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}, *pods]


def budget(app: str, *, allowed: int, name: str | None = None, namespace: str = "default") -> _Manifest:
    """A disruption budget over the pods labelled `app`, with so many disruptions allowed."""
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": _metadata("PodDisruptionBudget", name or app, namespace),
        "spec": {"maxUnavailable": allowed, "selector": {"matchLabels": {"app": app}}},
        "status": {"disruptionsAllowed": allowed},
    }


def volume(
    claim: str,
    *,
    namespace: str = "default",
    zone: str | None = None,
    annotations: Mapping[str, str] | None = None,
    **spec: Any,
) -> list[_Manifest]:
    """A CSI volume named `pv-<claim>`, then the claim that is bound to it."""
    name, size, modes = f"pv-{claim}", {"storage": "1Gi"}, spec.setdefault("accessModes", ["ReadWriteOnce"])
    spec.setdefault("csi", {"driver": "disk.example", "volumeHandle": name})
    if zone:
        term = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
    bound = {"apiVersion": "v1", "status": {"phase": "Bound"}}
    completed = {"pv.kubernetes.io/bind-completed": "yes"}
    return [
        {
            **bound,
            "kind": "PersistentVolume",
            "metadata": {"name": name, "annotations": dict(annotations or {})},
            "spec": {"capacity": size, "claimRef": {"namespace": namespace, "name": claim}, **spec},
        },
        {
            **bound,
            "kind": "PersistentVolumeClaim",
            "metadata": {"name": claim, "namespace": namespace, "annotations": completed},
            "spec": {"accessModes": modes, "resources": {"requests": size}, "volumeName": name},
        },
    ]


def cluster(*manifests: Mapping[str, Any] | Iterable[Mapping[str, Any]], kinds: Iterable[Kind] = ()) -> Cluster:
    """A cluster of these manifests, or lists of them. `kinds` are the custom kinds among them."""
    decoded = map(Decoder(kinds).convert, _flat(manifests))
    return build_cluster(each for each in decoded if each is not None)


def _flat(manifests: Iterable[Any]) -> Iterator[Mapping[str, Any]]:
    for each in manifests:
        yield from (each,) if isinstance(each, Mapping) else _flat(each)


def _metadata(kind: str, name: str, namespace: str) -> _Manifest:
    uid = f"{kind.lower()}-{namespace}-{name}"
    return {"name": name, "namespace": namespace, "uid": uid, "creationTimestamp": _CREATED}


def _strings(amounts: Mapping[str, _Amount | None]) -> dict[str, str]:
    return {name: str(amount) for name, amount in amounts.items() if amount is not None}


def _taint(text: str) -> dict[str, str]:
    pair, _, effect = text.rpartition(":")
    key, _, value = pair.partition("=")
    return {"key": key, "value": value, "effect": effect}
