"""The process: connects, serves its metrics, waits to lead, and runs cycles when they are due."""

import asyncio
import time
from contextlib import AsyncExitStack

from aiohttp import web

from trimtab.descheduling.cycle.moves import Moves
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.wording import count
from trimtab.errors import PluginError, TrimtabError
from trimtab.extensions.loading import kinds_read, load_plugins
from trimtab.kube.client import Client
from trimtab.kube.credentials import load_credentials
from trimtab.kube.errors import NotLeader
from trimtab.live.arrival import Arrival
from trimtab.live.descheduler.policy_file import BrokenPolicy, PolicyFile
from trimtab.live.descheduler.reviewed import SavedPlan
from trimtab.live.descheduler.settings import Settings
from trimtab.live.election import Elector
from trimtab.live.events import EventWriter
from trimtab.live.lifecycle import background
from trimtab.live.logs import Log
from trimtab.live.memory import keep_responsive
from trimtab.live.mirror import Mirror
from trimtab.live.moves.executor import Executor
from trimtab.live.moves.metrics import Metrics
from trimtab.live.moves.reporter import CONTROLLER, Reporter
from trimtab.live.moves.services import Services, StaleData, open_services
from trimtab.live.moves.ways.steering import LeadersMoves
from trimtab.live.moves.ways.webhook import PATH, Webhook
from trimtab.live.server import serve_status
from trimtab.live.state.store import MISSING_RIGHT_FIX
from trimtab.live.state_report import reporting_state
from trimtab.live.stopping import Stopping, check_running
from trimtab.live.tracing import spans
from trimtab.objects.decoder import Decoder
from trimtab.objects.kinds import planning_kinds
from trimtab.scheduling.config import load_scheduler_config
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.versions import choose_version

_RECOVERY_SECONDS = 5
_log = Log(__name__)


class Descheduler:
    def __init__(self, settings: Settings) -> None:
        """Reads the files, so that a mistake in one shows before anything connects."""
        self._settings = settings
        plugins, file = load_plugins(settings.plugin_files), settings.scheduler_config
        self._policy_file = PolicyFile(settings.policy_file, plugins.descheduling)
        self._saved = SavedPlan(settings.plan_file, self._policy_file.policy) if settings.plan_file else None
        self._config = load_scheduler_config(file, plugins.scheduling) if file else None
        kinds = kinds_read(self._config, self._policy_file.policy)
        self._decoder = Decoder(kinds.union(planning_kinds(must_surge=bool(settings.options.surge))))
        self._credentials = load_credentials(settings.kubeconfig, settings.context)
        self._metrics = Metrics()
        self._metrics.dry_run.set(settings.dry_run)
        self._metrics.policy_valid.set_function(lambda: not self._policy_file.broken)
        self._metrics.expect(self._policy_file.policy)

    async def run(self) -> None:
        settings = self._settings
        async with AsyncExitStack() as stack:
            span = stack.enter_context(spans(settings.tracing))
            client = await stack.enter_async_context(Client(self._credentials, settings.qps, settings.burst))
            arrival, mirror = Arrival(client), Mirror(client, self._decoder)
            registry = self._metrics.registry if settings.metrics else None
            webhook = Webhook(mirror.cluster)
            routes = [web.post(PATH, webhook.handle)] if settings.options.steer else []
            status = serve_status(settings.serving, registry, lambda: arrival.problem or mirror.problem(), routes)
            await stack.enter_async_context(status)
            version = await arrival.server_version(patient=not settings.once)
            _log.info("Connected", server=client.server, version=version, dryRun=settings.dry_run)
            await stack.enter_async_context(mirror.running())
            await stack.enter_async_context(reporting_state(mirror.cluster))
            await mirror.wait_synced(patient=not settings.once, fix=MISSING_RIGHT_FIX)
            if settings.options.steer:
                await stack.enter_async_context(background(keep_responsive()))
            for warning in self._engine(version, mirror).warnings:
                _log.warning("Scheduler", detail=warning)
            events = EventWriter(client, CONTROLLER)
            reporter, elector = Reporter(self._metrics, events, not settings.dry_run), self._elector(client)
            services = await stack.enter_async_context(open_services(settings, client, mirror, reporter, span, webhook))
            self._metrics.released.set_function(lambda: len(services.surges))
            self._metrics.gated.set_function(lambda: len(services.gates.gated()))
            if not settings.dry_run:
                stack.push_async_callback(services.gates.close, webhook)
                await stack.enter_async_context(background(services.gates.watch_over()))
            if settings.options.steer and settings.election and not settings.dry_run:
                moves = LeadersMoves(client, settings.state_config_map, webhook, lambda: elector.is_leader)
                await stack.enter_async_context(background(moves.follower.run()))
            await elector.lead(lambda: self._lead(services, events))

    def _elector(self, client: Client) -> Elector:
        dry_run = self._settings.dry_run
        if dry_run and self._settings.election:
            _log.warning("A dry run takes no Lease, so every replica runs")
        elector = Elector(client, None if dry_run else self._settings.election)
        self._metrics.leader.set_function(lambda: elector.is_leader)
        if dry_run:
            client.before_write = _refuse_write
        return elector

    async def _lead(self, services: Services, events: EventWriter) -> None:
        settings, due, executor = self._settings, time.monotonic(), Executor(services)
        try:
            async with events.running():
                while True:
                    await self._recover(services)
                    async with background(self._keep_recovering(services)):
                        await asyncio.sleep(due - time.monotonic())
                        if settings.schedule:
                            _log.info("Waiting for the schedule", schedule=settings.schedule.text)
                            await settings.schedule.wait()
                    due = time.monotonic() + settings.interval
                    await self._cycle(executor)
                    if settings.once:
                        return
        finally:
            self._metrics.show_brake(None)  # the next leader reports it

    async def _recover(self, services: Services) -> None:
        check_running()
        if not self._settings.dry_run:
            left_behind = len(services.surges), services.holds.released
            await services.recover()
            if left_behind != (0, services.holds.released):
                await services.mirror.confirm()

    async def _keep_recovering(self, services: Services) -> None:
        """A released pod must not outlive a rollout, however far off the next cycle is."""
        while not self._settings.dry_run:
            await asyncio.sleep(_RECOVERY_SECONDS)
            await services.surges.recover()

    async def _cycle(self, executor: Executor) -> None:
        """A process that runs once ends with the failure. Any other reports it, and tries again when next due."""
        services, started, seconds = executor.services, time.monotonic(), self._settings.cycle_deadline
        try:
            with services.span("Cycle", {}):
                cycle = await executor.run(await self._request(services), seconds)
        except (NotLeader, Stopping):
            raise
        except Exception as error:
            if self._settings.once:
                raise
            self._count_failure(error)
        else:
            is_late = time.monotonic() > started + seconds
            if self._saved:
                self._saved.report(cycle, services.mirror.cluster, ended_early=is_late or bool(cycle.moves.halt))
            self._end(cycle.moves, is_late)
        self._metrics.observe_cycle(time.monotonic() - started)

    def _end(self, moves: Moves, is_late: bool) -> None:
        failures = [*moves.failures, *moves.earlier_failures]
        result = "deadline" if is_late else "completed"
        result = "braked" if moves.halt else "unrecovered" if failures else result
        self._metrics.cycles.labels(result).inc()
        self._metrics.last_cycle.set_to_current_time()
        _log.info("Cycle ended", result=result, totalEvicted=len(moves.evicted))
        if self._settings.once and not self._settings.dry_run:
            if moves.halt:
                raise TrimtabError(f"the brake is set: {moves.halt.detail}")
            if failures:
                raise TrimtabError(f"{count(len(failures), 'move')} failed: {failures[0]}")

    async def _request(self, services: Services) -> Request:
        self._policy_file.refresh()
        self._metrics.expect(self._policy_file.policy)
        version = await services.client.server_version()  # The cluster may have been upgraded.
        request = Request(self._policy_file.policy, self._engine(version, services.mirror), self._settings.options)
        return self._saved.confine(request) if self._saved else request

    def _engine(self, server_version: str, mirror: Mirror) -> Engine:
        return Engine(self._config, choose_version(self._settings.kubernetes_version, server_version, mirror.cluster))

    def _count_failure(self, error: Exception) -> None:
        causes = {
            StaleData: "stale_data",
            BrokenPolicy: "policy",
            PluginError: "plugin",
            TrimtabError: "api",
            Exception: "internal",
        }
        cause = next(name for kind, name in causes.items() if isinstance(error, kind))
        self._metrics.errors.labels(cause).inc()
        self._metrics.cycles.labels("failed").inc()
        _log.error("Cycle failed", error=error, exc_info=cause == "internal")


def _refuse_write() -> None:
    raise TrimtabError("a dry run may not write to the cluster")
