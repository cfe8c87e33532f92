"""Runs a policy's strategies over a private copy of the cluster."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from trimtab.cluster.state import Cluster
from trimtab.descheduling.goals import Guard
from trimtab.descheduling.landing.sampling import is_for_sampling
from trimtab.descheduling.measures.utilization import before_and_after
from trimtab.descheduling.options import Cycle, PlanOptions
from trimtab.descheduling.plan import Plan
from trimtab.descheduling.planner.draft import Draft
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.descheduling.planner.validator import Check, Terms
from trimtab.descheduling.plugin import call
from trimtab.descheduling.policy.conflicts import scheduler_conflicts
from trimtab.descheduling.policy.reading import Configured, Policy
from trimtab.descheduling.strategies.low_utilization import LowNodeUtilization
from trimtab.descheduling.wording import count
from trimtab.descheduling.workloads import is_daemon
from trimtab.errors import PluginError
from trimtab.scheduling.config import DEFAULT_SCHEDULER, ProfileConfig
from trimtab.scheduling.engine import Engine

_DEFAULT_OPTIONS = PlanOptions()
_NEW_CYCLE = Cycle()


class _Step(NamedTuple):
    strategy: Strategy
    point: str
    planner: Planner


def make_plan(
    cluster: Cluster,
    policy: Policy,
    engine: Engine,
    now: datetime,
    options: PlanOptions = _DEFAULT_OPTIONS,
    cycle: Cycle = _NEW_CYCLE,
    progress: Callable[[str, str], None] | None = None,
) -> Plan:
    """The cluster is left as it was. If a plugin fails, there is a PluginError and no plan.

    It works inside a trial, so nobody else may use the cluster meanwhile: give another thread a snapshot.
    `progress` is told the strategy and the profile as each starts.
    """
    with cluster.trial():
        draft = Draft(cluster, policy, engine, now, options, cycle)
        if len(draft.nodes) > 1:
            _run(draft, policy, progress or (lambda *_: None))
        else:
            draft.notes.append(f"The policy covers {count(len(draft.nodes), 'Ready node')}, and moving takes two.")
    moved = draft.moved()
    return Plan(
        moves=tuple(draft.moves),
        skipped=tuple(skip for skip in draft.skips.values() if skip.pod not in moved),
        notes=tuple(dict.fromkeys(draft.notes)),
        warnings=tuple(dict.fromkeys(draft.warnings)),
        nodes=before_and_after(cluster, draft.moves, {name for each in draft.classes for name in each.targets}),
        classes=tuple(draft.classes),
        verified=options.verify,
    )


def usage_needs(policy: Policy) -> tuple[bool, tuple[str, ...]]:
    """Whether the policy reads metrics.k8s.io, and its Prometheus queries."""
    sources = [
        each.args.metrics_utilization
        for profile in policy.profiles
        for each in profile.balance
        if issubclass(each.plugin, LowNodeUtilization) and each.args.metrics_utilization
    ]
    return any(not each.query for each in sources), tuple(dict.fromkeys(each.query for each in sources if each.query))


def _run(draft: Draft, policy: Policy, progress: Callable[[str, str], None]) -> None:
    guards: list[tuple[str, Guard]] = []
    steps = list(_steps(draft, policy, guards))
    if not steps:
        draft.notes.append("The policy enables no strategy.")
    for step in steps:
        guards += [(step.strategy.name, guard) for guard in call(step.strategy.name, _prepare, step)]
    if draft.options.verify:
        draft.place_pending()
    schedulers = _schedulers(draft)
    for step in steps:
        progress(step.strategy.name, step.planner.profile)
        moves, notes = len(draft.moves), len(draft.notes)
        call(step.strategy.name, getattr(step.strategy, step.point), step.planner)
        if (moves, notes) == (len(draft.moves), len(draft.notes)):
            step.planner.note(_why_idle(draft, step.planner))
        for profile in schedulers:
            draft.warnings += scheduler_conflicts(step.strategy.name, step.strategy.args, profile)
    if sampled := len({skip.pod for skip in draft.skips.values() if is_for_sampling(skip)} - draft.moved()):
        draft.notes.append(
            f"Landings are uncertain for {count(sampled, 'pod')} because kube-scheduler scores only a sample of the "
            "nodes. With percentageOfNodesToScore: 100, or trimtab as the scheduler, every node is scored."
        )
    if draft.engine.assumed and draft.options.verify:
        draft.notes.append(
            "Landings assume kube-scheduler's default profile. If yours differs, pass --scheduler-config."
        )


def _schedulers(draft: Draft) -> list[ProfileConfig]:
    """The profiles that schedule pods which could be evicted."""
    names = {pod.scheduler_name for pods in draft.candidates.values() for pod in pods.values() if not is_daemon(pod)}
    if draft.engine.assumed and names & draft.options.own_schedulers:
        names.add(DEFAULT_SCHEDULER)
    return [profile for profile in draft.engine.config.profiles if profile.name in names]


def _steps(draft: Draft, policy: Policy, guards: list[tuple[str, Guard]]) -> Iterator[_Step]:
    for point in ("deschedule", "balance"):
        for profile in policy.profiles:
            filters = _checks(profile.filter, "filter")
            pre_eviction_filters = _checks(profile.pre_eviction_filter, "pre_eviction_filter")
            for plugin, args in getattr(profile, point):
                terms = Terms(plugin.name, filters, pre_eviction_filters, guards, draft.options, draft.node_selector)
                yield _Step(call(plugin.name, plugin, args), point, Planner(draft, profile.name, terms))


def _checks(configured: Sequence[Configured], method: str) -> tuple[Check, ...]:
    return tuple((plugin.name, getattr(call(plugin.name, plugin, args), method)) for plugin, args in configured)


def _prepare(step: _Step) -> list[Guard]:
    guards = list(step.strategy.prepare(step.planner) or ())
    if not all(isinstance(guard, Guard) for guard in guards):
        raise PluginError(step.strategy.name, "prepare must return guards")
    return guards


def _why_idle(draft: Draft, planner: Planner) -> str:
    own = (planner.profile, planner.strategy)
    codes = Counter(skip.code for skip in draft.skips.values() if (skip.profile, skip.strategy) == own)
    if not codes:
        pods = sum(len(draft.candidates[node.key]) for node in draft.nodes)
        return f"nothing to do among {count(pods, 'pod')} on {count(len(draft.nodes), 'node')}"
    reasons = ", ".join(f"{number:,} {code}" for code, number in codes.most_common())
    return f"wanted {count(codes.total(), 'pod')} and moves none ({reasons})"
