"""What became of a workload after its evictions, read from the times on its pods.

Nothing links a pod to the eviction that caused it, so the first pods created after an eviction count as its
replacements. Where the pods that could tell are gone, nothing is claimed.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta

from trimtab.sentinel.disruptions.record import Disruption
from trimtab.sentinel.event_counting import by_strategy, cycles_of
from trimtab.sentinel.observations import EvictionEvent, Member, Workload, total, workload_key
from trimtab.sentinel.state import Harm

# An Event is written after its eviction and by another clock, and a pod's times are cut to the second.
SKEW = timedelta(seconds=5)
# A StatefulSet replaces a pod only once it has ended, so evictions this close cannot be told apart by their pods.
_PROMPTLY = timedelta(minutes=5)


def as_event(found: Disruption) -> EvictionEvent:
    return EvictionEvent(found.id, found.pod, found.time, found.strategy, actor=found.actor)


def by_workload(events: Iterable[EvictionEvent]) -> dict[str, list[EvictionEvent]]:
    grouped = defaultdict(list)
    for event in events:
        if event.outcome == "evicted":
            grouped[workload_key(event.pod)].append(event)
    return grouped


def rounds_of(events: Iterable[EvictionEvent]) -> list[Harm]:
    """One workload's evictions in groups, oldest first."""
    return [
        Harm(each[0].time, each[-1].time, by_strategy(each), tuple(sorted({event.actor for event in each})))
        for each in cycles_of(events, _PROMPTLY)
    ]


def not_made_good(workload: Workload, rounds: Sequence[Harm]) -> list[Harm]:
    """The rounds with a replacement that has not come up, or was never created."""
    found, later_are_open = [], True
    for index in reversed(range(len(rounds))):
        owed = min(total(rounds[index].evicted), workload.desired)
        pods = _created_for(workload, rounds, index)[:owed]
        # A replacement that is missing may have been evicted in its turn, and replaced then.
        if any(not pod.came_up for pod in pods) or (len(pods) < owed and later_are_open):
            found.append(rounds[index])
        else:
            later_are_open = False
    return found[::-1]


def last_outage(workload: Workload, pods: Sequence[Member], rounds: Sequence[Harm]) -> Harm | None:
    """The last round that left none of `pods` Ready. They are the workload's, and those of its other revisions."""
    if len(workload.members) < workload.pods:  # manifests written by hand have no times
        return None
    for index, evictions in reversed(list(enumerate(rounds))):
        old = [pod for pod in workload.members if pod.created < evictions.first - SKEW]
        needed = workload.desired - len(old)
        new = [pod for pod in _created_for(workload, rounds, index) if pod.created <= evictions.last + _PROMPTLY]
        accounted_for = len(new) >= needed or len(old) + len(new) == len(workload.members)
        if 0 < needed <= total(evictions.evicted) and accounted_for and not any(_served(p, evictions) for p in pods):
            return evictions
    return None


def _created_for(workload: Workload, rounds: Sequence[Harm], index: int) -> list[Member]:
    pods = [pod for pod in workload.members if pod.created >= rounds[index].first - SKEW]
    return [pod for pod in pods if index + 1 == len(rounds) or pod.created < rounds[index + 1].first - SKEW]


def _served(pod: Member, evictions: Harm) -> bool:
    """Whether it may have been Ready at the last eviction. A failed probe since then has overwritten its time."""
    end = evictions.last
    if not pod.came_up:
        return False
    if pod.created < evictions.first - SKEW or (pod.ready_since and pod.ready_since <= end):
        return True
    return pod.created < end - SKEW and not (pod.ready_since and pod.ready_since <= end + _PROMPTLY)
