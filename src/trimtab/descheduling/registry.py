"""The built-in strategies and eviction filters, by the name that a policy uses."""

from collections.abc import Mapping
from types import MappingProxyType

from trimtab.descheduling.eligibility.evictor import DefaultEvictor
from trimtab.descheduling.plugin import Plugin
from trimtab.descheduling.strategies.anti_affinity import RemovePodsViolatingInterPodAntiAffinity
from trimtab.descheduling.strategies.consolidate import Consolidate
from trimtab.descheduling.strategies.duplicates import RemoveDuplicates
from trimtab.descheduling.strategies.failed_pods import RemoveFailedPods
from trimtab.descheduling.strategies.high_utilization import HighNodeUtilization
from trimtab.descheduling.strategies.low_utilization import LowNodeUtilization
from trimtab.descheduling.strategies.make_room import MakeRoom
from trimtab.descheduling.strategies.move_to_data import MoveToData
from trimtab.descheduling.strategies.node_affinity import RemovePodsViolatingNodeAffinity
from trimtab.descheduling.strategies.node_taints import RemovePodsViolatingNodeTaints
from trimtab.descheduling.strategies.pod_lifetime import PodLifeTime
from trimtab.descheduling.strategies.restarts import RemovePodsHavingTooManyRestarts
from trimtab.descheduling.strategies.single_points import RemoveSinglePointsOfFailure
from trimtab.descheduling.strategies.topology_spread import RemovePodsViolatingTopologySpreadConstraint

_BUILT_IN: tuple[type[Plugin], ...] = (
    DefaultEvictor,
    RemovePodsViolatingNodeTaints,
    RemovePodsViolatingNodeAffinity,
    RemovePodsViolatingInterPodAntiAffinity,
    RemovePodsHavingTooManyRestarts,
    RemoveFailedPods,
    PodLifeTime,
    RemoveDuplicates,
    RemovePodsViolatingTopologySpreadConstraint,
    LowNodeUtilization,
    HighNodeUtilization,
    MoveToData,
    MakeRoom,
    Consolidate,
    RemoveSinglePointsOfFailure,
)
PLUGINS: Mapping[str, type[Plugin]] = MappingProxyType({plugin.name: plugin for plugin in _BUILT_IN})
