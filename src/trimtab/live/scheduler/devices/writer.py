"""Writes the scheduler's allocations into claims, so that no device is ever given twice.

A device counts as taken from the decision on. It is let go only when the mirrored claim holds it, or when it is certain
that no claim ever will. Every write names the version of the claim that it was decided on, so a repeat is safe.

A pod that is not bound after all keeps its claims: taking them back could overtake a binding that is still on its way.
The next attempt, by any leader, starts from them, and frees them if they keep the pod from every node.
"""

import asyncio
from collections.abc import Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import msgspec

from trimtab.cluster.devices import Allocating
from trimtab.errors import TrimtabError
from trimtab.kube.client import JSON, MERGE_PATCH, Client
from trimtab.kube.errors import ApiError, KubeError
from trimtab.kube.pacing import backoff
from trimtab.kube.resources import PODS, Resource
from trimtab.live.logs import Log
from trimtab.live.mirror import Listener, Mirror
from trimtab.live.scheduler.devices.documents import (
    FINALIZER,
    Document,
    allocation_document,
    by_container,
    claim_document,
)
from trimtab.objects.device_claims import Consumer, ResourceClaim, WireResourceClaim, read_resource_claim
from trimtab.objects.devices import DeviceClass
from trimtab.objects.kinds import DEVICE_KINDS, KubeObject
from trimtab.objects.pod import Pod

CLAIMS = Resource.of(DEVICE_KINDS["ResourceClaim"])
_WATCH_LAG_SECONDS = 5.0  # after this long without the claim's event, the mirror is asked to prove that it is in step
_CONFLICTS_BORNE = 5
_FINAL = (400, 403, 404, 409, 422)
_log = Log(__name__)


@dataclass(slots=True, eq=False)
class Reservation:
    claim: ResourceClaim  # as it is to be
    hold: Allocating | None  # None if the claim has its devices already
    classes: Mapping[str, DeviceClass]
    sent: Document | None = None  # the write that may have allocated it
    answered: bool = False


class ClaimWriter:
    def __init__(self, mirror: Mirror, client: Client, on_change: Listener) -> None:
        self._mirror, self._cluster, self._client, self._on_change = mirror, mirror.cluster, client, on_change
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._tasks: set[asyncio.Task[None]] = set()

    def blindness(self) -> str | None:
        """What it would need to know which devices are free."""
        unread = [str(each) for each in self._mirror.excused() if each.dispensable]
        return f"without the right to list {', '.join(unread)}" if unread else None

    def begin(self, claims: Sequence[ResourceClaim]) -> list[Reservation]:
        """Takes the devices at once. `end` must follow, whatever becomes of the pod."""
        if claims and (why := self.blindness()):
            raise TrimtabError(f"devices cannot be allocated {why}")
        reservations = []
        for claim in claims:
            known, hold = self._cluster.resource_claims.get(claim.key), None
            if claim.allocation and not (known and known.allocation):
                self._cluster.put(hold := Allocating(claim.key, claim.allocation))
            reservations.append(Reservation(claim, hold, dict(self._cluster.device_classes)))
        return reservations

    async def write(self, pod: Pod, reservations: Iterable[Reservation]) -> None:
        for each in reservations:
            try:
                if each.hold is None:
                    await self._join(each.claim, pod)
                elif each.claim.uid:
                    await self._allocate(each, each.hold)
                else:
                    await self._create(each, each.hold, pod)
            except TrimtabError as error:
                raise TrimtabError(f"reserving resource claim {each.claim.key}: {error}") from error

    def end(self, reservations: Iterable[Reservation]) -> None:
        for each in reservations:
            if each.sent is None:
                self._let_go(each.hold)
            elif self._holds(each.hold):
                self._spawn(self._settle(each))

    def on_change(self, old: KubeObject | None, new: KubeObject | None) -> None:
        if isinstance(new, ResourceClaim) and new.allocation:
            self._let_go(self._cluster.get("Allocating", new.key))
        elif new is None and isinstance(old, ResourceClaim):
            self._let_go(self._cluster.get("Allocating", old.key))

    def deallocate(self, claim: ResourceClaim) -> None:
        """The claim's event wakes its pod. After a failure, the pod's next attempt tries again."""
        self._spawn(self._deallocate(claim))

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        for key in list(self._cluster.all("Allocating")):
            self._cluster.discard("Allocating", key)

    async def _allocate(self, reservation: Reservation, hold: Allocating) -> None:
        claim = reservation.claim
        version = claim.resource_version
        if FINALIZER not in claim.finalizers:
            metadata = {"resourceVersion": version, "finalizers": [*claim.finalizers, FINALIZER]}
            version = (await self._call("PATCH", CLAIMS.path(claim.key), {"metadata": metadata})).resource_version
        await self._send(reservation, allocation_document(claim, hold.allocation, reservation.classes), version)

    async def _create(self, reservation: Reservation, hold: Allocating, pod: Pod) -> None:
        """For extended resources. The pod's status tells the kubelet which container gets which devices."""
        spec = msgspec.json.decode(await self._client.request("GET", PODS.path(pod.key)))["spec"]
        claim, allocation, mappings = by_container(reservation.claim, hold.allocation, spec)
        made = await self._call("POST", CLAIMS.path(f"{pod.namespace}/"), claim_document(claim, pod))
        await self._send(
            reservation, allocation_document(claim, allocation, reservation.classes), made.resource_version
        )
        status = {"extendedResourceClaimStatus": {"resourceClaimName": claim.name, "requestMappings": mappings}}
        patch = {"metadata": {"uid": pod.uid}, "status": status}
        await self._client.request("PATCH", PODS.path(pod.key, "status"), patch, content_type=MERGE_PATCH)

    async def _send(self, reservation: Reservation, allocation: Document, version: str) -> None:
        claim = reservation.claim
        reservation.sent = _status(version, allocation=allocation, reservedFor=claim.consumers)
        try:
            await self._call("PATCH", CLAIMS.path(claim.key, "status"), reservation.sent)
        except KubeError as error:
            if error.definite:
                reservation.sent = None
            raise
        reservation.answered = True

    async def _settle(self, reservation: Reservation) -> None:
        """An unanswered write may land at any time. Once the same write is answered, the first one no longer can."""
        failures = 0
        while self._holds(reservation.hold) and not reservation.answered:
            try:
                await self._call("PATCH", CLAIMS.path(reservation.claim.key, "status"), reservation.sent)
                reservation.answered = True
            except KubeError as error:
                reservation.answered = isinstance(error, ApiError) and error.status in _FINAL
                await asyncio.sleep(backoff(failures := failures + 1))
        await asyncio.sleep(_WATCH_LAG_SECONDS)
        if self._holds(reservation.hold):
            await self._mirror.confirm()
            self._let_go(reservation.hold)

    async def _join(self, judged: ResourceClaim, pod: Pod) -> None:
        """Pods that share a claim take turns, since each write outdates the others' version."""
        async with self._turns.setdefault(judged.key, asyncio.Lock()):
            for tries_left in reversed(range(_CONFLICTS_BORNE)):
                claim = await self._call("GET", CLAIMS.path(judged.key))
                if claim.deleted or (claim.uid, claim.allocation) != (judged.uid, judged.allocation):
                    raise TrimtabError("it was deleted or lost its devices in the meantime")
                if claim.is_reserved_for(pod.uid):
                    return
                consumers = [*claim.consumers, Consumer("pods", pod.name, pod.uid)]
                try:
                    patch = _status(claim.resource_version, reservedFor=consumers)
                    await self._call("PATCH", CLAIMS.path(claim.key, "status"), patch)
                    return
                except ApiError as error:
                    if error.status != 409 or not tries_left:
                        raise

    async def _deallocate(self, claim: ResourceClaim) -> None:
        path, version = CLAIMS.path(claim.key), claim.resource_version
        try:
            if claim.for_extended_resources:
                metadata = {"resourceVersion": version, "finalizers": [f for f in claim.finalizers if f != FINALIZER]}
                await self._call("PATCH", path, {"metadata": metadata})
                await self._client.request("DELETE", path, {"preconditions": {"uid": claim.uid}})
            else:
                await self._call(
                    "PATCH", f"{path}/status", _status(version, allocation=None, reservedFor=None, devices=None)
                )
        except TrimtabError as error:
            _log.error("Cannot free a resource claim", claim=claim.key, error=error)

    async def _call(self, method: str, path: str, body: object = None) -> ResourceClaim:
        answer = await self._client.request(method, path, body, content_type=MERGE_PATCH if method == "PATCH" else JSON)
        return read_resource_claim(msgspec.json.decode(answer, type=WireResourceClaim))

    def _holds(self, hold: Allocating | None) -> bool:
        return hold is not None and self._cluster.get(hold.kind, hold.key) is hold

    def _let_go(self, hold: Allocating | None) -> None:
        if hold and self._holds(hold):
            self._cluster.discard(hold.kind, hold.key)
            self._on_change(hold, None)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)


def _status(version: str, **fields: object) -> Document:
    return {"metadata": {"resourceVersion": version}, "status": fields}
