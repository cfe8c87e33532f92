"""Names for kube-scheduler's gang plugins. They act only on gangs, so a profile that has them still predicts the rest.

trimtab does not schedule gangs: see `scheduling/doubts.py`.
"""

from trimtab.scheduling.framework import Plugin


class GangScheduling(Plugin):
    """Accepted in configurations. A member of a gang is never bound, and its landing is unverified."""

    also_at = ("preEnqueue", "reserve", "permit")


class TopologyPlacementGenerator(Plugin):
    """Accepted in configurations, with no effect on a pod outside a gang."""

    also_at = ("placementGenerate",)


class PodGroupPodsCount(Plugin):
    """Accepted in configurations, with no effect on a pod outside a gang."""

    also_at = ("placementScore",)
