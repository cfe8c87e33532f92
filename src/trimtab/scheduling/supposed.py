"""Pods that a trial takes off a node or puts on it, for a filter that treats those unlike the pods really there."""

from collections.abc import Collection

from trimtab.cluster.state import Cluster
from trimtab.objects.meta import Stored
from trimtab.objects.pod import Pod


class Supposed(Stored, frozen=True):
    """Kept among the cluster's objects, so that the end of the trial removes it."""

    pod: Pod
    change: int  # 1 if it has come, -1 if it has gone


def suppose(pod: Pod, change: int, cluster: Cluster) -> None:
    """Use inside a trial. A change the other way takes the first one back."""
    if change > 0:
        cluster.put(pod)
    else:
        cluster.discard("Pod", pod.key)  # kube-scheduler counts a victim's devices as taken
    if cluster.get("Supposed", pod.key):
        cluster.remove("Supposed", pod.key)
    else:
        cluster.put(Supposed(pod.key, pod, change))


def supposed(cluster: Cluster) -> Collection[Supposed]:
    return cluster.all("Supposed").values()
