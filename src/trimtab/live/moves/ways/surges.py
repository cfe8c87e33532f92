"""Releases a pod from its ReplicaSet, so that a replacement starts beside it, and gives it back if that goes wrong.

The released pod carries all that it takes to give it back, so any later run can. Giving it back is always safe: the
ReplicaSet then has one pod too many and deletes the one that is least ready, or this one if it has been rolled out.
"""

import time
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime

import msgspec

from trimtab.descheduling.cycle.flight import Flight
from trimtab.descheduling.methods.surge import REVISION_LABEL
from trimtab.descheduling.workloads import RELEASED
from trimtab.kube.client import STRATEGIC_PATCH, Client
from trimtab.kube.errors import ApiError, KubeError, NotLeader
from trimtab.kube.resources import PODS
from trimtab.live.logs import Log
from trimtab.live.mirror import Mirror
from trimtab.live.moves.evictions import Cause, evict_pod
from trimtab.live.moves.ways.way import LiveWay, Needs
from trimtab.objects.kinds import KubeObject
from trimtab.objects.meta import FrozenMap, Time
from trimtab.objects.pod import Pod

_RETRY_SECONDS = 3
_log = Log(__name__)

EvictionClient = Callable[[], Awaitable[Client | None]]
"""Gives the client to evict with, unless nothing may be evicted now."""


class Release(msgspec.Struct, frozen=True, rename="camel"):
    """The annotation's value."""

    revision: str
    replica_set: str
    replica_set_uid: str
    deployment_uid: str
    by: str
    until: Time
    """After this, anyone may give the pod back."""

    @classmethod
    def on(cls, pod: Pod) -> "Release | None":
        """None also for a pod that only carries a copy of the annotation."""
        if RELEASED not in pod.annotations or pod.terminating:
            return None
        try:
            release = msgspec.json.decode(pod.annotations[RELEASED], type=cls)
        except msgspec.DecodeError:
            return None
        return release if pod.controller is None or pod.controller.name == release.replica_set else None


class Surges(LiveWay):
    def __init__(self, client: Client, mirror: Mirror, owner: str, permit_eviction: EvictionClient) -> None:
        self.permit_eviction = permit_eviction
        self._client, self._cluster, self._owner = client, mirror.cluster, owner
        self._released: dict[str, tuple[Pod, Release]] = {}  # by UID; also those whose write may have landed
        self._tried_at: dict[str, float] = {}
        mirror.listeners.append(self._notice)
        for pod in mirror.cluster.pods.values():
            self._notice(None, pod)

    def __len__(self) -> int:
        return len(self._released)

    def released(self) -> list[str]:
        return [pod.key for pod, _ in self._released.values()]

    async def release(self, flight: Flight, until: datetime, client: Client) -> None:
        """Raises KubeError. The patch names the version of the pod that was validated."""
        pod, replica_set = flight.pod, self._cluster.workload_of(flight.pod)
        if not (replica_set and (deployment := replica_set.controller) and REVISION_LABEL in pod.labels):
            raise KubeError(f"{pod.key} does not belong to a revision of a Deployment")
        release = Release(
            pod.labels[REVISION_LABEL], replica_set.name, replica_set.uid, deployment.uid, self._owner, until
        )
        owners = [
            {"uid": replica_set.uid, "$patch": "delete"},
            _reference("Deployment", deployment.name, deployment.uid),
        ]
        metadata = {
            "resourceVersion": pod.resource_version,
            "labels": {REVISION_LABEL: None},
            "annotations": {RELEASED: msgspec.json.encode(release).decode()},
            "ownerReferences": owners,
        }
        self._released[pod.uid] = pod, release
        try:
            await _patch(client, pod, metadata)
        except KubeError as error:
            seen = self._cluster.pods.get(pod.key)
            if error.definite and not (seen and Release.on(seen)):
                self._released.pop(pod.uid, None)
            raise

    def retire(self, flight: Flight) -> None:
        """Its eviction was accepted."""
        self._released.pop(flight.move.uid, None)

    async def undo(self, needs: Needs) -> None:
        for pod, release in list(self._released.values()):
            is_ours = release.by == self._owner or datetime.now(UTC) > release.until
            is_due = time.monotonic() > self._tried_at.get(pod.uid, -_RETRY_SECONDS) + _RETRY_SECONDS
            if pod.uid in needs.pods or not (is_ours and is_due):
                continue
            try:
                await self._give_back(pod, release)
            except NotLeader:
                return  # the next leader does it
            except KubeError as error:
                self._tried_at[pod.uid] = time.monotonic()
                _log.error("Cannot give a released pod back to its ReplicaSet", pod=pod.key, error=error)
            else:
                self._released.pop(pod.uid, None)
                self._tried_at.pop(pod.uid, None)

    async def _give_back(self, pod: Pod, release: Release) -> None:
        revisions = [each for each in self._cluster.relations.workloads_of(release.deployment_uid) if not each.deleted]
        labels = FrozenMap({**pod.labels, REVISION_LABEL: release.revision})
        own = self._cluster.get("ReplicaSet", f"{pod.namespace}/{release.replica_set}")
        adopts = own is not None and not own.deleted and own.selector.matches(labels)
        if adopts and own.uid == release.replica_set_uid:
            control = {"controller": True, "blockOwnerDeletion": True}
            await self._restore(pod, release, [_reference("ReplicaSet", own.name, own.uid) | control])
        elif adopts or not pod.owners:  # it was made anew, or the Deployment was deleted and its pods left running
            await self._restore(pod, release, [])
        elif any(each.ready and not each.terminating for rs in revisions for each in self._cluster.pods_of(rs.uid)):
            await self._evict(pod)
        else:
            raise KubeError("its ReplicaSet is gone, and no other pod of its Deployment is Ready")

    async def _restore(self, pod: Pod, release: Release, owners: list[dict[str, object]]) -> None:
        metadata = {
            "labels": {REVISION_LABEL: release.revision},
            "annotations": {RELEASED: None},
            "ownerReferences": [{"uid": release.deployment_uid, "$patch": "delete"}, *owners],
        }
        try:
            await _patch(self._client, pod, metadata)
        except ApiError as error:
            if error.status != 404:
                raise
        _log.info("Gave a released pod back to its ReplicaSet", pod=pod.key)

    async def _evict(self, pod: Pod) -> None:
        """A later revision serves, and nothing else would ever end this one."""
        if not (client := await self.permit_eviction()):
            raise KubeError("its ReplicaSet is gone, and it may not be evicted now")
        failure = await evict_pod(client, pod.key, pod.uid, "its ReplicaSet was deleted during a surge", None)
        if failure and failure.cause not in (Cause.GONE, Cause.REPLACED):
            raise KubeError(f"its ReplicaSet is gone, and evicting it gave: {failure.message}")
        _log.info("Evicted a released pod whose ReplicaSet is gone", pod=pod.key)

    def _notice(self, old: KubeObject | None, new: KubeObject | None) -> None:
        if isinstance(new, Pod) and (release := Release.on(new)):
            self._released[new.uid] = new, release
        elif isinstance(old, Pod) and old.uid in self._released:
            # A change from before the release can arrive after it was sent. It must not be taken for its end.
            is_gone = not isinstance(new, Pod) or new.terminating
            if is_gone or RELEASED in old.annotations:
                del self._released[old.uid]
                self._tried_at.pop(old.uid, None)


def _reference(kind: str, name: str, uid: str) -> dict[str, object]:
    return {"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": uid}


async def _patch(client: Client, pod: Pod, metadata: Mapping[str, object]) -> None:
    patch = {"metadata": {"uid": pod.uid, **metadata}}
    await client.request("PATCH", PODS.path(pod.key), patch, content_type=STRATEGIC_PATCH, timeout=15, retries=0)
