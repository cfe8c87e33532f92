"""One cycle: plan, apply, and plan again as budgets refill, until nothing is left to gain or the time is up."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.admission import as_leaving
from trimtab.descheduling.cycle.preview import preview_cycle
from trimtab.descheduling.cycle.rounds import Round, plan_round
from trimtab.descheduling.options import Cycle, PlanOptions, Usage
from trimtab.descheduling.plan import Code, NodeClasses, Plan, Skip
from trimtab.descheduling.policy.reading import Policy
from trimtab.live.lifecycle import in_thread
from trimtab.live.logs import Log
from trimtab.live.moves.applier import Applier
from trimtab.live.moves.disruptions import Disruptions
from trimtab.live.moves.executor import Services
from trimtab.live.moves.progress import Progress
from trimtab.live.moves.unfinished import settle_inherited
from trimtab.live.moves.usage import read_usage
from trimtab.scheduling.engine import Engine

Planning = Callable[[Cluster, Policy, Engine, datetime, PlanOptions, Cycle, Callable[[str, str], None]], Round]
"""As `plan_round`. It runs in a thread, on a copy of the cluster."""

_IDLE_PLANS = 2
"""Plans in a row that may be out of date on arrival before the cycle gives up."""
_LEAST_SECONDS = 1  # for a plan that begins as the time runs out
_FOR_WANT_OF_ROOM = frozenset(
    {Code.NO_FIT, Code.NODE_FIT, Code.NO_GAIN, Code.UNCERTAIN, Code.WOULD_MISS, Code.WOULD_PREEMPT, Code.WOULD_WORSEN}
)
_REFILLS = (Code.BUDGET, Code.UNSETTLED)  # what the end of the workload's move in flight may lift
_log = Log(__name__)


class CycleRun:
    def __init__(self, services: Services, policy: Policy, engine: Engine, planning: Planning = plan_round) -> None:
        self.progress = Progress(services, engine)
        self.last_plan = Plan()
        self._services, self._policy, self._engine, self._planning = services, policy, engine, planning
        self._reporter, self._metrics = services.reporter, services.reporter.metrics
        self._pipeline, self._store, self._cluster = self.progress.pipeline, services.store, services.mirror.cluster
        self._usage, self._options = Usage(), services.settings.options
        self._classes: tuple[NodeClasses, ...] | None = None
        self._first_skipped: dict[tuple[bool, frozenset[str]], tuple[Skip, ...]] = {}
        self._probing = False
        self._seconds: defaultdict[tuple[str, str], float] = defaultdict(float)

    @property
    def stayed(self) -> list[Skip]:
        """A pod that stayed counts once for each strategy, for the reason that held last."""
        evicted = {move.pod for move in self.progress.evicted}
        skips = {
            (skip.pod, skip.strategy): skip for skip in (*self.last_plan.last_skipped, *self._pipeline.refused.values())
        }
        return [skip for skip in skips.values() if skip.pod not in evicted]

    async def run(self) -> None:
        settings = self._services.settings
        try:
            await self._prepare()
            if settings.dry_run:
                await self._show()
            elif settings.options.verify:
                await self._converge()
            else:
                await self._evict_blindly()
        finally:
            self._report()

    async def _prepare(self) -> None:
        services, now = self._services, datetime.now(UTC)
        await self.progress.confirm_view()
        await self._store.load()
        self._options = await services.plan_options()
        self._heal()
        for move in services.evacuations.collect_finished(self._cluster):
            self._reporter.evicted(move)
        self._pipeline.leave_alone |= self._store.state.backoff.active(now) | services.evacuations.workloads(
            self._cluster
        )
        self._usage, problems = await read_usage(services.client, self._policy, now)
        for problem in problems:
            self._metrics.errors.labels("usage").inc()
            _log.warning("No usage, so nothing is evicted for it", error=problem)

    def _heal(self) -> None:
        before = self._store.state.brake
        if not (before.failures or before.closed):
            return
        healed = before.healed(self._cluster, datetime.now(UTC))
        if self._services.settings.dry_run:
            before.forgive(healed)
        else:
            self._store.change(lambda state: state.brake.forgive(healed))

    async def _show(self) -> None:
        self.progress.is_halted()
        plan = (await self._plan()).plan
        self.progress.evicted += plan.all_moves
        for move in plan.all_moves:
            self._reporter.would_evict(move)
            await asyncio.sleep(0)  # Thousands of log lines would hold up the webhook and the probes.

    async def _evict_blindly(self) -> None:
        """As upstream: one after the other, with no look at what comes of it. Only the brake stops it."""
        progress, disruptions = self.progress, Disruptions(self._services, self._policy, self.progress)
        await self._store.save()  # only if something has healed
        for move in (await self._plan()).plan.moves if not progress.is_halted() else ():
            await self._store.load()
            await progress.confirm_view()
            if not progress.may_go_on():
                return
            if (pod := self._cluster.pods.get(move.pod)) and pod.uid == move.uid:
                await disruptions.evict(move, pod)

    async def _converge(self) -> None:
        progress, applier, idle = self.progress, Applier(self._services, self._policy, self.progress), 0
        async with applier.running():
            await settle_inherited(self._services, progress, applier)
            while progress.may_go_on():
                await progress.confirm_view()
                attempts, was_busy = progress.attempts, bool(self._pipeline.flights)
                plan, commands = await applier.during(self._plan())
                await applier.apply(commands, {skip.workload for skip in plan.skipped if skip.code in _REFILLS})
                idle = 0 if was_busy or progress.attempts > attempts else idle + 1
                if idle >= (_IDLE_PLANS if commands else 1):
                    if not (await self._await_room(applier) or self._begin_probing()):
                        break
                    idle = 0
        progress.is_halted()

    async def _await_room(self, applier: Applier) -> bool:
        """The pods that this cycle evicted hold their room until they are gone, and a refusal may be for that alone."""
        could_help = any(skip.code in _FOR_WANT_OF_ROOM for skip in self.stayed)
        return could_help and await applier.await_exits(self._pipeline.ended)

    def _begin_probing(self) -> bool:
        """Only when nothing else can move."""
        was_probing, self._probing = self._probing, True
        return not was_probing and any(not each.confirmed for each in self._store.state.brake.closed.values())

    async def _plan(self) -> Round:
        services, progress, pipeline, now = self._services, self.progress, self._pipeline, datetime.now(UTC)
        self._heal()
        pipeline.advance(now)
        pipeline.before_plan()
        brake = self._store.state.brake
        closed = brake.closed_nodes(only_confirmed=self._probing)
        pipeline.suspects = brake.closed.keys() - closed.keys()
        options = replace(self._options, steer=progress.steers, closed_nodes=closed)
        landings = options.steer, frozenset(closed)  # a doubt may be for a closed node alone
        classes, skipped = self._classes or (), self._first_skipped.get(landings, ())
        so_far = Cycle(progress.spent, pipeline.replacements, dict(pipeline.leave_alone), classes, self._usage, skipped)
        objects = [*self._cluster.objects(), *as_leaving(pipeline.flights, self._cluster, now)]
        starts: list[tuple[tuple[str, str], float]] = []

        def started(strategy: str, profile: str) -> None:
            starts.append(((strategy, profile), time.monotonic()))

        def plan() -> Round:
            arguments = Cluster(objects), self._policy, self._engine, now, options, so_far, started
            return Round(preview_cycle(*arguments), ()) if services.settings.dry_run else self._planning(*arguments)

        with services.span("Plan", {}):
            try:
                made = await asyncio.wait_for(
                    in_thread(plan, interrupt=True), max(progress.seconds_left, _LEAST_SECONDS)
                )
            except TimeoutError:
                _log.warning("Planning was broken off at the cycle's deadline; see --cycle-deadline")
                return Round(Plan(), ())
        for (strategy, start), (_, end) in pairwise([*starts, (("", ""), time.monotonic())]):
            self._seconds[strategy] += end - start
        if self._classes is None:
            self._classes = made.plan.classes
            self._reporter.first_plan(made.plan)
        self._first_skipped.setdefault(landings, made.plan.skipped)
        self.last_plan = made.plan
        return made

    def _report(self) -> None:
        stayed, state = self.stayed, self._store.state
        self._reporter.skipped(stayed)
        for (strategy, profile), seconds in self._seconds.items():
            self._metrics.observe_strategy(strategy, profile, seconds)
        self._metrics.last_evictions.set(len(self.progress.evicted))
        self._metrics.backing_off.set(len(state.backoff.active(datetime.now(UTC))))
        self._metrics.closed_nodes.set(len(state.brake.closed))
        self._metrics.show_brake(self.progress.halt or state.brake.halt())
        if stayed:
            _log.info("Pods that stay, by reason", counts=_tally(stayed))


def _tally(skips: list[Skip]) -> str:
    return ", ".join(f"{count} {code}" for code, count in Counter(skip.code for skip in skips).most_common())
