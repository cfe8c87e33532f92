"""What outlasts a cycle: the brake, the back-offs and the emptied nodes."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import datetime

from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.backoff import Backoff
from trimtab.descheduling.cycle.brake import Brake, incident
from trimtab.descheduling.emptied import Emptied
from trimtab.descheduling.plan import Halt


@dataclass
class State:
    backoff: Backoff = field(default_factory=Backoff)
    brake: Brake = field(default_factory=Brake)
    emptied: Emptied = field(default_factory=Emptied)

    def halt(self, cluster: Cluster, now: datetime) -> Halt | None:
        """What would stop the next cycle, which first forgives what has healed."""
        brake = deepcopy(self.brake)
        brake.forgive(brake.healed(cluster, now))
        return brake.halt() or incident(cluster) or brake.down(cluster, now)


class Memory:
    """Where a cycle keeps the state. A live one also writes it to the cluster."""

    runner = ""
    """Names this process in its claims."""

    def __init__(self, state: State | None = None) -> None:
        self.state = deepcopy(state) if state else State()

    def change(self, edit: Callable[[State], object]) -> None:
        """The edit may be applied again, to a state that others have changed meanwhile."""
        edit(self.state)
