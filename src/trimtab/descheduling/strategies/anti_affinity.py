"""RemovePodsViolatingInterPodAntiAffinity: pods that share a domain with a pod that they must avoid."""

from trimtab.descheduling.arguments import ScopedArgs as Args
from trimtab.descheduling.plugin import Plugin


# LOGIC
class RemovePodsViolatingInterPodAntiAffinity(Plugin):
    name = "RemovePodsViolatingInterPodAntiAffinity"
    Args = Args
    points = frozenset({"deschedule"})
