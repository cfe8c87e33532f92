"""What runs in place of a built-in plugin under --no-verify. The others pick as upstream does anyway."""

from collections.abc import Mapping

from trimtab.cluster.state import Cluster
from trimtab.descheduling.eligibility import marks
from trimtab.descheduling.eligibility.evictor import DefaultEvictor, DefaultEvictorArgs
from trimtab.descheduling.eligibility.order import EVICT
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.descheduling.plugin import Plugin
from trimtab.descheduling.strategies.consolidate import Consolidate
from trimtab.descheduling.strategies.make_room import MakeRoom
from trimtab.descheduling.strategies.move_to_data import MoveToData
from trimtab.descheduling.upstream.rules import AntiAffinity, Duplicates, LifeTime, NodeAffinity
from trimtab.descheduling.upstream.topology_spread import TopologySpread
from trimtab.descheduling.upstream.utilization import HighUtilization, LowUtilization
from trimtab.objects.pod import Pod


class Evictor(DefaultEvictor):
    def __init__(self, args: DefaultEvictorArgs) -> None:
        """It knows neither other tools' marks nor scratch volumes."""
        super().__init__(args)
        self._protections -= {marks.PROTECTION}
        self._scratch = None

    def is_released(self, pod: Pod) -> bool:
        """Whatever the value, even "false"."""
        return EVICT in pod.annotations

    def replicas(self, pod: Pod, cluster: Cluster) -> tuple[int, str]:
        return len(cluster.pods_of(pod.owners[0].uid)), "pod"


class Idle(Strategy):
    """For the strategies that upstream does not have."""

    def balance(self, planner: Planner) -> None:
        planner.note("does nothing under --no-verify, since it depends on where pods land")

    deschedule = balance


_VARIANTS = (Evictor, AntiAffinity, NodeAffinity, LifeTime, Duplicates, TopologySpread, LowUtilization, HighUtilization)
STAND_INS: Mapping[type[Plugin], type[Plugin]] = {
    **{variant.__bases__[0]: variant for variant in _VARIANTS},
    **dict.fromkeys((Consolidate, MakeRoom, MoveToData), Idle),
}
