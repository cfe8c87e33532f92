"""Names the actor of a disruption from what programs have said of its pod."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from trimtab.sentinel.disruptions.record import Disruption, Evidence, Kind

KARPENTER, CLUSTER_AUTOSCALER = "karpenter", "cluster-autoscaler"
TAINT_CONTROLLER, KUBELET = "taint-eviction-controller", "kubelet"
# Cluster Autoscaler tries for two minutes after its Event, and the interceptor repeats a warning after five.
BEARS_FOR = timedelta(minutes=6)


class Statement(NamedTuple):
    """An Event that says who took a pod, or set out to."""

    uid: str  # the pod's
    pod: str
    time: datetime
    actor: str
    reason: str = ""
    kind: Kind = Kind.EVICTION
    evidence: Evidence = Evidence.EVENT
    node: str = ""
    workload: str = ""
    strategy: str = ""
    certain: bool = True  # False if it is written beforehand, so that a budget may yet refuse
    withdrawn: bool = False  # the actor has given up
    held: timedelta = timedelta()  # by the interceptor


def standing(statements: Iterable[Statement]) -> list[Statement]:
    """Of one pod's statements, those that their authors have not taken back, oldest first."""
    kept: list[Statement] = []
    for each in sorted(statements, key=lambda each: (each.time, each.withdrawn)):
        kept = [other for other in kept if other.actor != each.actor] if each.withdrawn else [*kept, each]
    return kept


def named(disruption: Disruption, statements: Iterable[Statement]) -> Disruption:
    """The interceptor knows best who asked, and that program's own Event knows why."""
    bearing = [
        each
        for each in standing(statements)
        if each.kind is disruption.kind and abs(each.time - disruption.time) <= BEARS_FOR
    ]
    for each in sorted(bearing, key=lambda each: (each.evidence.weight, each.certain)):
        disruption = _with(disruption, each)
    return disruption


def _with(old: Disruption, said: Statement) -> Disruption:
    new = replace(old, node=old.node or said.node, workload=old.workload or said.workload)
    if said.evidence.weight >= old.evidence.weight:
        new = replace(new, actor=said.actor, evidence=said.evidence)
    if said.evidence is Evidence.EVENT:
        return replace(new, program=said.actor, reason=said.reason or old.reason, strategy=said.strategy)
    surged_at = old.surged_at or (old.time - said.held if said.held and not old.witnessed else None)
    return replace(new, reason=old.reason if old.program else said.reason, surged_at=surged_at)
