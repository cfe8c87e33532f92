"""Every check that one move must pass, shared by the planner and by the fresh look just before an eviction."""

from collections.abc import Iterable
from datetime import datetime

from trimtab.cluster.state import Cluster
from trimtab.descheduling.eligibility.availability import dearness, degraded, is_last_ready
from trimtab.descheduling.eligibility.budgets import budget_objection, spend_budget
from trimtab.descheduling.eligibility.owners import Owners
from trimtab.descheduling.eligibility.volumes import shared_claim
from trimtab.descheduling.goals import Permit
from trimtab.descheduling.landing.prediction import Forecast, Landing
from trimtab.descheduling.landing.replacement import replacement_of
from trimtab.descheduling.landing.surge import Surges
from trimtab.descheduling.landing.target import Target
from trimtab.descheduling.measures.nodes import ready_nodes
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.plan import Code, Confidence, Refusal
from trimtab.descheduling.planner.candidate import Candidate, Check
from trimtab.descheduling.planner.growth import Growth
from trimtab.descheduling.plugin import EvictionContext, call
from trimtab.descheduling.workloads import Return, has_known_controller, return_of
from trimtab.errors import PluginError
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine, Placement

OUTAGE = Refusal(
    Code.OUTAGE, "it is the only Ready pod of its workload, and --no-outage or the policy's noOutage applies"
)


class Validator:
    """Lives for one look at one cluster, which it changes: use it inside a trial."""

    def __init__(self, cluster: Cluster, engine: Engine, now: datetime, options: PlanOptions) -> None:
        self.cluster, self.engine, self.now, self.options = cluster, engine, now, options
        self.forecast = Forecast(cluster, engine, now, options)
        self._context = EvictionContext(cluster, now, options)
        self._owners = Owners(cluster, options)
        self._surges = Surges(cluster)
        self._growth = Growth(cluster, engine, now)

    def place_pending(self) -> list[Placement]:
        return self.forecast.pending.place_all()

    def dearness(self, pod: Pod) -> int:
        return dearness(pod, self.cluster)

    def filtered(self, pod: Pod, checks: Iterable[Check]) -> Refusal | None:
        for plugin, check in checks:
            answer = call(plugin, check, pod, self._context)
            if isinstance(answer, Refusal):
                return answer
            if isinstance(answer, str):
                return Refusal(Code.PROTECTED, answer)
            if answer is not None:
                raise PluginError(plugin, f"a filter returns a reason or None, not {answer!r}")
        return None

    def objection(self, candidate: Candidate) -> Refusal | None:
        """What speaks against evicting the pod now, wherever it would land."""
        pod, goal = candidate.pod, candidate.goal
        if refusal := self._from_node(candidate) or self._owners.objection(pod, goal) or self._from_volumes(pod):
            return refusal
        if why := candidate.terms.marks.objection(pod, goal, self.cluster):
            return Refusal(Code.PROTECTED, why)
        if why := call(candidate.terms.strategy, goal.obstacle, pod, self.cluster):
            return Refusal(Code.NO_GAIN, why)
        if not goal.is_worth(Permit.INTERRUPT) and (why := degraded(pod, self.cluster)):
            return Refusal(Code.UNAVAILABLE, why)
        refusal = self._from_budget(pod)
        if refusal and self.options.surge:
            why = self._surges.obstacle(pod)
            return _despite_surge(refusal, why) if why else None
        return refusal

    def carry_out(self, candidate: Candidate) -> Landing | Refusal:
        """Makes the move in the cluster, unless its landing or a pre-eviction filter speaks against it."""
        pod, cluster = candidate.pod, self.cluster
        with cluster.trial() as trial:
            result = self._replace(candidate)
            if isinstance(result, Refusal):
                return result
            if result.node and (new := replacement_of(pod, cluster)):
                if refusal := self._growth.objection(pod, new, candidate.goal):
                    return refusal
                if not pod.ready:  # nothing says that moving cures it, so no later move may count on it
                    cluster.put(new.changed(ready=False))
            trial.keep()
        if result.confidence in (Confidence.EXACT, Confidence.TIED) and result.replaced:
            return result if has_known_controller(pod) else result._replace(confidence=Confidence.ESTIMATED)
        return result

    def _replace(self, candidate: Candidate) -> Landing | Refusal:
        pod, cluster = candidate.pod, self.cluster
        returns = return_of(pod, cluster)
        target = candidate.target(cluster, self.now) if returns.is_scheduled else None
        if target and not candidate.may_strand and (refusal := target.hopeless()):
            return refusal
        if refusal := self.filtered(pod, candidate.terms.pre_eviction_filters):
            return refusal
        if not (target and self.options.surge):
            return self._evict(candidate, returns, target)
        if not (why := self._surges.obstacle(pod)):
            if isinstance(surged := self.forecast.surge(pod, target, candidate.to), Landing):
                return surged
            why = f"beside the old pod, {surged.detail}"
            if refusal := self._from_budget(pod):
                return _despite_surge(refusal, why)
        result = self._evict(candidate, returns, target)
        if isinstance(result, Landing):
            return result._replace(no_surge=why)
        return _despite_surge(result, why) if result.code == Code.OUTAGE else result

    def _evict(self, candidate: Candidate, returns: Return, target: Target | None) -> Landing | Refusal:
        pod, cluster = candidate.pod, self.cluster
        outage = is_last_ready(pod, cluster)
        with cluster.trial() as trial:
            if target:
                result = self.forecast.move(pod, returns, target, candidate.may_strand, candidate.to)
            else:
                result = self.forecast.take_off(pod, returns)
            if isinstance(result, Refusal):
                return result
            if outage and candidate.terms.options.no_outage:
                return OUTAGE
            spend_budget(pod, cluster)
            trial.keep()
        return result._replace(outage=outage)

    def may_surge(self, pod: Pod) -> bool:
        return self.options.surge and not self._surges.obstacle(pod)

    def _from_budget(self, pod: Pod) -> Refusal | None:
        detail = budget_objection(pod, self.cluster)
        return Refusal(Code.BUDGET, detail) if detail else None

    def _from_node(self, candidate: Candidate) -> Refusal | None:
        """Strategies keep a cycle's first view of the nodes, and a plan outlives its own."""
        row = self.cluster.columns.row_of.get(candidate.pod.node_name)
        if row is not None and ready_nodes(self.cluster, candidate.terms.node_selector)[row]:
            return None
        return Refusal(Code.PROTECTED, "its node is not Ready, or is outside the policy's nodeSelector")

    def _from_volumes(self, pod: Pod) -> Refusal | None:
        if pod.volumes.claims and return_of(pod, self.cluster).is_scheduled:
            why = shared_claim(pod, self.cluster)
            return Refusal(Code.SHARED_VOLUME, why) if why else None
        return None


def _despite_surge(refusal: Refusal, why: str) -> Refusal:
    return Refusal(refusal.code, f"{refusal.detail}; no surge: {why}", refusal.cause)
