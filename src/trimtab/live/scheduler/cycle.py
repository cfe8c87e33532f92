"""The scheduling cycle: one pod at a time, in slices short enough for watches, bindings and probes to go on."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable

from trimtab.kube.errors import NotLeader
from trimtab.live.scheduler.binder import Binder
from trimtab.live.scheduler.parts import Parts
from trimtab.live.scheduler.preemptor import Preemptor
from trimtab.objects.pod import Pod
from trimtab.scheduling.contract import FAULTS
from trimtab.scheduling.decision import Decision
from trimtab.scheduling.doubts import unmodelled
from trimtab.scheduling.plugins.default_preemption import awaits_victims
from trimtab.scheduling.plugins.dynamic_resources import UNSUPPORTED
from trimtab.scheduling.preemption import Search, rank
from trimtab.scheduling.profile import Profile
from trimtab.scheduling.queue import Entry, Place
from trimtab.scheduling.queue_hints import awaited_after

_SLICE_SECONDS = 0.01
_OPTIONS_FOR_EXTENDERS = 100


class Cycle:
    def __init__(
        self, parts: Parts, binder: Binder, preemptor: Preemptor, until_fit: Callable[[], Awaitable[None]]
    ) -> None:
        """`until_fit` returns when it is safe to decide."""
        self._parts, self._binder, self._preemptor, self._until_fit = parts, binder, preemptor, until_fit

    async def run(self) -> None:
        while True:
            await self._parts.waiting.until_due()
            await self._binder.until_room()
            await self._until_fit()
            await self._slice()
            await asyncio.sleep(0)

    async def _slice(self) -> None:
        """It awaits only for extenders, and that ends the slice."""
        parts, now = self._parts, time.monotonic()
        ends = now + _SLICE_SECONDS
        while now < ends and not self._binder.full and (entry := parts.waiting.queue.take(now)):
            try:
                pod = parts.cluster.pods[entry.pod.key]
                if why := unmodelled(pod):
                    self._refuse(entry, pod, f"trimtab does not bind this pod, because {why}", now)
                elif pod.resource_claims and (why := self._no_devices(pod)):
                    self._refuse(entry, pod, f"{UNSUPPORTED} {why}", now)
                elif parts.extenders.concern(pod):
                    ends = now
                    await self._attempt_with_extenders(entry, pod, now)
                else:
                    self._attempt(entry, pod, now)
            except NotLeader:
                raise
            except FAULTS as error:
                parts.retry(entry, error, now)
            now = time.monotonic()

    def _attempt(self, entry: Entry, pod: Pod, started: float) -> None:
        profile = self._parts.engine.profiles[pod.scheduler_name]
        self._conclude(entry, profile, profile.decide(pod, self._parts.cluster), started)

    async def _attempt_with_extenders(self, entry: Entry, pod: Pod, started: float) -> None:
        """The cluster moves on while extenders answer, so the filters run again afterwards."""
        parts = self._parts
        profile = parts.engine.profiles[pod.scheduler_name]
        feasible = profile.filters.judge(pod, parts.cluster).feasible.nonzero()[0].tolist()
        advice = await parts.extenders.advise(pod, [parts.cluster.columns.names[row] for row in feasible])
        await self._until_fit()
        if entry.place is not Place.TAKEN:
            return
        decision = profile.decide(parts.cluster.pods[pod.key], parts.cluster, advice=advice)
        if decision.preemption and parts.extenders.review_victims(pod):
            await self._review_preemption(decision, profile)
        if entry.place is Place.TAKEN:
            self._conclude(entry, profile, decision, started)

    async def _review_preemption(self, decision: Decision, profile: Profile) -> None:
        pod, cluster = decision.pod, self._parts.cluster
        search = Search(pod, cluster, profile.filters, decision.outcome.resolvable())
        options = {option.node: option for option in itertools.islice(search.options(), _OPTIONS_FOR_EXTENDERS)}
        if decision.preemption:
            options[decision.preemption.node] = decision.preemption
        accepted = await self._parts.extenders.choose_victims(pod, list(options.values()))
        decision.preemption = min(accepted, key=rank, default=None)
        if not accepted:
            decision.remarks.append("preemption: no node's victims were accepted by the extenders.")

    def _conclude(self, entry: Entry, profile: Profile, decision: Decision, started: float) -> None:
        parts, pod = self._parts, decision.pod
        parts.metrics.algorithm.observe(time.monotonic() - started)
        if decision.node is not None:
            self._binder.start(entry, pod, decision.node, profile, started)
            return
        awaits = awaited_after(decision.outcome.removed_by())
        parts.metrics.preemptions.inc(bool(profile.at["postFilter"]))
        if decision.deallocation:
            parts.claims.deallocate(decision.deallocation)
        if decision.preemption:
            self._preemptor.start(entry, pod, decision.preemption, awaits)
        else:
            if pod.nominated_node and not awaits_victims(pod, parts.cluster, decision.outcome):
                parts.assumptions.nominate(pod, "")
            parts.waiting.park(entry, awaits)
        parts.reporter.unschedulable(pod, decision.message or "", started)

    def _no_devices(self, pod: Pod) -> str | None:
        engine = self._parts.engine
        if not engine.version.has_dynamic_resources:
            return "before Kubernetes 1.34"
        if not engine.profiles[pod.scheduler_name].allocates_devices:
            return "in a profile without DynamicResources"
        return self._parts.claims.blindness()

    def _refuse(self, entry: Entry, pod: Pod, why: str, started: float) -> None:
        """Not left to a plugin, which a profile can disable."""
        message = f"0/{len(self._parts.cluster.nodes)} nodes are available: {why}."
        self._parts.assumptions.nominate(pod, "")
        self._parts.reporter.unschedulable(pod, message, started)
        self._parts.waiting.park(entry, frozenset())
