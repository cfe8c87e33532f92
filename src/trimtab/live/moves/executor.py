"""Takes requests for as long as its process runs, and drives the cycle of each against the real cluster."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import TypeVar

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.admission import as_leaving
from trimtab.descheduling.cycle.machine import Cycle, Step
from trimtab.descheduling.cycle.preview import preview
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.cycle.rounds import Progress, Round
from trimtab.descheduling.plan import Plan
from trimtab.kube.access import is_allowed
from trimtab.live.lifecycle import in_thread
from trimtab.live.logs import Log
from trimtab.live.moves.applier import Applier
from trimtab.live.moves.services import PATIENCE_SECONDS, Services
from trimtab.live.moves.usage import read_usage

T = TypeVar("T")
_LEAST_SECONDS = 1  # for a plan that begins as the time runs out
_log = Log(__name__)


class Executor:
    def __init__(self, services: Services) -> None:
        self.services, self._cluster, self._metrics = services, services.mirror.cluster, services.reporter.metrics
        self._seconds: defaultdict[tuple[str, str], float] = defaultdict(float)

    async def complete(self, request: Request) -> Request:
        """Adds what only the cluster knows: the stored state, measured usage, and whether we may surge.

        Under --surge, lacking that right is an error when it is met.
        """
        services, options = self.services, request.options
        await services.store.load()
        if options.surge is None and options.verify and not services.settings.dry_run:
            options = replace(options, may_patch_pods=await is_allowed(services.client, "patch", "pods"))
        usage, problems = await read_usage(services.client, request.policy, datetime.now(UTC))
        for problem in problems:
            self._metrics.errors.labels("usage").inc()
            _log.warning("No usage, so nothing is evicted for it", error=problem)
        return replace(request, options=options, stored=services.store.state, usage=usage)

    async def run(self, request: Request, seconds: float) -> Cycle:
        """No move starts after so many seconds."""
        services, settings, deadline = self.services, self.services.settings, time.monotonic() + seconds
        await services.confirm_view(max(seconds, PATIENCE_SECONDS))
        request, now = await self.complete(request), datetime.now(UTC)
        if not settings.dry_run:
            self._metrics.price_freed.inc(services.closures.take_removed())
        memory, timeout = None if settings.dry_run else services.store, timedelta(seconds=settings.recovery_timeout)
        cycle = Cycle(request, self._cluster, now, memory, services.reporter, timeout)
        for move in services.evacuations.collect_finished(self._cluster):
            services.reporter.evicted(move)
        cycle.moves.pipeline.leave_alone |= services.evacuations.workloads(self._cluster)
        applier = Applier(services, cycle, deadline)
        try:
            if settings.dry_run:
                await self._show(cycle, applier)
            elif request.options.verify:
                await self._converge(cycle, applier)
            else:
                await self._evict_blindly(cycle, applier)
        finally:
            self._report(cycle)
        return cycle

    async def _show(self, cycle: Cycle, applier: Applier) -> None:
        cycle.moves.is_halted()
        now = datetime.now(UTC)
        plan = await self._planned(lambda copy, tell: preview(cycle.request, copy, now, tell), cycle, applier) or Plan()
        cycle.take(Round(replace(plan, skipped=plan.last_skipped), ()))
        cycle.moves.evicted += plan.all_moves
        for move in plan.all_moves:
            self.services.reporter.would_evict(move)
            await asyncio.sleep(0)  # Thousands of log lines would hold up the webhook and the probes.

    async def _evict_blindly(self, cycle: Cycle, applier: Applier) -> None:
        """As upstream: one after the other, with no look at what comes of it. Only the brake stops it."""
        store = self.services.store
        await store.save()  # only if something has healed
        for move in (await self._next_round(cycle, applier)).moves if applier.may_go_on() else ():
            await store.load()
            await applier.confirm_view()
            if not applier.may_go_on():
                return
            if (pod := self._cluster.pods.get(move.pod)) and pod.uid == move.uid:
                await applier.disruptions.evict(move, pod)

    async def _converge(self, cycle: Cycle, applier: Applier) -> None:
        step = Step.PLAN
        async with applier.running():
            cycle.moves.look_back(datetime.now(UTC))
            await applier.settle_unfinished()
            while step is Step.PLAN and applier.may_go_on():
                await applier.confirm_view()
                await applier.during(self._next_round(cycle, applier))
                await applier.apply()
                if (step := cycle.after_round()) is Step.WAIT:
                    await applier.wait_while(cycle.is_waiting)
                    step = cycle.after_waiting()
        cycle.moves.is_halted()

    async def _next_round(self, cycle: Cycle, applier: Applier) -> Plan:
        planning = cycle.next_round(datetime.now(UTC), self.services.evacuations.moves)
        planned = await self._planned(planning, cycle, applier) or Round(Plan(), ())
        cycle.take(planned)
        return planned.plan

    async def _planned(self, work: Callable[[Cluster, Progress], T], cycle: Cycle, applier: Applier) -> T | None:
        """In a thread, on a copy of the cluster. None if the cycle's time runs out first."""
        leaving = as_leaving(cycle.moves.pipeline.flights, self._cluster, datetime.now(UTC))
        objects, starts = [*self._cluster.objects(), *leaving], list[tuple[tuple[str, str], float]]()

        def plan() -> T:
            return work(Cluster(objects), lambda *step: starts.append((step, time.monotonic())))

        try:
            with self.services.span("Plan", {}):
                async with asyncio.timeout(max(applier.seconds_left, _LEAST_SECONDS)):
                    return await in_thread(plan, interrupt=True)
        except TimeoutError:
            _log.warning("Planning was broken off at the cycle's deadline; see --cycle-deadline")
            return None
        finally:
            for (strategy, start), (_, end) in pairwise([*starts, (("", ""), time.monotonic())]):
                self._seconds[strategy] += end - start

    def _report(self, cycle: Cycle) -> None:
        staying, moves, metrics = cycle.staying, cycle.moves, self._metrics
        self.services.reporter.skipped(staying)
        self.services.reporter.bad_windows(staying, self._cluster.pods)
        while self._seconds:
            (strategy, profile), seconds = self._seconds.popitem()
            metrics.observe_strategy(strategy, profile, seconds)
        metrics.show_prices(cycle.freed)
        metrics.last_evictions.set(len(moves.evicted))
        metrics.backing_off.set(len(moves.state.backoff.active(datetime.now(UTC))))
        metrics.suspect_nodes.set(len(moves.state.brake.suspects))
        metrics.show_brake(moves.halt or moves.state.brake.halt())
        if staying:
            tally = Counter(skip.code for skip in staying).most_common()
            _log.info("Pods that stay, by reason", counts=", ".join(f"{count} {code}" for code, count in tally))
