"""Has trimtab's descheduler stopped evicting, and for which workloads and nodes?"""

from dataclasses import replace
from datetime import datetime

from trimtab.formats.text import safe
from trimtab.sentinel.manifest import Check, verdict
from trimtab.sentinel.observations import BrakeView, ClusterView, Observations
from trimtab.sentinel.thresholds import Thresholds
from trimtab.sentinel.wording import moment, some, span

_MOST_NAMED = 20


def brake(seen: Observations, now: datetime, limits: Thresholds) -> Check | None:
    if (found := _best_view(seen, now, limits)) is None:
        return None
    named = (("workloads", found.workloads), ("nodes", found.nodes))
    parts = [
        f"the brake is set ({found.reason}), so nothing is evicted" if found.reason else "the brake is not set",
        *(f"{kind}: {some(names, most=_MOST_NAMED)}" for kind, names in named if names),
        found.detail,
    ]
    is_set = bool(found.reason)
    return verdict("brake", is_set, safe("; ".join(filter(None, parts))), int(is_set), 0)


def _best_view(seen: Observations, now: datetime, limits: Thresholds) -> BrakeView | None:
    """The ConfigMap is the brake itself. The metrics are as of the last cycle, and only its leader's say it is set."""
    if seen.cluster and seen.cluster.brake:
        return seen.cluster.brake
    metrics = seen.metrics
    views = [each.brake for each in metrics.readings if each.brake and each.working] if metrics else []
    if metrics and views and not metrics.failures:
        return max(views, key=lambda view: bool(view.reason))
    return _from_events(seen.cluster, now, limits) if seen.cluster else None


def _from_events(cluster: ClusterView, now: datetime, limits: Thresholds) -> BrakeView | None:
    """Each cycle that finds it set says so again, and no Event tells of its release."""
    if cluster.brake_event is None:
        return None
    time, view = cluster.brake_event
    if now - time > limits.stall_after:
        return BrakeView(detail=f"no Event has said so for {span(now - time)}")
    if any(each.outcome == "evicted" and each.time > time + limits.cycle_gap for each in cluster.events or ()):
        return BrakeView(detail=f"pods have been evicted since {moment(time)}, when an Event last said so")
    return replace(view, detail=f"an Event said so at {moment(time)}")
