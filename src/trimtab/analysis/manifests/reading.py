"""Tells manifests from the objects of a dump.

The API server gives every object a UID, so a workload that has none and no status was never applied. Dumps that were
written by hand lack UIDs too: in a file with nodes, only a workload that owns nothing is a manifest. A workload with
a UID is one if it stands in a file of its own and the dump has it as well, as after `kubectl get -o yaml` and an edit.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from trimtab.cluster.loading import build_cluster, skipped_files
from trimtab.cluster.state import Cluster
from trimtab.descheduling.wording import some
from trimtab.errors import InputError
from trimtab.formats.streams import display_name
from trimtab.objects.decoder import Decoder, Json
from trimtab.objects.dump import read_dumps
from trimtab.objects.kinds import TYPED_KINDS, Kind, KubeObject
from trimtab.objects.meta import Stored
from trimtab.objects.node import Node
from trimtab.objects.pod import Pod
from trimtab.objects.workloads import Workload

WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job", "CronJob")
_COMPANIONS = (
    *("PodDisruptionBudget", "Service", "HorizontalPodAutoscaler", "PersistentVolumeClaim"),
    *("ResourceQuota", "LimitRange"),
)
_GROUPS = ("", "apps", "batch", "policy", "autoscaling")


class Manifest(NamedTuple):
    file: str
    body: dict[str, Any]

    @property
    def kind(self) -> str:
        return str(self.body["kind"])

    @property
    def key(self) -> str:
        return f"{self.body['metadata']['namespace']}/{self.body['metadata']['name']}"

    @property
    def subject(self) -> str:
        return self.key.replace("/", f"/{self.kind}/", 1)


class _Meta(msgspec.Struct, rename="camel"):
    name: str
    namespace: str | None = None
    uid: str | None = None
    owner_references: list[msgspec.Raw] | None = None


class _Head(msgspec.Struct, rename="camel"):
    metadata: _Meta
    api_version: str = ""
    status: dict[str, msgspec.Raw] | None = None


class _Held(Stored, frozen=True):
    """Until all the files have been read."""

    held_kind: str
    file: str
    data: bytes
    applied: bool


class _Sorter(Decoder):
    def __init__(self, extra_kinds: Iterable[Kind]) -> None:
        super().__init__(extra_kinds)
        self.file = ""
        self.dumps: set[str] = set()  # the files that have nodes or bound pods
        self.unknown: list[str] = []  # custom resources that look like workloads
        self.held: list[_Held] = []

    def decode(self, kind: str, data: Json) -> KubeObject | None:
        is_known = kind in WORKLOADS or kind in _COMPANIONS
        if not is_known and (kind in TYPED_KINDS or self.file in self.dumps):
            return super().decode(kind, data)
        try:
            head = msgspec.json.decode(data, type=_Head)
        except msgspec.ValidationError:
            return super().decode(kind, data)
        meta = head.metadata
        # Generators print a status of zeros.
        applied = bool(meta.uid) or any(bytes(each) not in (b"0", b"{}") for each in (head.status or {}).values())
        if not is_known or head.api_version.rpartition("/")[0] not in _GROUPS:
            if not applied and _runs_pods(data):
                self.unknown.append(f"{kind} {meta.name}")
            return super().decode(kind, data)
        if meta.owner_references:
            return super().decode(kind, data)
        if applied and (self.file in self.dumps or kind not in WORKLOADS):
            return super().decode(kind, data)
        return _Held(f"{meta.namespace or 'default'}/{meta.name}", kind, self.file, bytes(data), applied)

    def sorted_out(self, objects: Iterable[KubeObject]) -> Iterator[KubeObject]:
        for each in objects:
            if isinstance(each, _Held):
                self.held.append(each)
                continue
            if isinstance(each, Node) or (isinstance(each, Pod) and each.node_name):
                self.dumps.add(self.file)
            yield each

    def stored(self, held: _Held) -> KubeObject | None:
        try:
            return super().decode(held.held_kind, held.data)
        except InputError as error:
            raise InputError(f"{display_name(held.file)}: {error}") from None


def load_with_manifests(
    paths: Sequence[str], extra_kinds: Iterable[Kind], namespace: str, warn: Callable[[str], None]
) -> tuple[Cluster, list[Manifest]]:
    """The cluster as it is, which has no nodes if no file is a dump. `namespace` is for manifests that name none."""
    sorter, foreign, times = _Sorter(extra_kinds), list[str](), list[datetime]()
    objects = read_dumps(paths, sorter, foreign.append, times.append, lambda file: setattr(sorter, "file", file))
    cluster = build_cluster(sorter.sorted_out(objects))
    cluster.taken_at = max(times, default=None)
    if foreign:
        warn(skipped_files(foreign))
    if sorter.unknown:
        warn(f"Left out, since only its own controller knows what pods it makes: {some(sorter.unknown)}.")
    owners = _owners(cluster) if sorter.held else set()
    manifests: dict[tuple[str, str], Manifest] = {}
    for held in sorted(sorter.held, key=lambda each: each.file not in sorter.dumps):
        kind, body = held.held_kind, msgspec.json.decode(held.data)
        if held.file in sorter.dumps:
            is_new = not held.applied and kind in WORKLOADS and (kind, held.key) not in owners and _has_pods(body)
        else:
            is_new = not held.applied or not cluster.nodes or cluster.get(kind, held.key) is not None
        if is_new:
            body["kind"], body["metadata"]["namespace"] = kind, body["metadata"].get("namespace") or namespace
            manifest = Manifest(display_name(held.file), body)
            manifests[kind, manifest.key] = manifest
        elif stored := sorter.stored(held):
            cluster.put(stored)
    return cluster, list(manifests.values())


def _runs_pods(data: Json) -> bool:
    spec = msgspec.json.decode(data).get("spec")
    return isinstance(spec, dict) and not spec.keys().isdisjoint(("replicas", "instances", "template"))


def _has_pods(body: dict[str, Any]) -> bool:
    return isinstance(spec := body.get("spec"), dict) and "template" in spec


def _owners(cluster: Cluster) -> set[tuple[str, str]]:
    sets: Iterable[Workload] = (*cluster.all("ReplicaSet").values(), *cluster.all("Job").values())
    owned = ((each.namespace, each.controller) for each in (*cluster.pods.values(), *sets))  # type: ignore[attr-defined]
    return {(owner.kind, f"{namespace}/{owner.name}") for namespace, owner in owned if owner}
