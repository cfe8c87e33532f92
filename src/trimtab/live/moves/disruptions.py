"""The two writes that disturb a pod: evicting it, and releasing it for a surge."""

from collections.abc import Awaitable, Callable
from datetime import timedelta

from trimtab.descheduling.cycle.flight import Flight
from trimtab.descheduling.cycle.moves import Moves
from trimtab.descheduling.plan import Move
from trimtab.descheduling.policy.reading import Policy
from trimtab.kube.errors import ApiError, KubeError, MissingRights, NotLeader
from trimtab.live.logs import Log
from trimtab.live.moves.evictions import Cause, Failure, evict, evict_released
from trimtab.live.moves.services import Services
from trimtab.objects.pod import Pod

_TIME_TO_UNDO = timedelta(minutes=1)
_log = Log(__name__)


class Disruptions:
    def __init__(
        self, services: Services, policy: Policy, moves: Moves, confirm_view: Callable[[bool], Awaitable[None]]
    ) -> None:
        self._services, self._policy, self._moves, self._confirm_view = services, policy, moves, confirm_view
        self._reporter = services.reporter

    async def evict(self, move: Move, pod: Pod, *, released: bool = False) -> Failure | None:
        """None if the pod is known to be leaving."""
        services, moves, grace = self._services, self._moves, self._policy.grace_period_seconds
        with services.span("EvictPod", {"podName": move.pod, "strategy": move.strategy, "reason": move.reason}):
            client = services.disrupter
            failure = await (evict_released(client, move, pod, grace) if released else evict(client, move, grace))
        if failure and failure.cause == Cause.CHANGED:
            _log.info("A released pod is looked at again before its eviction", pod=move.pod, detail=failure.message)
            return failure
        if failure and failure.cause == Cause.NO_ANSWER:
            if await self._went_through(move):
                failure = None
            elif move not in moves.in_doubt:
                moves.in_doubt.append(move)
        if failure:
            self._report(move, pod, failure)
        else:
            moves.evicted.append(move)
            self._reporter.evicted(move)
        return failure

    async def retire(self, flight: Flight) -> Failure | None:
        """Evicts the old pod of a surge, if it is still as it was at the last look."""
        return await self.evict(flight.move, flight.old_pod(self._services.mirror.cluster) or flight.pod, released=True)

    async def release(self, flight: Flight) -> Failure | None:
        services, move = self._services, flight.move
        try:
            await services.surges.release(flight.pod, flight.deadline + _TIME_TO_UNDO, services.disrupter)
        except NotLeader:
            raise
        except KubeError as error:
            if isinstance(error, ApiError) and error.status == 403 and "cannot patch" in error.message:
                raise MissingRights(["patch pods"], "a surge needs it; with the chart, set surge.enabled") from error
            failure = Failure(Cause.DENIED if error.definite else Cause.NO_ANSWER, str(error))
            self._reporter.failed(move, failure, self._policy.eviction_failure_event_notification)
            return failure
        self._reporter.released(move)
        return None

    async def _went_through(self, move: Move) -> bool:
        await self._confirm_view(True)
        pod = self._services.mirror.cluster.pods.get(move.pod)
        return pod is None or pod.uid != move.uid or pod.terminating

    def _report(self, move: Move, pod: Pod, failure: Failure) -> None:
        if failure.cause == Cause.EVACUATING:
            if self._services.evacuations.applies_to(pod):
                self._services.evacuations.add(move)
                self._reporter.evacuating(move)
                return
            self._moves.in_doubt.append(move)
        self._reporter.failed(move, failure, self._policy.eviction_failure_event_notification)
        if failure.cause == Cause.FORBIDDEN:
            raise MissingRights(["create pods/eviction"], "bind it to the descheduler's ClusterRole")
