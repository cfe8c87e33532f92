"""What becomes of the ledger as time passes, whether or not an evictor comes back. Every replica sees to it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from trimtab.descheduling.cycle.attempts import CLAIM, Attempt
from trimtab.descheduling.cycle.ledger import MOST_BACK_OFFS, Case, Step
from trimtab.descheduling.interception.judge import SEEN_SECONDS, Judge
from trimtab.descheduling.release import Release
from trimtab.objects.pod import Pod


@dataclass
class Chores:
    """What is to be done to pods, once the ledger has been stored."""

    release: list[tuple[Pod, Attempt]] = field(default_factory=list)
    unmark: list[Pod] = field(default_factory=list)
    give_back: list[Pod] = field(default_factory=list)


def keep_up(judge: Judge, released: Iterable[Pod], is_fresh: bool = True) -> None:
    """Ends the surges whose time is up, and forgets what is over. A view that is not fresh blames no workload."""
    ledger = judge.ledger
    ours = {pod.uid: pod for pod in released if judge.is_ours(pod)}
    for pod in ours.values():
        _look_after(judge, pod, is_fresh)
    for uid, case in list(ledger.cases.items()):
        if uid not in ours and _is_over(judge, uid, case):
            del ledger.cases[uid]
    for uid, claim in list(ledger.claims.items()):
        if uid not in ours and not _is_needed(judge, claim):
            del ledger.claims[uid]
        elif not claim.is_claimed(judge.now + CLAIM / 2):
            ledger.claims[uid] = replace(claim, claimed_until=judge.now + CLAIM)


def chores(judge: Judge, released: Iterable[Pod]) -> Chores:
    found, cases = Chores(), judge.ledger.cases
    for uid, claim in judge.ledger.claims.items():
        pod, case = claim.old_pod(judge.cluster), cases.get(uid)
        if pod and case and case.step is Step.SURGING and not (pod.terminating or Release.on(pod)):
            found.release.append((pod, claim))
    for pod in filter(judge.is_ours, released):
        if (case := cases.get(pod.uid)) and case.step in (Step.RETURNING, Step.EXPIRED):
            found.give_back.append(pod)
        elif (release := Release.on(pod)) and release.before and judge.is_replaced(pod):
            found.unmark.append(pod)
    return found


def give_up(judge: Judge, uid: str) -> None:
    """The pod cannot be released, so its eviction passes."""
    if (case := judge.ledger.cases.get(uid)) and case.step is Step.SURGING:
        since = min(case.since, judge.time - judge.terms.timeout.total_seconds())
        judge.ledger.cases[uid] = replace(case, step=Step.EXPIRED, since=since, changed=judge.time)


def end_surge(judge: Judge, pod: Pod) -> None:
    """Has the pod given back, unless it is on its way out."""
    case = judge.ledger.cases.get(pod.uid)
    if not (judge.ledger.is_leaving(pod.uid, judge.now) or (case and case.step in (Step.RETURNING, Step.EXPIRED))):
        judge.enter(pod, Step.RETURNING)


def _look_after(judge: Judge, pod: Pod, is_fresh: bool) -> None:
    ledger = judge.ledger
    case, claim = ledger.cases.get(pod.uid), ledger.claims.get(pod.uid)
    if not (case and claim) or case.step is Step.WAITING or judge.brake.interceptor_paused:
        end_surge(judge, pod)
    elif case.step in (Step.SURGING, Step.PASSED) and judge.is_overdue(case):
        if not is_fresh or (case.step is Step.SURGING and judge.is_replaced(pod)):
            end_surge(judge, pod)
        elif not ledger.is_leaving(pod.uid, judge.now):
            ledger.cases[pod.uid] = replace(case, step=Step.EXPIRED, changed=judge.time)
            _back_off(judge, claim, "was not evicted in time" if case.step is Step.PASSED else "got no replacement")


def _back_off(judge: Judge, claim: Attempt, what: str) -> None:
    """Not if the surge had to wait for most of its time."""
    if claim.until - claim.since >= judge.terms.timeout / 2:
        name = claim.pod.partition("/")[2]
        judge.ledger.backoff.add(claim.workload, f"{name} {what} when it last surged", judge.now, MOST_BACK_OFFS)


def _is_over(judge: Judge, uid: str, case: Case) -> bool:
    if case.step is Step.SURGING:
        claim = judge.ledger.claims.get(uid)
        pod = claim and claim.old_pod(judge.cluster)
        if pod and not pod.terminating and not judge.brake.interceptor_paused:
            if judge.is_overdue(case):
                give_up(judge, uid)
            return False
        return judge.brake.interceptor_paused is not None or judge.time > case.asked + SEEN_SECONDS
    if case.step in (Step.PASSED, Step.RETURNING):
        return judge.time > max(case.asked, case.changed) + SEEN_SECONDS
    # An evictor may ask only now and then, and must not find the clock set back each time.
    return judge.time > case.asked + max(judge.terms.timeout.total_seconds(), SEEN_SECONDS)


def _is_needed(judge: Judge, claim: Attempt) -> bool:
    """From when a pod is chosen until its workload is whole again."""
    case, old = judge.ledger.cases.get(claim.uid), claim.old_pod(judge.cluster)
    if old and not old.terminating:
        return case is not None and case.step in (Step.SURGING, Step.PASSED)
    return not judge.is_back(claim) and judge.now < claim.since + judge.terms.timeout
