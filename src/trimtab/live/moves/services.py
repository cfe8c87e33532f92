"""What a process that moves pods works with, for as long as it runs."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass

from trimtab.descheduling.cycle.brake import incident
from trimtab.kube.client import Client
from trimtab.kube.errors import KubeError
from trimtab.live.lifecycle import background
from trimtab.live.mirror import Mirror
from trimtab.live.moves.evacuations import Evacuations
from trimtab.live.moves.reporter import Reporter
from trimtab.live.moves.settings import MoveSettings
from trimtab.live.moves.ways.closures import Closures
from trimtab.live.moves.ways.gates import Gates
from trimtab.live.moves.ways.holds import Holds
from trimtab.live.moves.ways.steering import Steering
from trimtab.live.moves.ways.surges import Surges
from trimtab.live.moves.ways.way import LiveWay, signature
from trimtab.live.moves.ways.webhook import Webhook
from trimtab.live.state.store import Store
from trimtab.live.stopping import check_running, is_stopping
from trimtab.live.tracing import Span, no_span

PATIENCE_SECONDS = 30
"""The least time for which an outage of the API server is sat out."""
FRESH_SECONDS = 10
"""Every eviction rests on a view that was confirmed at most this long ago."""


class StaleData(KubeError):
    """Our view of the cluster cannot be trusted, so the cycle ends."""


@dataclass(frozen=True, slots=True)
class Services:
    settings: MoveSettings
    client: Client
    disrupter: Client
    """For evictions and releases. It writes nothing once the process has been told to stop."""
    mirror: Mirror
    reporter: Reporter
    store: Store
    evacuations: Evacuations
    span: Span
    holds: Holds
    surges: Surges
    steering: Steering
    gates: Gates
    closures: Closures

    @property
    def ways(self) -> tuple[LiveWay, ...]:
        return self.steering, self.surges, self.closures, self.holds

    async def recover(self) -> None:
        """Takes back what was left behind, by a crash or by a write that failed."""
        for way in self.ways:
            await way.recover()

    async def confirm_view(self, patience: float, anew: bool = False) -> None:
        """Sits out an outage for so many seconds. With `anew`, no earlier proof will do."""
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                await self.mirror.confirm(0 if anew else FRESH_SECONDS)
            if cause := next(iter(self.mirror.unreadable.values()), None):
                raise StaleData(f"evicting nothing, since part of the cluster cannot be read: {cause}")
            return
        raise StaleData(f"evicting nothing on stale data: {self.mirror.problem() or 'a watch stalled'}")


@asynccontextmanager
async def open_services(
    settings: MoveSettings,
    client: Client,
    mirror: Mirror,
    reporter: Reporter,
    span: Span = no_span,
    webhook: Webhook | None = None,
    installation: str = "",
) -> AsyncIterator[Services]:
    """The mirror has synced. Programs that share `installation` undo each other's holds and surges on starting.

    By default, that is the state ConfigMap.
    """

    def may_disrupt() -> None:
        check_running()
        client.before_write()

    async def permit_eviction() -> Client | None:
        if is_stopping():  # to be refused only at the write would break off the rest of the undoing
            return None
        await services.confirm_view(FRESH_SECONDS)
        await store.load()
        return None if store.state.brake.halt() or incident(mirror.cluster) else disrupter

    owner = signature(installation or settings.state_config_map)
    async with client.sibling(settings.qps, settings.burst) as disrupter, client.sibling() as leaseless:
        disrupter.before_write = may_disrupt
        gates = Gates(leaseless, mirror.cluster)
        steering = Steering(client, webhook or Webhook(mirror.cluster), gates)
        store, evacuations = Store(client, settings.state_config_map), Evacuations(settings.evictions_in_background)
        holds, surges = Holds(client, mirror, owner), Surges(client, mirror, store, owner, permit_eviction)
        reporter.store, reporter.cluster = store, mirror.cluster
        closures = Closures(client, leaseless, mirror.cluster, store)
        ways = holds, surges, steering, gates, closures
        services = Services(settings, client, disrupter, mirror, reporter, store, evacuations, span, *ways)
        async with nullcontext() if settings.dry_run or installation else background(closures.watch_over()):
            yield services
