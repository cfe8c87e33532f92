"""Counts from eviction Events, for a descheduler that leaves no metrics behind."""

import zlib
from collections import Counter, deque
from collections.abc import Container, Iterable, Sequence
from datetime import datetime, timedelta

from trimtab.sentinel.observations import Counts, EvictionEvent
from trimtab.sentinel.state import Burst, EventMark, Peak, State, Stretch
from trimtab.sentinel.thresholds import Thresholds
from trimtab.sentinel.wording import span

# Events are written in the background, so one can appear after a later one has been counted.
_LATENESS = timedelta(minutes=5)
_USUAL_LIFETIME = timedelta(hours=1)


def count_events(state: State, events: Sequence[EvictionEvent], now: datetime, limits: Thresholds) -> None:
    """Add the Events that no audit has counted to the state."""
    tally = state.tally
    fresh = {event.uid: count for event in events if (count := _uncounted(event, state.events)) > 0}
    for event in events:
        if event.uid in fresh:
            tally.counts += Counts(**{event.outcome: {event.strategy: fresh[event.uid]}})
    for cycle in cycles_of(events, limits.cycle_gap):
        if any(event.uid in fresh for event in cycle):
            tally.add_burst(Burst(by_strategy(cycle), 1))
    _date(state, events, now)
    _find_peak(state, events, fresh, now, limits.window)
    state.events = _mark(events, state.events, now)


def uncounted(
    events: Sequence[EvictionEvent], mark: EventMark | None, now: datetime
) -> tuple[list[EvictionEvent], EventMark]:
    """With the mark that has them counted."""
    return [event for event in events if _uncounted(event, mark) > 0], _mark(events, mark, now)


def cycles_of(events: Iterable[EvictionEvent], gap: timedelta) -> list[list[EvictionEvent]]:
    """Successful evictions, split wherever they pause: Events do not say which cycle they belong to."""
    cycles: list[list[EvictionEvent]] = []
    for event in sorted((e for e in events if e.outcome == "evicted"), key=lambda e: e.time):
        if not cycles or event.time - cycles[-1][-1].time > gap:
            cycles.append([])
        cycles[-1].append(event)
    return cycles


def by_strategy(events: Iterable[EvictionEvent]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for event in events:
        counts[event.strategy] += event.count
    return dict(counts)


def _digest(event: EvictionEvent) -> str:
    return f"{zlib.crc32(event.uid.encode()):x}"


def _uncounted(event: EvictionEvent, mark: EventMark | None) -> int:
    if mark is None:
        return event.count
    if _digest(event) in mark.seen:
        return event.count - mark.seen[_digest(event)]
    if event.time < mark.horizon:
        return 0
    return event.count - ((event.first_time or event.time) < mark.horizon)


def _mark(events: Sequence[EvictionEvent], before: EventMark | None, now: datetime) -> EventMark:
    horizon = now - _LATENESS if before is None else max(now - _LATENESS, before.horizon)
    return EventMark(horizon, {_digest(e): e.count for e in events if e.time >= horizon or e.count > 1})


def _date(state: State, events: Sequence[EvictionEvent], now: datetime) -> None:
    if state.events is None or state.counted is None:
        state.tally.note("counts are of all the eviction Events that the cluster still holds")
        if events:
            state.tally.reach_back(min(event.first_time or event.time for event in events))
        return
    state.tally.reach_back(state.counted)
    if now - state.counted > _USUAL_LIFETIME:
        state.tally.note(f"the last count was {span(now - state.counted)} ago, and Events usually expire after 1h")


def _find_peak(
    state: State, events: Sequence[EvictionEvent], fresh: Container[str], now: datetime, window: timedelta
) -> None:
    """Events carry their own times, so each window is exact. One that holds nothing new was judged before."""
    evictions = sorted((event for event in events if event.outcome == "evicted"), key=lambda event: event.time)
    inside: deque[EvictionEvent] = deque()
    counts: Counter[str] = Counter()
    news = 0
    for event in evictions:
        inside.append(event)
        counts[event.strategy] += event.count
        news += event.uid in fresh
        while inside[0].time <= event.time - window:
            gone = inside.popleft()
            counts[gone.strategy] -= gone.count
            news -= gone.uid in fresh
        if news:
            state.tally.add_peak(Peak(dict(+counts), event.time))
    latest = by_strategy(event for event in evictions if event.time > now - window)
    state.tally.add_peak(Peak(latest, now))
    state.recent = [Stretch(now, now, latest)] if latest else []
