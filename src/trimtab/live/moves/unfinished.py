"""Judges the moves that an earlier run or leader began and did not see through.

Without this, a descheduler that dies after each eviction would take down one more service at every start.
"""

from datetime import UTC, datetime

from trimtab.descheduling.cycle.brake import Attempt
from trimtab.live.logs import Log
from trimtab.live.moves.applier import Applier
from trimtab.live.moves.executor import Services
from trimtab.live.moves.progress import Progress

_log = Log(__name__)


async def settle_inherited(services: Services, progress: Progress, applier: Applier) -> None:
    """Waits for each to end, unless a long grace period holds it up or nothing more may start in this cycle."""
    cluster, store = services.mirror.cluster, services.store

    def has_ended(attempt: Attempt) -> bool:
        return attempt.strength.is_regained(cluster) or attempt.is_overdue(cluster, datetime.now(UTC))

    def is_waited_for(attempt: Attempt) -> bool:
        return not (has_ended(attempt) or attempt.outlasts_its_time(cluster, datetime.now(UTC)))

    def judge(attempt: Attempt) -> None:
        if attempt.strength.is_regained(cluster):
            store.change(lambda state: state.brake.forget(attempt))
        elif has_ended(attempt):
            why = f"an earlier run moved {attempt.pod}, and its workload did not recover in time"
            services.reporter.inherited_failure(attempt, why)
            progress.fail(attempt, attempt.replacement(cluster), why)
        else:
            progress.pipeline.leave_alone[attempt.workload] = f"{attempt.pod}, which was evicted, is still leaving"
            progress.pipeline.has_outage_in_doubt |= attempt.strength.is_dark(cluster)

    if not (attempts := store.state.brake.unjudged(cluster, datetime.now(UTC))):
        return
    await progress.confirm_view(anew=True)  # The view must be younger than the eviction.
    for attempt in filter(is_waited_for, attempts):
        _log.info("Waiting for a move that an earlier run began", pod=attempt.pod, workload=attempt.workload)
    await applier.until(lambda: not any(map(is_waited_for, attempts)) or not progress.may_go_on())
    if not all(attempt.strength.is_regained(cluster) for attempt in attempts):
        await progress.confirm_view(anew=True)
    for attempt in attempts:
        judge(attempt)
    await store.save()
