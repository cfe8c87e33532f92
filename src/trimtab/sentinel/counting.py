"""Turns counters that run from a process's start into what happened since it was last seen.

A process is known by its start time, not its address: a Service shows the leader on one scrape and a standby on the
next, and a restart keeps the address. Within one process no series falls or vanishes, so sums by outcome and strategy
give the same differences as single series would, and keep the state small. A counter that falls under the same start
time is therefore old news, as from a Prometheus replica that lags, and the highest value seen stands.
"""

import heapq
from collections import Counter
from collections.abc import Container, Sequence
from datetime import datetime, timedelta

from trimtab.sentinel.observations import Counts, Reading
from trimtab.sentinel.state import Burst, Peak, Process, State, Stretch
from trimtab.sentinel.thresholds import Thresholds
from trimtab.sentinel.wording import moment

# The start time is derived from the boot time, which moves when the node's clock is corrected.
_START_JITTER = timedelta(seconds=2)
_PAST_PROCESSES = 8
_SERIES_KEPT = 200


def count_readings(state: State, readings: Sequence[Reading], now: datetime, limits: Thresholds) -> list[Process]:
    """Add what is new in the readings to the state. Returns the working processes."""
    known = state.processes
    present = []
    replaced: list[Process] = []
    addresses = {reading.address for reading in readings}
    for reading in _distinct(readings):
        before = _same_process(reading, known, addresses)
        if before is None:
            before, dated = _newcomer(state, reading, now, limits)
        else:
            replaced.append(before)
            dated = True
        present.append(_advance(state, before, reading, now, dated))
    anonymous = {process.address for process in present if process.started is None}
    past = [p for p in known if p not in replaced and (p.started or p.address not in anonymous)]
    state.processes = present + past[:_PAST_PROCESSES]
    slide(state, max((process.seen for process in known), default=None), now, limits.window)
    return present


def _distinct(readings: Sequence[Reading]) -> list[Reading]:
    """The working processes, once each even if two addresses lead to one."""
    kept: list[Reading] = []
    for reading in readings:
        if reading.working and not any(_twins(reading, other) for other in kept):
            kept.append(reading)
    return kept


def _twins(one: Reading, other: Reading) -> bool:
    same = (one.started, one.cycles, one.counts) == (other.started, other.cycles, other.counts)
    return same and (one.started is not None or one.address == other.address)


def _same_process(reading: Reading, known: Sequence[Process], addresses: Container[str]) -> Process | None:
    def lags_behind(process: Process) -> bool:
        """Not if the process answers elsewhere as well: two replicas can start in the same instant."""
        elsewhere = process.address != reading.address and process.address in addresses
        return bool(reading.started and process.started) and not elsewhere

    matches = [p for p in known if _same_start(reading, p) and (lags_behind(p) or not _fell(reading, p))]
    return max(matches, key=lambda process: (process.address == reading.address, process.seen), default=None)


def _same_start(reading: Reading, process: Process) -> bool:
    """Prometheus can lack the start time for a moment, which is no restart."""
    here = process.address == reading.address
    if reading.started is None or process.started is None:
        return here and (reading.started is None or reading.started <= process.seen)
    return abs(reading.started - process.started) <= (_START_JITTER if here else timedelta())


def _fell(reading: Reading, process: Process) -> bool:
    series = {} if reading.started else process.series
    return (
        bool(process.counts - reading.counts)
        or (reading.cycles or 0) < (process.cycles or 0)
        or any(reading.series.get(name, 0) < count for name, count in series.items())
    )


def _newcomer(state: State, reading: Reading, now: datetime, limits: Thresholds) -> tuple[Process, bool]:
    """The process as it was at its start, and whether its totals can be placed in time."""
    replaces = max((p.seen for p in state.processes if p.address == reading.address), default=None)
    start = reading.started or replaces
    started = f" at {moment(reading.started)}" if reading.started else ""
    if replaces:
        state.tally.note(f"{reading.address} restarted{started}; what it did just before that may not have been seen")
    else:
        state.tally.note(f"{reading.address} is new to the sentinel: its counts are totals since it started{started}")
    last = max(state.processes, key=lambda process: process.progressed, default=None)
    before = Process(reading.address, seen=min(start or now, now), progressed=now)
    if last and last.cycles is not None:
        # A restart is not progress. But a process that did end cycles may have ended more since it was last seen.
        took_over = before.seen if before.seen > last.seen else now  # a standby starts long before it leads
        unseen = max(took_over - last.seen, timedelta()) if last.cycles else timedelta()
        before.progressed, before.idle_cycles = min(last.progressed + unseen, now), last.idle_cycles
    if start is None:
        return before, False
    return before, start >= now - limits.window or (state.counted is not None and start >= state.counted)


def _advance(state: State, before: Process, reading: Reading, now: datetime, dated: bool) -> Process:
    new = reading.counts - before.counts
    cycles = None if reading.cycles is None else max(reading.cycles - (before.cycles or 0), 0)
    if _fell(reading, before):
        state.tally.note(f"the counters of {reading.address} stepped back with no restart; the highest seen stand")
        if not (new or cycles):
            _tally(state, new, cycles, before, now, dated)
            return before
    in_cycle = dict(Counter(before.open_cycle) + Counter(new.evicted))
    _tally(state, new, cycles, before, now, dated)
    if new.evicted and (cycles is not None or dated):
        state.tally.add_burst(Burst(in_cycle, None if cycles is None else max(cycles, 1)))
    worked = bool(new) or reading.strategy_runs > before.strategy_runs
    braked = reading.brake and reading.brake.reason  # such a cycle runs no strategy, and is no stall
    return Process(
        reading.address,
        seen=now,
        progressed=now if cycles else before.progressed,
        started=reading.started or before.started,
        counts=before.counts + new,
        cycles=before.cycles if cycles is None else (before.cycles or 0) + cycles,
        strategy_runs=max(reading.strategy_runs, before.strategy_runs),
        idle_cycles=0 if worked or braked else before.idle_cycles + (cycles or 0),
        open_cycle=in_cycle if cycles == 0 else {},
        series=dict(heapq.nlargest(_SERIES_KEPT, reading.series.items(), key=lambda item: item[1])),
    )


def _tally(state: State, new: Counts, cycles: int | None, before: Process, now: datetime, dated: bool) -> None:
    tally = state.tally
    tally.counts += new
    if cycles is not None:
        tally.cycles = (tally.cycles or 0) + cycles
    if dated or before.seen < now:
        tally.reach_back(before.seen)
    if not dated:
        tally.undated = True
    elif new.evicted:
        state.recent.append(Stretch(min(before.seen, now), now, new.evicted))


def slide(state: State, counted: datetime | None, now: datetime, window: timedelta) -> None:
    """Try the windows that end after the last count, and forget what no later one can hold.

    A storm need not end as an audit is made. Stretches end at a count, so the busiest window either ends now or
    starts where a stretch does.
    """
    ends = {stretch.since + window for stretch in state.recent}
    for end in [*sorted(end for end in ends if end < now and (counted is None or end > counted)), now]:
        state.tally.add_peak(_inside(state.recent, end - window, end))
    state.recent = [stretch for stretch in state.recent if stretch.until > now - window]


def _inside(stretches: Sequence[Stretch], start: datetime, end: datetime) -> Peak:
    inside: Counter[str] = Counter()
    estimated = False
    for stretch in stretches:
        if stretch.until > start and stretch.since <= end:
            length = stretch.until - stretch.since
            share = (min(stretch.until, end) - max(stretch.since, start)) / length if length else 1.0
            part = {strategy: round(count * share) for strategy, count in stretch.evicted.items()}
            estimated |= part != stretch.evicted
            inside.update(part)
    return Peak(dict(+inside), end, estimated)
