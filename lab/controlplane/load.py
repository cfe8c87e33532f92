"""Recreates the objects of a dump on an API server: owners before what they own, with new UIDs and old statuses."""

import gzip
import json
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

from lab.controlplane.api import Api, ApiFailure, Object, key_of

_FIRST = ("Namespace", "PriorityClass", "CustomResourceDefinition", "Deployment", "CronJob")
_KEPT_METADATA = ("name", "generateName", "namespace", "labels", "annotations", "finalizers")
_STATUS_SET_APART = ("Pod", "PersistentVolume", "PersistentVolumeClaim", "PodDisruptionBudget", "ResourceClaim")
_WORKLOADS = ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "ReplicationController")


def read_objects(path: Path) -> list[Object]:
    """The objects in a JSON or YAML file, gzipped or not."""
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    documents = [json.loads(data)] if data.lstrip().startswith(b"{") else yaml.load_all(data, yaml.CSafeLoader)
    return [obj for document in documents if document for obj in document.get("items", [document])]


def load(api: Api, objects: Iterable[Object], workers: int = 4) -> None:
    """Load pods before the controllers start, or they will make pods of their own. Missing namespaces are made."""
    by_kind: dict[str, list[Object]] = defaultdict(list)
    namespaces = set()
    for obj in objects:
        by_kind[obj["kind"]].append(obj)
        namespaces.add(obj["metadata"].get("namespace", "default"))
    namespaces -= {"default", "kube-system", *map(key_of, by_kind["Namespace"])}
    by_kind["Namespace"] += [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": n}} for n in namespaces]
    loader = _Loader(api)
    with ThreadPoolExecutor(workers) as pool:
        for kind in sorted(by_kind, key=lambda kind: (kind != "Namespace", kind not in _FIRST, kind == "Pod")):
            list(pool.map(loader.create, by_kind[kind]))


class _Loader:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._new_uids: dict[str, str] = {}

    def create(self, obj: Object) -> None:
        kind, metadata = obj["kind"], obj["metadata"]
        try:
            created = self._api.create(self._portable(obj))
        except ApiFailure as failure:
            if failure.status == 409 and kind in ("Namespace", "PriorityClass", "Service"):
                return  # Every cluster has some of its own.
            raise
        if "uid" in metadata and kind != "Pod":
            self._new_uids[metadata["uid"]] = created["metadata"]["uid"]
        if status := _status_to_set(obj):
            self._api.raw("PATCH", self._api.path(kind, key_of(created), "status"), {"status": status})
        if metadata.get("deletionTimestamp") and kind == "Pod":
            self._api.delete(kind, key_of(created), grace=3600)

    def _portable(self, obj: Object) -> Object:
        """A copy without what the old cluster's API server had filled in."""
        old = obj["metadata"]
        metadata = {field: old[field] for field in _KEPT_METADATA if field in old}
        metadata["ownerReferences"] = [
            owner | {"uid": self._new_uids.get(owner["uid"], owner["uid"])}
            for owner in old.get("ownerReferences") or ()
        ]
        return obj | {"metadata": metadata} | ({"spec": _portable_spec(obj)} if "spec" in obj else {})


def _portable_spec(obj: Object) -> Object:
    spec = dict(obj["spec"])
    if obj["kind"] == "Service" and spec.get("clusterIP") != "None":
        spec["clusterIP"] = spec["clusterIPs"] = None
    elif obj["kind"] == "PersistentVolume" and spec.get("claimRef"):
        spec["claimRef"] = spec["claimRef"] | {"uid": None, "resourceVersion": None}
    elif obj["kind"] == "Pod":
        spec.setdefault("serviceAccountName", "default")  # As the admission plugin would, which is turned off.
    elif obj["kind"] == "Job" and "selector" in spec:
        spec["manualSelector"] = True
    return spec


def _status_to_set(obj: Object) -> Object | None:
    status: Object | None = obj.get("status")
    if not status or obj["kind"] not in (*_STATUS_SET_APART, *_WORKLOADS):
        return None
    if obj["kind"] == "Pod":
        return {field: value for field, value in status.items() if field != "qosClass"}
    return status | {"observedGeneration": 1} if "observedGeneration" in status else status
