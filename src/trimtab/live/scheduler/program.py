"""The process: connects, mirrors the cluster, serves its metrics, and schedules for as long as it leads."""

import gc
from collections.abc import Iterator
from contextlib import AsyncExitStack
from dataclasses import replace

from trimtab.cluster.state import Cluster
from trimtab.kube.client import Client
from trimtab.kube.credentials import load_credentials
from trimtab.kube.resources import Resource
from trimtab.live.arrival import Arrival
from trimtab.live.election import Elector
from trimtab.live.events import EventWriter
from trimtab.live.logs import Log
from trimtab.live.mirror import Mirror
from trimtab.live.scheduler.extender import Extender
from trimtab.live.scheduler.extenders import Extenders
from trimtab.live.scheduler.manifests import Manifests
from trimtab.live.scheduler.metrics import Metrics
from trimtab.live.scheduler.settings import MISSING_RIGHT_FIX, OWN_NAME, Settings
from trimtab.live.scheduler.term import Term
from trimtab.live.server import serve_status
from trimtab.live.state_report import reporting_state
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.versions import choose_version

_UNUSED_KINDS = (
    "Job",
    "PriorityClass",
    "ResourceClaimTemplate",
)  # no decision needs them, and kube-scheduler's role cannot read them
_UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"
_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_log = Log(__name__)


class Scheduler:
    def __init__(self, settings: Settings) -> None:
        """Reads the files and flags, so that a mistake in one shows before anything connects."""
        self._settings = settings
        self._extenders = [Extender(each) for each in settings.config.extenders]
        choose_version(settings.kubernetes_version, None, Cluster())
        credentials = load_credentials(settings.kubeconfig, settings.context)
        self._credentials = replace(credentials, server=settings.server) if settings.server else credentials
        self._metrics = Metrics(profile.name for profile in settings.config.profiles)

    async def run(self) -> None:
        settings, metrics = self._settings, self._metrics
        async with AsyncExitStack() as stack:
            client = await stack.enter_async_context(Client(self._credentials, settings.qps, settings.burst))
            arrival = Arrival(client)
            status = serve_status(settings.serving, metrics.registry, lambda: arrival.problem or mirror.problem())
            await stack.enter_async_context(status)
            engine = self._engine(client, await arrival.server_version())
            manifests = self._manifests(engine)
            mirror = await stack.enter_async_context(Mirror(client, manifests, _watched(manifests)).running())
            await stack.enter_async_context(reporting_state(mirror.cluster))
            mirror.listeners.append(manifests.on_change)
            elector, events = Elector(client, settings.election), EventWriter(client, OWN_NAME)
            self._publish(mirror, elector, events)
            extenders = Extenders(self._extenders, mirror.cluster, client, manifests, metrics)
            await stack.enter_async_context(extenders)
            await _load(mirror)

            async def lead() -> None:
                if settings.election:
                    await mirror.confirm()  # The last leader's bindings must all be counted first.
                await Term(settings, engine, client, mirror, manifests, extenders, events, metrics).run()

            await elector.lead(lead)

    def _engine(self, client: Client, version: str) -> Engine:
        _log.info("Connected", server=client.server, version=version)
        engine = Engine(self._settings.config, choose_version(self._settings.kubernetes_version, version, Cluster()))
        for warning in engine.warnings:
            _log.warning("Configuration", detail=warning)
        for extender in self._extenders:
            if extender.secure and not extender.verifies:
                _log.warning("An extender's certificate is not checked: give tlsConfig a CA", extender=extender.name)
        return engine

    def _manifests(self, engine: Engine) -> Manifests:
        whole_nodes = any(not extender.config.node_cache_capable for extender in self._extenders)
        return Manifests(engine.kinds, engine.profiles, pods=bool(self._extenders), nodes=whole_nodes)

    def _publish(self, mirror: Mirror, elector: Elector, events: EventWriter) -> None:
        metrics, election = self._metrics, self._settings.election
        metrics.unreadable.set_function(lambda: len(mirror.causes()))
        metrics.events_waiting.set_function(lambda: events.backlog)
        metrics.events_dropped.set_function(lambda: events.dropped)
        if election:
            metrics.leader.labels(election.name).set_function(lambda: elector.is_leader)


def _watched(manifests: Manifests) -> Iterator[Resource]:
    for kind in sorted(kind for name, kind in manifests.kinds.items() if name not in _UNUSED_KINDS):
        yield Resource.of(kind, _UNFINISHED if kind.id == "Pod" else "")


async def _load(mirror: Mirror) -> None:
    """What is read now lives long, so the garbage collector is spared from walking it again and again."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    await mirror.wait_synced(patient=True, fix=MISSING_RIGHT_FIX)
    gc.collect()
    gc.freeze()
    _log.info("Read the cluster", nodes=len(mirror.cluster.nodes), pods=len(mirror.cluster.pods))
