"""One cluster's objects, with the indexes that answer the scheduler's questions. A dump and a watch fill it alike."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from typing import Any

import numpy as np

from trimtab.cluster.admission import Admission
from trimtab.cluster.arrays import Counts, Ints, Rows
from trimtab.cluster.claim_release import Released, restored, without
from trimtab.cluster.columns import Columns
from trimtab.cluster.devices import Devices
from trimtab.cluster.field_index import FieldIndex
from trimtab.cluster.footprints import Footprints
from trimtab.cluster.memo import Memo
from trimtab.cluster.node_labels import NodeLabels
from trimtab.cluster.pod_counts import PodCounts
from trimtab.cluster.relations import Relations
from trimtab.objects.device_claims import ResourceClaim
from trimtab.objects.devices import DeviceClass
from trimtab.objects.kinds import Custom, KubeObject
from trimtab.objects.meta import Namespace, PriorityClass
from trimtab.objects.node import Node
from trimtab.objects.pod import Pod
from trimtab.objects.podspec.rules import PodTerm
from trimtab.objects.selectors import Selector
from trimtab.objects.storage import PersistentVolume, PersistentVolumeClaim, StorageClass
from trimtab.objects.workloads import PodDisruptionBudget, Service, Workload

_WRITES_REMEMBERED = 4096


class Trial:
    """Changes that are undone at the end of their `with` block, unless kept."""

    def __init__(self) -> None:
        self.kept = False
        self.journal: list[tuple[str, str, KubeObject | None]] = []

    def keep(self) -> None:
        self.kept = True


class Cluster:
    """Change it only through `put` and `remove`. The objects are immutable, and so can be shared."""

    def __init__(self, objects: Iterable[KubeObject] = ()) -> None:
        self._stored: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        self._revisions: defaultdict[str, int] = defaultdict(int)
        self._latest: deque[tuple[str, str]] = deque(maxlen=_WRITES_REMEMBERED)
        self._by_field: dict[str, dict[str, FieldIndex]] = {}
        self._trial: Trial | None = None
        self._counts = PodCounts()
        self.nodes: Mapping[str, Node] = self._stored["Node"]
        self.pods: Mapping[str, Pod] = self._stored["Pod"]
        self.namespaces: Mapping[str, Namespace] = self._stored["Namespace"]
        self.priority_classes: Mapping[str, PriorityClass] = self._stored["PriorityClass"]
        self.budgets: Mapping[str, PodDisruptionBudget] = self._stored["PodDisruptionBudget"]
        self.claims: Mapping[str, PersistentVolumeClaim] = self._stored["PersistentVolumeClaim"]
        self.volumes: Mapping[str, PersistentVolume] = self._stored["PersistentVolume"]
        self.storage_classes: Mapping[str, StorageClass] = self._stored["StorageClass"]
        self.device_classes: Mapping[str, DeviceClass] = self._stored["DeviceClass"]
        self.resource_claims: Mapping[str, ResourceClaim] = self._stored["ResourceClaim"]
        self._released: Mapping[str, Released] = self._stored["Released"]
        self.waiting: dict[str, Pod] = {}  # the pods that need a node
        self.nominated: dict[str, dict[str, Pod]] = {}  # those of them that preemption has promised a node, by node
        self.taken_at: datetime | None = None  # of a snapshot, whose pods are no older than they were then
        self.columns = Columns()
        self.memo = Memo(self.columns)
        self.node_labels = NodeLabels(self.columns, self.memo)
        self.footprints = Footprints()
        self.relations = Relations()
        self.admission = Admission(self.pods)
        self.devices = Devices(self._stored["ResourceSlice"], self.columns, self.node_labels)
        for each in objects:
            self.put(each)

    # Writing

    def put(self, new: KubeObject) -> None:
        """Adds an object, or replaces the one of the same kind and key."""
        self._replace(new.kind, new.key, new)
        if self._released and isinstance(new, Pod):
            self._reclaim(new)

    def remove(self, kind: str, key: str) -> None:
        """A pod that leaves its node lets go of its devices, and has them again if it is put back."""
        if kind == "Pod" and self.resource_claims and (pod := self.pods.get(key)) and pod.node_name:
            self._release(pod)
        self._replace(kind, key, None)

    def discard(self, kind: str, key: str) -> None:
        """Removes the object and changes no other: a pod's devices stay taken, as they do until its claims say so."""
        self._replace(kind, key, None)

    @contextmanager
    def trial(self) -> Iterator[Trial]:
        """Undoes the block's changes. Trials nest. Never `await` inside one: others would see the changes."""
        outer, trial = self._trial, Trial()
        self._trial = trial
        try:
            yield trial
        except BaseException:
            trial.kept = False
            raise
        finally:
            self._trial = None
            if not trial.kept:
                for kind, key, old in reversed(trial.journal):
                    self._replace(kind, key, old)
            elif outer:
                outer.journal += trial.journal
            self._trial = outer

    def snapshot(self) -> "Cluster":
        """A private copy. To make one in another thread, take `objects()` here and pass them to `Cluster` there."""
        return Cluster(self.objects())

    # Reading

    def objects(self) -> list[KubeObject]:
        return [each for objects in self._stored.values() for each in objects.values()]

    def all(self, kind: str) -> Mapping[str, Any]:
        return self._stored[kind]

    def get(self, kind: str, key: str) -> Any:
        return self._stored[kind].get(key)

    def find(self, kind: str, field: str, value: str) -> Collection[Custom]:
        """A custom kind's objects with this text in a field such as `spec.volumeName`. A live view, in no order."""
        indexes = self._by_field.setdefault(kind, {})
        if field not in indexes:
            indexes[field] = FieldIndex(field, self._stored[kind].values())
        return indexes[field].find(value)

    def revision(self, kind: str) -> int:
        """Rises with every change to an object of the kind. Put it in a memo's key to depend on that kind."""
        return self._revisions[kind]

    @property
    def writes(self) -> int:
        return sum(self._revisions.values())

    def written_since(self, writes: int) -> set[tuple[str, str]] | None:
        """The kinds and keys that have changed since `writes` had this value, or None if that is too long ago."""
        missed = self.writes - writes
        return set(islice(reversed(self._latest), missed)) if missed <= len(self._latest) else None

    def pods_on(self, node: str) -> Collection[Pod]:
        """The pods that hold room on a node: terminating ones too, finished ones not. A live view, in no order."""
        row = self.columns.row_of.get(node)
        return () if row is None else self.columns.residents[row].values()

    def pods_of(self, owner_uid: str) -> Collection[Pod]:
        """Every pod that names this owner, in any phase. A live view, in no order."""
        return self.relations.pods_of(owner_uid)

    def pods_matching(self, selector: Selector, namespace: str) -> Iterator[Pod]:
        """The pods with a node that have not ended and are not terminating, in no order."""
        for row in set(self.count(selector, (namespace,), terminating=False).rows.tolist()):
            for pod in self.columns.residents[row].values():
                if pod.namespace == namespace and not pod.terminating and selector.matches(pod.labels):
                    yield pod

    def workload_of(self, pod: Pod) -> Workload | None:
        """The pod's controller, if it is a ReplicaSet, ReplicationController, StatefulSet or Job that we have."""
        owner = pod.controller
        found = owner and self._stored.get(owner.kind, {}).get(f"{pod.namespace}/{owner.name}")
        if owner and isinstance(found, Workload) and owner.api_version in ("", "v1", "apps/v1", "batch/v1"):
            return found
        return None

    def budgets_for(self, pod: Pod) -> list[PodDisruptionBudget]:
        return [self.budgets[key] for key in sorted(self.relations.budgets.matching(pod.labels, pod.namespace))]

    def services_for(self, pod: Pod) -> list[Service]:
        services = self._stored["Service"]
        return [services[key] for key in self.relations.services.matching(pod.labels, pod.namespace)]

    def namespace_labels(self, name: str) -> Mapping[str, str]:
        namespace = self.namespaces.get(name)
        return namespace.labels if namespace else {"kubernetes.io/metadata.name": name}

    def namespaces_of(self, term: PodTerm) -> tuple[str, ...]:
        """The namespaces in which an affinity term looks for pods."""
        selector = term.namespace_selector
        if selector is None:
            return term.namespaces
        selected = (name for name in self._counts.namespaces() if selector.matches(self.namespace_labels(name)))
        return tuple(sorted({*term.namespaces, *selected}))

    def count(self, selector: Selector, namespaces: tuple[str, ...], *, terminating: bool = True) -> Counts:
        """How many matching pods hold room on each row. Affinity counts terminating pods; topology spread does not."""
        query = (selector, namespaces, terminating)
        return self.memo.of_pods(query, lambda: self._counts.count(query, self.columns.size))

    def terms_about(self, pod: Pod) -> list[tuple[PodTerm, Counts]]:
        """Bound pods' affinity terms that select this pod, each with where its holders are."""
        key = (pod.labels, pod.namespace, self._revisions["Namespace"])
        return self.memo.of_pods(key, lambda: self.footprints.terms_about(pod, self.namespace_labels(pod.namespace)))

    def promised(self, pod: Pod, node: str) -> list[Pod]:
        """The nominated pods whose room on a node this pod must leave free."""
        others = self.nominated.get(node, {}).values()
        return [other for other in others if other.priority >= pod.priority and other.key != pod.key]

    def promised_amounts(self, pod: Pod, resource: str) -> Ints:
        """How much of a resource those pods will hold, on each row."""

        def compute(rows: Rows) -> Ints:
            amounts = np.zeros(len(rows), np.int64)
            for at, row in enumerate(rows.tolist()):
                if others := self.nominated.get(self.columns.names[row]):
                    held = (other.requests.held for other in others.values() if other.priority >= pod.priority)
                    amounts[at] = sum(each.get(resource, 0) for each in held)
            return amounts

        amounts = self.memo.of_rows(("promised", pod.priority, resource), compute)
        own = self.waiting.get(pod.key)
        if own and own.priority >= pod.priority and own.nominated_node in self.nodes:
            amounts = amounts.copy()
            amounts[self.columns.row_of[own.nominated_node]] -= own.requests.held.get(resource, 0)
        return amounts

    # Devices

    def _release(self, pod: Pod) -> None:
        if claims := tuple(self.devices.claims_of(pod.uid)):
            self.put(Released(pod.uid, pod.node_name, claims))
            for claim in claims:
                self._replace(claim.kind, claim.key, without(pod.uid, claim))

    def _reclaim(self, pod: Pod) -> None:
        if (released := self._released.get(pod.uid)) and released.node == pod.node_name:
            self.discard(released.kind, released.key)
            for claim in restored(released, self.resource_claims):
                self.put(claim)

    # Indexing

    def _replace(self, kind: str, key: str, new: KubeObject | None) -> None:
        objects = self._stored[kind]
        old = objects.get(key)
        if old is new or (old is not None and old == new):
            return
        if self._trial:
            self._trial.journal.append((kind, key, old))
        self._revisions[kind] += 1
        self._latest.append((kind, key))
        if new is None:
            del objects[key]
        else:
            objects[key] = new
        if kind == "Node":
            self.columns.set_node(key, self.nodes.get(key))
            return
        index = self._index_pod if kind == "Pod" else self._index_other
        if old is not None:
            index(old, -1)
        if new is not None:
            index(new, 1)

    def _index_other(self, changed: Any, sign: int) -> None:
        self.relations.change(changed, sign)
        self.admission.change(changed, sign)
        self.devices.change(changed, sign)
        for index in self._by_field.get(changed.kind, {}).values():
            index.change(changed, sign)

    def _index_pod(self, pod: Any, sign: int) -> None:
        self.relations.change_pod(pod, sign)
        self.admission.change_pod(pod, sign)
        if not pod.node_name:
            if pod.waiting:
                self._index_waiting(pod, sign)
        elif not pod.finished:
            columns = self.columns
            row = columns.row(pod.node_name)
            columns.seat(pod, row, sign)
            self._counts.change(pod, row, sign)
            self.footprints.change(pod, row, sign)
            if sign < 0:
                columns.release_if_empty(row)

    def _index_waiting(self, pod: Pod, sign: int) -> None:
        node = pod.nominated_node
        if node in self.nodes:
            self.columns.touch(self.columns.row_of[node])
        if sign > 0:
            self.waiting[pod.key] = pod
            if node:
                self.nominated.setdefault(node, {})[pod.key] = pod
            return
        del self.waiting[pod.key]
        if node:
            del self.nominated[node][pod.key]
            if not self.nominated[node]:
                del self.nominated[node]
