"""Volumes, claims, storage classes and what CSI drivers publish about them."""

from trimtab.objects.meta import (
    FrozenMap,
    Int32,
    Labels,
    Stored,
    Wire,
    WireObject,
    annotations_of,
    controller_of,
    labels_of,
)
from trimtab.objects.migration import MIGRATED_PLUGINS
from trimtab.objects.node_rules import ANY_NODE, NodeRules, NodeSelector, NodeTerm
from trimtab.objects.podspec.volumes import Attachment, InTreeSources
from trimtab.objects.quantity import Quantity, read_amounts
from trimtab.objects.selectors import EVERYTHING, NOTHING, LabelSelector, Requirement, Selector, read_selector

SELECTED_NODE = "volume.kubernetes.io/selected-node"
BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
_BETA_CLASS = "volume.beta.kubernetes.io/storage-class"


class PersistentVolume(Stored, frozen=True):
    resource_version: str
    labels: Labels
    annotations: Labels
    deleted: bool
    storage_class: str
    attributes_class: str
    size: int
    access_modes: frozenset[str]
    mode: str
    node_rules: NodeRules
    claim: str  # the key of the claim that it is bound or promised to, or ""
    claim_uid: str
    attachment: Attachment | None
    phase: str
    in_tree: str = ""  # the built-in plugin that it is for, if a CSI driver can stand in for that


class PersistentVolumeClaim(Stored, frozen=True):
    uid: str
    resource_version: str
    owner_uid: str
    deleted: bool
    storage_class: str
    attributes_class: str
    size: int
    access_modes: frozenset[str]
    mode: str
    selector: Selector
    volume: str
    bound: bool  # the volume controller has finished binding it
    selected_node: str
    phase: str


class StorageClass(Stored, frozen=True):
    provisioner: str
    waits_for_consumer: bool
    node_rules: NodeRules  # allowedTopologies
    is_default: bool = False


class CSINode(Stored, frozen=True):
    limits: FrozenMap[int]  # attachable volumes, by driver
    migrated: frozenset[str] = frozenset()  # the built-in plugins whose volumes the node hands to CSI drivers
    drivers: frozenset[str] = frozenset()  # all that are installed, with a limit or without


class CSIDriver(Stored, frozen=True):
    reports_capacity: bool
    required_on_node: bool = False  # preventPodSchedulingIfMissing


class CSIStorageCapacity(Stored, frozen=True):
    storage_class: str
    nodes: Selector
    largest_volume: int | None
    total: int = 0


class VolumeAttachment(Stored, frozen=True):
    driver: str
    node_name: str
    volume: str


class _Phase(Wire, frozen=True):
    phase: str | None = None


class _Reference(Wire, frozen=True):
    namespace: str = ""
    name: str = ""
    uid: str = ""


class _CSISource(Wire, frozen=True):
    driver: str = ""
    volume_handle: str = ""


class _VolumeAffinity(Wire, frozen=True):
    required: NodeSelector | None = None


class _VolumeSpec(InTreeSources, frozen=True):
    storage_class_name: str | None = None
    volume_attributes_class_name: str | None = None
    capacity: dict[str, Quantity] | None = None
    access_modes: frozenset[str] | None = None
    volume_mode: str | None = None
    node_affinity: _VolumeAffinity | None = None
    claim_ref: _Reference | None = None
    csi: _CSISource | None = None


class WirePersistentVolume(WireObject, frozen=True):
    spec: _VolumeSpec | None = None
    status: _Phase | None = None


def read_volume(wire: WirePersistentVolume) -> PersistentVolume:
    meta, spec = wire.metadata, wire.spec or _VolumeSpec()
    annotations = annotations_of(meta.annotations)
    required = spec.node_affinity and spec.node_affinity.required
    return PersistentVolume(
        key=meta.name,
        resource_version=meta.resource_version or "",
        labels=labels_of(meta.labels),
        annotations=annotations,
        deleted=meta.deletion_timestamp is not None,
        storage_class=annotations.get(_BETA_CLASS, spec.storage_class_name or ""),
        attributes_class=spec.volume_attributes_class_name or "",
        size=read_amounts(spec.capacity, "spec.capacity").get("storage", 0),
        access_modes=spec.access_modes or frozenset(),
        mode=spec.volume_mode or "Filesystem",
        node_rules=_by_labels(required.terms("spec.nodeAffinity.required")) if required else ANY_NODE,
        claim=f"{spec.claim_ref.namespace}/{spec.claim_ref.name}" if spec.claim_ref else "",
        claim_uid=spec.claim_ref.uid if spec.claim_ref else "",
        attachment=Attachment(spec.csi.driver, spec.csi.volume_handle) if spec.csi else spec.migrated(),
        phase=(wire.status and wire.status.phase) or "Available",
        in_tree=found[0] if (found := spec.in_tree()) else "",
    )


def _by_labels(terms: tuple[NodeTerm, ...]) -> NodeRules:
    """kube-scheduler checks a volume's affinity against a node that has labels and no name, and so skips fields."""
    return NodeRules(required=tuple(NodeTerm(term.labels) for term in terms))


class _ClaimResources(Wire, frozen=True):
    requests: dict[str, Quantity] | None = None


class _ClaimSpec(Wire, frozen=True):
    storage_class_name: str | None = None
    volume_attributes_class_name: str | None = None
    resources: _ClaimResources | None = None
    access_modes: frozenset[str] | None = None
    volume_mode: str | None = None
    selector: LabelSelector | None = None
    volume_name: str | None = None


class WireClaim(WireObject, frozen=True):
    spec: _ClaimSpec | None = None
    status: _Phase | None = None


def read_claim(wire: WireClaim) -> PersistentVolumeClaim:
    meta, spec = wire.metadata, wire.spec or _ClaimSpec()
    annotations = annotations_of(meta.annotations)
    owner = controller_of(meta.owner_references or ())
    requests = spec.resources.requests if spec.resources else None
    return PersistentVolumeClaim(
        key=meta.key,
        uid=meta.uid or "",
        resource_version=meta.resource_version or "",
        owner_uid=owner.uid if owner else "",
        deleted=meta.deletion_timestamp is not None,
        storage_class=annotations.get(_BETA_CLASS, spec.storage_class_name or ""),
        attributes_class=spec.volume_attributes_class_name or "",
        size=read_amounts(requests, "spec.resources.requests", unchecked=True).get("storage", 0),
        access_modes=spec.access_modes or frozenset(),
        mode=spec.volume_mode or "Filesystem",
        selector=read_selector(spec.selector, "spec.selector") if spec.selector else EVERYTHING,
        volume=spec.volume_name or "",
        bound=bool(spec.volume_name) and BIND_COMPLETED in annotations,
        selected_node=annotations.get(SELECTED_NODE, ""),
        phase=(wire.status and wire.status.phase) or "Pending",
    )


class _TopologyValues(Wire, frozen=True):
    key: str = ""
    values: tuple[str, ...] | None = None


class _Topology(Wire, frozen=True):
    match_label_expressions: tuple[_TopologyValues, ...] | None = None

    def term(self) -> NodeTerm:
        wanted = [Requirement(each.key, "In", each.values or ()) for each in self.match_label_expressions or ()]
        return NodeTerm(Selector.of({}, wanted) if wanted else NOTHING)


class WireStorageClass(WireObject, frozen=True):
    provisioner: str = ""
    volume_binding_mode: str | None = None
    allowed_topologies: tuple[_Topology, ...] | None = None


def read_storage_class(wire: WireStorageClass) -> StorageClass:
    rules = NodeRules(required=tuple(each.term() for each in wire.allowed_topologies or ()) or None)
    waits = wire.volume_binding_mode == "WaitForFirstConsumer"
    is_default = (wire.metadata.annotations or {}).get("storageclass.kubernetes.io/is-default-class") == "true"
    return StorageClass(wire.metadata.name, wire.provisioner, waits, rules, is_default)


class _Count(Wire, frozen=True):
    count: Int32 | None = None


class _NodeDriver(Wire, frozen=True):
    name: str = ""
    allocatable: _Count | None = None


class _AttachmentSource(Wire, frozen=True):
    persistent_volume_name: str | None = None


class _CSISpec(Wire, frozen=True):
    drivers: tuple[_NodeDriver, ...] | None = None
    storage_capacity: bool | None = None
    prevent_pod_scheduling_if_missing: bool | None = None
    attacher: str = ""
    node_name: str = ""
    source: _AttachmentSource = _AttachmentSource()


class WireCSI(WireObject, frozen=True):
    """A CSINode, CSIDriver or VolumeAttachment."""

    spec: _CSISpec | None = None


def read_csi_node(wire: WireCSI) -> CSINode:
    counts = {each.name: (each.allocatable or _Count()).count for each in (wire.spec or _CSISpec()).drivers or ()}
    limits = FrozenMap((name, count) for name, count in counts.items() if count is not None)
    migrated = annotations_of(wire.metadata.annotations).get(MIGRATED_PLUGINS, "")
    return CSINode(wire.metadata.name, limits, frozenset(filter(None, migrated.split(","))), frozenset(counts))


def read_csi_driver(wire: WireCSI) -> CSIDriver:
    spec = wire.spec or _CSISpec()
    return CSIDriver(wire.metadata.name, bool(spec.storage_capacity), bool(spec.prevent_pod_scheduling_if_missing))


def read_attachment(wire: WireCSI) -> VolumeAttachment:
    spec = wire.spec or _CSISpec()
    return VolumeAttachment(wire.metadata.name, spec.attacher, spec.node_name, spec.source.persistent_volume_name or "")


class WireCapacity(WireObject, frozen=True):
    storage_class_name: str = ""
    node_topology: LabelSelector | None = None
    capacity: Quantity = None
    maximum_volume_size: Quantity = None


def read_capacity(wire: WireCapacity) -> CSIStorageCapacity:
    limit = wire.capacity if wire.maximum_volume_size is None else wire.maximum_volume_size
    largest = None if limit is None else read_amounts({"size": limit}, "capacity", unchecked=True)["size"]
    nodes = read_selector(wire.node_topology, "nodeTopology")
    total = read_amounts({"size": wire.capacity or 0}, "capacity")["size"]
    return CSIStorageCapacity(wire.metadata.key, wire.storage_class_name, nodes, largest, total)
