"""The ways in which a scheduler's profile or an autoscaler undoes what a strategy does."""

from collections.abc import Iterator
from typing import Any

from trimtab.cluster.state import Cluster
from trimtab.descheduling.landing.resource_scoring import FIT, resource_scoring
from trimtab.descheduling.measures import karpenter
from trimtab.scheduling.config import ProfileConfig

_LOW = "LowNodeUtilization"
PACKERS = ("HighNodeUtilization", "Consolidate")
# A strategy evicts for a rule that this scheduler plugin must enforce, or else the pod may land where it was.
_ENFORCED_BY = {
    "RemovePodsViolatingNodeTaints": "TaintToleration",
    "RemovePodsViolatingNodeAffinity": "NodeAffinity",
    "RemovePodsViolatingInterPodAntiAffinity": "InterPodAffinity",
    "RemovePodsViolatingTopologySpreadConstraint": "PodTopologySpread",
}


def scheduler_conflicts(strategy: str, args: Any, profile: ProfileConfig, *, steered: bool = False) -> Iterator[str]:
    lean = resource_scoring(profile)
    if not steered and ((strategy in PACKERS and lean.spreads) or (strategy == _LOW and lean.packs)):
        effect, better = ("emptiest", "MostAllocated") if strategy in PACKERS else ("fullest", "LeastAllocated")
        yield (
            f"{strategy} fights {profile.name}, which scores with {lean.scoring} and so sends evicted pods to the "
            f"{effect} nodes; use --steer, or set the scoringStrategy of {FIT} to {better}"
        )
    if plugin := _ENFORCED_BY.get(strategy):
        for point in ("filter", "score") if _evicts_for_preferences(args) else ("filter",):
            if all(each.name != plugin for each in profile.points[point]):
                yield f"{strategy} evicts for a rule that {profile.name} ignores: {plugin} is not enabled at {point}"


def autoscaler_conflicts(strategy: str, cluster: Cluster) -> Iterator[str]:
    for name, pool in sorted(cluster.all("NodePool").items()) if strategy in PACKERS else ():
        if pool.consolidates:
            yield (
                f"Karpenter also consolidates the NodePool {name}, so it evicts the same pods as {strategy}, with no "
                "surge; set the pool's spec.disruption.consolidationPolicy to WhenEmpty"
            )


def unread_node_pools(strategy: str, cluster: Cluster) -> Iterator[str]:
    if strategy in PACKERS and karpenter.is_present(cluster) and not cluster.all("NodePool"):
        yield (
            "No NodePools were read, so make sure that their consolidationPolicy is WhenEmpty. To have that checked, "
            "grant the right to list nodepools.karpenter.sh, or add them to the dump."
        )


def _evicts_for_preferences(args: Any) -> bool:
    return (
        getattr(args, "include_prefer_no_schedule", False)
        or "ScheduleAnyway" in (getattr(args, "constraints", None) or ())
        or any(kind.startswith("preferred") for kind in getattr(args, "node_affinity_type", ()))
    )
