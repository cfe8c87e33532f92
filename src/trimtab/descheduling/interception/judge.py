"""The interceptor's answer to one eviction, and what it enters in the ledger for it.

`Judge.decide` is applied to the latest stored state, and counts only once that has been written back on condition that
nobody came between. `Judge.at_once` needs no write: it spends only what stays safe if every replica does so at once.
"""

import zlib
from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import cached_property

from msgspec.structs import replace

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.attempts import Attempt
from trimtab.descheduling.cycle.brake import Brake
from trimtab.descheduling.cycle.ledger import INTERCEPTOR, MOST_CASES, Case, Step
from trimtab.descheduling.eligibility.budgets import budget_objection
from trimtab.descheduling.harm.autoscaling import Autoscalers
from trimtab.descheduling.harm.availability import beyond_a_surge, serves, services_of
from trimtab.descheduling.interception.spare import Spare
from trimtab.descheduling.interception.verdicts import Outcome, Terms, Verdict
from trimtab.descheduling.methods.surge import Surges
from trimtab.descheduling.release import Release
from trimtab.descheduling.workloads import is_daemon, is_static, migrates, workload_of
from trimtab.objects.pod import Pod

TRUSTED_SECONDS = 1.5
"""For so long after it read the ledger, a replica may answer from memory."""
SETTLE_SECONDS = 2.5
"""After this, whatever a replica allowed on an older reading has been stored."""
STALE_SECONDS = 25
"""A replica whose view of the cluster may be older than this decides nothing."""
SEEN_SECONDS = 30
"""So after this, every replica that decides has seen what became of a pod."""
MARGIN = timedelta(seconds=SEEN_SECONDS)
"""Other programs leave a released pod alone for this much longer than the interceptor holds it."""
_NOTED_SECONDS = 5  # A retry is not worth a write of its own more often.
_RETRY_SECONDS = 20  # An evictor that stays away for longer is not being held: a drain was interrupted, say.
_GIVE_BACK_SECONDS = 10


def costs_nothing(pod: Pod, cluster: Cluster) -> bool:
    node = cluster.nodes.get(pod.node_name)
    return not (serves(pod) and node and node.ready) or is_daemon(pod) or is_static(pod) or migrates(pod, cluster)


class Judge:
    """Lives for one look at the cluster and the state. `unstored` has what this replica has allowed from memory."""

    def __init__(
        self, cluster: Cluster, brake: Brake, terms: Terms, now: datetime, unstored: Mapping[str, Case] | None = None
    ) -> None:
        self.cluster, self.brake, self.ledger, self.terms, self.now = cluster, brake, brake.intercepted, terms, now
        self.time, self._unstored = round(now.timestamp(), 1), unstored or {}
        self.rivals = brake.claims_of_others(INTERCEPTOR, now)
        self._moving = {each.uid for each in self.rivals}

    def at_once(self, pod: Pod) -> tuple[Verdict, Case] | None:
        """For a pod with plenty to spare. The case is to be stored soon."""
        case, replicas = self._case_of(pod.uid), self.terms.replicas
        if (case and case.step is not Step.PASSED) or Release.on(pod) or budget_objection(pod, self.cluster):
            return None
        spare, new = self.spare(pod), self._moved_on(pod, Step.PASSED)
        unstored = sum(each.workload == new.workload and uid != pod.uid for uid, each in self._unstored.items())
        if spare.left < spare.reserve(replicas) or unstored >= spare.share(replicas):
            return None
        if not spare.is_uniform() or spare.objection():
            return None
        return Verdict(Outcome.SPARED, _still_ready(spare), is_repeat=case is not None), new

    def decide(self, pod: Pod) -> Verdict:
        if self.brake.interceptor_paused:
            return Verdict(Outcome.PAUSED, "the interceptor is paused")
        case = self.ledger.cases.get(pod.uid)
        if case is None and len(self.ledger.cases) >= MOST_CASES:
            return Verdict(Outcome.OVERLOADED, f"{MOST_CASES:,} other evictions are under way")
        if case and case.step is Step.RETURNING and not Release.on(pod):
            del self.ledger.cases[pod.uid]
            case = None
        if case and case.step is Step.WAITING and (away := self.time - case.asked - _RETRY_SECONDS) > 0:
            case = self.ledger.cases[pod.uid] = replace(case, since=case.since + away, asked=self.time)
        verdict = self._verdict(pod, case)
        step = stored.step if (stored := self.ledger.cases.get(pod.uid)) else Step.WAITING
        # One that was allowed before may still be on its way out, so it keeps that step until it lapses.
        if verdict.allows or step is not Step.PASSED:
            self.enter(pod, Step.PASSED if verdict.allows else step)
        was_allowed = case is not None and case.step is Step.PASSED
        return verdict._replace(seconds=max(0, self.time - case.since) if case else 0, is_repeat=was_allowed)

    def enter(self, pod: Pod, step: Step) -> None:
        old, new = self.ledger.cases.get(pod.uid), self._moved_on(pod, step)
        is_exact = step is Step.PASSED and Release.on(pod)  # a give-back goes by this time
        if not old or old.step is not step or is_exact or new.asked >= old.asked + _NOTED_SECONDS:
            self.ledger.cases[pod.uid] = new

    def spare(self, pod: Pod) -> Spare:
        return Spare(pod, self.cluster, self.now, self._is_spent)

    def is_ours(self, pod: Pod) -> bool:
        return (release := Release.on(pod)) is not None and release.by == self.terms.owner

    def is_replaced(self, pod: Pod) -> bool:
        """Of a released pod: its workload has as many Available pods without it as it had with it."""
        spare, release, claim = self.spare(pod), Release.on(pod), self.ledger.claims.get(pod.uid)
        if not release or (claim and self.is_ours(pod) and release.until != claim.until + MARGIN):
            return False  # The view has yet to show this surge.
        claim = claim or self.brake.attempts.get(pod.uid)
        needed = min(spare.size, claim.strength.ready or 1) if claim else spare.size
        return not spare.size or (len(spare.others) >= needed and not spare.outage())

    def is_overdue(self, case: Case) -> bool:
        return self.time >= case.since + self.terms.timeout.total_seconds()

    def _verdict(self, pod: Pod, case: Case | None) -> Verdict:
        if case and case.step in (Step.RETURNING, Step.EXPIRED) and Release.on(pod):
            patience = SEEN_SECONDS if case.step is Step.RETURNING else _GIVE_BACK_SECONDS
            if self.is_ours(pod) and self.time < case.changed + patience:
                return Verdict(Outcome.WAITING, "waiting for it to be given back to its ReplicaSet")
        if Release.on(pod) or (case and case.step is Step.SURGING):
            verdict = self._while_released(pod, case)
        else:
            verdict = self._afresh(pod, case)
        case = self.ledger.cases.get(pod.uid)
        if verdict.allows or not (case and self._is_out_of_time(pod, case)):
            return verdict
        return Verdict(Outcome.TIMED_OUT, f"it could be held no longer, and was {verdict.why}")

    def _is_out_of_time(self, pod: Pod, case: Case) -> bool:
        """A surge is first ended by `upkeep`."""
        if case.step is Step.SURGING or (case.step is Step.PASSED and self.is_ours(pod)):
            return False
        return case.step is Step.EXPIRED or self.is_overdue(case)

    def _while_released(self, pod: Pod, case: Case | None) -> Verdict:
        if not self.is_replaced(pod):
            return Verdict(Outcome.SURGING, "waiting for its replacement to be Available")
        if case and case.step is Step.PASSED and self.is_ours(pod) and self.is_overdue(case):
            return Verdict(Outcome.WAITING, "waiting for it to be given back to its ReplicaSet")
        return Verdict(Outcome.REPLACED, "its replacement was started first, and is Available")

    def _afresh(self, pod: Pod, case: Case | None) -> Verdict:
        spare, budget = self.spare(pod), budget_objection(pod, self.cluster)
        harm, claim = spare.objection(), self._claim(pod, spare, case)
        if not (harm or budget):
            return self._spend(spare, claim)
        if rival := next(filter(claim.clashes_with, self.rivals), None):
            return Verdict(Outcome.WAITING, f"waiting for trimtab's move of {rival.pod} to end")
        is_late = case is not None and (case.step is Step.EXPIRED or self.is_overdue(case))
        is_stuck = case is not None and case.step is Step.PASSED and budget is not None  # so holding it costs nothing
        obstacle = self._obstacle(pod, spare, claim)
        if obstacle is None and (is_stuck or not is_late):
            return self._surge(pod, claim)
        if not harm:
            return self._spend(spare, claim, is_refused=True)
        if awaited := self._awaited(pod, spare, claim):
            return Verdict(Outcome.WAITING, f"waiting for {awaited}, since {harm}")
        if not budget:
            self._store(claim)
        if obstacle is None or (case and case.step is Step.EXPIRED):
            why = obstacle or "its surge did not start"
            return Verdict(Outcome.TIMED_OUT, f"{harm}, but it could be held no longer: {why}")
        why = f"{harm}, and it cannot surge: {obstacle}"
        return Verdict(Outcome.UNPROTECTED if spare.outage() else Outcome.IN_TURN, why)

    def _spend(self, spare: Spare, claim: Attempt, is_refused: bool = False) -> Verdict:
        """The reserve is touched only once no replica can believe that there is plenty.

        A pod whose budget will refuse is not going anywhere, so it claims nothing.
        """
        if spare.left < (reserve := spare.reserve(self.terms.replicas)):
            workload, since = _checksum(claim.workload), self.time - SETTLE_SECONDS
            cases = (case for uid, case in self.ledger.cases.items() if case.workload == workload and uid != claim.uid)
            recent = sum(case.step in (Step.PASSED, Step.SURGING) and case.changed > since for case in cases)
            if spare.left + recent >= reserve:
                return Verdict(Outcome.COUNTING, "waiting for the evictions that were just allowed to be counted")
            if not is_refused:
                self._store(claim)
        return Verdict(Outcome.SPARED, _still_ready(spare))

    def _surge(self, pod: Pod, claim: Attempt) -> Verdict:
        """A workload has one extra pod at a time, which any maxSurge allows."""
        surges = [each for each in self.ledger.claims.values() if each.uid != pod.uid and self._surges(each)]
        if other := next((each for each in surges if each.workload == claim.workload), None):
            return Verdict(Outcome.WAITING, f"waiting for {other.pod} to be replaced first")
        if len(surges) >= self.terms.most_surges or not self._store(claim):
            return Verdict(Outcome.WAITING, f"waiting for one of {len(surges)} other surges to end")
        self.enter(pod, Step.SURGING)
        return Verdict(Outcome.SURGING, "waiting for its replacement to be Available")

    def _surges(self, claim: Attempt) -> bool:
        pod, case = claim.old_pod(self.cluster), self.ledger.cases.get(claim.uid)
        return bool(pod and not pod.terminating and (Release.on(pod) or (case and case.step is Step.SURGING)))

    def _obstacle(self, pod: Pod, spare: Spare, claim: Attempt) -> str | None:
        """Replicas that an autoscaler adds may stay for good, so that is accepted only where waiting cannot help."""
        obstacle = self._surge_rules.obstacle(pod) or beyond_a_surge(pod, self.cluster, spare.counts)
        if not obstacle and len(spare.others) + 1 < spare.size and not spare.outage():
            obstacle = self._autoscalers.raised_by_extra(pod)
        return obstacle or self._backing_off.get(claim.workload)

    def _awaited(self, pod: Pod, spare: Spare, claim: Attempt) -> str | None:
        """What a pod that cannot surge has to wait for. A Job that serves nobody gains nothing by waiting."""
        if (pod.controller is None or pod.controller.kind == "Job") and not services_of(pod, self.cluster):
            return None
        if (missing := spare.size - 1 - len(spare.others)) > 0:
            return f"{missing} more of its workload's {spare.size} pods to be Ready"
        others = (each for each in self.ledger.claims.values() if each.uid != pod.uid and each.clashes_with(claim))
        away = (each for each in others if each.workload == claim.workload or spare.is_last_endpoint())
        return next((f"{each.pod} to be back" for each in away if not self.is_back(each)), None)

    def is_back(self, claim: Attempt) -> bool:
        old = claim.old_pod(self.cluster)
        return not (old and serves(old)) and claim.strength.is_regained(self.cluster)

    def _claim(self, pod: Pod, spare: Spare, case: Case | None) -> Attempt:
        held = timedelta(seconds=self.time - case.since if case and case.step is not Step.PASSED else 0)
        claim = Attempt.on(pod, self.cluster, self.now, self.terms.timeout - held, INTERCEPTOR)
        return replace(claim, strength=replace(claim.strength, ready=len(spare.others) + 1))

    def _store(self, claim: Attempt) -> bool:
        if is_stored := claim.uid in self.ledger.claims or self.ledger.has_room_for(claim):
            self.ledger.claims[claim.uid] = claim
        return is_stored

    def _case_of(self, uid: str) -> Case | None:
        return self._unstored.get(uid) or self.ledger.cases.get(uid)

    def _is_spent(self, uid: str) -> bool:
        case = self._case_of(uid)
        return uid in self._moving or (case is not None and case.step in (Step.PASSED, Step.SURGING))

    def _moved_on(self, pod: Pod, step: Step) -> Case:
        """A pod that was allowed to go has not been held, so a surge that it needs after all gets its full time."""
        old, time = self._case_of(pod.uid), self.time
        if old is None or (old.step is Step.PASSED and step is Step.SURGING):
            return Case(step, _checksum(workload_of(pod, self.cluster)), time, time, time)
        return replace(old, step=step, changed=old.changed if old.step is step else time, asked=time)

    @cached_property
    def _surge_rules(self) -> Surges:
        return Surges(self.cluster)

    @cached_property
    def _autoscalers(self) -> Autoscalers:
        return Autoscalers(self.cluster)

    @cached_property
    def _backing_off(self) -> dict[str, str]:
        return self.ledger.backoff.active(self.now)


def _checksum(workload: str) -> int:
    return zlib.crc32(workload.encode())


def _still_ready(spare: Spare) -> str:
    return f"{len(spare.others)} of its workload's {spare.size} pods are still Ready"
