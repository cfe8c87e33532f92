"""Checks that a pod's requests fit, and scores nodes by how full they would be."""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from itertools import pairwise
from typing import Literal

import numpy as np

from trimtab.cluster.arrays import Ints, Mask, Rows
from trimtab.cluster.state import Cluster
from trimtab.formats.spec import Spec
from trimtab.objects.pod import Pod
from trimtab.scheduling.devices.extended import countable
from trimtab.scheduling.framework import (
    MAX_SCORE,
    Plugin,
    Rejection,
    Scores,
)
from trimtab.scheduling.holdings import requested
from trimtab.scheduling.resources import BASIC, WeightedResource, basis, is_extended, is_scalar

_ANY_AMOUNT = np.iinfo(np.int64).max


class ShapePoint(Spec, frozen=True):
    utilization: int = 0
    score: int = 0

    def problems(self) -> Iterator[tuple[str, str]]:
        if not 0 <= self.utilization <= 100:
            yield "utilization", "must be from 0 to 100"
        if not 0 <= self.score <= 10:
            yield "score", "must be from 0 to 10"


class RatioShape(Spec, frozen=True):
    shape: tuple[ShapePoint, ...] = ()

    def problems(self) -> Iterator[tuple[str, str]]:
        if not self.shape:
            yield "shape", "needs at least one point"
        if any(first.utilization >= second.utilization for first, second in pairwise(self.shape)):
            yield "shape", "utilization must rise from each point to the next"

    def score(self, utilization: int) -> int:
        """Straight lines between the points, scaled from 10 to 100."""
        if utilization <= self.shape[0].utilization:
            return 10 * self.shape[0].score
        for left, right in pairwise(self.shape):
            if utilization <= right.utilization:
                rise = 10 * (right.score - left.score) * (utilization - left.utilization)
                return 10 * left.score + int(rise / (right.utilization - left.utilization))  # Go truncates toward zero
        return 10 * self.shape[-1].score

    def table(self) -> Ints:
        """The score for each whole percentage of utilization."""
        return np.array([self.score(percent) for percent in range(101)], np.int64)


class ScoringStrategy(Spec, frozen=True):
    type: Literal["LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"] = "LeastAllocated"
    resources: tuple[WeightedResource, ...] = ()
    requested_to_capacity_ratio: RatioShape | None = None

    def problems(self) -> Iterator[tuple[str, str]]:
        if self.type == "RequestedToCapacityRatio" and self.requested_to_capacity_ratio is None:
            yield "requestedToCapacityRatio", "is required when the type is RequestedToCapacityRatio"


class NodeResourcesFitArgs(Spec, frozen=True):
    ignored_resources: tuple[str, ...] = ()
    ignored_resource_groups: tuple[str, ...] = ()
    scoring_strategy: ScoringStrategy = ScoringStrategy()

    def problems(self) -> Iterator[tuple[str, str]]:
        for index, group in enumerate(self.ignored_resource_groups):
            if "/" in group:
                yield f"ignoredResourceGroups[{index}]", "must not contain '/'"


def shortage(resource: str) -> str:
    return "Too many pods" if resource == "pods" else f"Insufficient {resource}"


class NodeResourcesFit(Plugin):
    """Rejects nodes without room. Prefers emptier nodes, fuller ones, or those nearest a utilization of your choice."""

    Args = NodeResourcesFitArgs
    args: NodeResourcesFitArgs
    also_at = ("preFilter", "preScore", "placementScore")
    defers_to_devices = False  # its profile allocates devices, which may stand in for an extended resource

    def needs(self, pod: Pod) -> dict[str, int]:
        """The requests that must fit."""
        wanted = pod.requests.wanted
        needs = {name: wanted[name] for name in ("pods", *BASIC) if wanted.get(name)}
        if len(needs) < len(wanted):
            needs |= {name: wanted[name] for name in sorted(wanted) if wanted[name] and self._is_checked_scalar(name)}
        return needs

    def allocatable(self, resource: str, cluster: Cluster) -> Ints:
        if self.defers_to_devices:
            return countable(resource, cluster, self.version)
        return cluster.columns.allocatable[resource]

    def taken(self, pod: Pod, cluster: Cluster, resource: str) -> Ints:
        """What this pod cannot have of each node. Nominated pods of at least its priority keep their room."""
        taken = requested(cluster, self.version)[resource]
        return taken + cluster.promised_amounts(pod, resource) if cluster.nominated else taken

    def filter(self, pod: Pod, cluster: Cluster, candidates: Mask) -> list[Rejection]:
        rejections = []
        for resource, fullest, hopeless in cluster.memo.of_nodes(
            (self, pod.requests, cluster.revision("DeviceClass")), lambda: self._room(pod, cluster)
        ):
            if hopeless:
                rejections.append(hopeless)
            rejections.append(Rejection(self.taken(pod, cluster, resource) > fullest, shortage(resource), True, True))
        return rejections

    def _room(self, pod: Pod, cluster: Cluster) -> list[tuple[str, Ints, Rejection | None]]:
        return [
            cluster.memo.of_nodes(
                (self, *need, cluster.revision("DeviceClass")), partial(self._room_for, *need, cluster)
            )
            for need in self.needs(pod).items()
        ]

    def _room_for(self, resource: str, amount: int, cluster: Cluster) -> tuple[str, Ints, Rejection | None]:
        """How much of each node may be taken with the amount still fitting, and the nodes too small even if empty."""
        fullest = self.allocatable(resource, cluster) - amount
        too_small = (fullest < 0) & cluster.columns.alive
        if resource == "pods" or not self.version.oversized_pod_is_unresolvable or not np.count_nonzero(too_small):
            return resource, fullest, None
        fullest[too_small] = _ANY_AMOUNT  # so that they are not given the reason twice
        return resource, fullest, Rejection(too_small, shortage(resource), resolvable=False, stacks=True)

    def rivals(self, pod: Pod, cluster: Cluster) -> None:
        """Preemption and nomination account for resources themselves."""

    def score(self, pod: Pod, cluster: Cluster, rows: Rows) -> Scores:
        requests = pod.requests.wanted_for_scoring
        return cluster.memo.of_rows((self, requests), lambda some: self._score(requests, cluster, some)).take(rows)

    def _score(self, requests: Mapping[str, int], cluster: Cluster, rows: Rows) -> Ints:
        """The weighted mean over the resources that each node has."""
        strategy = self.args.scoring_strategy
        scored = basis(strategy.resources, requests, cluster)
        used, allocatable = scored.use(requested(cluster, self.version, scoring=True), requests, rows)
        scores = allocatable - used if strategy.type == "LeastAllocated" else used
        scores *= MAX_SCORE
        scores //= np.maximum(allocatable, 1)
        if strategy.type != "RequestedToCapacityRatio":
            return scored.weighted(scores) // np.maximum(scored.weighted(np.sign(allocatable)), 1)
        # Upstream leaves a resource that scores 0 out of this mean, and rounds only this one.
        scores = self._shape[scores] * np.sign(allocatable)
        weights: Ints = np.maximum(scored.weighted(np.sign(scores)), 1)
        return (2 * scored.weighted(scores) + weights) // (2 * weights)

    @cached_property
    def _shape(self) -> Ints:
        shape = self.args.scoring_strategy.requested_to_capacity_ratio
        return shape.table() if shape else np.zeros(101, np.int64)

    def _is_checked_scalar(self, resource: str) -> bool:
        args = self.args
        ignored = resource in args.ignored_resources or resource.partition("/")[0] in args.ignored_resource_groups
        return is_scalar(resource) and not (ignored and is_extended(resource))
