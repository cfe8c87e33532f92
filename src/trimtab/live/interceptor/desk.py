"""Decides evictions: from memory where there is plenty to spare, and otherwise in batches, with one write for each.

No eviction is held but on a fresh reading of the state. So the switch takes effect at once, on every replica.
"""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from trimtab.descheduling.cycle.brake import Brake
from trimtab.descheduling.cycle.ledger import MOST_CASES, Case, Step
from trimtab.descheduling.cycle.state import State
from trimtab.descheduling.interception.judge import SETTLE_SECONDS, STALE_SECONDS, TRUSTED_SECONDS, Judge, costs_nothing
from trimtab.descheduling.interception.upkeep import chores, give_up, keep_up
from trimtab.descheduling.interception.verdicts import Outcome, Terms, Verdict
from trimtab.kube.errors import KubeError
from trimtab.live.interceptor.releases import Releases
from trimtab.live.logs import Log
from trimtab.live.mirror import Mirror
from trimtab.live.state.store import Store
from trimtab.objects.pod import Pod

_READ_SECONDS = 1
_BETWEEN_WRITES_SECONDS = 0.02
_RECOUNT_SECONDS = 0.25
_PROOF_SECONDS = 8
_PROOFS_APART_SECONDS = 0.15  # of one kind and the next, or answers would queue behind twenty TLS handshakes
_SAVE_SECONDS = 15
_log = Log(__name__)


@dataclass(eq=False)
class _Ask:
    pod: Pod
    answer: asyncio.Future[Verdict] = field(default_factory=asyncio.Future)
    verdict: Verdict | None = None
    """It counts once the ledger has been stored."""
    interim: Verdict | None = None
    """What to answer if the time runs out."""


class Desk:
    def __init__(self, mirror: Mirror, store: Store, releases: Releases, terms: Terms, dry_run: bool) -> None:
        self.brake = Brake()
        """As it was last stored."""
        self._latest = self.brake  # with the evictions that are being stored
        self.on_error: Callable[[], None] = lambda: None
        self._mirror, self._store, self._releases, self._terms, self._dry_run = mirror, store, releases, terms, dry_run
        self._asks: list[_Ask] = []
        self._unstored: dict[str, Case] = {}
        self._edit: Callable[[State], None] | None = None
        self._wake, self._has_chores = asyncio.Event(), asyncio.Event()
        self._read_at = self._proven_at = -math.inf
        self._failure: str | None = "still reading the state"

    def staleness(self) -> str | None:
        if problem := self._mirror.problem():
            return problem
        return (
            "its view of the cluster is not confirmed" if time.monotonic() > self._proven_at + STALE_SECONDS else None
        )

    def problem(self) -> str | None:
        """Why it lets everything through."""
        return self.staleness() or self._failure

    async def decide(self, pod: Pod, seconds: float) -> Verdict:
        if why := self.staleness():
            return Verdict(Outcome.STALE, why)
        if self._dry_run:
            return self._rehearse(pod)
        is_recent = time.monotonic() < self._read_at + TRUSTED_SECONDS
        is_trusted = is_recent and not self._failure and not self.brake.interceptor_paused
        if is_trusted and (quick := self._judge(self._latest, self._unstored).at_once(pod)):
            verdict, self._unstored[pod.uid] = quick
            return verdict
        self._asks.append(ask := _Ask(pod))
        self._wake.set()
        try:
            return await asyncio.wait_for(ask.answer, seconds)
        except TimeoutError:
            return ask.interim or Verdict(Outcome.ERROR, "the state could not be stored in time")

    async def keep_proving(self) -> None:
        """A watch that has stalled looks like a quiet cluster."""
        apart = 0.0  # nothing is judged before the first proof
        while True:
            asked = time.monotonic()
            await self._mirror.confirm(apart=apart)
            self._proven_at, apart = asked, _PROOFS_APART_SECONDS
            await asyncio.sleep(asked + _PROOF_SECONDS - time.monotonic())

    async def keep_storing(self) -> None:
        """What passed from memory wakes nothing, since a write of the whole ledger for each would slow the answers."""
        due = -math.inf
        while True:
            self._wake.clear()
            if self._asks or self._unstored or time.monotonic() >= due:
                due = time.monotonic() + _READ_SECONDS
                await self._round()
                await asyncio.sleep(_BETWEEN_WRITES_SECONDS if self._failure is None else _RECOUNT_SECONDS)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), max(min(_RECOUNT_SECONDS, due - time.monotonic()), 0.001))

    async def finish(self) -> None:
        """Before `keep_storing` ends, so that the other replicas learn of all that this one has let go."""
        with suppress(TimeoutError):
            async with asyncio.timeout(SETTLE_SECONDS):
                while self._unstored:
                    self._wake.set()
                    await asyncio.sleep(_BETWEEN_WRITES_SECONDS)

    async def keep_tending(self) -> None:
        """Apart from the rounds, so that no answer waits for a write to a pod."""
        while True:
            await self._has_chores.wait()
            self._has_chores.clear()
            try:
                await self._releases.do(chores(self._judge(self.brake), self._releases.pods()))
            except Exception as error:
                self.on_error()
                _log.error("Cannot look after the released pods", error=error, exc_info=True)

    async def _round(self) -> None:
        asks, self._asks = self._asks, []
        started, unstored, refused = time.monotonic(), dict(self._unstored), set(self._releases.refused)
        try:
            async with asyncio.timeout(_SAVE_SECONDS):
                await self._save(lambda state: self._apply(state, asks, unstored, refused))
        except Exception as error:
            self._fail(error, asks)
            return
        self._read_at, self._failure = started, None
        self._releases.refused -= refused
        self._unstored = {uid: case for uid, case in self._unstored.items() if unstored.get(uid) is not case}
        for ask in (each for each in asks if not each.answer.done()):
            if ask.verdict and ask.verdict.outcome is not Outcome.COUNTING:
                ask.answer.set_result(ask.verdict)
            else:
                ask.interim = ask.verdict
                self._asks.append(ask)

    async def _save(self, edit: Callable[[State], None]) -> None:
        """The store would keep an edit that failed for its next write. By then those evictions have had an answer."""
        store = self._store
        if self._dry_run:
            await store.load()
            store.state.brake.intercepted = self.brake.intercepted
            self.brake = store.state.brake
            keep_up(self._judge(self.brake), ())
            return
        if not store.has_changes:
            store.change(lambda state: self._edit and self._edit(state))
        self._edit = edit
        try:
            await store.save()
        finally:
            self._edit = None
        self.brake = store.state.brake
        self._has_chores.set()

    def _apply(self, state: State, asks: list[_Ask], unstored: dict[str, Case], refused: set[str]) -> None:
        judge, stale = self._judge(state.brake), self.staleness()
        cases, self._latest = judge.ledger.cases, state.brake
        for uid, case in unstored.items():
            if uid in cases or len(cases) < MOST_CASES:
                cases[uid] = case
        for uid in refused:
            give_up(judge, uid)
        if self._proven_at > -math.inf:  # Half a view would show every pod as gone.
            keep_up(judge, self._releases.pods(), is_fresh=not stale)
        judge = self._judge(state.brake, self._unstored)
        for ask in (each for each in asks if not each.answer.done()):
            ask.verdict = Verdict(Outcome.STALE, stale) if stale else self._decided(judge, ask.pod)

    def _decided(self, judge: Judge, seen: Pod) -> Verdict:
        """A fault over one pod must not cost the others their protection."""
        pod = judge.cluster.pods.get(seen.key)
        try:
            if not pod or pod.uid != seen.uid or costs_nothing(pod, judge.cluster):
                return Verdict(Outcome.IGNORED)
            return judge.decide(pod)
        except Exception as error:
            _log.error("Cannot judge an eviction, so it passes", pod=seen.key, error=error, exc_info=True)
            return Verdict(Outcome.ERROR, "it could not be judged")

    def _rehearse(self, pod: Pod) -> Verdict:
        """On a ledger that only this replica has. The pod goes whatever the verdict."""
        judge = self._judge(self.brake)
        verdict = judge.decide(pod)
        if not verdict.allows:
            judge.enter(pod, Step.PASSED)
        would = {Outcome.SURGING: Outcome.WOULD_SURGE, Outcome.WAITING: Outcome.WOULD_WAIT}
        if verdict.outcome is Outcome.COUNTING:
            return Verdict(Outcome.SPARED, "its workload can spare it")
        if outcome := would.get(verdict.outcome):
            verdict = verdict._replace(outcome=outcome, why=f"but for --dry-run, it would be {verdict.why}")
        return verdict._replace(seconds=0)

    def _fail(self, error: Exception, asks: list[_Ask]) -> None:
        why = str(error) or "the API server does not answer"
        self.on_error()
        if why != self._failure:
            is_bug = not isinstance(error, KubeError | TimeoutError)
            _log.error("Cannot keep the state, so every eviction passes", error=why, exc_info=is_bug)
        self._failure = why
        for ask in (each for each in asks if not each.answer.done()):
            ask.answer.set_result(Verdict(Outcome.ERROR, why))

    def _judge(self, brake: Brake, unstored: dict[str, Case] | None = None) -> Judge:
        return Judge(self._mirror.cluster, brake, self._terms, datetime.now(UTC), unstored)
