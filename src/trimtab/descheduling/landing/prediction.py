"""Where a replacement would land.

Eviction is not "remove, then schedule". A terminating pod still holds its resources and ports and counts for pod
affinity, so a replacement that appears at once may be scheduled at either of two moments: T0, beside the old pod, or
T1, after it. The move must be good at both, and also if other pods that are terminating have gone by then.
"""

from datetime import datetime
from typing import NamedTuple

from trimtab.cluster.state import Cluster
from trimtab.descheduling.eligibility.volumes import unplaceable_volume
from trimtab.descheduling.landing.new_nodes import beyond_new_nodes
from trimtab.descheduling.landing.pending import PendingPods
from trimtab.descheduling.landing.replacement import renew
from trimtab.descheduling.landing.sampling import barren_sample, sampling_risk
from trimtab.descheduling.landing.shortcut import same_at_both
from trimtab.descheduling.landing.shortfall import possible_rows, shortfall
from trimtab.descheduling.landing.steering import STEER, Choice, pointing_to_steering
from trimtab.descheduling.landing.target import Target
from trimtab.descheduling.landing.terminating import Terminating
from trimtab.descheduling.methods.surge import released
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.plan import Code, Confidence, Method, Refusal
from trimtab.descheduling.workloads import Return, has_pending_sibling
from trimtab.objects.pod import Pod
from trimtab.scheduling.config import DEFAULT_SCHEDULER
from trimtab.scheduling.decision import Decision
from trimtab.scheduling.doubts import compared_taint, unmodelled
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.framework import Unschedulable


class Landing(NamedTuple):
    node: str | None
    confidence: Confidence
    replaced: bool = True
    among: frozenset[str] = frozenset()
    harm: str = ""
    method: Method = Method.EVICT
    no_surge: str = ""


class _Moment(NamedTuple):
    decision: Decision
    sampled: bool


class Forecast:
    def __init__(self, cluster: Cluster, engine: Engine, now: datetime, options: PlanOptions) -> None:
        self._cluster, self._engine, self._now, self._options = cluster, engine, now, options
        self.pending = PendingPods(cluster, engine, now, self.doubt)
        self._terminating = Terminating(cluster)

    def move(self, pod: Pod, returns: Return, target: Target, may_strand: bool, to: str = "") -> Landing | Refusal:
        """Puts the replacement in the pod's place. After a refusal the cluster is as it was."""
        doubt = self.doubt(pod)
        if refusal := self._unverified(doubt):
            return refusal
        choice = None if doubt else self._choice(pod, target, to)
        with self._cluster.trial() as trial:
            self._cluster.remove("Pod", pod.key)
            new = renew(pod, self._cluster, self._now)
            result = self._guess(new) if doubt else None
            if choice and (chosen := choice.after_eviction(new, returns, self.pending, self._now)):
                result = self._steered(new, chosen)
            result = result or self._land(pod, new, returns, target, may_strand)
            if isinstance(result, Landing):
                trial.keep()
        return result

    def surge(self, pod: Pod, target: Target, to: str = "") -> Landing | Refusal:
        """As `move`, with the old pod running until its replacement is Ready."""
        cluster, doubt = self._cluster, self.doubt(pod)
        if refusal := self._unverified(doubt):
            return refusal
        choice = None if doubt else self._choice(pod, target, to)
        with cluster.trial() as trial:
            cluster.put(released(pod, cluster))
            new = renew(pod, cluster, self._now)
            if doubt:
                placed = self.pending.place(new)
                result = (
                    Landing(None, Confidence.UNVERIFIED) if placed else Refusal(Code.NO_FIT, "it seems to fit nowhere")
                )
            else:
                result = self._steered(new, choice.beside(new)) if choice else self._land_beside(pod, new, target)
            if isinstance(result, Refusal):
                return result
            self.delete(pod)
            trial.keep()
        return result._replace(method=Method.SURGE)

    def take_off(self, pod: Pod, returns: Return) -> Landing | Refusal:
        """For a pod that meets no scheduler again. Its going can still break its gang."""
        doubt = None if pod.finished else unmodelled(pod)
        if refusal := self._unverified(doubt):
            return refusal
        if returns is Return.NEVER:
            self.delete(pod)
        return Landing(None, Confidence.UNVERIFIED if doubt else Confidence.EXACT, replaced=False, method=Method.DELETE)

    def delete(self, pod: Pod) -> None:
        self._cluster.remove("Pod", pod.key)
        self.pending.admit(pod.node_name)

    def doubt(self, pod: Pod) -> str | None:
        workload = self._cluster.workload_of(pod)
        if workload and workload.gated:
            return "its replacement would wait at a scheduling gate"
        if pod.node_name and pod.volumes.ephemeral and (name := unplaceable_volume(pod, self._cluster)):
            return f"its ephemeral volume {name} would be made anew, in a place that its provisioner picks"
        if not self.predictable(pod) and (why := compared_taint(pod, self._cluster, self._engine.version)):
            return why
        if self._engine.assumed and self.predictable(pod):
            pod = pod.changed(scheduler_name=DEFAULT_SCHEDULER)
        return self._engine.doubt(pod, self._cluster)

    def predictable(self, pod: Pod) -> bool:
        """trimtab scores every node and breaks ties by a hash."""
        return pod.scheduler_name in self._options.own_schedulers

    def settle(self, new: Pod, node: str) -> None:
        """Later moves wait for this replacement to be Ready, so that is how they see it."""
        self._engine.assume(new.changed(phase="Running", ready=True, started=self._now), node, self._cluster)

    def _unverified(self, doubt: str | None) -> Refusal | None:
        if doubt and not self._options.allow_unverified:
            return Refusal(Code.UNVERIFIED, f"{doubt} (see --allow-unverified)")
        return None

    def _guess(self, new: Pod) -> Landing | Refusal:
        """Takes some room, so that later moves do not count on it."""
        if self.pending.place(new) is None and has_pending_sibling(new, self._cluster):
            return Refusal(Code.NO_FIT, "it seems to fit nowhere, and its workload already has a Pending pod")
        return Landing(None, Confidence.UNVERIFIED)

    def _land(self, old: Pod, new: Pod, returns: Return, target: Target, may_strand: bool) -> Landing | Refusal:
        cluster = self._cluster
        if isinstance(gone := self._moment(new, target, cluster), Refusal):
            return gone
        if refusal := self._stranding(old, gone.decision, may_strand):
            return refusal
        moments = [gone]
        # A claim that outlives its pod is freed a moment after it, which even a StatefulSet's replacement may beat.
        overlaps = returns is Return.AT_ONCE or any(not claim.template for claim in old.resource_claims)
        if overlaps and not same_at_both(old, gone.decision, self._engine.profile_for(new), cluster):
            cluster.put(old.changed(deleted=self._now))
            if isinstance(beside := self._moment(new, target, cluster), Refusal):
                return beside.after("while the old pod terminates,")
            moments.insert(0, beside)
            cluster.remove("Pod", old.key)
        if gone.decision.node and self._terminating:
            with self._terminating.gone() as after:
                later = self._further_moment(old, new, target, may_strand, after)
            if isinstance(later, Refusal):
                return later.after("once the pods that are terminating have gone,")
            moments.append(later)
        if admitted := self.pending.admit(old.node_name):
            if isinstance(filled := self._further_moment(old, new, target, may_strand, cluster), Refusal):
                return filled.after(f"once {admitted[0]} has taken the freed room,")
            moments.insert(0, filled)
        node = next((each.node for each, _ in moments if each.node), None)
        if node is None or (admitted and moments[0].decision.node is None):
            self.pending.leave(new)
            return Landing(None, Confidence.EXACT)
        return self._predicted(new, node, moments)

    def _land_beside(self, old: Pod, new: Pod, target: Target) -> Landing | Refusal:
        cluster = self._cluster
        if isinstance(beside := self._further_moment(old, new, target, False, cluster), Refusal):
            return beside
        moments = [beside]
        if self._terminating:
            with self._terminating.gone() as after:
                later = self._further_moment(old, new, target, False, after)
            if isinstance(later, Refusal):
                return later.after("once the pods that are terminating have gone,")
            moments.append(later)
        # A spread that holds only while the old pod counts would be broken by the move.
        cluster.remove("Pod", old.key)
        feasible = self._engine.profile_for(new).filters.judge(new, cluster).feasible
        if not all(feasible[possible_rows(each, predictable=self.predictable(new))].all() for each, _ in moments):
            return Refusal(Code.WOULD_MISS, "it could land where its rules hold only until the old pod goes")
        return self._predicted(new, str(beside.decision.node), moments)

    def _predicted(self, new: Pod, node: str, moments: list[_Moment]) -> Landing | Refusal:
        own = self.predictable(new)
        among = {each.names[row] for each, _ in moments for row in possible_rows(each, predictable=own).tolist()}
        return self._landed(new, Landing(node, self._confidence(new, moments, len(among)), among=frozenset(among)))

    def _landed(self, new: Pod, landing: Landing) -> Landing | Refusal:
        try:
            self.settle(new, str(landing.node))
        except Unschedulable as error:
            return Refusal(Code.NO_FIT, str(error))
        return landing

    def _choice(self, pod: Pod, target: Target, to: str) -> Choice | None:
        if not self._options.steer or pod.labels.get(STEER) == "false":
            return None
        return Choice(pod, target, to, self._engine.profile_for(pod), self._cluster, self._terminating)

    def _steered(self, new: Pod, chosen: str | Refusal) -> Landing | Refusal:
        if isinstance(chosen, Refusal):
            return chosen
        return self._landed(new, Landing(chosen, Confidence.STEERED, among=frozenset({chosen})))

    def _further_moment(
        self, old: Pod, new: Pod, target: Target, may_strand: bool, cluster: Cluster
    ) -> _Moment | Refusal:
        moment = self._moment(new, target, cluster)
        return moment if isinstance(moment, Refusal) else self._stranding(old, moment.decision, may_strand) or moment

    def _moment(self, new: Pod, target: Target, cluster: Cluster) -> _Moment | Refusal:
        """The scheduler's decision in this cluster, unless it falls short."""
        profile, predictable = self._engine.profile_for(new), self.predictable(new)
        outcome = profile.filters.judge(new, cluster)
        samples = None if predictable else profile.samples(outcome, cluster)
        if not (refusal := samples and barren_sample(samples, target)):
            decision = profile.conclude(new, cluster, outcome)
            if preemption := decision.preemption:
                return Refusal(Code.WOULD_PREEMPT, f"it would preempt {preemption.victims[0].key} on {preemption.node}")
            refusal = shortfall(decision, target, predictable=predictable) if decision.node else None
            if not (refusal := refusal or (samples and sampling_risk(samples, decision, target, profile, cluster))):
                return _Moment(decision, sampled=samples is not None)
        return refusal if self._options.steer else pointing_to_steering(refusal, outcome, target)

    def _stranding(self, old: Pod, decision: Decision, may_strand: bool) -> Refusal | None:
        if decision.node is not None:
            return None
        if not may_strand:
            return Refusal(Code.NO_FIT, decision.summary)
        if has_pending_sibling(old, self._cluster):
            return Refusal(Code.NO_FIT, "it fits nowhere, and its workload already has a Pending pod")
        if old.resource_claims:
            return Refusal(Code.NO_FIT, "it fits nowhere, and a new node may not bring the devices that it claims")
        if why := beyond_new_nodes(old, self._cluster):
            return Refusal(Code.NO_FIT, f"it fits nowhere, and a new node would not help: {why}")
        return None

    def _confidence(self, new: Pod, moments: list[_Moment], winners: int) -> Confidence:
        if any(each.sampled for each in moments) or not (self.predictable(new) or self._engine.version.tested):
            return Confidence.ESTIMATED
        return Confidence.EXACT if winners == 1 else Confidence.TIED
