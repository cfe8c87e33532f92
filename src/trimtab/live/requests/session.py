"""A connection for one request. A command makes two: one to look, and one to act once the person has agreed."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import TypeVar

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.attempts import Attempt
from trimtab.descheduling.cycle.machine import Cycle
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.plan import Move, Reason
from trimtab.descheduling.policy.reading import Policy
from trimtab.descheduling.release import Release
from trimtab.descheduling.wording import some
from trimtab.errors import TrimtabError
from trimtab.kube.client import Client
from trimtab.kube.credentials import load_credentials
from trimtab.live.events import EventWriter
from trimtab.live.lifecycle import in_thread
from trimtab.live.mirror import Mirror
from trimtab.live.moves.executor import Executor
from trimtab.live.moves.reporter import CONTROLLER
from trimtab.live.moves.services import PATIENCE_SECONDS, Services, open_services
from trimtab.live.moves.settings import MoveSettings
from trimtab.live.requests.narrator import Narrator
from trimtab.live.state.installations import find_state
from trimtab.objects.decoder import Decoder
from trimtab.objects.kinds import Kind
from trimtab.scheduling.config import SchedulerConfig
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.versions import choose_version

T = TypeVar("T")

CATCH_UP_SECONDS = 15
"""For controllers to count a pod that has just become Ready, or been given back."""
_BUDGET_SECONDS = 3


Assessment = Callable[[Request, Cluster, datetime], T]
"""Is given a request with no policy yet, and a private copy of the cluster."""


def _now() -> datetime:
    return datetime.now(UTC)


class Session:
    def __init__(self, services: Services, engine: Engine, narrator: Narrator) -> None:
        self.services, self.narrator, self.cluster = services, narrator, services.mirror.cluster
        self._executor, self._request = Executor(services), Request(Policy(), engine, services.settings.options)

    async def cycle(self, policy: Policy, seconds: float, agreed: Iterable[Move] = ()) -> Cycle:
        """Raises if the brake is set or a move failed. There is no outage but those of the `agreed` moves."""
        seen = frozenset(move.workload for move in agreed if move.outage)
        cycle = await self._executor.run(replace(self._request, policy=policy, seen_outages=seen), seconds)
        if cycle.moves.halt:
            raise TrimtabError(f"the brake is set: {cycle.moves.halt.detail}")
        if cycle.moves.failures:
            raise TrimtabError(f"a move failed: {'; '.join(cycle.moves.failures)}")
        return cycle

    async def heed_brake(self, *, incidents: bool = True) -> None:
        """It may have been set while the person was thinking."""
        await self.services.store.load()
        halt = self.services.store.state.halt(self.cluster, _now())
        if halt and (incidents or halt.reason is not Reason.INCIDENT):
            raise TrimtabError(f"the brake is set: {halt.detail}")

    async def look(self, assess: Assessment[T], held: Callable[[T], Collection[str]]) -> T:
        """`held` gives the workloads whose pods cannot move. Pods in mid-move look so, whoever is moving them.

        So this first sees through what an interrupted run left, and waits for another run that has such a workload.
        """
        services, store = self.services, self.services.store
        await store.load()
        was_left = any(not each.is_claimed(_now()) for each in store.state.brake.attempts.values())
        released = len(services.surges)
        await services.recover()
        if was_left := was_left or len(services.surges) < released:
            self.narrator.say("Seeing through the moves that are still under way.")
        if was_left or store.state.halt(self.cluster, _now()) or store.state.brake.halt():
            await self.cycle(Policy(), services.settings.cycle_deadline)  # it also releases a brake that has healed
        limit = time.monotonic() + CATCH_UP_SECONDS * was_left
        while workloads := held(result := await self.assessed(assess)):
            if await self._await_claims(workloads):
                await self.cycle(Policy(), services.settings.cycle_deadline)  # in case that run has died
                limit = time.monotonic() + _BUDGET_SECONDS
            elif time.monotonic() < limit:
                await asyncio.sleep(1)
            else:
                break
        return result

    async def _await_claims(self, workloads: Collection[str]) -> bool:
        """Says whether there were any. Each ends with its move, or lapses."""
        store = self.services.store

        def claims() -> dict[str, Attempt]:
            others = store.state.brake.claims_of_others(store.runner, _now())
            return {each.uid: each for each in others if each.workload in workloads}

        awaited = claims()
        for claim in awaited.values():
            self.narrator.waiting_for(claim)
        while awaited.keys() & claims().keys():
            await asyncio.sleep(1)
            await store.load()
        return bool(awaited)

    async def give_back(self) -> None:
        """A cycle tries once as it ends, and counts on the next. Here none follows."""

        def released() -> list[str]:
            pods = self.cluster.pods.values() if self.services.surges.own else ()
            return sorted(pod.key for pod in pods if pod.uid in self.services.surges.own and Release.on(pod))

        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE_SECONDS):
                while released():
                    await self.services.surges.recover()
                    await asyncio.sleep(0.5)
        if left := released():
            self.narrator.say(f"warning: the surge of {some(left)} could not be undone; run this command again")

    async def confirm_view(self) -> None:
        await self.services.confirm_view(PATIENCE_SECONDS, anew=True)

    async def assessed(self, assess: Assessment[T]) -> T:
        request, objects = await self._executor.complete(self._request), self.cluster.objects()
        return await in_thread(lambda: assess(request, Cluster(objects), _now()), interrupt=True)


class Connection:
    def __init__(
        self,
        name: str,
        settings: MoveSettings,
        config: SchedulerConfig | None,
        kinds: frozenset[Kind],
        say: Callable[[str], None],
    ) -> None:
        """A run undoes the holds and surges that a run of the same `name` left behind, and nobody else's."""
        self._name, self._settings, self._config, self._kinds, self._say = name, settings, config, kinds, say
        self._credentials = load_credentials(settings.kubeconfig, settings.context)
        self.server = ""
        """Known once it has connected."""

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[Session]:
        settings = self._settings
        async with AsyncExitStack() as stack:
            client = await stack.enter_async_context(Client(self._credentials, settings.qps, settings.burst))
            self.server, version = client.server, await client.server_version()
            settings = replace(settings, state_config_map=await find_state(client, settings.state_config_map))
            mirror = await stack.enter_async_context(Mirror(client, Decoder(self._kinds)).running())
            await mirror.wait_synced(fix="ask for a role that grants it across all namespaces")
            events = EventWriter(client, CONTROLLER)
            await stack.enter_async_context(events.running())
            narrator = Narrator(events, mirror, self._say)
            services = open_services(settings, client, mirror, narrator, installation=self._name)
            engine = Engine(self._config, choose_version(settings.kubernetes_version, version, mirror.cluster))
            session = Session(await stack.enter_async_context(services), engine, narrator)
            stack.push_async_callback(session.give_back)
            yield session
