"""RemovePodsViolatingNodeTaints: pods on a node that was tainted after they arrived."""

from trimtab.descheduling.arguments import ScopedArgs
from trimtab.descheduling.plugin import Plugin


class Args(ScopedArgs, frozen=True):
    include_prefer_no_schedule: bool = False
    excluded_taints: tuple[str, ...] = ()
    included_taints: tuple[str, ...] | None = None  # as upstream: absent means all, an empty list none


# LOGIC
class RemovePodsViolatingNodeTaints(Plugin):
    name = "RemovePodsViolatingNodeTaints"
    Args = Args
    points = frozenset({"deschedule"})
