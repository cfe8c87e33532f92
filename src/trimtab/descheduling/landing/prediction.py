"""Where a replacement would land. The move must be good at every moment that its method has."""

from contextlib import nullcontext
from datetime import datetime
from typing import NamedTuple

import numpy as np

from trimtab.cluster.state import Cluster
from trimtab.descheduling.eligibility.volumes import unplaceable_volume
from trimtab.descheduling.goals import Rank, Wait, Worth
from trimtab.descheduling.landing.grounds import for_want_of, outranked, short_only_of_room
from trimtab.descheduling.landing.new_nodes import beyond_new_nodes
from trimtab.descheduling.landing.pending import PendingPods
from trimtab.descheduling.landing.placeholders import Placeholders
from trimtab.descheduling.landing.replacement import renew
from trimtab.descheduling.landing.sampling import Risk, barren_sample, sampling_risk
from trimtab.descheduling.landing.shortcut import is_plain, minds_departures, same_at_both
from trimtab.descheduling.landing.shortfall import possible_rows, shortfall
from trimtab.descheduling.landing.steering import STEER, Choice, pointing_to_steering
from trimtab.descheduling.landing.target import Target
from trimtab.descheduling.methods.evict import Eviction
from trimtab.descheduling.methods.moments import Replacing, Terminating, When
from trimtab.descheduling.methods.surge import Surge
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.plan import Code, Confidence, Method, Refusal
from trimtab.descheduling.workloads import Return, has_pending_sibling
from trimtab.objects.pod import Pod
from trimtab.scheduling.config import DEFAULT_SCHEDULER
from trimtab.scheduling.decision import Decision
from trimtab.scheduling.doubts import compared_taint, unmodelled
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.filtering import Outcome
from trimtab.scheduling.framework import Unschedulable

_FLEETING = Refusal(Code.WOULD_MISS, "it could land where its rules hold only until the old pod goes")


class Landing(NamedTuple):
    node: str | None
    confidence: Confidence
    replaced: bool = True
    among: frozenset[str] = frozenset()
    harm: str = ""
    method: Method = Method.EVICT
    no_surge: str = ""
    steered: bool = False


class _Decided(NamedTuple):
    decision: Decision
    sampled: bool
    preempts: bool = False  # placeholders


class Forecast:
    def __init__(self, cluster: Cluster, engine: Engine, now: datetime, options: PlanOptions) -> None:
        self._cluster, self._engine, self._now, self._options = cluster, engine, now, options
        self.pending = PendingPods(cluster, engine, now, self.doubt)
        self._placeholders = Placeholders(cluster, engine)
        look = cluster, now, Terminating(cluster), self.pending.admit
        self.methods = {Method.EVICT: Eviction(*look), Method.DELETE: Eviction(*look), Method.SURGE: Surge(*look)}

    def move(self, pod: Pod, by: Method, target: Target, may_strand: bool = False, to: str = "") -> Landing | Refusal:
        """Puts the replacement in the pod's place. After a refusal the cluster is as it was."""
        method, doubt = self.methods[by], self.doubt(pod)
        if refusal := self._unverified(doubt):
            return refusal
        steers = self._options.steer and not doubt and pod.labels.get(STEER) != "false"
        choice = Choice(pod, target, to, self._engine.profile_for(pod), self._cluster) if steers else None
        with self._cluster.trial() as trial:
            method.begin(pod)
            new = renew(pod, self._cluster, self._now)
            result = self._guess(new, method) if doubt else choice and choice.pick(new, method)
            result = result or self._land(pod, new, method, target, may_strand)
            if isinstance(result, Refusal):
                return result
            if isinstance(result, str):
                result = Landing(result, Confidence.EXACT, among=frozenset({result}), steered=True)
            try:
                if result.node:
                    self.settle(new, result.node)
            except Unschedulable as error:
                return Refusal(Code.NO_FIT, str(error))
            if not method.old_goes_first:
                self.delete(pod)
            trial.keep()
        return result._replace(method=by)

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
        preempted = self._placeholders.preempt(new, node)
        self._engine.assume(new.changed(phase="Running", ready=True, started=self._now), node, self._cluster)
        for placeholder in preempted:
            self.pending.place(renew(placeholder, self._cluster, self._now))

    def _unverified(self, doubt: str | None) -> Refusal | None:
        if doubt and not self._options.allow_unverified:
            return Refusal(Code.UNVERIFIED, f"{doubt} (see --allow-unverified)")
        return None

    def _guess(self, new: Pod, method: Replacing) -> Landing | Refusal:
        """Takes some room, so that later moves do not count on it."""
        if self.pending.place(new) is None:
            if not method.old_goes_first:
                return Refusal(Code.NO_FIT, "it seems to fit nowhere")
            if has_pending_sibling(new, self._cluster):
                return Refusal(Code.NO_FIT, "it seems to fit nowhere, and its workload already has a Pending pod")
        return Landing(None, Confidence.UNVERIFIED)

    def _land(self, old: Pod, new: Pod, method: Replacing, target: Target, may_strand: bool) -> Landing | Refusal:
        if isinstance(first := self._decide(new, target, self._cluster), Refusal):
            return first
        if refusal := self._stranding(old, first.decision, target, may_strand):
            if may_strand or not is_plain(new, self._engine.profile_for(new)):
                return refusal
            return for_want_of(refusal, short_only_of_room(first.decision.outcome))
        decided, crowded_out = [first], False
        for when, moment, words in method.further_moments(old):
            if self._is_moot(when, old, new, first.decision):
                continue
            with moment as cluster:
                if when in (When.OLD_GONE, When.ALL_GONE):
                    if not self._still_fits(new, decided, cluster):
                        return _FLEETING
                    continue
                if isinstance(then := self._decide(new, target, cluster), Refusal):
                    return then.after(words)
                refusal = self._stranding(old, then.decision, target, may_strand)
                if refusal and when is not When.OLD_TERMINATES:
                    return refusal.after(words)
            decided.insert(len(decided) if when is When.OTHERS_GONE else 0, then)  # the likeliest first
            crowded_out = when is When.ROOM_TAKEN and then.decision.node is None
        node = next((each.decision.node for each in decided if each.decision.node), None)
        if node is None or crowded_out:
            self.pending.leave(new)
            return Landing(None, Confidence.EXACT)
        return self._predicted(new, node, decided)

    def _is_moot(self, when: When, old: Pod, new: Pod, first: Decision) -> bool:
        if when is When.OLD_TERMINATES:
            return same_at_both(old, first, self._engine.profile_for(new), self._cluster)
        if when is When.ALL_GONE:
            return not minds_departures(new, self._engine.profile_for(new))
        return when is When.OTHERS_GONE and first.node is None

    def _still_fits(self, new: Pod, decided: list[_Decided], cluster: Cluster) -> bool:
        """A spread that holds only while the old pod counts would be broken by the move."""
        with self._placeholders.gone(cluster) if any(each.preempts for each in decided) else nullcontext():
            feasible = self._engine.profile_for(new).filters.judge(new, cluster).feasible
        return all(feasible[possible_rows(each, predictable=self.predictable(new))].all() for each, *_ in decided)

    def _predicted(self, new: Pod, node: str, decided: list[_Decided]) -> Landing:
        own = self.predictable(new)
        among = {each.names[row] for each, *_ in decided for row in possible_rows(each, predictable=own).tolist()}
        sure = (own or self._engine.version.tested) and not any(each.sampled for each in decided)
        confidence = Confidence.ESTIMATED if not sure else Confidence.EXACT if len(among) == 1 else Confidence.TIED
        return Landing(node, confidence, among=frozenset(among))

    def _decide(self, new: Pod, target: Target, cluster: Cluster) -> _Decided | Refusal:
        """The scheduler's decision in this cluster, unless it falls short."""
        profile, predictable = self._engine.profile_for(new), self.predictable(new)
        outcome = profile.filters.judge(new, cluster)
        samples = None if predictable else profile.samples(outcome, cluster)
        if not (risk := samples and barren_sample(samples, target)):
            decision = profile.conclude(new, cluster, outcome)
            if preemption := decision.preemption:
                # Packing would only make an autoscaler buy the placeholder's room again.
                if target.goal.rank != Rank.PACKING and (instead := self._placeholders.landing(decision, cluster)):
                    return shortfall(instead, target, predictable=predictable) or _Decided(instead, False, True)
                return Refusal(Code.WOULD_PREEMPT, f"it would preempt {preemption.victims[0].key} on {preemption.node}")
            if decision.node and (refusal := shortfall(decision, target, predictable=predictable)):
                risk = Risk(refusal, None, decision.scoring)
            elif not (risk := samples and sampling_risk(samples, decision, target, profile, cluster)):
                return _Decided(decision, sampled=samples is not None)
        if self._options.steer:
            return risk.refusal
        is_asked_for = target.goal.is_worth(Worth.INSIST)  # `drain` and `move` cannot steer
        refusal = risk.refusal if is_asked_for else pointing_to_steering(risk.refusal, outcome, target)
        return self._lasting(refusal, risk, outcome, new, target)

    def _lasting(self, refusal: Refusal, risk: Risk, outcome: Outcome, new: Pod, target: Target) -> Refusal:
        """The refusal with what it rests on, if that can be told."""
        if target.goal.steady is None or not is_plain(new, self._engine.profile_for(new)):
            return refusal
        among = target.worthwhile if risk.sample is None else np.bincount(risk.sample, minlength=len(target.good)) > 0
        wanted = among & short_only_of_room(outcome)
        wanted[target.source] = False
        if risk.scoring is None:
            return refusal if (wanted & target.better).any() else for_want_of(refusal, wanted)
        return outranked(refusal, risk.scoring, target.better, wanted, ties_lose=not self.predictable(new))

    def _stranding(self, old: Pod, decision: Decision, target: Target, may_strand: bool) -> Refusal | None:
        if decision.node is not None or target.goal.waits_for in (Wait.OWN_NODE, Wait.ROOM):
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
