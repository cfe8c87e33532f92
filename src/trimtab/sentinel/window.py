"""The busiest window of evictions since the last audit. A storm need not end as an audit is made."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta

from trimtab.sentinel.state import Peak, State, Stretch


def slide(state: State, counted: datetime | None, now: datetime, window: timedelta) -> None:
    """Try the windows that end after the last count, and forget what no later one can hold.

    Stretches end at a count, so the busiest window either ends now or starts where a stretch does.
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
