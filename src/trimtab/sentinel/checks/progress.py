"""Can the sentinel see a descheduler at all, and is that descheduler still running its strategies?"""

from collections.abc import Sequence
from datetime import datetime

from trimtab.formats.text import safe
from trimtab.sentinel.manifest import Check, Status, verdict
from trimtab.sentinel.observations import MetricsView, Observations
from trimtab.sentinel.state import Process
from trimtab.sentinel.thresholds import Thresholds
from trimtab.sentinel.wording import counted, moment, some, span


def blind_spots(metrics: MetricsView) -> Sequence[str]:
    """Why the metrics cannot be counted; empty if they can."""
    if metrics.failures:
        return metrics.failures
    if not metrics.readings:
        return ["no descheduler metrics were found"]
    if not any(reading.working for reading in metrics.readings):
        return [
            f"no cycle and no eviction shows at {some([reading.address for reading in metrics.readings])}: that is a"
            " standby replica, or a descheduler that has not run yet. Give --metrics-url a name that resolves to"
            " every replica, such as a headless Service"
        ]
    return []


def blind(seen: Observations) -> Check | None:
    problems = list(blind_spots(seen.metrics)) if seen.metrics else []
    if seen.cluster_failure:
        problems.append(f"cannot read the cluster: {seen.cluster_failure}")
    if problems:
        return Check("blind", Status.UNKNOWN, safe(some(problems, "; ")))
    if seen.metrics:
        working = sum(reading.working for reading in seen.metrics.readings)
        detail = f"read {counted(len(seen.metrics.readings), 'replica')}, {working} at work"
        return Check("blind", Status.NOMINAL, detail)
    if seen.cluster and seen.cluster.events is not None:
        return Check("blind", Status.NOMINAL, f"read {counted(len(seen.cluster.events), 'eviction Event')}")
    return None


def stall(present: Sequence[Process], known: Sequence[Process], now: datetime, limits: Thresholds) -> Check | None:
    """Judged on the process that finished a cycle last, since a former leader keeps its old counts."""
    if all(process.cycles is None for process in present):
        return None
    cycling = [process for process in known if process.cycles is not None]
    latest = max(cycling, key=lambda process: (process.progressed, process.idle_cycles))
    quiet, limit = now - latest.progressed, limits.stall_after
    if quiet <= limit and latest.idle_cycles > limits.max_idle_cycles:
        detail = (
            f"{counted(latest.idle_cycles, 'cycle')} in a row ran no strategy (limit {limits.max_idle_cycles});"
            " a descheduler skips its cycle when, for one, fewer than two nodes are Ready and match its nodeSelector"
        )
        return verdict("stall", True, detail, latest.idle_cycles, limits.max_idle_cycles)
    detail = (
        f"the cycle count has stood at {latest.cycles} for at least {span(quiet)}, since {moment(latest.progressed)}"
    )
    if not latest.cycles and latest.started and latest.started > latest.progressed:
        detail += f", through restarts: the last was at {moment(latest.started)}"
    return verdict(
        "stall", quiet > limit, f"{detail} (limit {span(limit)})", quiet.total_seconds(), limit.total_seconds()
    )
