"""Where upstream's DefaultEvictor protects otherwise."""

from trimtab.cluster.state import Cluster
from trimtab.descheduling.eligibility.evictor import DefaultEvictor
from trimtab.objects.pod import Pod


class Evictor(DefaultEvictor):
    def is_released(self, pod: Pod, value: str) -> bool:
        """Whatever the value, even "false"."""
        return True

    def replicas(self, pod: Pod, cluster: Cluster) -> int:
        return len(cluster.pods_of(pod.owners[0].uid))
