"""One cycle: plan, apply, and plan again as budgets refill, until nothing is left to gain or the time is up."""

import time
from collections import Counter, defaultdict
from datetime import UTC, datetime
from itertools import pairwise

from trimtab.cluster.state import Cluster
from trimtab.descheduling.options import Cycle, Usage
from trimtab.descheduling.plan import NodeClasses, Plan, Skip
from trimtab.descheduling.planner.candidate import Command
from trimtab.descheduling.policy.reading import Policy
from trimtab.descheduling.rounds import Round, plan_round
from trimtab.live.descheduler.applier import Applier, Progress, Services
from trimtab.live.descheduler.usage import read_usage
from trimtab.live.lifecycle import in_thread
from trimtab.live.logs import Log
from trimtab.scheduling.engine import Engine

_IDLE_PLANS = 2
"""Plans in a row that may be out of date on arrival before the cycle gives up."""
_log = Log(__name__)


class CycleRun:
    def __init__(self, services: Services, policy: Policy, engine: Engine) -> None:
        self.progress = Progress(time.monotonic() + services.settings.cycle_deadline)
        self._services, self._policy, self._engine = services, policy, engine
        self._reporter, self._metrics = services.reporter, services.reporter.metrics
        self._applier = Applier(services, policy, engine, self.progress)
        self._usage = Usage()
        self._classes: tuple[NodeClasses, ...] = ()
        self._last_plan = Plan()
        self._commands: tuple[Command, ...] = ()
        self._seconds: defaultdict[tuple[str, str], float] = defaultdict(float)

    async def run(self) -> None:
        try:
            await self._prepare()
            plan = await self._plan()
            self._classes = plan.classes
            self._reporter.first_plan(plan)
            await self._carry_out(plan)
        finally:
            self._report()

    async def _prepare(self) -> None:
        services, now = self._services, datetime.now(UTC)
        await self._applier.confirm_view()
        await services.backoff.load()
        for move in services.evacuations.collect_finished(services.mirror.cluster):
            self._reporter.evicted(move)
        self.progress.leave_alone = services.backoff.active(now) | services.evacuations.workloads(
            services.mirror.cluster
        )
        self._usage, problems = await read_usage(services.client, self._policy, now)
        for problem in problems:
            self._metrics.errors.labels("usage").inc()
            _log.warning("No usage, so nothing is evicted for it", error=problem)

    async def _carry_out(self, plan: Plan) -> None:
        if self._services.settings.dry_run:
            self.progress.evicted += plan.moves
            for move in plan.moves:
                self._reporter.would_evict(move)
        elif not plan.verified:
            await self._applier.apply_blindly(self._commands)
        else:
            await self._converge(plan)

    async def _converge(self, plan: Plan) -> None:
        idle = 0
        while plan.moves:
            attempts = self.progress.attempts
            await self._applier.apply(self._commands)
            idle = idle + 1 if self.progress.attempts == attempts else 0
            if idle == _IDLE_PLANS or self.progress.seconds_left <= 0:
                return
            await self._applier.confirm_view()
            plan = await self._plan()

    async def _plan(self) -> Plan:
        services, progress = self._services, self.progress
        spent = (*progress.evicted, *progress.in_doubt, *services.evacuations.moves)
        so_far = Cycle(spent, frozenset(progress.replacements), dict(progress.leave_alone), self._classes, self._usage)
        objects, now = services.mirror.cluster.objects(), datetime.now(UTC)
        starts: list[tuple[tuple[str, str], float]] = []

        def plan() -> Round:
            def started(strategy: str, profile: str) -> None:
                starts.append(((strategy, profile), time.monotonic()))

            options = services.settings.options
            return plan_round(Cluster(objects), self._policy, self._engine, now, options, so_far, started)

        with services.span("Plan", {}):
            self._last_plan, self._commands = await in_thread(plan)
        for (strategy, start), (_, end) in pairwise([*starts, (("", ""), time.monotonic())]):
            self._seconds[strategy] += end - start
        progress.refused.clear()
        return self._last_plan

    def _report(self) -> None:
        """A pod that stayed counts once, for the reason that held last."""
        evicted = {move.pod for move in self.progress.evicted}
        skips = {(skip.pod, skip.strategy): skip for skip in (*self._last_plan.skipped, *self.progress.refused)}
        stayed = [skip for skip in skips.values() if skip.pod not in evicted]
        for skip in stayed:
            self._reporter.skipped(skip)
        for (strategy, profile), seconds in self._seconds.items():
            self._metrics.observe_strategy(strategy, profile, seconds)
        self._metrics.last_evictions.set(len(self.progress.evicted))
        self._metrics.backing_off.set(len(self._services.backoff.active(datetime.now(UTC))))
        if stayed:
            _log.info("Pods that stay, by reason", counts=_tally(stayed))


def _tally(skips: list[Skip]) -> str:
    return ", ".join(f"{count} {code}" for code, count in Counter(skip.code for skip in skips).most_common())
