"""Did a disruption leave a workload or a Service with no Ready pod?"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from trimtab.sentinel.checks.harm import listed, worst_first
from trimtab.sentinel.disruptions.record import Disruption, Downtime
from trimtab.sentinel.manifest import Affected, Check, verdict
from trimtab.sentinel.observations import ClusterView, workload_key
from trimtab.sentinel.state import State
from trimtab.sentinel.wording import cause, moment, some, span, to_the_second

_Spell = tuple[Disruption, Downtime]


def outage(state: State, cluster: ClusterView, judged: Sequence[Disruption], now: datetime, scope: str) -> Check:
    """Fires while a service is offline, and once more when it is back, even if no audit saw it down."""
    told = {*state.told, *(each.id for each in judged if _was_told_before_records(each, state))}
    news = [each for each in judged if each.outages and each.id not in told]
    over = told | {each.id for each in news if not each.still_down}
    state.told, state.outages = sorted(each.id for each in cluster.disruptions if each.id in over), {}
    state.down = [each for each in cluster.disruptions if each.still_down]
    spells: dict[str, list[_Spell]] = defaultdict(list)
    for each in news:
        own = [outage for outage in each.outages if outage.subject == each.workload]
        for downtime in own or each.outages:
            spells[downtime.subject].append((each, downtime))
    found = worst_first([_affected(each, cluster, now) for each in spells.values()])
    detail = listed(found, lambda each: _sentence(spells[each.name]))
    detail = detail or f"no disruption {scope} left a service without a Ready pod"
    strategies = Counter(each.strategy for each in news if each.strategy)
    return verdict("outage", bool(found), detail, len(found), 0, strategies, found)


def _was_told_before_records(found: Disruption, state: State) -> bool:
    known = state.outages.get(workload_key(found.pod))
    return known is not None and known.over and found.time <= known.since


def _affected(spells: Sequence[_Spell], cluster: ClusterView, now: datetime) -> Affected:
    first, last = spells[0][0], spells[-1][1]
    workload = cluster.workloads.get(workload_key(spells[-1][0].pod))
    is_down = any(outage.until is None for _, outage in spells)
    seconds = sum(((outage.until or now) - each.time).total_seconds() for each, outage in spells)
    return Affected(
        last.subject,
        workload.desired if workload else 0,
        workload.ready if workload and not is_down else 0,
        workload.pending if workload else 0,
        len(spells),
        to_the_second(first.time),
        None if is_down or last.until is None else to_the_second(last.until),
        tuple(sorted({each.actor for each, _ in spells})),
        tuple(_services(spells)),
        round(max(seconds, 0), 1),
    )


def _services(spells: Sequence[_Spell]) -> list[str]:
    """Those that were down with a workload."""
    causes = [each for each, outage in spells if outage.subject == each.workload]
    return sorted({outage.subject for each in causes for outage in each.outages if outage.subject != each.workload})


def _sentence(spells: Sequence[_Spell]) -> str:
    each, outage = next((spell for spell in spells if spell[1].until is None), spells[-1])
    after = f"{cause(each.kind, each.actor)} at {moment(each.time)}"
    if outage.until is None:
        text = f"{outage.subject} has had no Ready pod since {after}"
    else:
        length = span(timedelta(seconds=math.ceil((outage.until - each.time).total_seconds())))
        length = length if each.witnessed and not outage.abandoned else f"up to {length}"
        text = f"{outage.subject} had no Ready pod for {length} after {after}"
        text += ", and is no longer wanted" if outage.abandoned else ""
    text += f" ({len(spells)} outages in all)" if len(spells) > 1 else ""
    return f"{text}, and with it {some(services)}" if (services := _services(spells)) else text
