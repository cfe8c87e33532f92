"""Where upstream's DefaultEvictor protects otherwise."""

from trimtab.cluster.state import Cluster
from trimtab.descheduling.eligibility import marks
from trimtab.descheduling.eligibility.evictor import DefaultEvictor, DefaultEvictorArgs
from trimtab.descheduling.eligibility.order import EVICT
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
