"""HighNodeUtilization: empties underused nodes, so that an autoscaler can remove them."""

from trimtab.descheduling.arguments import Names, Problems, exclusions_only, one_of, percentages
from trimtab.descheduling.plugin import Plugin
from trimtab.formats.spec import Spec

ONLY_THRESHOLDING = "OnlyThresholdingResources"


class Args(Spec, frozen=True):
    thresholds: dict[str, float] = {}  # noqa: RUF012 (msgspec copies an empty default)
    number_of_nodes: int = 0
    eviction_modes: tuple[str, ...] = ()
    evictable_namespaces: Names = Names()

    def problems(self) -> Problems:
        yield from percentages("thresholds", self.thresholds)
        yield from one_of("evictionModes", self.eviction_modes, (ONLY_THRESHOLDING,))
        yield from exclusions_only("evictableNamespaces", self.evictable_namespaces)


# LOGIC
class HighNodeUtilization(Plugin):
    name = "HighNodeUtilization"
    Args = Args
    points = frozenset({"balance"})
