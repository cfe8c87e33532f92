"""One cycle, as a state machine with no I/O and no clock.

A driver asks for a round, plans it, makes its moves and asks what comes next. The preview does that with pods that are
Ready at once, and the tour and the live programs with a clock.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from enum import Enum, auto

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.moves import Moves
from trimtab.descheduling.cycle.observer import Observer
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.cycle.rounds import Progress, Round, plan_round
from trimtab.descheduling.cycle.state import Memory
from trimtab.descheduling.freed import Freed
from trimtab.descheduling.options import SoFar
from trimtab.descheduling.plan import Code, Move, NodeClasses, Skip
from trimtab.descheduling.planner.standing import Standing

RECOVERY_TIMEOUT = timedelta(minutes=5)
_IDLE_PLANS = 2
"""Plans in a row that may be out of date on arrival before the cycle gives up."""
_FOR_WANT_OF_ROOM = frozenset(
    {Code.NO_FIT, Code.NODE_FIT, Code.NO_GAIN, Code.UNCERTAIN, Code.WOULD_MISS, Code.WOULD_PREEMPT, Code.WOULD_WORSEN}
)
_FOR_GOOD = (
    Code.PROTECTED,
    Code.LIMIT,
    Code.BACKING_OFF,
    Code.WINDOW,
    Code.BAD_WINDOW,
)  # whatever others do
_REFILLS = (Code.BUDGET, Code.UNSETTLED)  # what the end of the workload's move in flight may lift

Planning = Callable[[Cluster, Progress | None], Round]
"""Plans one round on the cluster or a copy of it. It shares nothing with the cycle, so a thread may run it."""


class Step(Enum):
    PLAN = auto()
    WAIT = auto()
    """For what alone may be behind a refusal: evicted pods that still hold their room, or another process's claim."""
    END = auto()


class Cycle:
    def __init__(
        self,
        request: Request,
        cluster: Cluster,
        now: datetime,
        memory: Memory | None = None,
        observer: Observer | None = None,
        timeout: timedelta = RECOVERY_TIMEOUT,
    ) -> None:
        """Without a `memory`, it works on a copy of the request's stored state."""
        self.request, self._observer = request, observer or Observer()
        self.moves = Moves(request, cluster, memory or Memory(request.stored), self._observer, timeout)
        self.moves.heal(now)
        self.moves.pipeline.leave_alone |= self.moves.state.backoff.active(now)
        self._not_removed = self.moves.state.emptied.overdue(cluster, now)
        self.freed: Freed | None = None
        """As the latest round has it."""
        self._classes: tuple[NodeClasses, ...] | None = None
        self._refusals: dict[tuple[str, str, str], Skip] = {}
        self._standing = self._lent = Standing()
        self._is_probing = self._was_busy = self._had_moves = self._lacked_room = False
        self._idle = self._tries = 0
        self._wanted: set[str] = set()
        self._awaited: set[str] = set()

    @property
    def staying(self) -> list[Skip]:
        """A pod that stays counts once for each strategy, for the last reason that any round or look gave."""
        self._note(list(self.moves.pipeline.refused.values()))
        evicted = {move.pod for move in self.moves.evicted}
        return [skip for skip in self._refusals.values() if skip.pod not in evicted]

    def next_round(self, now: datetime, elsewhere: Sequence[Move] = ()) -> Planning:
        """`elsewhere` are evictions of earlier cycles that are still under way, and count against the limits."""
        moves, pipeline = self.moves, self.moves.pipeline
        moves.heal(now)
        pipeline.advance(now)
        pipeline.before_plan()
        self._was_busy, self._tries = bool(pipeline.flights), moves.tries
        brake = moves.state.brake
        barred = brake.suspect_nodes(only_confirmed=self._is_probing)
        pipeline.suspects = brake.suspects.keys() - barred.keys()
        request = replace(self.request, options=replace(self.request.options, steer=moves.steers, suspect_nodes=barred))
        so_far = SoFar((*moves.spent, *elsewhere), moves.replacements, dict(pipeline.leave_alone), self._classes or ())
        so_far = replace(so_far, not_removed=self._not_removed)
        standing = self._lent = self._standing
        self._standing = Standing()  # a round that is never taken may still be at work on the other
        return lambda cluster, progress: plan_round(request, cluster, now, so_far, progress, standing)

    def take(self, planned: Round) -> None:
        """The round's moves may start from now on."""
        plan, pipeline = planned.plan, self.moves.pipeline
        if self._classes is None:
            self._classes = plan.classes
            self._observer.first_plan(plan)
        self._standing = self._lent
        self._note([*pipeline.refused.values(), *plan.skipped])
        self._had_moves, self.freed = bool(plan.moves), plan.freed or self.freed
        self._wanted = {skip.workload for skip in plan.skipped if skip.code not in _FOR_GOOD}
        self._lacked_room = any(skip.code in _FOR_WANT_OF_ROOM for skip in plan.skipped)
        pipeline.load(planned.commands, {skip.workload for skip in plan.skipped if skip.code in _REFILLS})

    def after_round(self) -> Step:
        """Once no more of its moves can start. Some may still be under way."""
        if not self.request.options.verify:  # upstream plans once
            return Step.END
        moves = self.moves
        self._idle = 0 if self._was_busy or moves.tries > self._tries else self._idle + 1
        if self._idle < (_IDLE_PLANS if self._had_moves else 1):
            return Step.PLAN
        self._idle = 0
        self._lacked_room |= any(each.code in _FOR_WANT_OF_ROOM for each in moves.pipeline.refused.values())
        self._wanted |= {each.workload for each in moves.pipeline.refused.values()}
        claims = [each for each in moves.claims if each.workload in self._wanted]
        claims += filter(None, map(moves.claim_on, moves.pipeline.queued))
        self._awaited = {each.uid for each in claims}
        for claim in {each.uid: each for each in claims}.values():
            self._observer.waiting_for(claim)
        return Step.WAIT if self.is_waiting() else self._last_resort()

    def is_waiting(self) -> bool:
        if self._awaited:
            return self._awaited <= {each.uid for each in self.moves.claims}
        return self._lacked_room and self.moves.are_exiting(self.moves.pipeline.done)

    def after_waiting(self) -> Step:
        return self._last_resort() if self.is_waiting() else Step.PLAN

    def _last_resort(self) -> Step:
        """One failure does not tell a bad node from a bad workload, so a suspect node is tried once nothing else is."""
        was_probing, self._is_probing = self._is_probing, True
        in_doubt = any(not each.confirmed for each in self.moves.state.brake.suspects.values())
        return Step.PLAN if in_doubt and not was_probing else Step.END

    def _note(self, skips: Sequence[Skip]) -> None:
        self._refusals.update(((skip.pod, skip.profile, skip.strategy), skip) for skip in skips)
