"""What a cycle tells of its moves. The descheduler logs it, `drain` prints it, and the tour draws it."""

from trimtab.descheduling.cycle.brake import Attempt
from trimtab.descheduling.cycle.flight import Flight
from trimtab.descheduling.plan import Halt, Move, Plan
from trimtab.objects.pod import Pod


class Observer:
    """By itself it tells nobody."""

    def first_plan(self, plan: Plan) -> None: ...

    def landed(self, move: Move, replacement: Pod) -> None: ...

    def missed(self, move: Move, replacement: Pod, why: str) -> None: ...

    def steered(self, move: Move, replacement: Pod, *, gated: bool, was_on: bool) -> None: ...

    def ended(self, flight: Flight) -> None: ...

    def inherited_failure(self, attempt: Attempt, why: str) -> None: ...

    def braked(self, halt: Halt) -> None: ...
