"""Is one workload evicted again and again?"""

from collections.abc import Sequence
from datetime import datetime

from trimtab.sentinel.event_counting import by_strategy, cycles_of
from trimtab.sentinel.manifest import Check, verdict
from trimtab.sentinel.observations import ClusterView, EvictionEvent, Workload, merged, total
from trimtab.sentinel.replacements import by_workload
from trimtab.sentinel.thresholds import Thresholds
from trimtab.sentinel.wording import counted, some, span


def churn(cluster: ClusterView, now: datetime, limits: Thresholds) -> Check:
    chosen = (event for event in cluster.events or () if not _drains(event, cluster))
    recent = by_workload(event for event in chosen if event.time > now - limits.churn_window)
    churning = {
        key: by_strategy(events)
        for key, events in recent.items()
        if key in cluster.workloads and _churns(cluster.workloads[key], events, limits)
    }
    found = sorted(
        (cluster.workloads[key].affected(min(e.time for e in recent[key]), churning[key]) for key in churning),
        key=lambda each: (-each.evictions, each.name),
    )
    told = [f"{each.name} ({counted(each.desired, 'pod')}) was evicted {each.evictions} times" for each in found]
    detail = some(told, "; ") or "no workload was evicted again and again"
    detail += f" in the last {span(limits.churn_window)} (alerts at {limits.churn_evictions})"
    most = max(map(total, churning.values()), default=0)
    return verdict("churn", bool(churning), detail, most, limits.churn_evictions, merged(churning.values()), found)


def _drains(event: EvictionEvent, cluster: ClusterView) -> bool:
    """That pod had to go. Other strategies count, since emptying nodes that an autoscaler puts back is churn."""
    return event.strategy == "RemovePodsViolatingNodeTaints" and event.node in cluster.retired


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
