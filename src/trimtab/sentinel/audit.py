"""Judging: observations, the previous state and the time in; a manifest and the next state out. No clock, no I/O."""

from collections import Counter
from copy import deepcopy
from datetime import UTC, datetime

from msgspec.structs import replace

from trimtab.sentinel.checks import balance, brake, churn, evictions, harm, outage, progress
from trimtab.sentinel.counting import count_readings
from trimtab.sentinel.disruptions.coverage import coverage
from trimtab.sentinel.disruptions.record import Evidence
from trimtab.sentinel.event_counting import count_events, uncounted
from trimtab.sentinel.manifest import Check, Manifest, Status, overall, severity_of
from trimtab.sentinel.observations import ClusterView, MetricsView, Observations, total
from trimtab.sentinel.replacements import SKEW, as_event
from trimtab.sentinel.state import Process, State, Tally, new_state
from trimtab.sentinel.thresholds import Thresholds
from trimtab.sentinel.wording import ranked, shares, some

_DEFAULTS = Thresholds()


def judge(
    seen: Observations,
    previous: State | None,
    now: datetime,
    limits: Thresholds = _DEFAULTS,
    cluster_name: str = "kubernetes",
) -> tuple[Manifest, State]:
    """One audit. If it cannot count, the counters stay as they were, so the next audit misses nothing."""
    state = deepcopy(previous) if previous else new_state()
    manifest = _empty(cluster_name, now)
    braking = brake.brake(seen, now, limits)
    checks = [progress.blind(seen), braking]
    notes: list[str] = []
    processes = _count(state, seen, now, limits)
    if processes is not None:
        manifest = _with_counts(manifest, state)
        notes += _notes(state.tally)
        checks += _close_tally(state, processes, now, limits, notes)
    if seen.cluster:
        manifest = _with_balance(manifest, seen.cluster)
        checks += _cluster_checks(state, seen.cluster, now, limits, notes, bool(braking and braking.value))
        manifest, harms = _disruptions(manifest, state, seen.cluster, now, limits, notes)
        checks += harms
    made = [check for check in checks if check] or [Check("blind", Status.UNKNOWN, "there is nothing to check")]
    return with_checks(replace(manifest, notes=tuple(notes)), *made), state


def observe(metrics: MetricsView, previous: State, now: datetime, limits: Thresholds) -> State:
    """A scrape between audits. What it counts is reported by the next audit."""
    state = deepcopy(previous)
    _count_metrics(state, metrics, now, limits)
    return state


def with_checks(manifest: Manifest, *added: Check) -> Manifest:
    checks = (*manifest.checks, *(replace(check, severity=severity_of(check.name)) for check in added))
    behind: Counter[str] = sum((Counter(check.strategies) for check in checks), Counter())
    return replace(manifest, checks=checks, status=overall(checks), degraded_strategies=tuple(ranked(behind)))


def unknown(check: Check, cluster_name: str, now: datetime) -> Manifest:
    """The manifest of an audit that could not be made."""
    return with_checks(_empty(cluster_name, now), check)


def _empty(cluster_name: str, now: datetime) -> Manifest:
    time = now.astimezone(UTC).replace(microsecond=0)
    return Manifest(status=Status.UNKNOWN, cluster_name=cluster_name, audit_timestamp=time)


def _count(state: State, seen: Observations, now: datetime, limits: Thresholds) -> list[Process] | None:
    """Count from metrics if they were asked for, else from Events, never from both. None: could not count."""
    if seen.metrics:
        return None if progress.blind_spots(seen.metrics) else _count_metrics(state, seen.metrics, now, limits)
    if seen.cluster and seen.cluster.events is not None:
        count_events(state, seen.cluster.events, now, limits)
        return []
    return None


def _count_metrics(state: State, metrics: MetricsView, now: datetime, limits: Thresholds) -> list[Process]:
    for time, readings in metrics.earlier:
        count_readings(state, readings, time, limits)
    return count_readings(state, metrics.readings, now, limits)


def _with_counts(manifest: Manifest, state: State) -> Manifest:
    counts, since = state.tally.counts, state.tally.since
    return replace(
        manifest,
        pods_evicted=total(counts.evicted),
        eviction_errors=total(counts.errors),
        error_rate_percent=evictions.error_rate(counts),
        strategy_runs=state.tally.cycles,
        limit_refusals=total(counts.refusals),
        dry_run_evictions=total(counts.dry_runs),
        evictions_by_strategy={strategy: counts.evicted[strategy] for strategy in ranked(counts.evicted)},
        first_audit=state.counted is None,
        counted_since=since.astimezone(UTC).replace(microsecond=0) if since else None,
    )


def _with_balance(manifest: Manifest, cluster: ClusterView) -> Manifest:
    nodes = cluster.utilization
    return replace(
        manifest,
        underused_nodes=len(nodes.under) if nodes else None,
        overused_nodes=len(nodes.over) if nodes else None,
        pool_spreads={pool.name: round(pool.spread, 1) for pool in cluster.pools},
    )


def _notes(tally: Tally) -> list[str]:
    notes = list(tally.notes)
    if tally.counts.unrecognised:
        notes.append(f"evictions with a result that is not known were left out: {shares(tally.counts.unrecognised)}")
    return notes


def _close_tally(
    state: State, processes: list[Process], now: datetime, limits: Thresholds, notes: list[str]
) -> list[Check | None]:
    tally = state.tally
    state.audits += 1
    state.throttled = state.throttled + 1 if tally.counts.refusals else 0
    velocity = evictions.velocity(state, now, limits)
    if velocity is None:
        notes.append("velocity is not judged: the totals reach back before the window")
    checks = [
        evictions.burst(tally, limits),
        velocity,
        evictions.errors(tally.counts, limits),
        progress.stall(processes, state.processes, now, limits),
        evictions.throttled(state, limits),
    ]
    state.tally, state.counted = Tally(), now
    return checks


def _cluster_checks(
    state: State, cluster: ClusterView, now: datetime, limits: Thresholds, notes: list[str], braked: bool
) -> list[Check | None]:
    notes += cluster.notes
    checks = [balance.imbalance(cluster.pools, limits)]
    if nodes := cluster.utilization:
        balance.remember(state, nodes, limits)
        thresholds = balance.thresholds(state, nodes, limits)
        if thresholds is None:
            notes.append(f"{balance.describe(nodes)}; it is too early to say whether that persists")
        if braked:
            notes.append("rebalancing_stall is not judged while the brake is set")
        checks += [thresholds, None if braked else balance.rebalancing_stall(state, nodes, limits)]
    return (
        [*checks, churn.churn(cluster, now, limits)] if cluster.events is not None and _shows_harm(cluster) else checks
    )


def _shows_harm(cluster: ClusterView) -> bool:
    if cluster.events or cluster.disruptions:
        return bool(cluster.workloads) or any(each.witnessed or each.outages for each in cluster.disruptions)
    return cluster.events is not None


def _disruptions(
    manifest: Manifest, state: State, cluster: ClusterView, now: datetime, limits: Thresholds, notes: list[str]
) -> tuple[Manifest, list[Check]]:
    if not _shows_harm(cluster):
        notes.append("churn, harm and outage are not judged: the dump lacks either Events or workloads")
        return manifest, []
    seen, state.looked = coverage(cluster.known, state.looked, now), now
    notes[:0] = seen.notes
    if cluster.events is None:
        notes.append("the dump has no Events, so only its pods tell of disruptions")
    # The Event that names an actor comes a moment after the deed.
    ripe = [e for e in cluster.disruptions if e.time < now - SKEW or e.evidence not in (Evidence.NONE, Evidence.NODE)]
    fresh, state.disruptions = uncounted([as_event(each) for each in ripe], state.disruptions, now)
    actors = Counter(each.actor for each in fresh)
    manifest = replace(manifest, disruptions_by_actor=dict(actors.most_common()), saw_every_disruption=seen.complete)
    judged = [each for each in cluster.disruptions if each.is_by(limits.actor or ())]
    scope = f"by {some(limits.actor, ' or ')}" if limits.actor else "by anybody"
    if not seen.complete:
        scope = f"{scope} that is still to be seen".removeprefix("by anybody ")
    harm.remember(state, cluster, judged, now)
    return manifest, [harm.harm(state, cluster, now, limits, scope), outage.outage(state, cluster, judged, now, scope)]
