"""Places pods where their resource claims are, or can be, allocated."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import timedelta

import numpy as np
from msgspec.structs import replace

from trimtab.cluster.arrays import Ints, Mask, Rows
from trimtab.cluster.state import Cluster
from trimtab.formats.spec import Spec
from trimtab.objects.device_claims import Consumer, ResourceClaim
from trimtab.objects.pod import Pod
from trimtab.scheduling.devices.demand import Demand, Share, demand_of
from trimtab.scheduling.devices.fitting import LONGEST_LIST, Fitting, fitting
from trimtab.scheduling.devices.misfits import rejections
from trimtab.scheduling.framework import (
    Deallocation,
    Filtering,
    Filters,
    Plugin,
    PodTest,
    Rejection,
    Scores,
    Unschedulable,
    scaled,
)

UNSUPPORTED = "pods with resource claims are not supported by trimtab"


class DynamicResourcesArgs(Spec, frozen=True):
    filter_timeout: timedelta | None = None
    binding_timeout: timedelta | None = None


class DynamicResources(Plugin):
    """Allocates devices to resource claims, and prefers nodes that meet earlier options of prioritized lists."""

    Args = DynamicResourcesArgs
    also_at = ("preEnqueue", "preBind", "podGroupPostFilter")

    def pre_filter(self, pod: Pod, cluster: Cluster) -> None:
        if pod.resource_claims:
            if not self.version.has_dynamic_resources:
                raise Unschedulable(f"{UNSUPPORTED} before Kubernetes 1.34")
            demand_of(pod, cluster, self.version)

    def filter(self, pod: Pod, cluster: Cluster, candidates: Mask) -> Iterable[Rejection]:
        if not (pod.resource_claims or cluster.device_classes):
            return ()
        try:
            demand = demand_of(pod, cluster, self.version)
        except Unschedulable as refusal:  # in a profile that leaves the pre-filter out
            return [Rejection(cluster.columns.alive.copy(), str(refusal), resolvable=False)]
        return [*self._unallocatable(demand, cluster), *_out_of_reach(demand, cluster)] if demand else ()

    def rivals(self, pod: Pod, cluster: Cluster) -> PodTest | None:
        return (lambda other: bool(cluster.devices.claims_of(other.uid))) if self._demand(pod, cluster) else None

    def post_filter(
        self, pod: Pod, cluster: Cluster, outcome: Filtering, filters: Filters
    ) -> Deallocation | str | None:
        if not self.version.has_dynamic_resources:
            return None
        if self.name in outcome.unasked:
            raise Unschedulable("not found")  # upstream misses its pre-filter's state, and these words end the message
        if (demand := self._demand(pod, cluster)) is None:
            return "no new claims to deallocate"
        if demand.leftover:
            return Deallocation(demand.leftover, "deletion of ResourceClaim completed")
        for _, claim in demand.allocated:
            if all(each.uid == pod.uid for each in claim.consumers) and self._pins(claim, demand, cluster, outcome):
                return Deallocation(claim, "deallocation of ResourceClaim completed")
        return "still not schedulable"

    def score(self, pod: Pod, cluster: Cluster, rows: Rows) -> Scores:
        if not self.version.scores_devices:
            return None
        if not pod.resource_claims or (demand := self._demand(pod, cluster)) is None:
            return 0
        scores = np.zeros(cluster.columns.size, np.int64)
        settled = sum(_standing(claim) for _, claim in demand.allocated)
        for share in demand.shares:
            scores += (self._fitting(share, cluster).scores() + settled) * share.rows
        return scores.take(rows)

    def normalize(self, scores: Ints) -> Ints | int:
        return scaled(scores)

    def reserve(self, pod: Pod, node: str, cluster: Cluster) -> Iterator[ResourceClaim]:
        """Each of the pod's claims, allocated and reserved for it."""
        if (demand := demand_of(pod, cluster, self.version)) is None:
            return
        row, consumer = cluster.columns.row_of[node], Consumer("pods", pod.name, pod.uid)
        claims = [claim for _, claim in demand.allocated]
        for share in (each for each in demand.shares if each.rows[row]):
            if (allocations := self._fitting(share, cluster).allocations(row)) is None:
                raise Unschedulable(f"cannot allocate all claims on node {node}")
            claims += (replace(w.claim, allocation=a) for w, a in zip(share.wanted, allocations, strict=True))
        for claim in claims:
            yield claim if claim.is_reserved_for(pod.uid) else replace(claim, consumers=(*claim.consumers, consumer))

    def _demand(self, pod: Pod, cluster: Cluster) -> Demand | None:
        with suppress(Unschedulable):
            return demand_of(pod, cluster, self.version)
        return None

    def _fitting(self, share: Share, cluster: Cluster) -> Fitting:
        return fitting(tuple(claim.spec for _, claim in share.wanted), cluster, self.version)

    def _unallocatable(self, demand: Demand, cluster: Cluster) -> Iterator[Rejection]:
        if demand.leftover:
            yield Rejection(cluster.columns.alive.copy(), "cannot schedule extended resource claim", resolvable=False)
        for share in demand.shares:
            yield from rejections(share, self._fitting(share, cluster), cluster, self.version)

    def _pins(self, claim: ResourceClaim, demand: Demand, cluster: Cluster, outcome: Filtering) -> bool:
        """Whether the claim's allocation keeps the pod from a node that every earlier check had passed."""
        barred = cluster.columns.alive & ~_reach(claim, cluster)
        for rejection in self._unallocatable(demand, cluster):
            barred &= ~rejection.mask
        verdicts = (outcome.verdict(cluster.columns.names[row]) for row in barred.nonzero()[0].tolist())
        return any(verdict and verdict.plugin == self.name for verdict in verdicts)


def _out_of_reach(demand: Demand, cluster: Cluster) -> Iterator[Rejection]:
    for name, claim in demand.allocated:
        detail = f"claim {name} already has devices, which this node does not reach"
        yield Rejection(~_reach(claim, cluster), "resourceclaim not available on the node", False, detail=detail)


def _reach(claim: ResourceClaim, cluster: Cluster) -> Mask:
    return cluster.node_labels.accepted_by(claim.allocation.node_rules) if claim.allocation else cluster.columns.alive


def _standing(claim: ResourceClaim) -> int:
    """The score of a claim that is already allocated."""
    granted = {grant.option for grant in claim.allocation.grants if "/" in grant.option} if claim.allocation else ()
    ranks = (rank for options in claim.spec.requests for rank, each in enumerate(options) if each.name in granted)
    return sum(LONGEST_LIST - rank for rank in ranks)
