"""Releases a pod from its ReplicaSet, so that a replacement starts beside it, and gives it back if that goes wrong.

The released pod carries all that it takes to give it back, so any later run can. Each write to it names the version
that it rests on. So of a give-back and an eviction that race, only one succeeds, and the workload keeps a pod.
"""

import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime

from msgspec.structs import replace

from trimtab.descheduling.cycle.flight import Flight
from trimtab.descheduling.methods.surge import REVISION_LABEL
from trimtab.descheduling.release import AUTOSCALER_MARKS, Release, restoring
from trimtab.descheduling.workloads import RELEASED
from trimtab.kube.client import Client
from trimtab.kube.errors import ApiError, KubeError, NotLeader
from trimtab.live.logs import Log
from trimtab.live.mirror import Mirror
from trimtab.live.moves.evictions import Cause, evict_pod, read_pod
from trimtab.live.moves.ways.surplus import RETRY_SECONDS, Surplus, patch_metadata
from trimtab.live.moves.ways.way import LiveWay, Needs, interceptors_signature
from trimtab.live.state.store import Store
from trimtab.objects.kinds import KubeObject
from trimtab.objects.meta import FrozenMap
from trimtab.objects.pod import Pod

_TRIES = 3
_log = Log(__name__)

EvictionClient = Callable[[], Awaitable[Client | None]]
"""Gives the client to evict with, unless nothing may be evicted now."""


class Surges(LiveWay):
    def __init__(
        self, client: Client, mirror: Mirror, store: Store, owner: str, permit_eviction: EvictionClient
    ) -> None:
        self._store = store
        self.own: set[str] = set()
        """The UIDs of the pods that this process has released, and that may still be."""
        self.signatures = {owner}
        """What bears one of these, and is not claimed, is given back at once."""
        self.permit_eviction = permit_eviction
        self._client, self._cluster, self._owner = client, mirror.cluster, owner
        self._released: dict[str, tuple[Pod, Release]] = {}  # by UID; also those whose write may have landed
        self._tried_at: dict[str, float] = {}
        self._replacements: dict[str, str] = {}  # UIDs, of the surges that this process follows
        self._surplus = Surplus(client, mirror)
        mirror.listeners.append(self._notice)
        for pod in mirror.cluster.pods.values():
            self._notice(None, pod)

    def __len__(self) -> int:
        return len(self._released)

    def released(self) -> list[str]:
        return [pod.key for pod, _ in self._released.values()]

    async def release(self, pod: Pod, until: datetime, client: Client) -> None:
        """Raises KubeError. The patch names the version of the pod that was validated."""
        replica_set = self._cluster.workload_of(pod)
        if not (replica_set and (deployment := replica_set.controller) and REVISION_LABEL in pod.labels):
            raise KubeError(f"{pod.key} does not belong to a revision of a Deployment")
        siblings = self._cluster.pods_of(replica_set.uid)
        newest = max((each.created for each in siblings if each.created), default=None)
        release = Release(
            *(pod.labels[REVISION_LABEL], replica_set.name, replica_set.uid, deployment.uid, self._owner, until),
            newest=newest,
            newest_uids=tuple(sorted(each.uid for each in siblings if each.created == newest)),
            before={key: pod.annotations.get(key) for key in AUTOSCALER_MARKS},
        )
        owners = [
            {"uid": replica_set.uid, "$patch": "delete"},
            # kubectl drain refuses a node that has a pod with no controller.
            _reference("Deployment", deployment.name, deployment.uid),
        ]
        metadata = {
            "labels": {REVISION_LABEL: None},
            "annotations": {RELEASED: str(release), **AUTOSCALER_MARKS},
            "ownerReferences": owners,
        }
        self._released[pod.uid] = pod, release
        self.own.add(pod.uid)
        try:
            await _patch(client, pod, metadata)
        except KubeError as error:
            seen = self._cluster.pods.get(pod.key)
            if error.definite and not (seen and Release.on(seen)):
                self._released.pop(pod.uid, None)
            raise

    async def unmark(self, pod: Pod) -> None:
        """Lets the autoscalers at a pod that stays released. Raises KubeError, also if the pod has changed."""
        if (release := Release.on(pod)) and release.before:
            restored = restoring(pod, AUTOSCALER_MARKS, release.before)
            await _patch(self._client, pod, {"annotations": {RELEASED: str(replace(release, before={})), **restored}})

    async def execute(self, flight: Flight) -> None:
        if flight.replacement and flight.move.uid in self._released:
            self._replacements[flight.move.uid] = flight.replacement.uid

    def retire(self, flight: Flight) -> None:
        """Its eviction was accepted."""
        self._forget(flight.move.uid)

    async def undo(self, needs: Needs) -> None:
        self.own &= self._released.keys()
        for pod, release in list(self._released.values()):
            is_due = time.monotonic() > self._tried_at.get(pod.uid, -RETRY_SECONDS) + RETRY_SECONDS
            is_leaving = self._store.state.brake.intercepted.is_leaving(pod.uid, datetime.now(UTC))
            if pod.uid in needs.pods or is_leaving or not (is_due and await self._is_ours_to_undo(pod, release)):
                continue
            try:
                await self._give_back(pod, release)
            except NotLeader:
                return  # the next leader does it
            except KubeError as error:
                self._tried_at[pod.uid] = time.monotonic()
                _log.error("Cannot give a released pod back to its ReplicaSet", pod=pod.key, error=error)
            else:
                self._forget(pod.uid, release)
        await self._surplus.sweep()

    async def recover(self, at_once: bool = False) -> None:
        if at_once:
            self._tried_at.clear()
        await super().recover()
        await self._surplus.settle()

    def undone_from(self, pod: Pod, release: Release) -> datetime | None:
        """When this process may give the pod back, if not at once: when its mover's claim lapses, or its time is up."""
        brake = self._store.state.brake
        attempt = brake.attempts.get(pod.uid) or brake.intercepted.claims.get(pod.uid)
        if attempt and attempt.by:
            return attempt.claimed_until if attempt.is_claimed(datetime.now(UTC)) else None
        return None if release.by in self.signatures or datetime.now(UTC) > release.until else release.until

    def of_others(self) -> dict[str, datetime]:
        times = ((pod.key, self.undone_from(pod, release)) for pod, release in self._released.values())
        return {key: time for key, time in times if time}

    async def _is_ours_to_undo(self, pod: Pod, release: Release) -> bool:
        if pod.uid in self.own:
            return True
        self._tried_at[pod.uid] = time.monotonic()
        with suppress(KubeError):
            await self._store.load()  # the claim may have been renewed, or its process have died
        return pod.uid in self._released and not self.undone_from(pod, release)

    async def _give_back(self, seen: Pod, seen_release: Release) -> None:
        """Nothing is left to do for a pod that is leaving, or that another process has given back or released anew."""
        for tries_left in reversed(range(_TRIES)):
            pod = await read_pod(self._client, seen)
            if not (pod and (release := Release.on(pod)) and _is_same(release, seen_release)):
                return
            try:
                await self._end(pod, release)
                return
            except ApiError as error:
                if error.status not in (404, 409) or not tries_left:
                    raise

    async def _end(self, pod: Pod, release: Release) -> None:
        revisions = [each for each in self._cluster.relations.workloads_of(release.deployment_uid) if not each.deleted]
        labels = FrozenMap({**pod.labels, REVISION_LABEL: release.revision})
        own = self._cluster.get("ReplicaSet", f"{pod.namespace}/{release.replica_set}")
        adopts = own is not None and not own.deleted and own.selector.matches(labels)
        if adopts:
            await self._surplus.mark(pod, release, own, self._replacements.get(pod.uid))
        if adopts and own.uid == release.replica_set_uid:
            owner = _reference("ReplicaSet", own.name, own.uid) | {"blockOwnerDeletion": True}
            await self._restore(pod, release, [owner])
        elif adopts or not pod.owners:  # it was made anew, or the Deployment was deleted and its pods left running
            await self._restore(pod, release, [])
        elif any(each.ready and not each.terminating for rs in revisions for each in self._cluster.pods_of(rs.uid)):
            await self._dismiss(pod, release)
        else:
            raise KubeError("its ReplicaSet is gone, and no other pod of its Deployment is Ready")

    async def _restore(self, pod: Pod, release: Release, owners: list[dict[str, object]]) -> None:
        metadata = {
            "labels": {REVISION_LABEL: release.revision},
            "annotations": {RELEASED: None, **restoring(pod, AUTOSCALER_MARKS, release.before)},
            "ownerReferences": [{"uid": release.deployment_uid, "$patch": "delete"}, *owners],
        }
        await _patch(self._client, pod, metadata)
        _log.info("Gave a released pod back to its ReplicaSet", pod=pod.key)

    async def _dismiss(self, pod: Pod, release: Release) -> None:
        """A later revision serves, and nothing else would ever end this one.

        The interceptor may not evict. Its pod gets its old owner back, and is collected as its siblings were.
        """
        if release.by == interceptors_signature(self._store.key):
            owner = _reference("ReplicaSet", release.replica_set, release.replica_set_uid)
            await self._restore(pod, release, [owner])
            return
        if not (client := await self.permit_eviction()):
            raise KubeError("its ReplicaSet is gone, and it may not be evicted now")
        reason = "its ReplicaSet was deleted during a surge"
        failure = await evict_pod(client, pod.key, pod.uid, reason, None, pod.resource_version)
        if failure and failure.cause not in (Cause.GONE, Cause.REPLACED):
            raise KubeError(f"its ReplicaSet is gone, and evicting it gave: {failure.message}")
        _log.info("Evicted a released pod whose ReplicaSet is gone", pod=pod.key)

    def _notice(self, old: KubeObject | None, new: KubeObject | None) -> None:
        if isinstance(new, Pod) and (release := Release.on(new)):
            if new.uid in self._released and not _is_same(release, self._released[new.uid][1]):
                self._forget(new.uid)  # It was given back and released anew, while this process did not look.
                self.own.discard(new.uid)
            self._released[new.uid] = new, release
        elif isinstance(old, Pod) and old.uid in self._released:
            # A change from before the release can arrive after it was sent. It must not be taken for its end.
            is_gone = not isinstance(new, Pod) or new.terminating
            if is_gone or RELEASED in old.annotations:
                self._forget(old.uid)

    def _forget(self, uid: str, release: Release | None = None) -> None:
        """With `release`, not if the pod has been released anew."""
        if not (release and uid in self._released) or _is_same(release, self._released[uid][1]):
            for by_uid in (self._released, self._tried_at, self._replacements):
                by_uid.pop(uid, None)


def _is_same(one: Release, other: Release) -> bool:
    return (one.by, one.until) == (other.by, other.until)


def _reference(kind: str, name: str, uid: str) -> dict[str, object]:
    return {"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": uid, "controller": True}


async def _patch(client: Client, pod: Pod, metadata: Mapping[str, object]) -> None:
    await patch_metadata(client, pod, {"resourceVersion": pod.resource_version, **metadata})
