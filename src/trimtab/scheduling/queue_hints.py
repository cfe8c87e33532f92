"""Which changes to a cluster could help a pod that a given plugin turned down."""

from collections.abc import Collection, Iterator
from enum import IntEnum, auto

from trimtab.objects.kinds import KubeObject
from trimtab.objects.node import Node
from trimtab.objects.pod import Pod


class Change(IntEnum):
    NODE_ADDED = auto()
    NODE_LABELS = auto()  # also when a node, and so perhaps a topology domain, goes
    NODE_TAINTS = auto()  # also cordons
    NODE_SIZE = auto()
    NODE_FEATURES = auto()
    ROOM_FREED = auto()  # a pod left its node, was resized, or gave up its nomination
    NEIGHBOURS = auto()  # what selectors count on some node
    STORAGE = auto()
    DEVICES = auto()
    OTHER = auto()


ANY_CHANGE = frozenset(Change)

_HELPED_BY = {
    "NodeUnschedulable": {Change.NODE_TAINTS},
    "NodeName": set(),
    "TaintToleration": {Change.NODE_TAINTS},
    "NodeAffinity": {Change.NODE_LABELS},
    "NodePorts": {Change.ROOM_FREED},
    "NodeResourcesFit": {Change.ROOM_FREED, Change.NODE_SIZE},
    "NodeDeclaredFeatures": {Change.NODE_FEATURES},
    "VolumeRestrictions": {Change.ROOM_FREED, Change.STORAGE},
    "NodeVolumeLimits": {Change.ROOM_FREED, Change.STORAGE},
    "VolumeBinding": {Change.STORAGE, Change.NODE_LABELS},
    "VolumeZone": {Change.STORAGE, Change.NODE_LABELS},
    "PodTopologySpread": {Change.NEIGHBOURS, Change.NODE_LABELS, Change.NODE_TAINTS},
    "InterPodAffinity": {Change.NEIGHBOURS, Change.NODE_LABELS},
    "DynamicResources": {Change.DEVICES, Change.NODE_LABELS, Change.NODE_SIZE},
}
_BY_KIND = {
    "Namespace": Change.NEIGHBOURS,  # namespace selectors
    "Service": Change.NEIGHBOURS,  # default spreading
    "PersistentVolume": Change.STORAGE,
    "PersistentVolumeClaim": Change.STORAGE,
    "StorageClass": Change.STORAGE,
    "CSINode": Change.STORAGE,
    "CSIDriver": Change.STORAGE,
    "CSIStorageCapacity": Change.STORAGE,
    "VolumeAttachment": Change.STORAGE,
    "ResourceSlice": Change.DEVICES,
    "ResourceClaim": Change.DEVICES,
    "Allocating": Change.DEVICES,
}


def awaited_after(plugins: Collection[str]) -> frozenset[Change]:
    """Any change may help with an extender, or with a plugin that is not built in."""
    return frozenset({Change.NODE_ADDED}.union(*(_HELPED_BY.get(plugin, ANY_CHANGE) for plugin in plugins)))


def changes(old: KubeObject | None, new: KubeObject | None) -> Iterator[Change]:
    """What it means that an object went from `old` to `new`. None stands for absent."""
    either = new or old
    if isinstance(either, Pod):
        return _pod_changes(old, new)  # type: ignore[arg-type]  # both are of one kind
    if either is None or old == new:
        return iter(())
    if isinstance(either, Node):
        return _node_changes(old, new)  # type: ignore[arg-type]
    if either.kind == "DeviceClass":  # it may serve an extended resource, which is as if nodes had grown
        return iter((Change.DEVICES, Change.NODE_SIZE))
    return iter((_BY_KIND.get(either.kind, Change.OTHER),))


def is_edited(old: Pod, new: Pod) -> bool:
    """Whether more than a waiting pod's status has changed. Our own writes to that must not wake it."""
    return old != new.changed(
        resource_version=old.resource_version, packed_status=old.packed_status, nominated_node=old.nominated_node
    )


def _pod_changes(old: Pod | None, new: Pod | None) -> Iterator[Change]:
    before, after = _seat(old), _seat(new)
    if old and new and before == after:
        if before and _looks(old) != _looks(new):
            yield Change.NEIGHBOURS
        if before and old.containers is not new.containers and _held(old) != _held(new):
            yield Change.ROOM_FREED
    elif before or after:
        yield Change.NEIGHBOURS
        if before:
            yield Change.ROOM_FREED


def _held(pod: Pod) -> tuple[object, ...]:
    return pod.requests.held, pod.containers.summed_requests


def _looks(pod: Pod) -> tuple[object, ...]:
    return pod.labels, pod.terminating, pod.node_name


def _seat(pod: Pod | None) -> str:
    """The node on which the pod holds room, or has been promised some."""
    if pod is None or pod.finished:
        return ""
    return pod.node_name or ("" if pod.terminating else pod.nominated_node)


def _node_changes(old: Node | None, new: Node | None) -> Iterator[Change]:
    if old is None:
        yield Change.NODE_ADDED
        return
    if new is None or old.labels != new.labels:
        yield Change.NODE_LABELS
    if new and (old.taints != new.taints or old.unschedulable != new.unschedulable):
        yield Change.NODE_TAINTS
    if new and old.allocatable != new.allocatable:
        yield Change.NODE_SIZE
    if new and old.declared_features != new.declared_features:
        yield Change.NODE_FEATURES
    yield Change.OTHER
