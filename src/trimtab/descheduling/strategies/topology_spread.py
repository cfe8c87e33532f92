"""RemovePodsViolatingTopologySpreadConstraint: evens out domains whose skew is above a constraint's maxSkew."""

from trimtab.descheduling.arguments import Problems, ScopedArgs, one_of
from trimtab.descheduling.plugin import Plugin


class Args(ScopedArgs, frozen=True):
    constraints: tuple[str, ...] = ()
    topology_balance_node_fit: bool = True

    def problems(self) -> Problems:
        yield from one_of("constraints", self.constraints, ("DoNotSchedule", "ScheduleAnyway"))


# LOGIC
class RemovePodsViolatingTopologySpreadConstraint(Plugin):
    name = "RemovePodsViolatingTopologySpreadConstraint"
    Args = Args
    points = frozenset({"balance"})
