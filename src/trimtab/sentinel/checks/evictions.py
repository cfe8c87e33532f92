"""Is the descheduler evicting too much, failing, or held back by its limits?"""

from datetime import datetime

from trimtab.sentinel.manifest import Check, verdict
from trimtab.sentinel.observations import Counts, total
from trimtab.sentinel.state import Peak, State, Tally
from trimtab.sentinel.thresholds import Thresholds
from trimtab.sentinel.wording import counted, moment, shares, span


def burst(tally: Tally, limits: Thresholds) -> Check | None:
    limit, worst = limits.max_evictions, tally.worst
    if worst is None:
        # Evictions without a burst are the lifetime totals of a version that does not count cycles.
        return None if tally.counts.evicted else verdict("burst", False, f"no evictions (limit {limit})", 0, limit)
    evictions = counted(total(worst.evicted), "eviction")
    if worst.cycles is None:
        seen = f"{evictions} between two scrapes, taken as one cycle because this version does not count cycles"
    elif worst.cycles == 1:
        seen = f"{evictions} in one cycle"
    else:
        seen = f"a mean of {worst.mean:.1f} evictions a cycle, {total(worst.evicted)} in {worst.cycles} cycles"
    detail = f"{seen} (limit {limit}): {shares(worst.evicted)}"
    return verdict("burst", worst.mean > limit, detail, worst.mean, limit, worst.evicted)


def velocity(state: State, now: datetime, limits: Thresholds) -> Check | None:
    limit = limits.max_evictions_per_window
    peak = state.tally.peak or Peak({}, now)
    count, window = total(peak.evicted), span(limits.window)
    if state.tally.undated and count <= limit:
        return None
    when = f"the last {window}" if peak.until == now else f"the {window} up to {moment(peak.until)}"
    detail = f"{counted(count, 'eviction')} in {when} (limit {limit})"
    if peak.estimated:
        detail = f"about {detail}, taking the rate between two scrapes as even"
    return verdict("velocity", count > limit, detail + _from(peak.evicted), count, limit, peak.evicted)


def errors(counts: Counts, limits: Thresholds) -> Check:
    limit = 0 if limits.alert_on_any_error else limits.max_errors
    count = total(counts.errors)
    detail = f"{counted(count, 'failed eviction')} (limit {limit}), {error_rate(counts):g}% of attempts"
    return verdict("errors", count > limit, detail + _from(counts.errors), count, limit, counts.errors)


def error_rate(counts: Counts) -> float:
    failed = total(counts.errors)
    return round(100 * failed / (failed + total(counts.evicted)), 2) if failed else 0.0


def throttled(state: State, limits: Thresholds) -> Check | None:
    needed, refusals = limits.throttled_audits, state.tally.counts.refusals
    if state.audits < needed:
        return None
    detail = "limits refused no evictions"
    if refusals:
        detail = (
            f"limits refused {counted(total(refusals), 'eviction')}, and some in {counted(state.throttled, 'audit')}"
            f" in a row (alerts at {needed}){_from(refusals)}"
        )
    return verdict("throttled", state.throttled >= needed, detail, state.throttled, needed, refusals)


def _from(strategies: dict[str, int]) -> str:
    return f": {shares(strategies)}" if strategies else ""
