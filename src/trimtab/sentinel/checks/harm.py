"""Did a disruption leave a workload short of pods?"""

import dataclasses
from collections.abc import Callable, Sequence
from datetime import datetime

from msgspec.structs import replace

from trimtab.sentinel.disruptions.record import UNKNOWN, Disruption
from trimtab.sentinel.manifest import Affected, Check, verdict
from trimtab.sentinel.observations import ClusterView, Workload, merged
from trimtab.sentinel.replacements import SKEW, as_event, by_workload, not_made_good, rounds_of
from trimtab.sentinel.state import Harm, State
from trimtab.sentinel.thresholds import Thresholds
from trimtab.sentinel.wording import counted, moment, some, span

_IN_FULL, _BY_NAME = 5, 20


def remember(state: State, cluster: ClusterView, judged: Sequence[Disruption], now: datetime) -> None:
    """An eviction is held against its workload until it is made good, however long its Event lasts, and never after."""
    # A pod that was broken is no loss, and a surge's replacement is older than its eviction.
    lost = (each for each in judged if each.was_ready is not False)
    dated = (dataclasses.replace(as_event(each), time=each.surged_at or each.time) for each in lost)
    evictions, before = by_workload(dated), state.harmed
    state.harmed, state.recovered = {}, {key: time for key, time in state.recovered.items() if key in evictions}
    for key in sorted((evictions.keys() | before.keys()) & cluster.workloads.keys()):
        workload, settled = cluster.workloads[key], state.recovered.get(key)
        events = [event for event in evictions.get(key, ()) if settled is None or event.time > settled]
        if not (workload.pending or workload.ready < workload.desired):
            # The pods may have been listed just before the latest eviction.
            if times := [event.time for event in events if event.time < now - SKEW]:
                state.recovered[key] = max(times)
        elif rounds := not_made_good(workload, _with_expired(before.get(key), rounds_of(events))):
            actors = tuple(sorted({actor for each in rounds for actor in each.actors}))
            state.harmed[key] = Harm(rounds[0].first, rounds[-1].last, merged(each.evicted for each in rounds), actors)


def _with_expired(known: Harm | None, rounds: list[Harm]) -> list[Harm]:
    if known is None or (rounds and rounds[0].first <= known.first):
        return rounds
    if rounds and rounds[0].first <= known.last:
        return [replace(rounds[0], first=known.first), *rounds[1:]]
    return [known, *rounds]


def harm(state: State, cluster: ClusterView, now: datetime, limits: Thresholds, scope: str) -> Check:
    deadline = now - limits.harm_after
    overdue = {key: h for key, h in state.harmed.items() if _overdue(cluster.workloads[key], h, deadline)}
    found = worst_first(
        [replace(cluster.workloads[key].affected(h.first, h.evicted), actors=h.actors) for key, h in overdue.items()]
    )
    detail = listed(found, _shortfall) or f"no disruption {scope} left a workload short of pods"
    detail += f" (allowed: {span(limits.harm_after)})"
    strategies = {name: count for name, count in merged(h.evicted for h in overdue.values()).items() if name}
    return verdict("harm", bool(found), detail, len(found), 0, strategies, found)


def _overdue(workload: Workload, evictions: Harm, deadline: datetime) -> bool:
    """A young pod may belong to a later eviction or a scale-up, and gets its own time to start."""
    if workload.unready_since and workload.unready_since <= deadline and evictions.first <= deadline:
        return True
    return evictions.last <= deadline and workload.pods < workload.desired


def worst_first(found: Sequence[Affected]) -> list[Affected]:
    def badness(each: Affected) -> tuple[float, float, int, str]:
        offline = each.down_seconds or 0
        return each.ready / max(each.desired, 1), -offline, each.ready - each.desired, each.name

    return sorted(found, key=badness)


def listed(found: Sequence[Affected], sentence: Callable[[Affected], str]) -> str:
    text = some([sentence(each) for each in found], "; ", _IN_FULL)
    dead = [each.name for each in found[_IN_FULL:] if not each.ready]
    return f"{text}, {len(dead)} of them with no Ready pod: {some(dead, most=_BY_NAME)}" if dead else text


def _shortfall(each: Affected) -> str:
    by = some([actor for actor in each.actors if actor != UNKNOWN])
    return (
        f"{each.name} has {each.ready} of {counted(each.desired, 'pod')} Ready"
        f" and {each.pending} Pending after a disruption{by and f' by {by}'} at {moment(each.evicted_at)}"
    )
