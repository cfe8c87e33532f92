"""Confines the harm of a pod or node that cannot be decoded to the node concerned."""

from collections.abc import Callable

import msgspec

from trimtab.cluster.state import Cluster
from trimtab.errors import InputError
from trimtab.kube.resources import Resource
from trimtab.kube.watch import Metadata
from trimtab.objects.decoder import Decoder
from trimtab.objects.kinds import KubeObject
from trimtab.objects.meta import FrozenMap, Wire
from trimtab.objects.node import Node


class _Spec(Wire, frozen=True):
    node_name: str = ""


class _Status(Wire, frozen=True):
    phase: str = ""


class _Whereabouts(Wire, frozen=True):
    metadata: Metadata
    spec: _Spec = _Spec()
    status: _Status = _Status()


class Quarantine:
    """Such a node stands in the cluster as cordoned, and with room for no pod, so that no toleration opens it."""

    def __init__(
        self, cluster: Cluster, on_change: Callable[[KubeObject, KubeObject], None] = lambda old, new: None
    ) -> None:
        self.causes: dict[tuple[str, str], str] = {}
        """Kind and key to the cause, for each pod and node that cannot be decoded."""
        self._cluster, self._on_change = cluster, on_change
        self._node_of: dict[tuple[str, str], str] = {}  # "" for a pod that holds no room
        self._as_read: dict[str, Node] = {}

    def confine(self, kind: str, data: msgspec.Raw, cause: str) -> bool:
        """Whether the object concerns one node at most, which is then in quarantine."""
        if kind not in ("Pod", "Node"):
            return False
        found = msgspec.json.decode(data, type=_Whereabouts)
        key, finished = found.metadata.key, found.status.phase in ("Succeeded", "Failed")
        before = self._node_of.get((kind, key), "")
        self.causes[kind, key] = cause
        self._node_of[kind, key] = key if kind == "Node" else "" if finished else found.spec.node_name
        self._review(before)
        self._review(self._node_of[kind, key])
        return True

    def forget(self, kind: str, key: str) -> None:
        """The object can be read again, or is gone."""
        if self.causes.pop((kind, key), None) is not None:
            self._review(self._node_of.pop((kind, key)))

    def shown(self, arriving: KubeObject) -> KubeObject:
        """What to store for an object that has been read."""
        if not isinstance(arriving, Node):
            return arriving
        if arriving.key not in self._node_of.values():
            self._as_read.pop(arriving.key, None)
            return arriving
        self._as_read[arriving.key] = arriving
        full = FrozenMap({**arriving.allocatable, "pods": 0})
        return msgspec.structs.replace(arriving, unschedulable=True, allocatable=full)

    def _review(self, name: str) -> None:
        as_read = self._as_read.pop(name, None)
        if (old := self._cluster.nodes.get(name)) and (new := self.shown(as_read or old)) != old:
            self._cluster.put(new)
            self._on_change(old, new)


class Intake:
    """Fills a cluster from one reading of the server."""

    def __init__(self, decoder: Decoder) -> None:
        self.cluster = Cluster()
        self._decoder, self._quarantine = decoder, Quarantine(self.cluster)

    def take(self, resource: Resource, data: msgspec.Raw) -> None:
        try:
            if found := self._decoder.decode(resource.kind, data):
                self.cluster.put(self._quarantine.shown(found))
        except InputError as error:
            if not self._quarantine.confine(resource.kind, data, str(error)):
                raise

    def warnings(self) -> list[str]:
        return [
            f"cannot be read, so any node concerned counts as closed: {cause}"
            for cause in self._quarantine.causes.values()
        ]
