"""The interceptor's record: an Event for each eviction that it lets through, and metrics for every answer."""

from collections import OrderedDict

from prometheus_client import Counter, Gauge, Histogram

from trimtab.cluster.state import Cluster
from trimtab.descheduling.interception.verdicts import Outcome, Verdict
from trimtab.live.events import EventWriter, reference
from trimtab.live.logs import Log
from trimtab.live.server import new_registry
from trimtab.objects.pod import Pod

CONTROLLER = "trimtab.interceptor"
_KNOWN_EVICTORS = ("karpenter", "cluster-autoscaler", "descheduler")
_EVICTORS = (*_KNOWN_EVICTORS, "controller", "user")
_UNJUDGED = (Outcome.PAUSED, Outcome.STALE, Outcome.OVERLOADED, Outcome.ERROR)
_WARNINGS = (Outcome.UNPROTECTED, Outcome.TIMED_OUT, Outcome.STALE, Outcome.OVERLOADED, Outcome.ERROR)
_MOST_REMEMBERED = 10_000
_log = Log(__name__)


def evictor_kind(username: str) -> str:
    """One of a few words, since a label must not take whatever a request says."""
    known = next((name for name in _KNOWN_EVICTORS if name in username.rpartition(":")[2]), None)
    return known or ("controller" if username.startswith("system:") else "user")


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = new_registry()

        def gauge(name: str, text: str) -> Gauge:
            return Gauge(f"trimtab_interceptor_{name}", text, registry=registry)

        by = ("evictor", "outcome")
        self.evictions = Counter(
            "trimtab_interceptor_evictions", "Evictions let through, each counted once.", by, registry=registry
        )
        self.holds = Counter("trimtab_interceptor_holds", "Requests answered with 429.", by, registry=registry)
        self.errors = Counter("trimtab_interceptor_errors", "Failures to keep the state.", registry=registry)
        self.held_seconds = Histogram(
            "trimtab_interceptor_held_seconds",
            "How long an eviction was put off, of those that were.",
            buckets=(1, 5, 10, 20, 30, 60, 120, 300, 600),
            registry=registry,
        )
        self.answer_seconds = Histogram(
            "trimtab_interceptor_answer_seconds",
            "The time to answer a request.",
            buckets=(0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1, 2.5, 5, 10),
            registry=registry,
        )
        self.released = gauge("released_pods", "Pods that are released while their replacement starts.")
        self.protecting = gauge("protecting", "0 while every eviction passes for lack of a fresh view or state.")
        self.paused = gauge("paused", "1 after trimtab pause --interceptor.")
        self.dry_run = gauge("dry_run", "1 under --dry-run.")
        for evictor in _EVICTORS:  # so that the first increase shows as one
            for outcome in Outcome:
                (self.evictions if Verdict(outcome).allows else self.holds).labels(evictor, outcome)


class Record:
    def __init__(self, cluster: Cluster, metrics: Metrics, events: EventWriter) -> None:
        self._cluster, self._metrics, self._events = cluster, metrics, events
        self._unjudged: OrderedDict[tuple[str, Outcome], None] = OrderedDict()  # the ledger cannot tell these

    def note(self, pod: Pod | None, username: str, verdict: Verdict, answer_seconds: float) -> None:
        metrics, labels, evictor = self._metrics, (evictor_kind(username), verdict.outcome), username[:253]
        metrics.answer_seconds.observe(answer_seconds)
        if not verdict.allows:
            metrics.holds.labels(*labels).inc()
            _log.debug("Holding an eviction", pod=pod and pod.key, evictor=evictor, why=verdict.why)
        elif not (pod and self._is_repeat(pod, verdict)):
            metrics.evictions.labels(*labels).inc()
            if verdict.seconds:
                metrics.held_seconds.observe(verdict.seconds)
            if pod and verdict.outcome is not Outcome.IGNORED:
                self._write(pod, evictor, verdict)

    def _is_repeat(self, pod: Pod, verdict: Verdict) -> bool:
        if verdict.outcome not in _UNJUDGED:
            return verdict.is_repeat
        if (key := (pod.uid, verdict.outcome)) in self._unjudged:
            return True
        self._unjudged[key] = None
        if len(self._unjudged) > _MOST_REMEMBERED:
            self._unjudged.popitem(last=False)
        return False

    def _write(self, pod: Pod, evictor: str, verdict: Verdict) -> None:
        seconds, about = f"{verdict.seconds:.0f}", reference(pod.key, pod.uid)
        workload = self._cluster.workload_of(pod)
        owner = (workload and workload.controller) or pod.controller
        top = owner and reference(f"{pod.namespace}/{owner.name}", owner.uid, owner.kind, owner.api_version)
        facts = {"pod": pod.key, "pod-uid": pod.uid, "from": pod.node_name, "evictor": evictor}
        facts |= {"outcome": verdict.outcome.value, "seconds": seconds}
        held = f" after {seconds} s" if verdict.seconds else ""
        self._events.record(
            top or about,
            f"Eviction{verdict.outcome.title().replace('_', '')}",
            "Intercept",
            f"Let {evictor or 'somebody'} evict {pod.name} from {pod.node_name}{held}: {verdict.why}",
            warning=verdict.outcome in _WARNINGS,
            related=about,
            annotations={f"trimtab.io/{key}": value for key, value in facts.items()},
        )
        say = _log.debug if verdict.outcome is Outcome.SPARED else _log.info
        say("Allowed an eviction", pod=pod.key, evictor=evictor, outcome=verdict.outcome.value, why=verdict.why)
