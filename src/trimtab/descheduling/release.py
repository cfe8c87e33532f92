"""What a surge writes on the pod that it releases. It is all that any later run needs to give the pod back."""

from collections.abc import Mapping

import msgspec

from trimtab.descheduling.workloads import RELEASED
from trimtab.objects.meta import FrozenMap, Labels, Time
from trimtab.objects.pod import Pod

DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
AUTOSCALER_MARKS = {DO_NOT_DISRUPT: "true", SAFE_TO_EVICT: "false"}
SURPLUS = "trimtab.io/surplus"
"""On a replacement that its ReplicaSet is about to delete, since the old pod is given back."""

Before = dict[str, str | None]
"""What annotations held before they were written over; None for one that was not there."""


class Release(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    """The annotation's value. Stored pods have older forms of it, so a new field needs a default."""

    revision: str
    replica_set: str
    replica_set_uid: str
    deployment_uid: str
    by: str
    until: Time
    """After this, anyone may give the pod back."""
    newest: Time | None = None
    newest_uids: tuple[str, ...] = ()
    """When the ReplicaSet's newest pods were created, and which they are. Times have only whole seconds."""
    before: Before = {}
    """Of the autoscalers' marks, while the pod has ours. The admission policy counts on this field being the last."""

    @classmethod
    def on(cls, pod: Pod) -> "Release | None":
        """None also for a pod that only carries a copy of the annotation."""
        if RELEASED not in pod.annotations or pod.terminating:
            return None
        try:
            release = msgspec.json.decode(pod.annotations[RELEASED], type=cls)
        except msgspec.DecodeError:
            return None
        owner = pod.controller
        is_genuine = not owner or owner.uid == release.deployment_uid or owner.name == release.replica_set
        return release if is_genuine else None

    def came_after(self, pod: Pod) -> bool:
        """Whether the ReplicaSet is known to have had that pod already."""
        return pod.uid in self.newest_uids or bool(self.newest and pod.created and pod.created < self.newest)

    def __str__(self) -> str:
        return msgspec.json.encode(self).decode()


def restoring(pod: Pod, marks: Mapping[str, str], before: Before) -> Before:
    """The patch that takes our marks off. One that somebody has changed since is theirs."""
    return {key: before[key] for key, ours in marks.items() if key in before and pod.annotations.get(key) == ours}


def own_annotations(pod: Pod) -> Labels:
    """Without those that a surge has put on it."""
    if RELEASED not in pod.annotations:
        return pod.annotations
    release = Release.on(pod)
    patch = restoring(pod, AUTOSCALER_MARKS, release.before if release else {})
    merged = {**pod.annotations, **patch, RELEASED: None}
    return FrozenMap({key: value for key, value in merged.items() if value is not None})
