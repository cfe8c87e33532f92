"""Whose disruptions an audit could see, so that it claims no more than that."""

from datetime import datetime
from typing import NamedTuple

from trimtab.sentinel.disruptions.record import Known, Period, gaps
from trimtab.sentinel.wording import moment, some, span

MAY_MISS = "this audit may miss disruptions"
LEFT_BEHIND = (
    "those of deschedulers, Karpenter, Cluster Autoscaler, the interceptor, schedulers, taints and kubelets while"
    " their Events last, and others, such as kubectl drain's, only until the pod is gone"
)


class Coverage(NamedTuple):
    complete: bool
    notes: list[str]


def coverage(known: Known, last_look: datetime | None, now: datetime) -> Coverage:
    """It is complete if `watch` has followed the pods ever since the audit before."""
    missed = gaps(known.followed, last_look, now) if last_look else None
    if missed == []:
        return Coverage(True, [])
    if known.problem:
        when = f"the pods are not followed ({known.problem}), so it sees"
    elif not any(each.until >= (last_look or now) for each in known.followed):
        when = "only `sentinel watch` follows the pods, so it sees"
    elif missed:
        when = f"the pods were not followed {some([describe(each) for each in missed])}; of that time it sees"
    else:
        when = f"the pods are followed since {moment(max(known.followed).since)}; of the time before it sees"
    return Coverage(False, [f"{MAY_MISS}: {when} {LEFT_BEHIND}"])


def describe(gap: Period) -> str:
    return f"from {moment(gap.since)} to {moment(gap.until)} ({span(gap.until - gap.since)})"
