"""What the programs that take pods write in their Events."""

import math
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from trimtab.sentinel.disruptions.actors import CLUSTER_AUTOSCALER, KARPENTER, KUBELET, TAINT_CONTROLLER, Statement
from trimtab.sentinel.disruptions.record import UNKNOWN, Evidence, Kind
from trimtab.sentinel.observations import EvictionEvent

INTERCEPTOR = "trimtab.interceptor"
REASONS = ("Evicted", "Disrupted", "ScaleDown", "ScaleDownFailed", "Preempted", "TaintManagerEviction")
_LONGEST_HOLD = 86_400


class Told(NamedTuple):
    """An Event, in whichever API it came."""

    author: str
    reason: str
    text: str
    time: datetime
    about: str  # namespace/name
    kind: str
    uid: str
    host: str
    facts: Mapping[str, str]


def of_descheduler(told: Told, eviction: EvictionEvent) -> Statement:
    is_ours = told.author == "trimtab.descheduler" or " by trimtab" in told.text
    why = told.text.partition("): ")[2] or told.text.partition("no node expected: ")[2]
    return Statement(
        told.uid,
        told.about,
        told.time,
        "trimtab" if is_ours else "descheduler",
        f"{eviction.strategy}: {why}" if why else eviction.strategy,
        node=eviction.node or "",
        workload=_workload(told.facts.get("trimtab.io/workload", "")),
        strategy=eviction.strategy,
    )


def of_others(told: Told) -> Statement | None:
    """A reason counts only from its author: a kubelet and Karpenter both say `Evicted`."""
    if told.author == INTERCEPTOR:
        return _of_interceptor(told)
    if told.kind not in ("Pod", ""):
        return None
    said = Statement(told.uid, told.about, told.time, told.author or UNKNOWN, told.text)
    match told.author, told.reason:
        case "karpenter", "Evicted":
            return said._replace(actor=KARPENTER, reason=told.text.removeprefix("Evicted pod:").strip())
        case "karpenter", "Disrupted":
            return said._replace(actor=KARPENTER, reason="deleted at its node's terminationGracePeriod")
        case "cluster-autoscaler", "ScaleDown" | "ScaleDownFailed":
            gave_up = told.reason == "ScaleDownFailed"
            return said._replace(actor=CLUSTER_AUTOSCALER, reason="scale-down", certain=False, withdrawn=gave_up)
        case "kubelet", "Evicted" if told.text.startswith("The node "):  # and not for exceeding a limit of its own
            return said._replace(actor=KUBELET, kind=Kind.PRESSURE, node=told.host)
        case _, "Preempted" if told.text.startswith("Preempted by"):
            return said._replace(kind=Kind.PREEMPTION, node=told.text.partition(" on node ")[2])
        case _, "TaintManagerEviction" if told.text.startswith("Marking"):
            return said._replace(actor=TAINT_CONTROLLER, kind=Kind.TAINT, reason="", certain=False)
    return None


def _of_interceptor(told: Told) -> Statement | None:
    pod, uid, node, user, outcome, seconds = (
        told.facts.get(f"trimtab.io/{name}", "") for name in ("pod", "pod-uid", "from", "evictor", "outcome", "seconds")
    )
    if not (pod and uid and user and outcome):
        return None
    namespace, _, name = told.about.partition("/")
    said = Statement(uid, pod, told.time, user, f"the interceptor let it through: {outcome}", node=node, certain=False)
    workload = _workload(f"{namespace}/{told.kind}/{name}")
    return said._replace(evidence=Evidence.INTERCEPTOR, workload=workload, held=_held(seconds))


def _workload(name: str) -> str:
    parts = name.split("/")
    return name if len(parts) == 3 and all(parts) else ""


def _held(text: str) -> timedelta:
    try:
        seconds = float(text)
    except ValueError:
        return timedelta()
    return timedelta(seconds=seconds if math.isfinite(seconds) and 0 < seconds < _LONGEST_HOLD else 0)
