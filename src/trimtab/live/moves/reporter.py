"""Tells what happened to each pod, three ways: a log line, an Event and a metric."""

from collections.abc import Mapping, Sequence
from logging import DEBUG
from typing import Any

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.attempts import Attempt, Moved
from trimtab.descheduling.cycle.flight import Flight, Result
from trimtab.descheduling.cycle.observer import Observer
from trimtab.descheduling.plan import Code, Confidence, Halt, Move, Plan, Skip
from trimtab.descheduling.wording import duration
from trimtab.live.events import EventWriter, reference
from trimtab.live.logs import Log
from trimtab.live.moves.evictions import Failure
from trimtab.live.moves.metrics import BACKGROUND, DRY_RUN, ERROR, SUCCESS, Metrics
from trimtab.live.state.store import Store
from trimtab.objects.pod import Pod

CONTROLLER = "trimtab.descheduler"
_MOST_NAMED = 20
_API_VERSIONS = {"ReplicaSet": "apps/v1", "StatefulSet": "apps/v1", "Job": "batch/v1", "ReplicationController": "v1"}
_HARMFUL = (Code.OUTAGE, Code.NO_REPLACEMENT)
_log = Log(__name__)


class Reporter(Observer):
    def __init__(self, metrics: Metrics, events: EventWriter, writes_events: bool = True) -> None:
        self.metrics, self._events, self.writes_events = metrics, events, writes_events
        self.store: Store | None = None
        self.cluster: Cluster | None = None

    def first_plan(self, plan: Plan) -> None:
        self.metrics.nodes.labels("underused").set(len(plan.underused))
        self.metrics.nodes.labels("overused").set(len(plan.overused))
        for note in plan.notes:
            _log.info("Note", detail=note)
        for warning in plan.warnings:
            _log.warning("Plan", detail=warning)

    def skipped(self, skips: Sequence[Skip]) -> None:
        """There can be tens of thousands, and the webhook waits meanwhile."""
        self.metrics.count_skips(skips)
        for skip in [skip for skip in skips if skip.code in _HARMFUL][:_MOST_NAMED]:
            _log.info("Pod stays, since evicting it would do harm", pod=skip.pod, code=skip.code, detail=skip.detail)
        for skip in skips if _log.isEnabledFor(DEBUG) else ():
            _log.debug("Pod stays", pod=skip.pod, strategy=skip.strategy, code=skip.code, detail=skip.detail)

    def bad_windows(self, skips: Sequence[Skip], pods: Mapping[str, Pod]) -> None:
        """On one pod of each workload, where its team will look."""
        for skip in {skip.workload: skip for skip in skips if skip.code == Code.BAD_WINDOW}.values():
            if self.writes_events and (pod := pods.get(skip.pod)):
                note = f"this pod is never moved: {skip.detail}"
                self._events.record(reference(pod.key, pod.uid), skip.code, "Descheduling", note, warning=True)

    def would_evict(self, move: Move) -> None:
        self.metrics.count_eviction(move, DRY_RUN)
        _log.info("Evicted pod in dry run mode", **_fields(move), round=move.round)
        if move.outage:
            _log.warning("That eviction would be an outage", pod=move.pod, detail=move.harm)

    def evacuating(self, move: Move) -> None:
        self.metrics.count_eviction(move, BACKGROUND)
        _log.info("Eviction goes on in the background", **_fields(move))

    def evicted(self, move: Move) -> None:
        self.metrics.count_eviction(move, SUCCESS)
        _log.info("Evicted pod", **_fields(move))
        expected = f"expected on {move.to} ({move.confidence})" if move.to else "no node expected"
        note = f"pod eviction from {move.source} node by trimtab: owner {move.workload}, {expected}: {move.reason}"
        self._record(move, move.strategy, "Descheduled", note, warning=False)
        if self.cluster and (workload := _workload_of(move, self.cluster)):
            # Not the action Descheduled, by which those who count evictions know the pod's Event.
            note = f"trimtab evicted {move.pod} from {move.source}, {expected}. {move.strategy}: {move.reason}"
            self._events.record(workload, "PodMoved", "Moving", note, related=reference(move.pod, move.uid))
        if move.outage:
            _log.warning("Evicted a pod at the cost of an outage", pod=move.pod, detail=move.harm)
            self._record(move, "OutageAccepted", "Evicting", f"evicted from {move.source}, although {move.harm}")

    def failed(self, move: Move, failure: Failure, with_event: bool) -> None:
        self.metrics.count_eviction(move, ERROR)
        self.metrics.errors.labels(failure.cause).inc()
        _log.warning(
            "Eviction failed", pod=move.pod, strategy=move.strategy, cause=failure.cause, error=failure.message
        )
        if with_event:
            note = f"pod eviction from {move.source} node by trimtab failed: {failure.message}"
            self._record(move, "EvictionFailed", "Descheduled", note)

    def landed(self, move: Move, replacement: Pod) -> None:
        if move.certainty is Confidence.UNVERIFIED:
            result = "unverified"
        else:
            result = "predicted" if replacement.node_name in (move.to, *move.among) else "elsewhere"
        self.metrics.landings.labels(result).inc()
        _log.info(
            "Replacement landed", pod=move.pod, replacement=replacement.key, node=replacement.node_name, result=result
        )

    def missed(self, move: Move, replacement: Pod, why: str) -> None:
        self.metrics.landings.labels("missed").inc()
        _log.warning("Landing missed", pod=move.pod, replacement=replacement.key, expected=move.to, detail=why)
        self._record(
            move, "LandingMissed", "Landed", f"{move.workload} is left alone for a while: {why}", about=replacement
        )

    def ended(self, flight: Flight) -> None:
        move = flight.move
        if flight.surges:
            self.surged(move, completed=flight.retired, why=flight.why)
        if flight.result is Result.FAILED:
            self.unrecovered(move, flight.replacement, flight.why)
        elif flight.result is Result.MOOT and flight.unwanted:
            _log.info("The replacement is no longer wanted", pod=move.pod, detail=flight.why)

    def unrecovered(self, move: Move, replacement: Pod | None, why: str) -> None:
        self.metrics.unrecovered.inc()
        _log.warning("Workload did not recover; leaving it alone", workload=move.workload, pod=move.pod, detail=why)
        note = f"{move.workload} is left alone for a while: {why}"
        self._record(move, "ReplacementNotReady", "Recovering", note, about=replacement)

    def failed_later(self, move: Attempt | Moved, why: str) -> None:
        self.metrics.unrecovered.inc()
        _log.warning("Workload did not recover; leaving it alone", workload=move.workload, pod=move.pod, detail=why)
        note, facts = f"{move.workload} is left alone for a while: {why}", {"trimtab.io/workload": move.workload}
        regarding = reference(move.pod, move.uid)
        self._events.record(regarding, "ReplacementNotReady", "Recovering", note, warning=True, annotations=facts)

    def proving(self, flight: Flight) -> None:
        _log.info("Waiting for the replacement to stay Ready", pod=flight.move.pod, wait=duration(flight.proof))

    def left(self, move: Move) -> None:
        _log.info("The pod is leaving by another program's doing", pod=move.pod)

    def waiting_for(self, claim: Attempt) -> None:
        _log.info("Waiting for another run's move", pod=claim.pod, workload=claim.workload)

    def released(self, move: Move) -> None:
        _log.info("Released pod for a surge", **_fields(move))
        note = f"a replacement starts beside this pod, which is evicted once that is Ready: {move.reason}"
        self._record(move, "SurgeStarted", "Surging", note, warning=False)

    def surged(self, move: Move, *, completed: bool, why: str) -> None:
        self.metrics.surges.labels("completed" if completed else "rolled_back").inc()
        if not completed:
            _log.warning("Undoing a surge", pod=move.pod, detail=why)
            self._record(move, "SurgeUndone", "Surging", f"this pod stays, and its replacement is deleted: {why}")

    def steered(self, move: Move, replacement: Pod, *, gated: bool, was_on: bool) -> None:
        result = "not_called" if not gated else "landed" if replacement.node_name == move.to else "missed"
        self.metrics.steered.labels(result).inc()
        if result != "landed" and was_on:
            why = f"{replacement.key} was bound to {replacement.node_name}, not {move.to}"
            why = why if gated else f"the webhook was not called for {replacement.key}"
            _log.warning("Steering is off for this cycle; going on with predicted moves", detail=why)
            self._record(move, "SteeringFailed", "Steering", why, about=replacement)

    def braked(self, halt: Halt) -> None:
        self.metrics.show_brake(halt)
        workloads, nodes = ",".join(halt.workloads), ",".join(halt.nodes[:_MOST_NAMED])
        _log.error("The brake is set", reason=halt.reason, workloads=workloads, nodes=nodes, detail=halt.detail)
        if self.writes_events and (store := self.store):
            facts = {
                "trimtab.io/reason": str(halt.reason),
                "trimtab.io/workloads": workloads,
                "trimtab.io/nodes": nodes,
            }
            regarding = reference(store.key, store.uid, "ConfigMap")
            self._events.record(regarding, "BrakeSet", "Braking", str(halt), warning=True, annotations=facts)

    def _record(
        self, move: Move, reason: str, action: str, note: str, warning: bool = True, about: Pod | None = None
    ) -> None:
        regarding = reference(about.key, about.uid) if about else reference(move.pod, move.uid)
        facts = {"workload": move.workload, "from": move.source, "to": move.to or ""}
        annotations = {f"trimtab.io/{name}": value for name, value in facts.items()}
        self._events.record(regarding, reason, action, note, warning=warning, annotations=annotations)


def _workload_of(move: Move, cluster: Cluster) -> dict[str, str] | None:
    """`kubectl describe` finds an object's Events by its UID. The pod may be gone by now."""
    namespace, kind, name = move.workload.split("/", 2)
    own = (each for kind in _API_VERSIONS for each in cluster.all(kind).values() if each.uid == move.owner_uid)
    if (controller := next(own, None)) and not controller.controller:
        return reference(controller.key, controller.uid, controller.kind, _API_VERSIONS[controller.kind])
    pod = cluster.pods.get(move.pod)
    owner = controller.controller if controller else pod and pod.controller
    if owner and (owner.kind, owner.name) == (kind, name):
        return reference(f"{namespace}/{name}", owner.uid, kind, owner.api_version)
    return reference(f"{namespace}/{name}", move.owner_uid, kind, "") if move.owner_uid else None


def _fields(move: Move) -> dict[str, Any]:
    return {
        "pod": move.pod,
        "workload": move.workload,
        "strategy": move.strategy,
        "profile": move.profile,
        "node": move.source,
        "to": move.to,
        "confidence": move.confidence,
        "reason": move.reason,
    }
