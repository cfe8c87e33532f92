"""A pod, made of parts that it shares with the pods that are like it."""

from datetime import datetime
from typing import Any

import msgspec

from trimtab.objects.device_claims import PodClaim
from trimtab.objects.meta import Labels, Owner, Time, Wire, controller_of
from trimtab.objects.node import Toleration
from trimtab.objects.node_rules import NodeRules
from trimtab.objects.podspec.containers import Containers
from trimtab.objects.podspec.requests import Requests
from trimtab.objects.podspec.rules import PodAffinity, Spread
from trimtab.objects.podspec.volumes import Volumes


class Condition(Wire, frozen=True, omit_defaults=True):
    type: str = ""
    status: str = ""
    reason: str | None = None
    message: str | None = None
    last_transition_time: Time | None = None


class StateDetail(Wire, frozen=True, omit_defaults=True):
    reason: str | None = None
    exit_code: int = 0


class ContainerState(Wire, frozen=True, omit_defaults=True):
    waiting: StateDetail | None = None
    terminated: StateDetail | None = None


class ContainerStatus(Wire, frozen=True, omit_defaults=True):
    restart_count: int = 0
    state: ContainerState | None = None


class StatusDetail(Wire, frozen=True, array_like=True):
    """The parts of a status that few decisions read."""

    reason: str | None = None
    conditions: tuple[Condition, ...] = ()
    containers: tuple[ContainerStatus, ...] = ()
    init_containers: tuple[ContainerStatus, ...] = ()
    ephemeral_containers: tuple[ContainerStatus, ...] = ()


_unpack_status = msgspec.msgpack.Decoder(StatusDetail).decode
_NO_STATUS = msgspec.msgpack.encode(StatusDetail())


class Pod(msgspec.Struct, frozen=True, gc=False):
    key: str  # namespace/name
    namespace: str
    uid: str
    resource_version: str
    labels: Labels
    annotations: Labels
    owners: tuple[Owner, ...]
    created: datetime | None
    deleted: datetime | None  # set while it terminates
    node_name: str  # "" until it is bound
    scheduler_name: str
    priority: int
    unresolved_priority_class: str  # only for a manifest that names a class and has no number yet
    preempts: bool
    gates: tuple[str, ...]
    resource_claims: tuple[PodClaim, ...]
    containers: Containers
    tolerations: tuple[Toleration, ...]
    node_rules: NodeRules
    affinity: PodAffinity
    spread: tuple[Spread, ...]
    volumes: Volumes
    phase: str
    ready: bool
    qos: str
    started: datetime | None
    nominated_node: str
    packed_status: bytes  # a third the size of the objects that it unpacks to
    unmodelled: tuple[str, ...] = ()  # the fields that it has which bear on placement, and are not followed
    runs_once: bool = False  # its restartPolicy is Never or OnFailure
    priority_class: str = ""
    has_deadline: bool = False  # activeDeadlineSeconds
    renewals: int = 0  # how many pods a plan or a simulation has replaced to arrive at this one

    @property
    def kind(self) -> str:
        return "Pod"

    @property
    def name(self) -> str:
        return self.key[len(self.namespace) + 1 :]

    @property
    def requests(self) -> Requests:
        return self.containers.requests

    @property
    def has_resource_claims(self) -> bool:
        return bool(self.resource_claims)

    @property
    def controller(self) -> Owner | None:
        return controller_of(self.owners)

    @property
    def terminating(self) -> bool:
        return self.deleted is not None

    @property
    def finished(self) -> bool:
        """A finished pod holds no room and counts for no rule."""
        return self.phase in ("Succeeded", "Failed")

    @property
    def waiting(self) -> bool:
        """Whether the pod still needs a node."""
        return not (self.node_name or self.deleted or self.finished)

    @property
    def claim_keys(self) -> tuple[str, ...]:
        """The keys of its PersistentVolumeClaims, those of ephemeral volumes included, in the order of its volumes."""
        volumes = self.volumes
        if not (volumes.claims or volumes.ephemeral):
            return ()
        keys = [f"{self.namespace}/{claim}" for claim in volumes.claims]
        for at, volume in zip(volumes.ephemeral_at, volumes.ephemeral, strict=True):
            keys.insert(at, f"{self.key}-{volume}")
        return tuple(keys)

    @property
    def status(self) -> StatusDetail:
        return _unpack_status(self.packed_status)

    def condition(self, type: str) -> Condition | None:
        return next((each for each in self.status.conditions if each.type == type), None)

    def changed(self, **fields: Any) -> "Pod":
        return msgspec.structs.replace(self, **fields)

    def renewed(self, name: str, uid: str, created: datetime | None) -> "Pod":
        """The Pending copy that this pod's controller would make."""
        containers = self.containers
        return self.changed(
            key=f"{self.namespace}/{name}",
            uid=uid,
            created=created,
            deleted=None,
            node_name="",
            nominated_node="",
            resource_claims=tuple(
                each._replace(claim=None) if each.template else each for each in self.resource_claims
            ),
            containers=msgspec.structs.replace(containers, requests=containers.fresh_requests, summed_requests=None),
            phase="Pending",
            ready=False,
            started=None,
            packed_status=_NO_STATUS,
            renewals=self.renewals + 1,
        )
