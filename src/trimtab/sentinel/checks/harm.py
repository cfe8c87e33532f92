"""Did an eviction leave a workload short of pods, or with none?"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime

from msgspec.structs import replace

from trimtab.sentinel.manifest import Affected, Check, verdict
from trimtab.sentinel.observations import ClusterView, Member, Workload, merged
from trimtab.sentinel.replacements import SKEW, by_workload, last_outage, not_made_good, rounds_of
from trimtab.sentinel.state import Harm, Outage, State
from trimtab.sentinel.thresholds import Thresholds
from trimtab.sentinel.wording import counted, moment, some, span

# What these evict was not serving.
_OF_BROKEN_PODS = ("RemoveFailedPods", "RemovePodsHavingTooManyRestarts")
_IN_FULL, _BY_NAME = 5, 20


def remember(state: State, cluster: ClusterView, now: datetime) -> None:
    """An eviction is held against its workload until it is made good, however long its Event lasts, and never after."""
    evictions, before = by_workload(cluster.events or ()), state.harmed
    state.harmed, state.recovered = {}, {key: time for key, time in state.recovered.items() if key in evictions}
    for key in sorted((evictions.keys() | before.keys()) & cluster.workloads.keys()):
        workload, settled = cluster.workloads[key], state.recovered.get(key)
        events = [event for event in evictions.get(key, ()) if settled is None or event.time > settled]
        if not (workload.pending or workload.ready < workload.desired):
            # The pods may have been listed just before the latest eviction.
            if times := [event.time for event in events if event.time < now - SKEW]:
                state.recovered[key] = max(times)
        elif rounds := not_made_good(workload, _with_expired(before.get(key), rounds_of(events))):
            state.harmed[key] = Harm(rounds[0].first, rounds[-1].last, merged(each.evicted for each in rounds))


def _with_expired(known: Harm | None, rounds: list[Harm]) -> list[Harm]:
    if known is None or (rounds and rounds[0].first <= known.first):
        return rounds
    if rounds and rounds[0].first <= known.last:
        return [replace(rounds[0], first=known.first), *rounds[1:]]
    return [known, *rounds]


def harm(state: State, cluster: ClusterView, now: datetime, limits: Thresholds) -> Check:
    deadline = now - limits.harm_after
    overdue = {key: h for key, h in state.harmed.items() if _overdue(cluster.workloads[key], h, deadline)}
    found = _worst_first([cluster.workloads[key].affected(h.first, h.evicted) for key, h in overdue.items()])
    detail = _listed(found, _shortfall) or "no evicted workload is short of pods"
    detail += f" (allowed: {span(limits.harm_after)})"
    return verdict("harm", bool(found), detail, len(found), 0, merged(h.evicted for h in overdue.values()), found)


def _overdue(workload: Workload, evictions: Harm, deadline: datetime) -> bool:
    """A young pod may belong to a later eviction or a scale-up, and gets its own time to start."""
    if workload.unready_since and workload.unready_since <= deadline and evictions.first <= deadline:
        return True
    return evictions.last <= deadline and workload.pods < workload.desired


def outage(state: State, cluster: ClusterView) -> Check:
    """Fires while a service is offline, and once for an outage that began and ended between two audits."""
    pods, found, behind = _pods_by_name(cluster), [], []
    for key, each in _outages(state, cluster, pods).items():
        if not each.over:
            workload = cluster.workloads[key]
            back = min((pod.ready_since for pod in pods[workload.name] if pod.ready_since), default=None)
            found.append(replace(workload.affected(each.since, each.evicted), back_at=back))
            behind.append(each.evicted)
            state.outages[key] = replace(each, over=back is not None)
    found = _worst_first(found)
    detail = _listed(found, _downtime) or "no eviction left a service without a Ready pod"
    return verdict("outage", bool(found), detail, len(found), 0, merged(behind), found)


def _outages(state: State, cluster: ClusterView, pods: Mapping[str, Sequence[Member]]) -> dict[str, Outage]:
    """Adds the new ones to the state. One that is over stays while its Events do, so that it is told once."""
    evictions = by_workload(event for event in cluster.events or () if event.strategy not in _OF_BROKEN_PODS)
    state.outages = {
        key: each for key, each in state.outages.items() if key in (evictions if each.over else cluster.workloads)
    }
    for key, events in evictions.items():
        workload, known = cluster.workloads.get(key), state.outages.get(key)
        if workload and workload.service and (known is None or known.over):
            last = last_outage(workload, pods[workload.name], rounds_of(events))
            if last and (known is None or last.last > known.since):
                state.outages[key] = Outage(last.last, last.evicted)
    return dict(state.outages)


def _pods_by_name(cluster: ClusterView) -> dict[str, list[Member]]:
    """During a rollout, a Deployment serves from several ReplicaSets."""
    pods: dict[str, list[Member]] = defaultdict(list)
    for workload in cluster.workloads.values():
        pods[workload.name] += workload.members
    return pods


def _worst_first(found: Sequence[Affected]) -> list[Affected]:
    def badness(each: Affected) -> tuple[float, float, int, str]:
        offline = (each.back_at - each.evicted_at).total_seconds() if each.back_at else 0
        return each.ready / max(each.desired, 1), -offline, each.ready - each.desired, each.name

    return sorted(found, key=badness)


def _listed(found: Sequence[Affected], sentence: Callable[[Affected], str]) -> str:
    text = some([sentence(each) for each in found], "; ", _IN_FULL)
    dead = [each.name for each in found[_IN_FULL:] if not each.ready]
    return f"{text}, {len(dead)} of them with no Ready pod: {some(dead, most=_BY_NAME)}" if dead else text


def _shortfall(each: Affected) -> str:
    return (
        f"{each.name} has {each.ready} of {counted(each.desired, 'pod')} Ready"
        f" and {each.pending} Pending after an eviction at {moment(each.evicted_at)}"
    )


def _downtime(each: Affected) -> str:
    if each.back_at is None:
        return f"{each.name} has had no Ready pod since an eviction at {moment(each.evicted_at)}"
    length = span(each.back_at - each.evicted_at)
    return f"{each.name} had no Ready pod for up to {length} after an eviction at {moment(each.evicted_at)}"
