"""Places pods where their claims are, or can be, bound."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from trimtab.cluster.arrays import Ints, Mask, Rows
from trimtab.cluster.state import Cluster
from trimtab.formats.spec import Spec
from trimtab.objects.kinds import KubeObject
from trimtab.objects.meta import FrozenMap
from trimtab.objects.pod import Pod
from trimtab.objects.storage import PersistentVolume, PersistentVolumeClaim
from trimtab.scheduling.claim_binding import BOUND_BY_CONTROLLER
from trimtab.scheduling.claims import claim_named, match_claims, not_owner, reach_of, waits_for_consumer
from trimtab.scheduling.framework import Plugin, Rejection, Scores, Unschedulable
from trimtab.scheduling.plugins.node_resources_fit import RatioShape, ShapePoint
from trimtab.scheduling.storage_capacity import capacity_scores

_EMPTIEST_FIRST = (ShapePoint(0, 10), ShapePoint(100, 0))


class VolumeBindingArgs(Spec, frozen=True):
    bind_timeout_seconds: int = 600
    shape: tuple[ShapePoint, ...] = ()

    def problems(self) -> Iterator[tuple[str, str]]:
        if self.bind_timeout_seconds < 0:
            yield "bindTimeoutSeconds", "must not be negative"


class VolumeBinding(Plugin):
    """Follows bound volumes' node affinity, and finds or provisions volumes for WaitForFirstConsumer claims."""

    Args = VolumeBindingArgs
    args: VolumeBindingArgs
    node_only = True

    @classmethod
    def implements(cls, point: str) -> bool:
        """At preBind it writes and waits, so that part is in live/scheduler/volumes.py."""
        return point == "preBind" or super().implements(point)

    def pre_filter(self, pod: Pod, cluster: Cluster) -> None:
        if not (keys := pod.claim_keys):
            return
        claims = [_usable(key, pod, cluster, ephemeral=at in pod.volumes.ephemeral_at) for at, key in enumerate(keys)]
        if not all(claim.bound or waits_for_consumer(claim, cluster) for claim in claims):
            raise Unschedulable("pod has unbound immediate PersistentVolumeClaims")

    def filter(self, pod: Pod, cluster: Cluster, candidates: Mask) -> Iterator[Rejection]:
        if not (keys := pod.claim_keys):
            return
        for claim in filter(None, map(cluster.claims.get, keys)):
            if not claim.bound:
                continue
            if (volume := cluster.volumes.get(claim.volume)) is None:
                reason = "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)"
                yield Rejection(np.ones_like(candidates), reason, resolvable=False)
            elif volume.node_rules.restricts or volume.in_tree:
                yield Rejection(~reach_of(volume, cluster), self.version.volume_out_of_reach, resolvable=False)
        if delayed := _delayed(pod, cluster):
            _, no_volume, no_space = match_claims(delayed, cluster, candidates)
            yield Rejection(no_volume, "node(s) didn't find available persistent volumes to bind", False, stacks=True)
            yield Rejection(no_space, "node(s) did not have enough free storage", False, stacks=True)

    def pre_score(self, pod: Pod, cluster: Cluster, rows: Rows) -> bool:
        return self.version.scores_storage_capacity

    def score(self, pod: Pod, cluster: Cluster, rows: Rows) -> Scores:
        if not (self.version.scores_storage_capacity and (delayed := _delayed(pod, cluster))):
            return 0
        feasible = np.zeros(cluster.columns.size, np.bool_)
        feasible[rows] = True
        return capacity_scores(match_claims(delayed, cluster, feasible).supplies, self._shape, cluster).take(rows)

    @cached_property
    def _shape(self) -> Ints:
        return RatioShape(self.args.shape or _EMPTIEST_FIRST).table()

    def reserve(self, pod: Pod, node: str, cluster: Cluster) -> Iterator[KubeObject]:
        """Each matched volume promised to its claim, and each other claim marked for provisioning on the node."""
        if delayed := _delayed(pod, cluster):
            for claim, volume, nodes in match_claims(delayed, cluster, cluster.node_labels.named([node])).supplies:
                if volume is not None:
                    yield _given_to(claim, volume)
                elif nodes.any():
                    yield replace(claim, selected_node=node)


def _given_to(claim: PersistentVolumeClaim, volume: PersistentVolume) -> PersistentVolume:
    """The annotation lets the volume controller undo our choice. A promise that a person made does not get it."""
    annotations = volume.annotations if volume.claim else FrozenMap({**volume.annotations, BOUND_BY_CONTROLLER: "yes"})
    return replace(volume, claim=claim.key, claim_uid=claim.uid, annotations=annotations)


def _delayed(pod: Pod, cluster: Cluster) -> list[PersistentVolumeClaim]:
    claims = filter(None, map(cluster.claims.get, pod.claim_keys))
    return [claim for claim in claims if waits_for_consumer(claim, cluster)]


def _usable(key: str, pod: Pod, cluster: Cluster, *, ephemeral: bool) -> PersistentVolumeClaim:
    name = key.partition("/")[2]
    if ephemeral and key not in cluster.claims:
        raise Unschedulable(f'waiting for ephemeral volume controller to create the persistentvolumeclaim "{name}"')
    claim = claim_named(key, cluster)
    if claim.phase == "Lost":
        raise Unschedulable(f'persistentvolumeclaim "{name}" bound to non-existent persistentvolume "{claim.volume}"')
    if claim.deleted:
        raise Unschedulable(f'persistentvolumeclaim "{name}" is being deleted')
    if ephemeral and claim.owner_uid != pod.uid:
        raise Unschedulable(not_owner(claim, pod))
    return claim
