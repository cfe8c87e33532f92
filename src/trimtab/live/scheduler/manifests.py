"""The scheduler's decoder, which keeps the little that the engine's objects leave out."""

from collections.abc import Collection, Iterable

import msgspec

from trimtab.errors import InputError
from trimtab.kube.watch import metadata_of
from trimtab.objects.decoder import Decoder, Json
from trimtab.objects.kinds import Kind, KubeObject
from trimtab.objects.pod import Pod

_MOST_UNREADABLE = 10_000


class _Spec(msgspec.Struct, rename="camel"):
    scheduler_name: str = ""
    node_name: str = ""


class _Pod(msgspec.Struct):
    spec: _Spec


class Manifests(Decoder):
    def __init__(self, kinds: Iterable[Kind], profiles: Collection[str], *, pods: bool, nodes: bool) -> None:
        """`pods` and `nodes` say whether extenders will need the JSON of our waiting pods, and of the nodes."""
        super().__init__(kinds)
        self.of_pods: dict[str, msgspec.Raw] = {}
        self.of_nodes: dict[str, msgspec.Raw] = {}
        self.unreadable_pods: dict[str, tuple[str, str]] = {}
        """The UID and profile of each pod that waits for us and cannot be decoded."""
        self._profiles, self._keep_pods, self._keep_nodes = profiles, pods, nodes

    def decode(self, kind: str, data: Json) -> KubeObject | None:
        try:
            decoded = super().decode(kind, data)
        except Exception as error:
            metadata = metadata_of(msgspec.Raw(bytes(data)))
            if kind == "Pod":
                self._note_unreadable(metadata.key, metadata.uid, msgspec.json.decode(data, type=_Pod).spec)
            if isinstance(error, InputError):
                raise
            raise InputError(f"{kind} {metadata.key}: {type(error).__name__}: {error}") from error
        if self._keep_pods and isinstance(decoded, Pod):
            if decoded.waiting and decoded.scheduler_name in self._profiles:
                self.of_pods[decoded.key] = msgspec.Raw(bytes(data))
            else:
                self.of_pods.pop(decoded.key, None)
        elif self._keep_nodes and decoded and kind == "Node":
            self.of_nodes[decoded.key] = msgspec.Raw(bytes(data))
        return decoded

    def on_change(self, old: KubeObject | None, new: KubeObject | None) -> None:
        if old and not new and old.kind in ("Pod", "Node"):
            (self.of_pods if old.kind == "Pod" else self.of_nodes).pop(old.key, None)

    def _note_unreadable(self, key: str, uid: str, spec: _Spec) -> None:
        if spec.scheduler_name in self._profiles and not spec.node_name:
            self.unreadable_pods[key] = uid, spec.scheduler_name
            if len(self.unreadable_pods) > _MOST_UNREADABLE:  # nothing tells us when one is deleted
                del self.unreadable_pods[next(iter(self.unreadable_pods))]
        else:
            self.unreadable_pods.pop(key, None)
