"""What is valid in a policy but probably not meant: it does nothing, or fights itself or the scheduler."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from trimtab.cluster.state import Cluster
from trimtab.descheduling.eligibility.evictor import DefaultEvictor
from trimtab.descheduling.policy.conflicts import PACKERS, autoscaler_conflicts, scheduler_conflicts
from trimtab.descheduling.policy.reading import Policy
from trimtab.formats.findings import Report
from trimtab.formats.located import Path
from trimtab.scheduling.config import SchedulerConfig

_TAINTS = "RemovePodsViolatingNodeTaints"
_CORDON = "node.kubernetes.io/unschedulable"

_VITAL = {"SystemCriticalPods": "system-critical pods", "DaemonSetPods": "DaemonSet pods"}

_SPREADERS = {
    "LowNodeUtilization": "fills the nodes that are least used",
    "RemoveDuplicates": "spreads a workload's pods over all nodes",
}


class _Strategy(NamedTuple):
    name: str
    args: Any
    path: Path  # where it is enabled


def advise_on_policy(policy: Policy, report: Report) -> None:
    strategies = list(_strategies(policy, report))
    for path, message in (*_idle(policy, report), *_fights(strategies), *_drains(strategies), *_unguarded(policy)):
        report.add("advice", path, message)
    for strategy in strategies:
        if source := _missing_source(strategy, policy):
            report.add("advice", strategy.path, f"{strategy.name} reads {source}, which metricsProviders lacks")


def advise_on_scheduler(
    policy: Policy, scheduler: SchedulerConfig, report: Report, *, assumed: bool, steered: bool
) -> None:
    note = " (this assumes the default profile; pass the scheduler's configuration too)" if assumed else ""
    for strategy in _strategies(policy, report):
        for profile in scheduler.profiles:
            for conflict in scheduler_conflicts(strategy.name, strategy.args, profile, steered=steered):
                report.add("advice", strategy.path, conflict + note)


def advise_on_autoscaler(policy: Policy, cluster: Cluster, report: Report) -> None:
    for strategy in _strategies(policy, report):
        for conflict in autoscaler_conflicts(strategy.name, cluster):
            report.add("advice", strategy.path, conflict)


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
    for packer in (strategy for strategy in strategies if strategy.name in PACKERS):
        for name in (name for name in _SPREADERS if name in names):
            yield packer.path, f"{packer.name} and {name} fight: one empties nodes, the other {_SPREADERS[name]}"


def _drains(strategies: list[_Strategy]) -> Iterator[tuple[Path, str]]:
    for _, args, path in (strategy for strategy in strategies if strategy.name == _TAINTS):
        # Whoever lists the cordon's taint under includedTaints wants the drain.
        if args.included_taints is None and _CORDON not in args.excluded_taints:
            fix = f"add {_CORDON} to its excludedTaints"
            yield path, f"{_TAINTS} turns `kubectl cordon` into a drain, since a cordon is a taint; {fix}"


def _unguarded(policy: Policy) -> Iterator[tuple[Path, str]]:
    for index, profile in enumerate(policy.profiles):
        evictors = [each.args for each in profile.filter if issubclass(each.plugin, DefaultEvictor)]
        if not evictors or any(args.label_selector or args.namespace_label_selector for args in evictors):
            continue
        lifted = [words for name, words in _VITAL.items() if all(name not in args.protections() for args in evictors)]
        strategies = (*profile.deschedule, *profile.balance)
        if lifted and (wide := [each.plugin.name for each in strategies if not _is_scoped(each.args)]):
            fix = "narrow it with namespaces or a labelSelector"
            yield ("profiles", index), f"{', '.join(wide)} may evict {' and '.join(lifted)} in every namespace; {fix}"


def _is_scoped(args: Any) -> bool:
    """Excluding a namespace is a scope only if it is where such pods live."""
    lists = filter(None, (getattr(args, field, None) for field in ("namespaces", "evictable_namespaces")))
    chosen = any(getattr(each, "include", None) or "kube-system" in getattr(each, "exclude", ()) for each in lists)
    return chosen or bool(getattr(args, "label_selector", None))


def _missing_source(strategy: _Strategy, policy: Policy) -> str | None:
    wanted = getattr(strategy.args, "metrics_utilization", None)
    if wanted is None:
        return None
    sources = {provider.source for provider in policy.metrics_providers}
    if policy.metrics_collector and policy.metrics_collector.enabled:
        sources.add("KubernetesMetrics")
    source = wanted.source or "KubernetesMetrics"
    return None if source in sources else source
