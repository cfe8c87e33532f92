"""RemoveFailedPods: clears away pods in the Failed phase."""

from trimtab.descheduling.arguments import Problems, ScopedArgs, not_negative
from trimtab.descheduling.plugin import Plugin


class Args(ScopedArgs, frozen=True):
    exclude_owner_kinds: tuple[str, ...] = ()
    min_pod_lifetime_seconds: int = 3600
    reasons: tuple[str, ...] = ()
    exit_codes: tuple[int, ...] = ()
    including_init_containers: bool = False

    def problems(self) -> Problems:
        yield from not_negative("minPodLifetimeSeconds", self.min_pod_lifetime_seconds)


# LOGIC
class RemoveFailedPods(Plugin):
    name = "RemoveFailedPods"
    Args = Args
    points = frozenset({"deschedule"})
