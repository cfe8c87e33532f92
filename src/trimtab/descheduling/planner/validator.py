"""Every check that one move must pass, shared by the planner and by the fresh look just before an eviction."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from trimtab.cluster.state import Cluster
from trimtab.descheduling import workloads
from trimtab.descheduling.eligibility.budgets import budget_objection, spend_budget
from trimtab.descheduling.eligibility.volumes import shared_claim
from trimtab.descheduling.goals import Goal, Guard, Rank
from trimtab.descheduling.landing.prediction import Forecast, Landing
from trimtab.descheduling.landing.replacement import renew
from trimtab.descheduling.landing.target import Target
from trimtab.descheduling.measures.nodes import ready_nodes
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.plan import Code, Confidence, Refusal
from trimtab.descheduling.plugin import EvictionContext, call
from trimtab.descheduling.workloads import Return
from trimtab.errors import PluginError
from trimtab.objects.pod import Pod
from trimtab.objects.selectors import Selector
from trimtab.scheduling.engine import Engine

Check = tuple[str, Callable[[Pod, EvictionContext], str | Refusal | None]]  # with the name of its plugin


class Terms(NamedTuple):
    """What holds for every move of one strategy in one profile."""

    strategy: str
    filters: tuple[Check, ...]
    pre_eviction_filters: tuple[Check, ...]
    guards: list[tuple[str, Guard]]  # of the whole policy, each with the name of its strategy
    options: PlanOptions
    node_selector: Selector | None


@dataclass(frozen=True, slots=True)
class Intent:
    """All that it takes to check a move again."""

    pod: Pod
    goal: Goal
    terms: Terms

    def target(self, cluster: Cluster) -> Target:
        return Target(self.pod, self.goal, self.terms.strategy, self.terms.guards, cluster)

    def frees_room(self, cluster: Cluster) -> bool:
        return not self.pod.finished and workloads.return_of(self.pod, cluster) is not Return.IN_PLACE

    @property
    def may_strand(self) -> bool:
        breaks_rule = self.goal.rank in (Rank.RULE, Rank.SPREAD)
        return self.goal.allows_pending or (self.terms.options.allow_pending and breaks_rule)

    @property
    def for_balance(self) -> bool:
        return self.goal.rank is not None and self.goal.rank > Rank.SOFT_TAINT


class Reviewer:
    """Lives for one plan or one wave: it remembers which workloads were unsettled when it first looked."""

    def __init__(self, cluster: Cluster, engine: Engine, now: datetime, options: PlanOptions) -> None:
        self.cluster = cluster
        self.forecast = Forecast(cluster, engine, now, options)
        self._options = options
        self._context = EvictionContext(cluster, now, options)
        self._unsettled: dict[str, str | None] = {}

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

    def objection(self, intent: Intent) -> Refusal | None:
        """What speaks against evicting the pod now, wherever it would land."""
        if not self._options.verify:
            return None
        if refusal := self._from_node(intent) or self._from_owner(intent) or self._from_volumes(intent.pod):
            return refusal
        if why := call(intent.terms.strategy, intent.goal.obstacle, intent.pod, self.cluster):
            return Refusal(Code.NO_GAIN, why)
        detail = budget_objection(intent.pod, self.cluster)
        return Refusal(Code.BUDGET, detail) if detail else None

    def carry_out(self, intent: Intent) -> Landing | Refusal:
        """Makes the move in the cluster, unless its landing or a pre-eviction filter speaks against it."""
        pod, cluster = intent.pod, self.cluster
        returns = workloads.return_of(pod, cluster)
        scheduled = returns.is_scheduled
        target = intent.target(cluster) if scheduled and self._options.verify else None
        if target and not intent.may_strand and (refusal := target.hopeless()):
            return refusal
        if refusal := self.filtered(pod, intent.terms.pre_eviction_filters):
            return refusal
        if not self._options.verify:
            cluster.remove("Pod", pod.key)
            if scheduled:  # it takes no room, as in upstream's dry run, but minReplicas counts it
                cluster.put(renew(pod, cluster, self._context.now))
            return Landing(None, Confidence.UNVERIFIED, scheduled)
        result = self.forecast.move(pod, returns, target, intent.may_strand) if target else self._delete(pod, returns)
        if isinstance(result, Landing):
            spend_budget(pod, cluster)
        return result

    def _delete(self, pod: Pod, returns: Return) -> Landing:
        if returns is Return.NEVER:
            self.forecast.delete(pod)
        return Landing(None, Confidence.EXACT, replaced=False)

    def _from_node(self, intent: Intent) -> Refusal | None:
        """Strategies keep a cycle's first view of the nodes, and a plan outlives its own."""
        row = self.cluster.columns.row_of.get(intent.pod.node_name)
        if row is not None and ready_nodes(self.cluster, intent.terms.node_selector)[row]:
            return None
        return Refusal(Code.PROTECTED, "its node is not Ready, or is outside the policy's nodeSelector")

    def _from_volumes(self, pod: Pod) -> Refusal | None:
        if pod.volumes.claims and workloads.return_of(pod, self.cluster).is_scheduled:
            why = shared_claim(pod, self.cluster)
            return Refusal(Code.SHARED_VOLUME, why) if why else None
        return None

    def _from_owner(self, intent: Intent) -> Refusal | None:
        pod, cluster = intent.pod, self.cluster
        if pod.finished:
            return None
        workload = cluster.workload_of(pod)
        if workload and workload.pinned_node and intent.goal.rank is not None:
            return Refusal(Code.WOULD_RETURN, f"its template names the node {workload.pinned_node}")
        if intent.goal.rank not in (None, Rank.RULE) and (refusal := self._going_nowhere(pod)):
            return refusal
        if intent.for_balance and self._loses_work(pod):
            return Refusal(Code.JOB, "it would lose its work and count against backoffLimit (see --move-jobs)")
        if workload is None:
            return None
        if workload.uid not in self._unsettled:
            self._unsettled[workload.uid] = workloads.unsettled(workload, cluster)
        if why := self._unsettled[workload.uid]:
            return Refusal(Code.UNSETTLED, f"{workload.kind} {workload.name} {why}")
        if workload.ordered and (name := workloads.unready_predecessor(pod, workload, cluster)):
            return Refusal(Code.UNSETTLED, f"its replacement would wait for {name}, which is not Ready")
        return None

    def _going_nowhere(self, pod: Pod) -> Refusal | None:
        """Only a hard rule or a restart is worth a deletion."""
        owner = pod.controller
        if owner is None:
            # A pod with no owner at all got here only because someone annotated it for eviction.
            return Refusal(Code.NOT_REPLACED, "none of its owners is a controller") if pod.owners else None
        if workloads.return_of(pod, self.cluster) is Return.IN_PLACE:
            return Refusal(Code.WOULD_RETURN, f"its {owner.kind} would recreate it on the same node")
        return None

    def _loses_work(self, pod: Pod) -> bool:
        if self._options.move_jobs or pod.controller is None or pod.controller.kind != "Job":
            return False
        job = self.cluster.workload_of(pod)
        return not (job and job.ignores_disruption)
