"""What a cycle tells of its moves. The descheduler logs it, `drain` prints it, and the tour draws it."""

from trimtab.descheduling.cycle.attempts import Attempt, Moved
from trimtab.descheduling.cycle.flight import Flight
from trimtab.descheduling.plan import Halt, Move, Plan
from trimtab.objects.pod import Pod


class Observer:
    """By itself it tells nobody."""

    def first_plan(self, plan: Plan) -> None: ...

    def landed(self, move: Move, replacement: Pod) -> None: ...

    def missed(self, move: Move, replacement: Pod, why: str) -> None: ...

    def steered(self, move: Move, replacement: Pod, *, gated: bool, was_on: bool) -> None: ...

    def proving(self, flight: Flight) -> None: ...

    def left(self, move: Move) -> None:
        """Its pod is leaving, and not by our eviction."""

    def waiting_for(self, claim: Attempt) -> None: ...

    def ended(self, flight: Flight) -> None: ...

    def failed_later(self, move: Attempt | Moved, why: str) -> None: ...

    def braked(self, halt: Halt) -> None: ...
