"""What is valid in a policy but probably not meant: it does nothing, or fights itself or the scheduler."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from trimtab.descheduling.policy import Policy
from trimtab.formats.findings import Report
from trimtab.formats.located import Path
from trimtab.scheduling.config import ProfileConfig, SchedulerConfig

_LOW, _HIGH = "LowNodeUtilization", "HighNodeUtilization"
_TAINTS, _SPREAD = "RemovePodsViolatingNodeTaints", "RemovePodsViolatingTopologySpreadConstraint"
_FIT = "NodeResourcesFit"
_CORDON = "node.kubernetes.io/unschedulable"

_PACKERS = (_HIGH, "Consolidate")
_SPREADERS = {
    _LOW: "fills the nodes that are least used",
    "RemoveDuplicates": "spreads a workload's pods over all nodes",
}
# A strategy evicts for a rule that this scheduler plugin must enforce, or else the pod may land where it was.
_ENFORCED_BY = {
    _TAINTS: "TaintToleration",
    "RemovePodsViolatingNodeAffinity": "NodeAffinity",
    "RemovePodsViolatingInterPodAntiAffinity": "InterPodAffinity",
    _SPREAD: "PodTopologySpread",
}


class _Strategy(NamedTuple):
    name: str
    args: Any
    path: Path  # where it is enabled


def advise_on_policy(policy: Policy, report: Report) -> None:
    strategies = list(_strategies(policy, report))
    for path, message in (*_idle(policy, report), *_fights(strategies), *_drains(strategies)):
        report.add("advice", path, message)
    for strategy in strategies:
        if source := _missing_source(strategy, policy):
            report.add("advice", strategy.path, f"{strategy.name} reads {source}, which metricsProviders lacks")


def advise_on_scheduler(policy: Policy, scheduler: SchedulerConfig, report: Report, *, assumed: bool) -> None:
    note = " (this assumes the default profile; pass the scheduler's configuration too)" if assumed else ""
    for strategy in _strategies(policy, report):
        for profile in scheduler.profiles:
            for conflict in scheduler_conflicts(strategy.name, strategy.args, profile):
                report.add("advice", strategy.path, conflict + note)


def scheduler_conflicts(strategy: str, args: Any, profile: ProfileConfig) -> Iterator[str]:
    """The ways in which a scheduler profile undoes what a strategy does."""
    scoring = _scoring_strategy(profile)
    if (strategy in _PACKERS and scoring == "LeastAllocated") or (strategy == _LOW and scoring == "MostAllocated"):
        effect, better = ("emptiest", "MostAllocated") if strategy in _PACKERS else ("fullest", "LeastAllocated")
        yield (
            f"{strategy} fights {profile.name}, which scores with {scoring} and so sends evicted pods to the "
            f"{effect} nodes; set the scoringStrategy of {_FIT} to {better}"
        )
    if plugin := _ENFORCED_BY.get(strategy):
        for point in ("filter", "score") if _evicts_for_preferences(args) else ("filter",):
            if all(each.name != plugin for each in profile.points[point]):
                yield f"{strategy} evicts for a rule that {profile.name} ignores: {plugin} is not enabled at {point}"


def _scoring_strategy(profile: ProfileConfig) -> str | None:
    if _FIT not in profile.weights:
        return None
    chosen = getattr(profile.args.get(_FIT), "scoring_strategy", None)
    return str(chosen.type) if chosen else "LeastAllocated"


def _evicts_for_preferences(args: Any) -> bool:
    return (
        getattr(args, "include_prefer_no_schedule", False)
        or "ScheduleAnyway" in (getattr(args, "constraints", None) or ())
        or any(kind.startswith("preferred") for kind in getattr(args, "node_affinity_type", ()))
    )


def _strategies(policy: Policy, report: Report) -> Iterator[_Strategy]:
    for index, profile in enumerate(policy.profiles):
        for point, configured in (("deschedule", profile.deschedule), ("balance", profile.balance)):
            for plugin, args in configured:
                written = report.document["profiles"][index]["plugins"][point]["enabled"]
                path = ("profiles", index, "plugins", point, "enabled", written.index(plugin.name))
                yield _Strategy(plugin.name, args, path)


def _idle(policy: Policy, report: Report) -> Iterator[tuple[Path, str]]:
    if report.at("error"):
        return  # what could not be read may well enable something
    idle = [index for index, profile in enumerate(policy.profiles) if not (profile.deschedule or profile.balance)]
    if len(idle) == len(policy.profiles):
        helm = "" if "kind" in report.document or idle else " (Helm would add its chart's; check `helm template`)"
        yield (), f"this policy enables no strategy, so it evicts nothing{helm}"
    else:
        yield from ((("profiles", index), "this profile enables no strategy") for index in idle)
    for limit in ("maxNoOfPodsToEvictPerNode", "maxNoOfPodsToEvictPerNamespace", "maxNoOfPodsToEvictTotal"):
        if report.document.get(limit) == 0:
            yield (limit,), "0 allows no eviction at all; for no limit, leave the field out"


def _fights(strategies: list[_Strategy]) -> Iterator[tuple[Path, str]]:
    names = {strategy.name for strategy in strategies}
    for packer in (strategy for strategy in strategies if strategy.name in _PACKERS):
        for name in (name for name in _SPREADERS if name in names):
            yield packer.path, f"{packer.name} and {name} fight: one empties nodes, the other {_SPREADERS[name]}"


def _drains(strategies: list[_Strategy]) -> Iterator[tuple[Path, str]]:
    for _, args, path in (strategy for strategy in strategies if strategy.name == _TAINTS):
        # Whoever lists the cordon's taint under includedTaints wants the drain.
        if args.included_taints is None and _CORDON not in args.excluded_taints:
            fix = f"add {_CORDON} to its excludedTaints"
            yield path, f"{_TAINTS} turns `kubectl cordon` into a drain, since a cordon is a taint; {fix}"


def _missing_source(strategy: _Strategy, policy: Policy) -> str | None:
    wanted = getattr(strategy.args, "metrics_utilization", None)
    if wanted is None:
        return None
    sources = {provider.source for provider in policy.metrics_providers}
    if policy.metrics_collector and policy.metrics_collector.enabled:
        sources.add("KubernetesMetrics")
    source = wanted.source or "KubernetesMetrics"
    return None if source in sources else source
