"""One round of planning: runs a policy's strategies over the cluster, and gathers the plan."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.eligibility.windows import WINDOW, outside_window, window_warnings
from trimtab.descheduling.goals import Guard
from trimtab.descheduling.harm.autoscaling import Autoscalers
from trimtab.descheduling.measures.utilization import before_and_after
from trimtab.descheduling.methods.surge import LACKING, NOTES
from trimtab.descheduling.options import SoFar
from trimtab.descheduling.packing.savings import with_holders
from trimtab.descheduling.plan import Cause, Method, Plan, Skip
from trimtab.descheduling.planner.candidate import Command, Terms
from trimtab.descheduling.planner.draft import Draft
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.planner.limits import Limits
from trimtab.descheduling.planner.standing import Standing
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.descheduling.planner.validator import Validator
from trimtab.descheduling.plugin import EvictionContext, Plugin, call
from trimtab.descheduling.policy.conflicts import autoscaler_conflicts, scheduler_conflicts, unread_node_pools
from trimtab.descheduling.policy.protections import marks_of, options_of, scratch_advice, scratch_volumes
from trimtab.descheduling.policy.reading import Configured, Policy
from trimtab.descheduling.strategies.low_utilization import LowNodeUtilization
from trimtab.descheduling.upstream.stand_ins import STAND_INS
from trimtab.descheduling.upstream.validator import Blind
from trimtab.descheduling.wording import count
from trimtab.descheduling.workloads import is_daemon
from trimtab.errors import PluginError
from trimtab.scheduling.config import DEFAULT_SCHEDULER, ProfileConfig

Progress = Callable[[str, str], None]
"""Is told the strategy and the profile as each starts."""
_StandIns = Mapping[type[Plugin], type[Plugin]]


class Round(NamedTuple):
    plan: Plan
    commands: tuple[Command, ...]
    """One for each of the plan's moves."""


class _Step(NamedTuple):
    strategy: Strategy
    point: str
    planner: Planner


def plan_round(
    request: Request,
    cluster: Cluster,
    now: datetime,
    so_far: SoFar,
    progress: Progress | None = None,
    standing: Standing | None = None,
) -> Round:
    """The cluster is left as it was. If a plugin fails, there is a PluginError and no plan.

    It works inside a trial, so nobody else may use the cluster meanwhile: give another thread a snapshot.
    """
    policy, engine, options = request.policy, request.engine, request.options
    validator, stand_ins = (Validator, {}) if options.verify else (Blind, STAND_INS)
    limits = Limits(
        policy.max_no_of_pods_to_evict_total,
        policy.max_no_of_pods_to_evict_per_node,
        policy.max_no_of_pods_to_evict_per_namespace,
        so_far.evicted,
    )
    with cluster.trial():
        checks = validator(cluster, engine, now, options)
        draft = Draft(checks, limits, policy.node_selector, request.usage, so_far, standing or Standing())
        if len(draft.nodes) > 1:
            _run(draft, policy, stand_ins, progress or (lambda *_: None))
        else:
            draft.notes.append(f"The policy covers {count(len(draft.nodes), 'Ready node')}, and moving takes two.")
        placed = draft.placed()
    moves = tuple(command.move for command in draft.commands)
    moved = {move.pod for move in moves}
    skipped = tuple(skip for skip in draft.skips.values() if skip.pod not in moved)
    advice = scratch_advice(policy, EvictionContext(cluster, now, options)) if options.verify else ()
    plan = Plan(
        moves=moves,
        skipped=skipped,
        notes=tuple(dict.fromkeys((*draft.notes, *advice, *_caveats(draft, skipped)))),
        warnings=tuple(
            dict.fromkeys((*draft.warnings, *_rescalings(draft.commands, cluster), *window_warnings(skipped)))
        ),
        nodes=before_and_after(cluster, moves, {name for each in draft.classes for name in each.targets}),
        classes=tuple(draft.classes),
        verified=options.verify,
        placed=placed,
        freed=draft.freed and with_holders(draft.freed, skipped),
    )
    return Round(plan, tuple(_held_to(request.seen_outages, command) for command in draft.commands))


def _rescalings(commands: list[Command], cluster: Cluster) -> list[str]:
    autoscalers = Autoscalers(cluster)
    return [
        f"{each.move.workload} can only move by a surge, and may stay larger for it: {why}."
        for each in commands
        if each.move.method is Method.SURGE and (why := autoscalers.raised_by_extra(each.pod))
    ]


def _held_to(seen_outages: frozenset[str] | None, command: Command) -> Command:
    """The look just before its eviction refuses an outage that the person was not shown."""
    terms = command.candidate.terms
    if seen_outages is None or command.move.workload in seen_outages or not terms.options.allow_outage:
        return command
    terms = terms._replace(options=replace(terms.options, allow_outage=False))
    return replace(command, candidate=replace(command.candidate, terms=terms))


def usage_needs(policy: Policy) -> tuple[bool, tuple[str, ...]]:
    """Whether the policy reads metrics.k8s.io, and its Prometheus queries."""
    sources = [
        each.args.metrics_utilization
        for profile in policy.profiles
        for each in profile.balance
        if issubclass(each.plugin, LowNodeUtilization) and each.args.metrics_utilization
    ]
    return any(not each.query for each in sources), tuple(dict.fromkeys(each.query for each in sources if each.query))


def _run(draft: Draft, policy: Policy, stand_ins: _StandIns, progress: Progress) -> None:
    guards: list[tuple[str, Guard]] = []
    steps = list(_steps(draft, policy, stand_ins, guards))
    if not steps:
        draft.notes.append("The policy enables no strategy.")
    for step in steps:
        guards += [(step.planner.strategy, guard) for guard in call(step.planner.strategy, _prepare, step)]
    draft.place_pending()
    schedulers, idle = _schedulers(draft), list[str]()
    for strategy, point, planner in steps:
        progress(planner.strategy, planner.profile)
        before = len(draft.commands), len(draft.notes)
        call(planner.strategy, getattr(strategy, point), planner)
        if before == (len(draft.commands), len(draft.notes)):
            if why := _why_none_moved(draft, planner):
                planner.note(why)
            else:
                idle.append(planner.strategy)
        draft.warnings += autoscaler_conflicts(planner.strategy, draft.cluster)
        draft.notes += unread_node_pools(planner.strategy, draft.cluster)
        for profile in schedulers:
            draft.warnings += scheduler_conflicts(
                planner.strategy, strategy.args, profile, steered=planner.options.steer
            )
    if idle:
        pods = sum(len(draft.offered[node.key]) for node in draft.nodes)
        among = f"{count(pods, 'pod')} on {count(len(draft.nodes), 'node')}"
        draft.notes.append(f"{', '.join(dict.fromkeys(idle))}: nothing to do among {among}")


def _caveats(draft: Draft, skipped: Sequence[Skip]) -> Iterator[str]:
    if sampled := len({skip.pod for skip in skipped if skip.cause is Cause.SAMPLING}):
        yield (
            f"Landings are uncertain for {count(sampled, 'pod')} because kube-scheduler scores only a sample of the "
            "nodes. With --steer, trimtab chooses each landing."
        )
    causes = {skip.cause for skip in skipped} | {LACKING.get(each.move.no_surge) for each in draft.commands}
    if draft.validator.options.surge and not draft.cluster.all("Deployment"):
        causes.add(Cause.NO_DEPLOYMENTS)
    yield from (note for cause, note in NOTES.items() if cause in causes)
    if draft.validator.engine.assumed and draft.validator.options.verify and len(draft.nodes) > 1:
        yield "Landings assume kube-scheduler's default profile. If yours differs, pass --scheduler-config."


def _schedulers(draft: Draft) -> list[ProfileConfig]:
    """The profiles that schedule pods which could be evicted."""
    engine, options = draft.validator.engine, draft.validator.options
    names = {pod.scheduler_name for pods in draft.offered.values() for pod in pods.values() if not is_daemon(pod)}
    if engine.assumed and names & options.own_schedulers:
        names.add(DEFAULT_SCHEDULER)
    return [profile for profile in engine.config.profiles if profile.name in names]


def _steps(draft: Draft, policy: Policy, stand_ins: _StandIns, guards: list[tuple[str, Guard]]) -> Iterator[_Step]:
    def start(each: Configured) -> Any:
        return call(each.plugin.name, stand_ins.get(each.plugin, each.plugin), each.args)

    scratch = scratch_volumes(policy)
    for point in ("deschedule", "balance"):
        for profile in policy.profiles:
            filters = tuple((each.plugin.name, start(each).filter) for each in profile.filter)
            filters += ((WINDOW, outside_window),) if policy.heeds_windows else ()
            later = tuple((each.plugin.name, start(each).pre_eviction_filter) for each in profile.pre_eviction_filter)
            options, marks = options_of(profile, draft.validator.options), marks_of(profile)
            for each in getattr(profile, point):
                terms = Terms(each.plugin.name, filters, later, guards, options, draft.node_selector, marks, scratch)
                yield _Step(start(each), point, Planner(draft, profile.name, terms))


def _prepare(step: _Step) -> list[Guard]:
    guards = list(step.strategy.prepare(step.planner) or ())
    if not all(isinstance(guard, Guard) for guard in guards):
        raise PluginError(step.strategy.name, "prepare must return guards")
    return guards


def _why_none_moved(draft: Draft, planner: Planner) -> str | None:
    own = (planner.profile, planner.strategy)
    codes = Counter(skip.code for skip in draft.skips.values() if (skip.profile, skip.strategy) == own)
    if not codes:
        return None
    reasons = ", ".join(f"{number:,} {code}" for code, number in codes.most_common())
    return f"wanted {count(codes.total(), 'pod')} and moves none ({reasons})"
