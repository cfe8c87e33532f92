"""The process. Every replica is alike: there is no leader, and what one began any other can finish."""

import asyncio
from contextlib import AsyncExitStack

from aiohttp import web

from trimtab.kube.client import Client
from trimtab.kube.credentials import load_credentials
from trimtab.kube.resources import Resource
from trimtab.live.arrival import Arrival
from trimtab.live.events import EventWriter
from trimtab.live.interceptor.desk import Desk
from trimtab.live.interceptor.record import CONTROLLER, Metrics, Record
from trimtab.live.interceptor.releases import Releases
from trimtab.live.interceptor.settings import Settings
from trimtab.live.interceptor.webhook import PATH, Webhook
from trimtab.live.lifecycle import background
from trimtab.live.logs import Log
from trimtab.live.memory import keep_responsive, release
from trimtab.live.mirror import Mirror
from trimtab.live.server import serve_status
from trimtab.live.state.store import Store
from trimtab.objects.decoder import Decoder
from trimtab.objects.kinds import KINDS, OPTIONAL_KINDS, SURGE_KINDS

_OWNERS = ("ReplicaSet", "ReplicationController", "StatefulSet", "Job")
_PLAIN = ("Pod", "Node", "Namespace", "Service", "PodDisruptionBudget", "PersistentVolumeClaim", *_OWNERS)
READ_KINDS = (*(KINDS[name] for name in _PLAIN), *SURGE_KINDS, *OPTIONAL_KINDS)
"""It never schedules, so it needs no volumes, devices or priorities."""
_LINGER_SECONDS = 5
_log = Log(__name__)


class Interceptor:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._metrics = settings, Metrics()
        self._credentials = load_credentials(settings.kubeconfig, settings.context)
        self._metrics.dry_run.set(settings.dry_run)

    async def run(self) -> None:
        settings, metrics = self._settings, self._metrics
        async with AsyncExitStack() as stack:
            client = await stack.enter_async_context(Client(self._credentials, settings.qps, settings.burst))
            arrival, events = Arrival(client), EventWriter(client, CONTROLLER)
            mirror = Mirror(client, Decoder(READ_KINDS), map(Resource.of, READ_KINDS))
            webhook = Webhook(mirror.cluster, Record(mirror.cluster, metrics, events))

            def problem() -> str | None:
                if webhook.is_closing:
                    return "it is stopping"
                return webhook.desk.problem() if webhook.desk else arrival.problem or mirror.problem() or "starting"

            metrics.protecting.set_function(lambda: not problem())
            registry, routes = metrics.registry if settings.metrics else None, [web.post(PATH, webhook.handle)]
            await stack.enter_async_context(serve_status(settings.serving, registry, problem, routes))
            version = await arrival.server_version()
            _log.info("Connected", server=client.server, version=version, dryRun=settings.dry_run)
            await stack.enter_async_context(mirror.running())
            await mirror.wait_synced(patient=True, fix="grant it, as the chart's interceptor value does")
            release()
            await stack.enter_async_context(events.running(qps=settings.qps, burst=settings.burst))
            # Answers wait for the state, so it is outside the rate limit. Batching bounds its requests.
            store = Store(await stack.enter_async_context(client.sibling()), settings.state_config_map)
            webhook.desk = desk = self._desk(client, mirror, store)
            async with background(keep_responsive(), desk.keep_proving(), desk.keep_storing(), desk.keep_tending()):
                await _until_stopped(webhook, desk)

    def _desk(self, client: Client, mirror: Mirror, store: Store) -> Desk:
        terms, metrics = self._settings.terms, self._metrics
        releases = Releases(client, mirror, store, terms.owner)
        desk = Desk(mirror, store, releases, terms, self._settings.dry_run)
        desk.on_error = metrics.errors.inc
        metrics.released.set_function(lambda: len(releases.pods()))
        metrics.paused.set_function(lambda: desk.brake.interceptor_paused is not None)
        return desk


async def _until_stopped(webhook: Webhook, desk: Desk) -> None:
    """A replica is often stopped by a drain, and gets requests until its Service has dropped it. They must not pass."""
    try:
        await asyncio.Future()
    finally:
        webhook.is_closing = True
        await asyncio.sleep(_LINGER_SECONDS)
        webhook.desk = None
        await desk.finish()
