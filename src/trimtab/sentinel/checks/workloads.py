"""Do the evictions hurt the workloads that they hit?"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

from trimtab.sentinel.event_counting import by_strategy, cycles_of
from trimtab.sentinel.manifest import Check, verdict
from trimtab.sentinel.observations import ClusterView, EvictionEvent, Workload, total, workload_key
from trimtab.sentinel.state import Harm, State
from trimtab.sentinel.thresholds import Thresholds
from trimtab.sentinel.wording import counted, moment, some, span


def churn(cluster: ClusterView, now: datetime, limits: Thresholds) -> Check:
    recent = _by_workload(event for event in cluster.events or () if event.time > now - limits.churn_window)
    churning = {
        key: by_strategy(events)
        for key, events in recent.items()
        if key in cluster.workloads and _churns(cluster.workloads[key], events, limits)
    }
    found = [
        f"{cluster.workloads[key].name} ({counted(cluster.workloads[key].desired, 'pod')})"
        f" was evicted {total(churning[key])} times"
        for key in sorted(churning, key=lambda key: (-total(churning[key]), key))
    ]
    detail = some(found, "; ") or "no workload was evicted again and again"
    detail += f" in the last {span(limits.churn_window)} (alerts at {limits.churn_evictions})"
    most = max(map(total, churning.values()), default=0)
    return verdict("churn", bool(churning), detail, most, limits.churn_evictions, _merged(churning.values()))


def _churns(workload: Workload, events: Sequence[EvictionEvent], limits: Thresholds) -> bool:
    """Moving many pods of a large workload once each is rebalancing. It is churn when the moves do not last."""
    evictions = sum(event.count for event in events)
    if evictions < limits.churn_evictions:
        return False
    if evictions > max(workload.desired, workload.pods):
        return True
    return len(cycles_of(events, limits.cycle_gap)) >= limits.churn_evictions and any(
        _came_back(workload, event) for event in events
    )


def _came_back(workload: Workload, event: EvictionEvent) -> bool:
    created = workload.newest_on.get(event.node or "")
    return created is not None and created >= event.time.replace(microsecond=0)


def remember_harm(state: State, cluster: ClusterView) -> None:
    """Keep every evicted workload until it is whole again, however long its Events last."""
    evicted = dict(state.harmed)
    for key, events in _by_workload(cluster.events or ()).items():
        times = [event.time for event in events] + ([evicted[key].first] if key in evicted else [])
        evicted[key] = Harm(min(times), max(times), by_strategy(events))
    state.harmed = {
        key: harm
        for key, harm in evicted.items()
        if (workload := cluster.workloads.get(key)) and (workload.pending or workload.ready < workload.desired)
    }


def harm(state: State, cluster: ClusterView, now: datetime, limits: Thresholds) -> Check:
    deadline = now - limits.harm_after
    overdue = {key: h for key, h in sorted(state.harmed.items()) if _overdue(cluster.workloads[key], h, deadline)}
    found = [_shortfall(cluster.workloads[key], evictions) for key, evictions in overdue.items()]
    detail = f"{some(found, '; ') or 'no evicted workload is short of pods'} (allowed: {span(limits.harm_after)})"
    return verdict("harm", bool(overdue), detail, len(overdue), 0, _merged(h.evicted for h in overdue.values()))


def _overdue(workload: Workload, evictions: Harm, deadline: datetime) -> bool:
    """A young pod may belong to a later eviction or a scale-up, and gets its own time to start."""
    if workload.unready_since and workload.unready_since <= deadline and evictions.first <= deadline:
        return True
    return evictions.last <= deadline and (workload.pods < workload.desired or workload.unready_since is None)


def _shortfall(workload: Workload, evictions: Harm) -> str:
    return (
        f"{workload.name} has {workload.ready} of {counted(workload.desired, 'pod')} Ready"
        f" and {workload.pending} Pending after an eviction at {moment(evictions.first)}"
    )


def _by_workload(events: Iterable[EvictionEvent]) -> dict[str, list[EvictionEvent]]:
    grouped = defaultdict(list)
    for event in events:
        if event.outcome == "evicted":
            grouped[workload_key(event.pod)].append(event)
    return grouped


def _merged(counts: Iterable[dict[str, int]]) -> dict[str, int]:
    return dict(sum(map(Counter, counts), Counter[str]()))
