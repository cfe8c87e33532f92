"""Every check that one move must pass, shared by the planner and by the fresh look just before an eviction."""

from collections.abc import Collection, Iterable
from datetime import datetime

from trimtab.cluster.state import Cluster
from trimtab.descheduling.eligibility.budgets import budget_objection, is_only_spent, spend_budget
from trimtab.descheduling.eligibility.order import EVICT, is_opted_in
from trimtab.descheduling.eligibility.owners import Owners
from trimtab.descheduling.eligibility.volumes import shared_claim
from trimtab.descheduling.goals import Wait, Worth
from trimtab.descheduling.harm.autoscaling import Autoscalers
from trimtab.descheduling.harm.availability import Loss, Outage, degraded, importance, outage_of, stays
from trimtab.descheduling.harm.replacement import no_replacement
from trimtab.descheduling.landing.prediction import Forecast, Landing
from trimtab.descheduling.landing.replacement import replacement_of
from trimtab.descheduling.landing.target import Target
from trimtab.descheduling.measures.nodes import ready_nodes
from trimtab.descheduling.methods.surge import LACKING, Surges
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.plan import Code, Confidence, Method, Refusal
from trimtab.descheduling.planner.candidate import Candidate, Check
from trimtab.descheduling.planner.growth import Growth
from trimtab.descheduling.plugin import EvictionContext, call
from trimtab.descheduling.workloads import Return, has_known_controller, return_of
from trimtab.errors import PluginError
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine, Placement


class Validator:
    """Lives for one look at one cluster, which it changes: use it inside a trial."""

    def __init__(
        self, cluster: Cluster, engine: Engine, now: datetime, options: PlanOptions, leaving: Collection[str] = ()
    ) -> None:
        """`leaving` are the UIDs of pods that look Ready in this cluster, and are being moved."""
        self.cluster, self.engine, self.now, self.options = cluster, engine, now, options
        self.forecast = Forecast(cluster, engine, now, options)
        self._context = EvictionContext(cluster, now, options)
        self._owners = Owners(cluster, options)
        self._surges = Surges(cluster, options.may_patch_pods)
        self._autoscalers = Autoscalers(cluster)
        self.budgets = dict(cluster.budgets)  # before any is spent
        self._counts = (lambda pod: pod.uid not in leaving and stays(pod)) if leaving else stays
        self._growth = Growth(cluster, engine, now)

    def place_pending(self) -> list[Placement]:
        return self.forecast.pending.place_all()

    def importance(self, pod: Pod) -> int:
        return importance(pod, self.cluster)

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
        if why := candidate.terms.marks.objection(pod, goal, self.cluster, self.now):
            return Refusal(Code.PROTECTED, why)
        if (refusal := self._from_autoscaler(candidate)) and not self._may_surge(pod):
            return refusal
        if why := call(candidate.terms.strategy, goal.obstacle, pod, self.cluster):
            return Refusal(Code.NO_GAIN, why)
        if (refusal := self._from_lasting_harm(candidate)) and not self._may_surge(pod):
            return refusal
        if not goal.is_worth(Worth.INTERRUPT) and (why := degraded(pod, self.cluster)):
            return Refusal(Code.UNAVAILABLE, why)
        refusal = self._from_budget(pod)
        if refusal and self._wants_surge(pod):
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
        if result.confidence in (Confidence.EXACT, Confidence.TIED) and result.replaced and not result.steered:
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
        if target and candidate.goal.waits_for is Wait.NEW_NODE:
            why = "--no-surge forbids it" if self.options.surge is False else self._surges.obstacle(pod)
            return Refusal(Code.NO_FIT, why) if why else self.forecast.move(pod, Method.SURGE, target, may_strand=True)
        is_budgeted = candidate.goal.waits_for is Wait.OWN_NODE and cluster.budgets_for(pod)
        outage = None if is_budgeted else self.outage(pod)
        lasting = self._from_lasting_harm(candidate)
        if not (target and (self._wants_surge(pod, outage) or (lasting and self._may_surge(pod)))):
            return lasting or self._evict(candidate, returns, target, outage)
        if not (outage or lasting or self._needs_surge(pod)) and (why := self._autoscalers.raised_by_extra(pod)):
            refusal = self._from_budget(pod)
            return _despite_surge(refusal, why) if refusal else self._evict(candidate, returns, target, None, why)
        if not (why := self._surges.obstacle(pod)):
            if isinstance(surged := self.forecast.move(pod, Method.SURGE, target, to=candidate.to), Landing):
                return surged
            why = f"beside the old pod, {surged.detail}"
            if refusal := lasting or self._from_budget(pod):
                return _despite_surge(refusal, why)
        return lasting or self._evict(candidate, returns, target, outage, why)

    def _evict(
        self, candidate: Candidate, returns: Return, target: Target | None, outage: Outage | None, no_surge: str = ""
    ) -> Landing | Refusal:
        """The landing is judged first, so that no refusal points to --allow-outage in vain."""
        pod, cluster = candidate.pod, self.cluster
        if refusal := self._from_autoscaler(candidate):
            return _despite_surge(refusal, no_surge) if no_surge else refusal
        with cluster.trial() as trial:
            if target:
                result = self.forecast.move(pod, Method.EVICT, target, candidate.may_strand, candidate.to)
            else:
                result = self.forecast.take_off(pod, returns)
            if isinstance(result, Refusal):  # which does not last if a surge may yet do better
                return Refusal(result.code, result.detail, result.cause) if no_surge else result
            if outage and (refusal := self._unless_accepted(outage, candidate, no_surge)):
                return refusal
            spend_budget(pod, cluster)
            trial.keep()
        return result._replace(harm=str(outage or ""), no_surge=no_surge)

    def outage(self, pod: Pod) -> Outage | None:
        return outage_of(pod, self.cluster, self._counts)

    def unavoidable_outage(self, candidate: Candidate) -> Refusal | None:
        """Wherever the pod would land."""
        if not (outage := self.outage(candidate.pod)):
            return None
        why = "" if self.options.surge is False else self._surges.obstacle(candidate.pod)
        return None if why is None else self._unless_accepted(outage, candidate, why)

    def _wants_surge(self, pod: Pod, outage: Outage | None = None) -> bool:
        return bool(outage or self._needs_surge(pod)) if self.options.surge is None else self.options.surge

    def _needs_surge(self, pod: Pod) -> bool:
        """For its budget. One that the plan itself has spent refills, so the pod can wait for that."""
        return bool(self._from_budget(pod)) and not is_only_spent(pod, self.cluster, self.budgets)

    def _may_surge(self, pod: Pod) -> bool:
        return self.options.surge is not False and not self._surges.obstacle(pod)

    def _unless_accepted(self, outage: Outage, candidate: Candidate, no_surge: str) -> Refusal | None:
        """Whoever forces out a pod that nothing replaces knows that it ends, but not that a Service depends on it."""
        pod, options = candidate.pod, candidate.terms.options
        is_forced = candidate.goal.is_worth(Worth.FORCE) and (not pod.controller or no_replacement(pod, self.cluster))
        if options.allow_outage or (options.allow_outage is None and is_forced and outage.loss is Loss.WORKLOAD):
            return None
        if options.allow_outage is False:
            way_out = "--no-outage or the profile's noOutage: true forbids it; drop that, and see --allow-outage"
        else:
            way_out = f"{'drop --no-surge, or ' if options.surge is False else ''}see --allow-outage"
        detail = f"{outage}; no surge: {no_surge}" if no_surge else str(outage)
        return Refusal(Code.OUTAGE, f"{detail} ({way_out})", LACKING.get(no_surge))

    def _from_lasting_harm(self, candidate: Candidate) -> Refusal | None:
        """Of an eviction. In a surge, the old pod still answers the webhook that its replacement must pass."""
        why = no_replacement(candidate.pod, self.cluster)
        if not why or candidate.goal.is_worth(Worth.FORCE) or is_opted_in(candidate.pod):
            return None
        return Refusal(Code.NO_REPLACEMENT, f"{why} (to lose the pod, use drain --force or annotate it {EVICT})")

    def _from_autoscaler(self, candidate: Candidate) -> Refusal | None:
        why = candidate.terms.marks.against_eviction(candidate.pod, candidate.goal, self.cluster)
        return Refusal(Code.PROTECTED, why) if why else None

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
    return Refusal(refusal.code, f"{refusal.detail}; no surge: {why}", LACKING.get(why))
