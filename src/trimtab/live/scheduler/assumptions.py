"""What the scheduler has decided and the API server does not show yet, laid over the mirrored cluster."""

from collections.abc import Iterable
from typing import NamedTuple

from trimtab.cluster.state import Cluster
from trimtab.live.mirror import Listener
from trimtab.objects.kinds import KubeObject
from trimtab.objects.pod import Pod


class _Overlay(NamedTuple):
    real: Pod
    node: str
    nominated: str

    def applied(self) -> Pod:
        return self.real.changed(node_name=self.node, nominated_node=self.nominated)


class Reserved(NamedTuple):
    before: KubeObject | None
    after: KubeObject


class Assumptions:
    """A pod's node or nomination stands until the server shows it bound or gone; another object, until it changes."""

    def __init__(self, cluster: Cluster, on_change: Listener) -> None:
        self._cluster, self._on_change = cluster, on_change
        self._pods: dict[str, _Overlay] = {}
        self._real: dict[tuple[str, str], KubeObject | None] = {}  # beneath the reserved objects

    def real(self, pod: Pod) -> Pod:
        """The pod as the server last showed it."""
        overlay = self._pods.get(pod.key)
        return overlay.real if overlay else pod

    def assume(self, pod: Pod, node: str) -> None:
        self._lay(pod, node, "")

    def nominate(self, pod: Pod, node: str) -> None:
        """With "", the pod holds room nowhere."""
        if node != pod.nominated_node:
            self._lay(pod, "", node)

    def forget(self, pod: Pod) -> None:
        if (overlay := self._pods.get(pod.key)) and overlay.real.uid == pod.uid:
            self._lay(pod, "", "")

    def reserve(self, objects: Iterable[KubeObject]) -> list[Reserved]:
        """Gives what `release` needs to undo it."""
        pairs = (Reserved(self._cluster.get(after.kind, after.key), after) for after in objects)
        reserved = [pair for pair in pairs if pair.before != pair.after]
        for before, after in reserved:
            self._real.setdefault((after.kind, after.key), before)
            self._cluster.put(after)
        return reserved

    def release(self, reserved: list[Reserved]) -> None:
        for before, after in reversed(reserved):
            identity = after.kind, after.key
            if identity in self._real and self._cluster.get(*identity) == after:
                self._restore(identity, before)
                self._on_change(after, before)

    def adjust(self, arriving: KubeObject) -> KubeObject:
        """The mirror's hook: what to store for an object from the server."""
        if isinstance(arriving, Pod):
            overlay = self._pods.pop(arriving.key, None)
            if overlay is None or arriving.node_name or arriving.uid != overlay.real.uid:
                return arriving
            overlay = self._pods[arriving.key] = overlay._replace(real=arriving)
            return overlay.applied()
        identity = arriving.kind, arriving.key
        if self._real.get(identity) == arriving:  # listed again, unchanged
            return self._cluster.get(*identity) or arriving
        self._real.pop(identity, None)
        return arriving

    def on_deleted(self, gone: KubeObject) -> None:
        if isinstance(gone, Pod):
            self._pods.pop(gone.key, None)
        else:
            self._real.pop((gone.kind, gone.key), None)

    def clear(self) -> None:
        """Back to what the server has shown, for a replica that no longer leads."""
        while self._pods:
            self._cluster.put(self._pods.popitem()[1].real)
        for identity, real in list(self._real.items()):
            self._restore(identity, real)

    def _lay(self, pod: Pod, node: str, nominated: str) -> None:
        before = self._cluster.pods[pod.key]
        overlay = self._pods[pod.key] = _Overlay(self.real(before), node, nominated)
        self._cluster.put(after := overlay.applied())
        self._on_change(before, after)

    def _restore(self, identity: tuple[str, str], state: KubeObject | None) -> None:
        if state == self._real[identity]:
            del self._real[identity]
        if state is None:
            self._cluster.remove(*identity)
        else:
            self._cluster.put(state)
