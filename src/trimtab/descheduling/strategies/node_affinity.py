"""RemovePodsViolatingNodeAffinity: pods on a node that they no longer accept, or that they prefer less than another."""

from trimtab.descheduling.arguments import Problems, ScopedArgs, one_of
from trimtab.descheduling.plugin import Plugin

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


class Args(ScopedArgs, frozen=True):
    node_affinity_type: tuple[str, ...] = ()

    def problems(self) -> Problems:
        if not self.node_affinity_type:
            yield "nodeAffinityType", f"name {REQUIRED}, {PREFERRED} or both"
        yield from one_of("nodeAffinityType", self.node_affinity_type, (REQUIRED, PREFERRED))


# LOGIC
class RemovePodsViolatingNodeAffinity(Plugin):
    name = "RemovePodsViolatingNodeAffinity"
    Args = Args
    points = frozenset({"deschedule"})
