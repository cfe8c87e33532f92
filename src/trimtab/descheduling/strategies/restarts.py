"""RemovePodsHavingTooManyRestarts: pods whose containers keep failing get a new start."""

from trimtab.descheduling.arguments import Problems, ScopedArgs, one_of
from trimtab.descheduling.plugin import Plugin


class Args(ScopedArgs, frozen=True):
    pod_restart_threshold: int = 0
    including_init_containers: bool = False
    states: tuple[str, ...] = ()

    def problems(self) -> Problems:
        if self.pod_restart_threshold < 1:
            yield "podRestartThreshold", "must be at least 1"
        yield from one_of("states", self.states, ("Running", "CrashLoopBackOff"))


# LOGIC
class RemovePodsHavingTooManyRestarts(Plugin):
    name = "RemovePodsHavingTooManyRestarts"
    Args = Args
    points = frozenset({"deschedule"})
