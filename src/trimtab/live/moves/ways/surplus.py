"""Makes a ReplicaSet that gets a pod back delete that pod's replacement.

Among Ready pods it would first delete one that shares a node with another. It weighs the deletion cost before that, so
the replacement gets the lowest. The replacement may survive all the same, as when its Deployment has grown or the old
pod has failed. So it carries what it takes to restore the cost, and any run does that.
"""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress

import msgspec

from trimtab.descheduling.release import SURPLUS, Before, Release, restoring
from trimtab.kube.client import STRATEGIC_PATCH, Client
from trimtab.kube.errors import ApiError, KubeError, NotLeader
from trimtab.kube.resources import PODS
from trimtab.live.logs import Log
from trimtab.live.mirror import Mirror
from trimtab.objects.kinds import KubeObject
from trimtab.objects.pod import Pod
from trimtab.objects.workloads import Workload

COST = "controller.kubernetes.io/pod-deletion-cost"
LOWEST_COST = {COST: str(-(2**31))}
RETRY_SECONDS = 3
_SETTLE_SECONDS = 5
_log = Log(__name__)


class Note(msgspec.Struct, frozen=True):
    """The annotation's value."""

    of: str
    """The name of the released pod."""
    before: Before

    @classmethod
    def on(cls, pod: Pod) -> "Note | None":
        if SURPLUS in pod.annotations and not pod.terminating:
            with suppress(msgspec.DecodeError):
                return msgspec.json.decode(pod.annotations[SURPLUS], type=cls)
        return None


class Surplus:
    def __init__(self, client: Client, mirror: Mirror) -> None:
        self._client, self._cluster = client, mirror.cluster
        self._marked: dict[str, tuple[Pod, Note]] = {}  # by UID, as the mirror has them
        self._unseen: set[str] = set()  # the UIDs of those whose mark the mirror has yet to show
        self._retry_at = 0.0
        mirror.listeners.append(self._notice)
        for pod in mirror.cluster.pods.values():
            self._notice(None, pod)

    async def mark(self, old: Pod, release: Release, replica_set: Workload, known: str | None) -> None:
        """Just before `old` is given back. `known` is the UID of its replacement, if that was followed.

        Raises KubeError if it is worth trying again.
        """
        pods = self._running(replica_set)
        if any(note.of == old.name for note in map(Note.on, pods) if note):
            return
        free = [pod for pod in pods if SURPLUS not in pod.annotations and pod.uid not in self._unseen]
        if not (new := replacement_among(free, release, known)):
            return
        note = msgspec.json.encode(Note(old.name, {COST: new.annotations.get(COST)})).decode()
        self._unseen.add(new.uid)
        try:
            await patch_metadata(self._client, new, {"annotations": {SURPLUS: note, **LOWEST_COST}})
        except KubeError as error:
            self._unseen.discard(new.uid)
            if not (isinstance(error, ApiError) and error.definite) or error.status == 429:
                raise
            if error.status != 404:  # A pod that stays released for good would be worse.
                _log.warning("Cannot mark a replacement, so a sibling may go in its place", pod=new.key, error=error)

    async def sweep(self) -> None:
        """Takes the marks off the pods that have survived."""
        for pod, note in list(self._marked.values()) if time.monotonic() >= self._retry_at else ():
            if self._is_released(pod, note) or self._is_one_too_many(pod):
                continue
            annotations = {SURPLUS: None, **restoring(pod, LOWEST_COST, note.before)}
            try:
                await patch_metadata(self._client, pod, {"annotations": annotations})
            except NotLeader:
                return
            except KubeError as error:
                self._retry_at = time.monotonic() + RETRY_SECONDS
                _log.error("Cannot restore the deletion cost of a replacement", pod=pod.key, error=error)
            else:
                self._marked.pop(pod.uid, None)

    async def settle(self) -> None:
        """Gives the ReplicaSets a moment to choose, since no later run may come to sweep."""
        limit = time.monotonic() + _SETTLE_SECONDS
        while (self._unseen or self._marked) and time.monotonic() < limit:
            await asyncio.sleep(0.05)
            await self.sweep()
        self._unseen.clear()

    def _running(self, replica_set: Workload) -> list[Pod]:
        return [pod for pod in self._cluster.pods_of(replica_set.uid) if not (pod.terminating or pod.finished)]

    def _is_released(self, pod: Pod, note: Note) -> bool:
        """Whether the pod that it replaces has yet to join the ReplicaSet."""
        old = self._cluster.pods.get(f"{pod.namespace}/{note.of}")
        return old is not None and not (old.terminating or old.finished or self._cluster.workload_of(old))

    def _is_one_too_many(self, pod: Pod) -> bool:
        replica_set = self._cluster.workload_of(pod)
        return replica_set is not None and len(self._running(replica_set)) > replica_set.replicas

    def _notice(self, old: KubeObject | None, new: KubeObject | None) -> None:
        if isinstance(old, Pod):
            self._marked.pop(old.uid, None)
            if not isinstance(new, Pod) or new.terminating:
                self._unseen.discard(old.uid)
        if isinstance(new, Pod) and (note := Note.on(new)):
            self._marked[new.uid] = new, note
            self._unseen.discard(new.uid)


def replacement_among(pods: list[Pod], release: Release, known: str | None = None) -> Pod | None:
    """The first that came after the release. If the annotation is too old to tell which those are, the newest."""
    by_age = sorted(pods, key=lambda pod: (pod.created.timestamp() if pod.created else 0, pod.key))
    new = [pod for pod in by_age if not release.came_after(pod)] if release.newest else by_age[-1:]
    return next((pod for pod in pods if pod.uid == known), new[0] if new else None)


async def patch_metadata(client: Client, pod: Pod, metadata: Mapping[str, object]) -> None:
    patch = {"metadata": {"uid": pod.uid, **metadata}}
    await client.request("PATCH", PODS.path(pod.key), patch, content_type=STRATEGIC_PATCH, timeout=15, retries=0)
