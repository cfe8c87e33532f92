"""The built-in plugins by name, and kube-scheduler's default profile."""

from collections.abc import Mapping
from types import MappingProxyType

from trimtab.scheduling.framework import Plugin
from trimtab.scheduling.plugins.default_binder import DefaultBinder
from trimtab.scheduling.plugins.default_preemption import DefaultPreemption
from trimtab.scheduling.plugins.dynamic_resources import DynamicResources
from trimtab.scheduling.plugins.gangs import GangScheduling, PodGroupPodsCount, TopologyPlacementGenerator
from trimtab.scheduling.plugins.image_locality import ImageLocality
from trimtab.scheduling.plugins.inter_pod_affinity import InterPodAffinity
from trimtab.scheduling.plugins.node_affinity import NodeAffinity
from trimtab.scheduling.plugins.node_declared_features import NodeDeclaredFeatures
from trimtab.scheduling.plugins.node_name import NodeName
from trimtab.scheduling.plugins.node_ports import NodePorts
from trimtab.scheduling.plugins.node_resources_balanced_allocation import NodeResourcesBalancedAllocation
from trimtab.scheduling.plugins.node_resources_fit import NodeResourcesFit
from trimtab.scheduling.plugins.node_unschedulable import NodeUnschedulable
from trimtab.scheduling.plugins.node_volume_limits import NodeVolumeLimits
from trimtab.scheduling.plugins.pod_topology_spread import PodTopologySpread
from trimtab.scheduling.plugins.priority_sort import PrioritySort
from trimtab.scheduling.plugins.scheduling_gates import SchedulingGates
from trimtab.scheduling.plugins.storage_locality import StorageLocality
from trimtab.scheduling.plugins.taint_toleration import TaintToleration
from trimtab.scheduling.plugins.volume_binding import VolumeBinding
from trimtab.scheduling.plugins.volume_restrictions import VolumeRestrictions
from trimtab.scheduling.plugins.volume_zone import VolumeZone

# In running order, with their score weights.
_DEFAULT: tuple[tuple[type[Plugin], int], ...] = (
    (SchedulingGates, 0),
    (PrioritySort, 0),
    (NodeUnschedulable, 0),
    (NodeName, 0),
    (TaintToleration, 3),
    (NodeAffinity, 2),
    (NodePorts, 0),
    (NodeResourcesFit, 1),
    (VolumeRestrictions, 0),
    (NodeVolumeLimits, 0),
    (VolumeBinding, 0),
    (VolumeZone, 0),
    (PodTopologySpread, 2),
    (InterPodAffinity, 2),
    (DynamicResources, 2),
    (DefaultPreemption, 0),
    (NodeResourcesBalancedAllocation, 1),
    (ImageLocality, 1),
    (DefaultBinder, 0),
    (NodeDeclaredFeatures, 0),
)
_OPTIONAL: list[type[Plugin]] = [StorageLocality, GangScheduling, TopologyPlacementGenerator, PodGroupPodsCount]

DEFAULT_PLUGINS = tuple((plugin.name, weight) for plugin, weight in _DEFAULT)
NEWER_DEFAULTS = frozenset({NodeDeclaredFeatures.name})  # kube-scheduler 1.34 refuses a file that names one
PLUGINS: Mapping[str, type[Plugin]] = MappingProxyType(
    {plugin.name: plugin for plugin in [each for each, _ in _DEFAULT] + _OPTIONAL}
)
